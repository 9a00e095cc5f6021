"""What the launcher asks of an engine, and what the chip driver asks of a simulator."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.launch import Launch, Outcome
from warpfront_spec.retirement import Retirements

from .observer import Observer
from .waveform import Waveform


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    check: bool = True
    max_cycles: int = 10**9
    bus_stalls: int | None = None  # seeds random pauses on each channel of the DRAM port
    vcd: Waveform | None = None
    observers: tuple[Observer, ...] = ()
    # Sees the RTL's instructions as they go to the checker, so only under `check`.
    on_retired: Callable[[Retirements], None] | None = None


class Engine(Protocol):
    @property
    def memory(self) -> NDArray[np.uint8]:
        """All of DRAM. Between launches it is up to date."""

    def chill(self) -> None:
        """Empties the caches and stops whatever runs. DRAM is kept."""

    def write(self, address: int, data: NDArray[np.uint8]) -> None:
        """The host's copy to the device, coherent with the caches."""

    def read(self, address: int, size: int) -> NDArray[np.uint8]:
        """A copy from the device that sees what the caches hold, even after a run has stopped."""

    def execute(self, launch: Launch, options: RunOptions) -> Outcome:
        """Runs a kernel. After an exception, `chill` before anything else."""


class RegisterBus(Protocol):
    def write_register(self, address: int, value: int) -> None: ...

    def read_register(self, address: int) -> int: ...


class Simulator(RegisterBus, Protocol):
    """A chip, its DRAM and a host on its buses."""

    @property
    def memory(self) -> NDArray[np.uint8]:
        """DRAM itself, behind the chip's back."""

    def reset(self) -> None:
        """Returns chip and buses to their power-on state. DRAM keeps its contents."""

    def write_memory(self, address: int, data: NDArray[np.uint8]) -> None:
        """Copies through the chip's host port."""

    def read_memory(self, address: int, size: int) -> NDArray[np.uint8]: ...

    def stall_dram(self, seed: int | None) -> None:
        """From now on DRAM pauses at random, or with None never."""

    def run(self, cycles: int) -> int:
        """Clocks until `irq`, a full trace buffer or `cycles`; returns the clocks run."""

    @property
    def irq(self) -> bool: ...

    @property
    def dram_beats(self) -> int:
        """Read and written while the last launch ran."""

    def select_trace(self, channels: Collection[str], counted: Collection[str] = ()) -> None:
        """Records these channels from now on, and no others. Those `counted` give no words."""

    def take_trace(self) -> dict[str, NDArray[np.uint32]]:
        """Each selected channel's payloads since the last call, as `[n, words]`."""

    def record_vcd(self, waveform: Waveform | None) -> None:
        """Records the next launch, or with None finishes the file."""
