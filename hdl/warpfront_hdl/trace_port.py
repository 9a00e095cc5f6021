"""The signals of a core's trace port. Units report to it; with no channels it makes no hardware."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import data

from .pipeline import Stage, assign, datapath, stage


class TracePort:
    def __init__(self, channels: dict[str, dict[str, int]]) -> None:
        self.cycle = Signal(48)
        self.watch = Signal()  # turns come in nearly every clock, so are reported only on request
        self.dwords = {name: sum(fields.values()) for name, fields in channels.items()}
        self.channels: dict[str, Stage] = {}
        for name, fields in channels.items():
            layout = data.StructLayout({key: 32 * dwords for key, dwords in fields.items()})
            self.channels[name] = stage(layout, f"traced_{name}")

    def emit(self, m: Module, channel: str, valid: Any, /, **fields: Any) -> None:
        if self.channels:
            m.d.comb += self.channels[channel].valid.eq(valid)
            m.d.comb += assign(self.channels[channel].payload, **fields)

    def turn(
        self, m: Module, channel: str, *, now: Value, scheduler: Any, states: Value, issued: Any
    ) -> None:
        """`states` has a byte for each of the scheduler's waves. `issued` comes a clock later."""
        had_turn, found = Signal(name="had_turn"), datapath(len(states), "found")
        whose, when = datapath(2, "whose_turn"), datapath(48, "turn_cycle")
        m.d.sync += had_turn.eq(0)
        with m.If(self.watch & now):
            m.d.sync += Cat(found, whose).eq(Cat(states, scheduler))
            m.d.sync += [had_turn.eq(states.any()), when.eq(self.cycle)]
        self.emit(m, channel, had_turn, cycle=when, scheduler=whose, issued=issued, states=found)
