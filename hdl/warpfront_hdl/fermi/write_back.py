"""A partition's two write buses: one for its cores, and one for all the shared units.

The cores never wait. A shared unit's beat is taken unless it needs the bank that the cores are
writing, or both have flags to write. In the next clock the banks and the scoreboard hear of both.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..arith.words import named
from ..pipeline import assign, copy, datapath
from .issue import flag_write_layout
from .layouts import Layouts


def offer_layout(layouts: Layouts) -> data.StructLayout:
    """A result beat, less its data."""
    fields = {name: each for name, each in layouts.result().members.items() if name != "data"}
    return data.StructLayout({**fields, "wide": 1, "valid": 1})


class WriteBack(wiring.Component):
    core: Any
    shared: Any
    accepted: Signal
    loads: Signal
    source: Signal
    flag_write: Any
    writes: Any
    core_enable: Signal
    shared_enable: Signal
    done: Any

    def __init__(self, layouts: Layouts, scheduler: int) -> None:
        self._layouts = layouts
        self._scheduler = scheduler
        units, lanes = len(layouts.shared_targets), layouts.config.lanes
        super().__init__(
            {
                "core": In(offer_layout(layouts)),
                "shared": In(data.ArrayLayout(offer_layout(layouts), units)),
                "accepted": Out(units),
                "loads": Out(2),
                "source": Out(range(units)),
                # A clock later.
                "flag_write": Out(flag_write_layout(layouts)),
                "writes": Out(layouts.bank_writes),
                "core_enable": Out(lanes),
                "shared_enable": Out(lanes),
                "done": Out(data.ArrayLayout(layouts.done, 2)),
            }
        )

    def _bank(self, offer: Any, dword: int) -> Any:
        return self._layouts.bank_of(offer.tag.register + dword, offer.beat)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core, winner = self.core, datapath(self.core.shape(), "winner")
        core_bank = named(m, "core_bank", self._bank(core, 0))
        core_writes = named(m, "core_writes", core.valid & core.tag.writes_register)
        core_flags = named(m, "core_flags", core.valid & _has_flags(core))

        for n, offer in reversed(list(enumerate(self.shared))):
            # Added before the arbitration, which leaves no time for it.
            register = named(m, "register", offer.tag.register + offer.dword)
            collides = (self._layouts.bank_of(register, offer.beat) == core_bank) | offer.wide & (
                self._bank(offer, 1) == core_bank
            )
            blocked = core_writes & offer.tag.writes_register & collides
            blocked |= core_flags & _has_flags(offer)
            with m.If(offer.valid & (offer.tag.slot[0] == self._scheduler) & ~blocked):
                m.d.comb += [self.accepted.eq(1 << n), self.source.eq(n), winner.eq(offer)]
                m.d.comb += winner.tag.register.eq(register)
        m.d.comb += self.loads.eq(Cat(core_writes, winner.valid))

        m.d.sync += [each.valid.eq(0) for each in (*self.writes, self.flag_write)]
        for bus, (offer, enable) in enumerate(
            ((core, self.core_enable), (winner, self.shared_enable))
        ):
            tag = offer.tag
            m.d.sync += self.done[bus].valid.eq(offer.valid & offer.last)
            with m.If(offer.valid):
                m.d.sync += [enable.eq(offer.lanes), *assign(self.done[bus], index=tag.slot[1:])]
                m.d.sync += self.done[bus].entry.eq(tag.entry)
                with m.If(tag.writes_register):
                    self._write(m, offer, 0, source=bus)
                    if bus and self._layouts.config.fp64:
                        with m.If(offer.wide):
                            self._write(m, offer, 1, source=2)
                with m.If(_has_flags(offer)):
                    m.d.sync += copy(self.flag_write, tag, "exec flag")
                    m.d.sync += assign(
                        self.flag_write, valid=1, flags=offer.flags, index=tag.slot[1:]
                    )
        return m

    def _write(self, m: Module, offer: Any, dword: int, *, source: int) -> None:
        row = self._layouts.bank_row_of(offer.tag.register + dword, offer.beat)
        with m.Switch(self._bank(offer, dword)):
            for n, write in enumerate(self.writes):
                with m.Case(n):
                    m.d.sync += assign(write, valid=1, row=row, source=source)


def _has_flags(offer: Any) -> Any:
    return offer.last & offer.tag.writes_flag
