"""What a check runs on: one mutant's chip, fresh from power-on, with a record of all it does."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from hashlib import sha1
from itertools import product

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.config import Config
from warpfront_spec.errors import Hang, Mismatch
from warpfront_spec.launch import Launch, Outcome

from ..engines.base import RunOptions
from ..engines.rtl import RtlEngine
from ..engines.simulators.harness import Harness
from ..engines.simulators.native import NativeRtl
from ..heap import HEAP_START
from ..launcher import Launcher
from ..lockstep.spaces import compared_blocks
from ..native.circuit import Circuit
from ..trace import bounds
from ..trace.channels import channel_name
from .chip import MutatedChip
from .mutant import SELECT

_INSTRUCTION_BYTES = 8


class _MutantRtl(NativeRtl):
    def __init__(self, circuit: Circuit, number: int) -> None:
        super().__init__(circuit)
        self._number = number
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.ports[SELECT][0] = self._number


class _TappedHarness(Harness):
    """Records and hashes every channel that lockstep reads, whichever are asked for.

    It withholds those by which the host checks bounds, so that the chip must find a fault itself.
    """

    def __init__(self, config: Config, rtl: NativeRtl) -> None:
        super().__init__(config, rtl)
        judged = [name for name in self.trace_channels if not name.startswith("turn")]
        self.hashes = {name: sha1(usedforsecurity=False) for name in judged}
        self._wanted: Collection[str] = ()
        cores = range(config.cores)
        self._withheld = {channel_name(config, name, n) for name in bounds.CHANNELS for n in cores}
        super().select_trace(judged)

    def select_trace(self, channels: Collection[str], counted: Collection[str] = ()) -> None:
        if not self._wanted:  # what has gathered since the last launch is not for the next
            self.take_trace()
        self._wanted = {*channels, *counted}

    def take_trace(self) -> dict[str, NDArray[np.uint32]]:
        taken = super().take_trace()
        for name, rows in taken.items():
            self.hashes[name].update(rows.data)
        return {n: taken[n][:0] if n in self._withheld else taken[n] for n in self._wanted}

    def clock_by_hand(self, circuit: Circuit, inputs: Mapping[str, int]) -> None:
        """One clock. In the next, DRAM goes on as usual, and `inputs` overrule the hosts."""
        circuit.library.circuit_settle(circuit.state_pointer)
        self._library.harness_sample(self._harness)
        circuit.step()
        if self._trace_is_full():
            self._empty_buffers()
        self._library.harness_drive(self._harness)
        for name, value in inputs.items():
            circuit.set(name, value)


class Rig(RtlEngine):
    """An engine for mutant `number`, or with 0 for the sound chip.

    Without `lockstep` no launch is checked, whatever its options say.
    """

    def __init__(self, chip: MutatedChip, number: int, *, lockstep: bool, max_cycles: int) -> None:
        rtl = _MutantRtl(chip.circuit, number)
        self._harness = _TappedHarness(chip.config, rtl)
        super().__init__(chip.config, self._harness)
        self.config = chip.config
        self.circuit = chip.circuit
        self.outcomes: list[Outcome] = []  # of the launches that ended well
        self._lockstep = lockstep
        self._max_cycles = max_cycles
        self._memories = sha1(usedforsecurity=False)

    def launcher(self, heap_start: int = HEAP_START) -> Launcher:
        return Launcher(self.config, self, heap_start=heap_start)

    def clock_by_hand(self, inputs: Mapping[str, int]) -> None:
        """One clock, after which these ports of `circuit` have these values."""
        self._harness.clock_by_hand(self.circuit, inputs)

    def execute(self, launch: Launch, options: RunOptions) -> Outcome:
        limit = min(options.max_cycles, self._max_cycles)
        options = replace(options, check=options.check and self._lockstep, max_cycles=limit)
        try:
            self.outcomes.append(super().execute(launch, options))
        except Hang as error:
            self._check_probes(launch, error)
            raise
        self._check_cache_counters(self.outcomes[-1])
        memory = self.memory
        for block in compared_blocks(launch, len(memory)):
            self._memories.update(memory[block].data)
        return self.outcomes[-1]

    def _check_cache_counters(self, outcome: Outcome) -> None:
        """The model has no caches, but each cache takes one access in a clock at most."""
        most = (outcome.cycles or 0) * max(self.config.cores, self.config.l2_slices)
        for name, count in outcome.counters.items():
            if name.endswith(("_hits", "_misses")) and count > most:
                raise Mismatch(f"the chip counted {count:,} {name} in {outcome.cycles:,} cycles")

    def _check_probes(self, launch: Launch, error: Hang) -> None:
        """A Hang takes its PC from the trace, which a board lacks. The probe must agree."""
        slots = product(range(self.config.waves), range(self.config.cores))
        found = [wave.pc for slot in slots if (wave := self._driver.probe(*slot))]
        if not any(
            0 <= pc - launch.load_address - (error.pc or 0) <= _INSTRUCTION_BYTES for pc in found
        ):
            raise Mismatch(f"the probe finds no wave at PC {error.pc}")

    def evidence(self) -> bytes:
        """A hash of all that lockstep judges: the trace, and DRAM after each launch."""
        self._harness.take_trace()
        hashes = (self._memories, *self._harness.hashes.values())
        return b"".join(each.digest() for each in hashes)
