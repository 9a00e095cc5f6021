"""The whole chip: the cores, the L2 and the control registers, between three AXI ports."""

from typing import Any

from amaranth.hdl import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from warpfront_spec.config import Config

from ..memory.l2 import L2, join_link
from ..pipeline import Stage
from .control import ChipControl
from .cores import Cores, station_count
from .tile import make_core


class Chip(wiring.Component):
    """With `trace`, each of `trace_channels` (name: dwords) adds a payload and a valid output.

    `trace_watch` then turns on the schedulers' channels, `trace_started` marks a launch's cycle 0,
    and `trace_dram_beats` counts what the DRAM port moves while the cores run.
    """

    control: Any
    host: Any
    dram: Any
    irq: Signal
    trace_watch: Signal
    trace_started: Signal
    trace_dram_beats: Signal

    def __init__(self, config: Config, *, trace: bool) -> None:
        self._control = ChipControl(config)
        self._core: Any
        self._channels: dict[str, Stage]
        if config.cores == 1:
            self._core = make_core(config, trace=trace)
            self._l2 = L2(config, clients=len(self._core.l2))
            self._channels = self._core.trace.channels
        else:
            self._l2 = L2(config, links=station_count(config))
            self._core = Cores(config, self._l2.fabric, trace=trace)
            self._channels = self._core.trace_channels
        self.trace_channels = {
            name: len(Value.cast(channel.payload)) // 32 for name, channel in self._channels.items()
        }
        ports = {
            "control": self._control.signature.members["control"],
            "host": self._l2.signature.members["host"],
            "dram": self._l2.signature.members["dram"],
            "irq": Out(1),
        }
        for name, dwords in self.trace_channels.items():
            ports |= {f"trace_{name}_valid": Out(1), f"trace_{name}": Out(32 * dwords)}
        if trace:
            ports |= {"trace_watch": In(1), "trace_started": Out(1), "trace_dram_beats": Out(64)}
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.control = control = self._control
        m.submodules.core = core = self._core
        m.submodules.l2 = l2 = self._l2
        connect(m, flipped(self.control), control.control)
        connect(m, flipped(self.host), l2.host)
        connect(m, flipped(self.dram), l2.dram)
        connect(m, control.core, core.port)
        if isinstance(core, Cores):
            m.d.comb += core.cycle.eq(control.cycle)
            for link, end in zip(core.links, l2.links, strict=True):
                join_link(m, link, end)
        else:
            m.d.comb += core.trace.cycle.eq(control.cycle)
            for cache, client in zip(core.l2, l2.clients, strict=True):
                connect(m, cache, client)
        m.d.comb += [
            self.irq.eq(control.irq),
            l2.clean.eq(control.l2_clean),
            control.l2_idle.eq(l2.idle),
            control.l2_hits.eq(l2.hits),
            control.l2_misses.eq(l2.misses),
            control.bus_error.eq(l2.bus_error),
        ]
        if self.trace_channels:
            m.submodules.trace = self._trace()
        return m

    def _trace(self) -> Module:
        m, core, port, dram = Module(), self._core, self._control.core, self.dram
        m.d.comb += (core if isinstance(core, Cores) else core.trace).watch.eq(self.trace_watch)
        for name, channel in self._channels.items():
            m.d.comb += getattr(self, f"trace_{name}_valid").eq(channel.valid)
            m.d.comb += getattr(self, f"trace_{name}").eq(channel.payload)
        m.d.comb += self.trace_started.eq(port.start)
        beats = (dram.rvalid & dram.rready) + (dram.wvalid & dram.wready)
        with m.If(port.start):
            m.d.sync += self.trace_dram_beats.eq(0)
        with m.Elif(beats.any() & ~port.idle):
            m.d.sync += self.trace_dram_beats.eq(self.trace_dram_beats + beats)
        return m
