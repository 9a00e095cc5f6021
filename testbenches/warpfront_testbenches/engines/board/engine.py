"""Runs launches on a board. Memory lives on the host, and each launch takes along what it needs.

So the port is open only during a launch, and the board may be shared, or reloaded, between them.
"""

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic, sleep

import numpy as np
from numpy.typing import NDArray

from warpfront_models.programs import program_for
from warpfront_spec.config import Config
from warpfront_spec.errors import ConfigError, DeviceFault, Hang
from warpfront_spec.image import round_up
from warpfront_spec.kernel_output import HEADER_WORDS, OutputHeader
from warpfront_spec.launch import REPORTED_COUNTERS, Launch, Outcome
from warpfront_spec.link import FORMAT, identity, settings_of
from warpfront_spec.registers import Command, Status

from ...progress import progress
from ...trace.sampler import Sampler
from ..base import RunOptions
from ..driver import Driver
from ..stops import fault_error, limit_error
from . import link as line
from .link import Link, LinkLost

_HEAD_BYTES = 8  # of the identity: the format, and the checksum of the settings
_HEADER = 4 * HEADER_WORDS
_POLL_SECONDS = 0.005
_ENDINGS = (Status.DONE, Status.FAULTED, Status.TIMED_OUT)


class SerialEngine:
    def __init__(self, config: Config, port: str) -> None:
        self._config, self._port = config, port
        self.memory = np.zeros(config.memory_bytes, np.uint8)

    def chill(self) -> None:
        """Every launch begins with a reset."""

    def write(self, address: int, data: NDArray[np.uint8]) -> None:
        self.memory[address : address + data.size] = data

    def read(self, address: int, size: int) -> NDArray[np.uint8]:
        return self.memory[address : address + size].copy()

    def execute(self, launch: Launch, options: RunOptions) -> Outcome:
        title = f"Running {launch.kernel} on {self._port}"
        with line.connect(self._port) as link, progress(title, plain=False):
            self._identify(link)
            link.reset()
            for start, end in _spans(launch):
                link.write_memory(start, self.memory[start:end].tobytes())
            # The copies have left lines in the L2, and a launch starts cold.
            Driver(link).command(Command.CLEAN)
            self._await_ending(Driver(link))
            link.reset()
            driver = Driver(link)
            driver.start(launch.descriptor, options.max_cycles)
            status = self._await_ending(driver)
            if status is Status.DONE:
                outcome = driver.outcome(REPORTED_COUNTERS[self._config.arch])
                self._fetch(link, launch)
                return outcome

            program = program_for(self._config, self.memory, launch.descriptor)
            stopped = driver, self._config, launch, program
            no_trace = Sampler(self._config, launch.descriptor)
            error: Exception
            if status is Status.FAULTED:
                error = fault_error(*stopped, no_trace)
            else:
                error = limit_error(*stopped, options.max_cycles, no_trace)
            with suppress(DeviceFault):
                self._fetch(link, launch)  # for what the kernel has printed
            raise error

    def _identify(self, link: Link) -> None:
        wanted = identity(self._config)
        try:
            head = link.identity(_HEAD_BYTES)
        except LinkLost as error:
            raise ConfigError(f"{error}. Is a bitstream from `warpfront board` loaded?") from None
        if (found := struct.unpack_from("<I", head)[0]) != FORMAT:
            raise ConfigError(
                f"the board on {self._port} has a bitstream of format {found}, and this version "
                f"of Warpfront needs {FORMAT}; build it again with `warpfront board`"
            )
        if head != wanted[:_HEAD_BYTES]:
            theirs = json.loads(link.identity(len(wanted))[_HEAD_BYTES:])
            ours = settings_of(self._config)
            names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]

            def spelt(settings: dict[str, object]) -> str:
                shown = names[:1] if names[0] == "arch" else names[:4]
                return ", ".join(f"{name}={settings.get(name)}" for name in shown)

            raise ConfigError(
                f"the board on {self._port} has {spelt(theirs)}, and this device {spelt(ours)}; "
                "give it the preset and settings of the bitstream, usually `tiny`"
            )

    def _await_ending(self, driver: Driver) -> Status:
        """The chip ends a run at its cycle limit. Every other state passes in a moment."""
        last_running = monotonic()
        while (status := driver.status()) not in _ENDINGS:
            if status is Status.IDLE:
                raise DeviceFault(f"the board on {self._port} was reset during the launch")
            if status is Status.RUNNING:
                last_running = monotonic()
            elif monotonic() - last_running > line.PATIENCE:
                raise Hang(f"the chip on {self._port} is stuck in status {status.name}")
            sleep(_POLL_SECONDS)
        return status

    def _fetch(self, link: Link, launch: Launch) -> None:
        def fetch(start: int, end: int) -> None:
            data = link.read_memory(start, max(0, end - start))
            self.memory[start : start + len(data)] = np.frombuffer(data, np.uint8)

        for span in _spans(launch):
            fetch(*span)
        if output := launch.output:
            header = OutputHeader(*np.frombuffer(self.read(output.start, _HEADER), "<u4").tolist())
            for first, last in (
                (HEADER_WORDS, min(header.printed, header.limit)),
                (header.limit, header.failed),
            ):
                fetch(output.start + 4 * first, output.start + min(4 * last, output.size))


def _spans(launch: Launch) -> Iterator[tuple[int, int]]:
    """What matters before and after, in whole words. Of printf's large buffer, only its header."""
    for region in launch.regions:
        if region != launch.scratch:
            size = _HEADER if region == launch.output else region.size
            yield region.start // 4 * 4, round_up(region.start + size, 4)
