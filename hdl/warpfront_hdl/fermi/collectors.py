"""The control of a partition's operand collectors, and of the read ports of its register banks.

A collector asks for one register a clock. If granted, the read goes round the register's banks, a
beat a clock, and nothing stops it; so reads conflict only at their first bank. The younger waits a
clock while other collectors go on. Dispatch can begin as the last register's first beat arrives.

    0 granted   1 the bank reads   2 the collector is written   3 ready
"""

from itertools import pairwise
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..ages import age_matrix, first_of, move_to_back
from ..arith.words import named
from ..bits import lowest_bit, lowest_index
from ..pipeline import assign, copy, datapath
from .layouts import Layouts, Target


class Collector(wiring.Component):
    reserve: Signal
    claim: Any
    issued: Any
    busy: Signal
    asks: Signal
    index: Signal
    register: Signal
    granted: Signal
    fills: Any
    taps: Any
    collected: Any
    taken: Signal

    def __init__(self, layouts: Layouts, operands: int) -> None:
        self._layouts = layouts
        self._operands = operands
        super().__init__(
            {
                # In three consecutive clocks.
                "reserve": In(1),
                "claim": In(layouts.claim),
                "issued": In(layouts.issued),
                "busy": Out(1),
                "asks": Out(1),
                "index": Out(layouts.index),
                "register": Out(layouts.row),
                "granted": In(1),
                "fills": Out(layouts.fills),
                "taps": Out(layouts.taps),
                "collected": Out(layouts.collected),
                "taken": In(1),  # a beat
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, count = self._layouts, self._operands
        sources, base = datapath(layouts.sources, "sources"), datapath(layouts.row, "base")
        instruction, constant = datapath(layouts.instruction, "held"), datapath(64, "constant")
        due, reading, filling = (Signal(count, name=name) for name in ("due", "reading", "filling"))
        beat, sweep = Signal(layouts.beat), Signal(2)
        claimed, ready = Signal(), Signal()

        operand = lowest_bit(m, due)
        with m.If(self.asks):
            register = sources.registers[lowest_index(m, due)]
            m.d.comb += self.register.eq(base + register)
        last = beat.all() & (sweep == sources.last_sweep)
        m.d.comb += [
            self.asks.eq(due.any()),
            *assign(self.collected, instruction=instruction, constant=constant, sources=sources),
            *assign(self.collected, beat=beat, sweep=sweep, last=last, ready=ready),
        ]

        for k, fill in enumerate(self.fills[:count]):
            fill_beat = Signal(layouts.beat, name=f"fill_beat{k}")
            bank = layouts.bank_of(base + sources.registers[k], fill_beat)
            m.d.comb += assign(fill, valid=filling[k], beat=fill_beat, bank=bank)
            for n, tap in enumerate(self.taps):
                with m.If(filling[k] & (fill_beat == n)):
                    m.d.comb += [tap.operand[k].eq(1), tap.group.eq(bank[len(fill_beat) :])]
            with m.If(self.busy):
                with m.If(reading[k]):
                    m.d.sync += filling[k].eq(1)
                with m.Elif(filling[k]):
                    m.d.sync += [fill_beat.eq(fill_beat + 1), filling[k].eq(~fill_beat.all())]

        with m.If(self.busy):
            m.d.sync += reading.eq(Mux(self.granted, operand, 0))
            with m.If(self.claim.valid):
                m.d.sync += [sources.eq(self.claim.sources), base.eq(self.claim.base)]
                m.d.sync += [due.eq(self.claim.sources.reads), self.index.eq(self.claim.index)]
                m.d.sync += claimed.eq(1)
            with m.Elif(self.granted):
                m.d.sync += due.eq(due & ~operand)
            with m.Elif(claimed & ~self.asks & (reading == 0)):
                m.d.sync += [claimed.eq(0), ready.eq(1)]
            with m.If(self.issued.valid):
                m.d.sync += instruction.eq(self.issued.instruction)
                m.d.sync += constant.eq(self.issued.constant)
            with m.If(self.taken):
                m.d.sync += Cat(beat, sweep).eq(Cat(beat, sweep) + 1)
                with m.If(last):
                    m.d.sync += [sweep.eq(0), ready.eq(0), self.busy.eq(0)]
        with m.Elif(self.reserve):
            m.d.sync += self.busy.eq(1)
        return m


class Collectors(wiring.Component):
    room: Signal
    reserve: Signal
    for_cores: Signal
    reserved: Signal
    claim: Any
    issued: Any
    reading: Signal
    reads: Any
    fills: Any
    taps: Any
    collected: Any
    taken: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        count = layouts.config.collectors
        super().__init__(
            {
                "room": Out(len(Target)),
                "reserve": In(1),
                "for_cores": In(1),
                "reserved": Out(layouts.collector),  # in the same clock
                "claim": In(layouts.claim),
                "issued": In(layouts.issued),
                # The warps with reads yet to start. Holding them back keeps writes after reads.
                "reading": Out(layouts.warps),
                "reads": Out(layouts.bank_reads),
                "fills": Out(data.ArrayLayout(layouts.fills, count)),
                "taps": Out(data.ArrayLayout(layouts.taps, count)),
                "collected": Out(data.ArrayLayout(layouts.collected, count)),
                "taken": In(count),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, count = self._layouts, self._layouts.config.collectors
        collectors = [Collector(layouts, layouts.operands_of(n)) for n in range(count)]
        reading: Any = Const(0)
        for n, collector in enumerate(collectors):
            m.submodules[f"collector{n}"] = collector
            for name in ("claim", "issued"):
                given, mine = getattr(self, name), getattr(collector, name)
                m.d.comb += [mine.eq(given), mine.valid.eq(given.valid & (given.collector == n))]
            m.d.comb += [
                collector.reserve.eq(self.reserve & (self.reserved == n)),
                collector.taken.eq(self.taken[n]),
                self.fills[n].eq(collector.fills),
                self.taps[n].eq(collector.taps),
                self.collected[n].eq(collector.collected),
            ]
            reading |= collector.asks << collector.index
        m.d.sync += self.reading.eq(reading)

        free = named(m, "free", ~Cat(*(collector.busy for collector in collectors)))
        general = free[: layouts.general_collectors]
        m.d.comb += [
            self.room.eq(Mux(general.any(), -1, 0)),
            self.room[Target.CONTROL.value].eq(1),
            self.room[Target.CORE.value].eq(free.any()),
            self.reserved.eq(Mux(self.for_cores & free[-1], count - 1, lowest_index(m, general))),
        ]
        self._arbitrate(m, collectors)
        return m

    def _arbitrate(self, m: Module, collectors: list[Collector]) -> None:
        layouts, span = self._layouts, self._layouts.span
        group_bits, lap_bits = ceil_log2(layouts.groups), ceil_log2(layouts.beats // span)
        elders = age_matrix(len(collectors), "elders")
        with m.If(self.reserve):
            move_to_back(m, elders, named(m, "newest", (1 << self.reserved)[: len(elders)]))
        for group in range(layouts.groups):
            asks = (each.asks & (each.register[:group_bits] == group) for each in collectors)
            asking = named(m, "asking", Cat(*asks))
            winner = named(m, "winner", first_of(asking, elders))
            ring = [self.reads[group * span + n] for n in range(span)]
            for earlier, later in pairwise(ring):
                m.d.sync += copy(later, earlier)
            m.d.sync += ring[0].valid.eq(0)
            with m.If(ring[-1].valid & ~ring[-1].row[:lap_bits].all()):
                m.d.sync += assign(ring[0], valid=1, row=ring[-1].row + 1)
            with m.Elif(asking.any()):
                for collector, wins in zip(collectors, winner, strict=True):
                    with m.If(wins):
                        row = layouts.bank_row_of(collector.register, Const(0, layouts.beat))
                        m.d.sync += assign(ring[0], valid=1, row=row)
                        m.d.comb += collector.granted.eq(1)
