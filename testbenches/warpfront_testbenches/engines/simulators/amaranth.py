"""The plain design on Amaranth's own simulator: slow, and the reference for the other two."""

from collections.abc import Collection
from typing import Any, TextIO

import numpy as np
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator

from ...progress import progress
from ...verilog import port_signals
from ..waveform import VcdFilter
from .design import Design, Rtl

_HALF_PERIOD = 5e-9


class AmaranthRtl(Rtl):
    _simulator: Any

    def __init__(self, design: Design) -> None:
        with progress("Loading the design into Amaranth's simulator"):
            top = Module()
            self._domain: Any = ClockDomain("sync")
            top.domains.sync = self._domain
            top.submodules.chip = chip = design.make()
            self._simulator = Simulator(top)
        self._simulator.add_testbench(self._keep_time)
        self._signals = port_signals(chip)
        self.ports = {
            name: np.zeros(-(-len(signal) // 32), np.uint32)
            for name, (signal, _) in self._signals.items()
        }
        self._applied: dict[str, int] = {}
        self._simulator.advance()

    async def _keep_time(self, context: Any) -> None:
        """Lends out its context, since the harness decides when the clock ticks."""
        self._context = context
        while True:
            await context.delay(_HALF_PERIOD)

    def reset(self) -> None:
        self._simulator.reset()
        self._applied.clear()
        self._simulator.advance()

    def clock(self, library: Any, harness: Any, clocks: int) -> int:
        done = 0
        while True:
            library.harness_drive(harness)
            self._settle()
            if done == clocks or library.harness_should_stop(harness):
                return done
            library.harness_sample(harness)
            for level in (1, 0):
                self._simulator.advance()
                self._context.set(self._domain.clk, level)
            done += 1

    def _settle(self) -> None:
        for name, (signal, is_input) in self._signals.items():
            if is_input:
                value = int.from_bytes(self.ports[name].tobytes(), "little")
                if self._applied.get(name) != value:
                    self._applied[name] = value
                    self._context.set(signal, value)
        for name, (signal, is_input) in self._signals.items():
            if not is_input:
                words, value = self.ports[name], self._context.get(signal) % (1 << len(signal))
                words[:] = np.frombuffer(value.to_bytes(words.nbytes, "little"), np.uint32)

    def recording(self, file: TextIO, units: Collection[str], first: int) -> Any:
        def below_chip(scope: list[str]) -> list[str] | None:
            return scope[3:] if scope[:3] == ["bench", "top", "chip"] else None

        # The public method refuses to start after time zero, which a warm launch needs.
        engine = self._simulator._engine
        edge = engine.now - round(_HALF_PERIOD * 1e15)  # we wait with the clock low
        shown = VcdFilter(file, units, first, origin=edge, ticks_per_ns=10**6, rename=below_chip)
        return engine.write_vcd(vcd_file=shown, gtkw_file=None, traces=(), fs_per_delta=0)
