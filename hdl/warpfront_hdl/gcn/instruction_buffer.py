"""The fetched blocks of the waves that share a seat: a ring of four for each.

The two dwords at `place` are in `word` two clocks later.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..pipeline import datapath, table

ROWS = 4


class InstructionBuffer(wiring.Component):
    write: Signal
    writer: Signal
    row: Signal
    block: Any
    reader: Signal
    place: Signal
    word: Signal

    def __init__(self, *, block_dwords: int, waves: int) -> None:
        self._dwords, self._waves = block_dwords, waves
        super().__init__(
            {
                "write": In(1),
                "writer": In(range(waves)),
                "row": In(range(ROWS)),
                "block": In(data.ArrayLayout(32, block_dwords)),
                "reader": In(range(waves)),
                "place": In(range(ROWS * block_dwords)),  # in the reader's ring, in dwords
                "word": Out(64),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shift = exact_log2(self._dwords)
        dwords = []
        for n in range(self._dwords):
            bank = table(m, f"bank{n}", 32, ROWS * self._waves)
            write, read = bank.write_port(), bank.read_port()
            # Only bank 0 can hold a second dword that lies in the next block.
            row = (self.place + (n == 0))[shift : len(self.place)]
            m.d.comb += [
                write.addr.eq(Cat(self.row, self.writer)),
                write.data.eq(self.block[n]),
                write.en.eq(self.write),
                read.addr.eq(Cat(row, self.reader)),
            ]
            dwords.append(read.data)

        # Of two neighbouring dwords one is even and one odd, which halves the multiplexers.
        first = datapath(shift, "first")
        even = Array(dwords[::2])[(first + 1)[1:shift]]
        odd = Array(dwords[1::2])[first[1:]]
        m.d.sync += first.eq(self.place)
        with m.If(first[0]):
            m.d.sync += self.word.eq(Cat(odd, even))
        with m.Else():
            m.d.sync += self.word.eq(Cat(even, odd))
        return m
