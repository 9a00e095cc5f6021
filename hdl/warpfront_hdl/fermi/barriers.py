"""BAR: a shared unit that holds each warp's result until its barrier opens.

    gather the operands -> count the arrival -> answer the waiting warps, one a clock

It also counts the warps that end, since that can open a barrier, and knows when a block is over.
"""

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.fermi.constants import BARRIERS, WARP_SIZE
from warpfront_spec.fermi.fields import Barrier

from ..arith.words import named
from ..bits import lowest_bit, lowest_index, population
from ..pipeline import assign, copy, datapath, stage, table
from ..queue import Queue
from .layouts import OPERANDS, Layouts, Target, field
from .ports import Unit

_VOTES = {"votes": 11, "dissent": 1}  # how many lanes had Q true, and whether any had it false
_WARPS = 7  # bits of a count of warps


class Barriers(Unit):
    started: Any
    block_warps: Signal
    ended: Signal
    counted: Any
    vacated: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        config = layouts.config
        super().__init__(
            {
                **layouts.shared_unit(OPERANDS[Target.BARRIERS]),
                "started": In(layouts.started),
                "block_warps": In(6),
                "ended": In(config.warps),
                "counted": Out(data.StructLayout({"slot": layouts.slot, "valid": 1})),
                "vacated": Out(config.blocks),  # a pulse
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts = self._layouts
        waiters = table(
            m, "waiters", data.StructLayout({"tag": layouts.tag, "kind": 3}), layouts.config.warps
        )
        opening = data.StructLayout({"waiting": layouts.config.warps, **_VOTES})
        m.submodules.openings = openings = Queue(opening, 1)
        self._count(m, self._gather(m, waiters.write_port()), openings.i)
        self._answer(m, openings.o, waiters.read_port())
        return m

    def _gather(self, m: Module, remember: Any) -> Any:
        """A stream of arrivals."""
        layouts, beat = self._layouts, self.i.payload
        instruction, tag = beat.instruction, beat.instruction.tag
        fields = {"slot": layouts.slot, "id": range(BARRIERS), "expected": _WARPS, **_VOTES}
        layout = data.StructLayout({**fields, "executes": 1, "waits": 1})
        m.submodules.arrivals = arrivals = Queue(layout, 2)
        arrival: Any = arrivals.i.payload
        complete, found = Signal(), Signal()
        threads, number = datapath(32, "threads"), datapath(range(BARRIERS), "number")
        fixed = datapath(layout, "fixed")
        lanes = named(m, "lanes", tag.exec.word_select(beat.beat, layouts.config.lanes))
        lane, kind = lowest_index(m, lanes), field(instruction.word, "barrier")
        taken = named(m, "taken", self.i.valid & self.i.ready)

        lane_bits = exact_log2(WARP_SIZE)
        whole_warps = threads[lane_bits:][: _WARPS - 1] + threads[:lane_bits].any()
        m.d.comb += [
            self.i.ready.eq(~complete | arrivals.i.ready),
            remember.en.eq(taken),
            remember.addr.eq(tag.slot),
            *assign(remember.data, tag=tag, kind=kind),
            arrivals.i.valid.eq(complete),
            arrival.eq(fixed),
            arrival.id.eq(number),
            # A count beyond any block's stays beyond it.
            arrival.expected.eq(Mux(threads[lane_bits + _WARPS - 1 :].any(), -1, whole_warps)),
        ]
        with m.If(self.i.ready):
            m.d.sync += complete.eq(taken & beat.beat.all())
        votes = population(m, named(m, "ayes", tag.exec & instruction.predicates[0]))
        with m.If(taken):
            with m.If(~found):
                m.d.sync += [threads.eq(beat.operands[0][lane]), number.eq(beat.operands[1][lane])]
            m.d.sync += found.eq((found | lanes.any()) & ~beat.beat.all())
            m.d.sync += assign(
                fixed,
                slot=tag.slot,
                votes=votes,
                dissent=(tag.exec & ~instruction.predicates[0]).any(),
                executes=tag.exec.any(),
                waits=kind != Barrier.ARRIVE,
            )
        return arrivals.o

    def _count(self, m: Module, arrivals: Any, openings: Any) -> None:
        layouts, config = self._layouts, self._layouts.config
        block_of = table(m, "block_of", max(1, len(self.started.block)), config.warps)
        place, find = block_of.write_port(), block_of.read_port(domain="comb")
        # `passed` has the warps that arrived without waiting.
        masks = dict.fromkeys(("waiting", "passed"), config.warps)
        state = data.StructLayout({**masks, "arrived": _WARPS, **_VOTES})
        barriers = table(m, "barriers", state, config.blocks * BARRIERS)
        write, read = barriers.write_port(), barriers.read_port()
        # Per block: the warps that have ended, the barriers that have arrivals, and those of them
        # that wait for the whole block.
        tally = data.StructLayout({"in_use": BARRIERS, "whole": BARRIERS, "ended": 6})
        tallies = Array(Signal(tally, name=f"tally{n}") for n in range(config.blocks))
        mine: Any = Signal(tally)

        event, block = datapath(arrivals.payload.shape(), "event"), datapath(layouts.block, "block")
        is_arrival, unchecked = Signal(), Signal(BARRIERS)
        # Worked out before the barrier's row comes, which leaves no time.
        known = datapath(data.StructLayout({"expected": _WARPS, "in_use": 1}), "known")
        ending, ending_slot = stage(layouts.slot, "ending")
        first_ended, first_unchecked = lowest_index(m, self.ended), lowest_index(m, unchecked)
        m.d.sync += [ending.eq(self.ended.any() & ~self.counted.valid), self.vacated.eq(0)]
        with m.If(self.ended.any()):
            m.d.sync += ending_slot.eq(first_ended)
        m.d.comb += [
            place.en.eq(self.started.valid),
            place.addr.eq(self.started.slot),
            place.data.eq(self.started.block),
            find.addr.eq(Mux(ending, ending_slot, arrivals.payload.slot)),
            mine.eq(tallies[block]),
            write.addr.eq(Cat(event.id, block)),
            self.counted.slot.eq(ending_slot),
        ]

        with m.FSM():
            with m.State("Take"):
                with m.If(ending):
                    m.d.comb += self.counted.valid.eq(1)
                    m.d.sync += [block.eq(find.data), is_arrival.eq(0), event.eq(0)]
                    m.d.sync += event.slot.eq(ending_slot)
                    m.next = "End"
                with m.Elif(arrivals.valid):
                    m.d.comb += [
                        arrivals.ready.eq(1),
                        read.addr.eq(Cat(arrivals.payload.id, find.data)),
                    ]
                    m.d.sync += [block.eq(find.data), is_arrival.eq(1), event.eq(arrivals.payload)]
                    its_tally: Any
                    count, its_tally = arrivals.payload.expected, Signal(tally)
                    m.d.comb += its_tally.eq(tallies[find.data])
                    m.d.sync += assign(
                        known,
                        expected=Mux(count == 0, self._alive(its_tally), count),
                        in_use=its_tally.in_use.bit_select(arrivals.payload.id, 1),
                    )
                    m.next = "Update"
            with m.State("End"):
                with m.If(mine.ended + 1 == self.block_warps):
                    m.d.sync += [tallies[block].eq(0), self.vacated.eq(1 << block)]
                    m.next = "Take"
                with m.Else():
                    m.d.sync += tallies[block].ended.eq(mine.ended + 1)
                    m.d.sync += unchecked.eq(mine.in_use & mine.whole)
                    m.next = "Check"
            with m.State("Check"):
                m.d.comb += read.addr.eq(Cat(first_unchecked, block))
                m.d.sync += [
                    event.id.eq(first_unchecked),
                    *assign(known, expected=self._alive(mine), in_use=1),
                    unchecked.eq(unchecked & (unchecked - 1)),
                ]
                with m.If(unchecked.any()):
                    m.next = "Update"
                with m.Else():
                    m.next = "Take"
            with m.State("Update"):
                m.d.comb += read.addr.eq(write.addr)
                with m.If(openings.ready):
                    self._update(
                        m, event, is_arrival, known, mine, tallies[block], read, write, openings
                    )
                    with m.If(is_arrival):
                        m.next = "Take"
                    with m.Else():
                        m.next = "Check"

    def _alive(self, tally: Any) -> Any:
        return self.block_warps - tally.ended

    def _update(
        self,
        m: Module,
        event: Any,
        is_arrival: Any,
        known: Any,
        mine: Any,
        tally: Any,
        read: Any,
        write: Any,
        openings: Any,
    ) -> None:
        """Tells a barrier of a warp that has arrived or ended, and opens it if that is enough."""
        old, new = datapath(read.data.shape(), "old"), write.data
        bit = named(m, "bit", 1 << event.id)
        own = named(m, "own", 1 << event.slot)
        answered = named(m, "answered", Mux(is_arrival, own, 0))
        whole = event.expected == 0
        # For the whole block a warp counts once, and only until it ends.
        has_passed = whole & old.passed.bit_select(event.slot, 1)

        def by_step(outcome: Callable[[int], Any]) -> Any:
            """The RAM answers late, so each change of the count is worked out, and one chosen."""
            return Mux(
                is_arrival == has_passed, outcome(0), Mux(is_arrival, outcome(1), outcome(-1))
            )

        opens = named(m, "opens", by_step(lambda step: old.arrived >= known.expected - step))
        m.d.comb += [
            old.eq(Mux(known.in_use, read.data, 0)),
            new.waiting.eq(old.waiting | Mux(event.waits, own, 0)),
            new.passed.eq(old.passed | Mux(event.waits, 0, own)),
            new.arrived.eq(by_step(lambda step: old.arrived + step)),
            *assign(new, votes=old.votes + event.votes, dissent=old.dissent | event.dissent),
            *copy(openings.payload, new),
        ]
        with m.If(is_arrival & ~event.executes):
            m.d.comb += [openings.valid.eq(1), openings.payload.waiting.eq(own)]
        with m.Elif(opens):
            m.d.comb += [openings.valid.eq(1), openings.payload.waiting.eq(old.waiting | answered)]
            m.d.sync += tally.in_use.eq(mine.in_use & ~bit)
        with m.Else():
            m.d.comb += [
                openings.valid.eq(is_arrival & ~event.waits),
                openings.payload.waiting.eq(own),
            ]
            m.d.comb += write.en.eq(1)
            m.d.sync += tally.in_use.eq(mine.in_use | bit)
            m.d.sync += tally.whole.eq(Mux(whole, mine.whole | bit, mine.whole & ~bit))

    def _answer(self, m: Module, openings: Any, recall: Any) -> None:
        layouts, result = self._layouts, self.o.payload
        opened = datapath(data.StructLayout(_VOTES), "opened")
        coming = datapath(data.StructLayout(_VOTES), "coming")
        left, beat = Signal(layouts.config.warps), Signal(layouts.beat)
        first, slot = lowest_bit(m, left), lowest_index(m, left)
        tag, kind = recall.data.tag, recall.data.kind
        verdict = Mux(kind == Barrier.AND, ~opened.dissent, opened.votes != 0)
        m.d.comb += [
            *assign(result, tag=tag, beat=beat, last=beat.all() | ~tag.writes_register),
            result.lanes.eq(tag.exec.word_select(beat, layouts.config.lanes)),
            result.flags.eq(Mux(verdict, -1, 0)),
            *(value.eq(opened.votes) for value in result.data),
            recall.addr.eq(slot),
            recall.en.eq(0),
        ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += beat.eq(Mux(result.last, 0, beat + 1))
        with m.If(~self.o.valid | self.o.ready & result.last):
            m.d.sync += self.o.valid.eq(left.any())
            with m.If(left.any()):
                m.d.comb += recall.en.eq(1)
                m.d.sync += [left.eq(left & ~first), opened.eq(coming)]
        m.d.comb += openings.ready.eq(~left.any())
        with m.If(openings.valid & openings.ready):
            m.d.sync += [left.eq(openings.payload.waiting), *copy(coming, openings.payload)]
