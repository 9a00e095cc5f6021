"""One wave's PC, and how much of its ring in the instruction buffer is filled.

`word_valid` comes two clocks after `advance`, so a wave can issue at each of its turns. One fetch
is outstanding at a time; after a redirect its block is dropped on arrival.
"""

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..pipeline import datapath
from .instruction_buffer import ROWS


class ProgramCounter(wiring.Component):
    advance: Signal
    long: Signal
    redirect: Signal
    target: Signal
    fetch_granted: Signal
    fetched: Signal
    wants_fetch: Signal
    filled: Signal
    pc: Signal
    arrives: Signal
    free_row: Signal
    place: Signal
    word_valid: Signal

    def __init__(self, *, block_dwords: int) -> None:
        self._dwords = block_dwords
        super().__init__(
            {
                "advance": In(1),
                "long": In(1),  # by two dwords
                "redirect": In(1),
                "target": In(32),
                "fetch_granted": In(1),
                "fetched": In(1),
                "wants_fetch": Out(1),
                "filled": Out(range(ROWS + 1)),  # blocks held, from the PC's on
                "pc": Out(32),
                "arrives": Out(1),  # the block that is `fetched` belongs in `free_row`
                "free_row": Out(range(ROWS)),
                "place": Out(range(ROWS * block_dwords)),  # of the next clock's PC in the ring
                "word_valid": Out(1),  # what was read at `place` two clocks ago
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shift = exact_log2(self._dwords)
        position = datapath(30, "position")  # the PC in dwords
        m.d.comb += self.pc.eq(Cat(Const(0, 2), position))

        step, following = Signal(2), self.place
        m.d.comb += [
            step.eq(Mux(self.advance, Mux(self.long, 2, 1), 0)),
            following.eq(position[: shift + 2] + step),
        ]
        remaining = Signal.like(self.filled)
        m.d.comb += remaining.eq(self.filled - (following[shift] ^ position[shift]))

        fetching, stale, arrives = Signal(), Signal(), self.arrives
        outstanding = fetching & ~self.fetched | self.fetch_granted
        m.d.comb += [
            arrives.eq(self.fetched & ~stale),
            self.free_row.eq(position[shift:][:2] + self.filled),
            self.wants_fetch.eq(~fetching & (self.filled != ROWS)),
        ]
        m.d.sync += fetching.eq(outstanding)
        with m.If(self.redirect):
            m.d.sync += [position.eq(self.target[2:]), self.filled.eq(0), stale.eq(outstanding)]
        with m.Else():
            m.d.sync += [
                position.eq(position + step),
                self.filled.eq(remaining + arrives),
                stale.eq(stale & ~self.fetched),
            ]

        straddles = following[:shift].all()
        read_valid = Signal()
        m.d.sync += [
            read_valid.eq((remaining > straddles) & ~self.redirect),
            self.word_valid.eq(read_valid & ~self.redirect & ~self.advance),
        ]
        return m
