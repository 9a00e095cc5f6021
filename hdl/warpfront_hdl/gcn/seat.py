"""The wave slots that have one number in every SIMD, and what they share.

Only one SIMD has its turn in a clock, so one instruction buffer and one predecoder serve them in
rotation. From a wave's turn: at +1 its next instruction is read, at +3 judged, and at +5 issued.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..pipeline import assign, datapath
from .instruction_buffer import InstructionBuffer
from .layouts import Layouts
from .predecode import predecode
from .timing import FEEDBACK
from .wave import COMMANDS, Wave, news, reports

ISSUING = data.StructLayout({"word": 64, "pc": 32, "forward_mask": 1, "forward_exec": 1})

_READ, _JUDGED, _CHOSEN = 1, 3, 4


class Seat(wiring.Component):
    """Each of a wave's COMMANDS and reports is an array here, by SIMD."""

    index: Signal
    feedback_simd: Signal
    fetched: Any
    issuing: Any

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        simds = layouts.config.simds
        self._waves = [Wave(layouts) for _ in range(simds)]
        own = self._waves[0].signature.members
        super().__init__(
            {
                "index": In(layouts.index),
                **{name: In(shape) for name, shape in news(layouts).items()},
                **{
                    name: own[name].flow(data.ArrayLayout(own[name].shape, simds))
                    for name in (*COMMANDS, *reports(layouts))
                },
                "issuing": Out(ISSUING),  # of the wave whose turn it was a clock ago
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, config, waves = self._layouts, self._layouts.config, self._waves
        m.submodules.buffer = buffer = InstructionBuffer(
            block_dwords=config.fetch_bytes // 4, waves=config.simds
        )
        next = predecode(m, buffer.word, fp64=config.fp64)

        def simd_at(clocks: int) -> Any:
            return layouts.simd_of(self.feedback_simd + FEEDBACK - clocks)

        def of_wave(simd: Value, name: str) -> Any:
            return Array(getattr(wave, name) for wave in waves)[simd]

        for simd, wave in enumerate(waves):
            m.submodules[f"wave{simd}"] = wave
            m.d.comb += [
                wave.slot.eq(Cat(Const(simd, exact_log2(config.simds)), self.index)),
                wave.judged.eq(simd_at(_JUDGED) == simd),
                wave.next.eq(next),
                wave.immediate.eq(buffer.word[:16]),
                *(getattr(wave, name).eq(getattr(self, name)) for name in news(layouts)),
                *(getattr(wave, name).eq(getattr(self, name)[simd]) for name in COMMANDS),
                *(getattr(self, name)[simd].eq(getattr(wave, name)) for name in reports(layouts)),
            ]
        writer = layouts.simd_of(self.fetched.slot)
        m.d.comb += [
            buffer.write.eq(of_wave(writer, "arrives")),
            buffer.writer.eq(writer),
            buffer.row.eq(of_wave(writer, "free_row")),
            buffer.block.eq(self.fetched.block),
            buffer.reader.eq(simd_at(_READ)),
            buffer.place.eq(of_wave(buffer.reader, "place")),
        ]

        # A lone wave's instruction stays where it is until it has issued.
        word, domain = buffer.word, m.d.comb
        if config.simds > 1:
            word, domain = datapath(64, "judged_word"), m.d.sync
            m.d.sync += word.eq(buffer.word)
        pc, forward = (of_wave(simd_at(_CHOSEN), name) for name in ("pc", "forward"))
        domain += assign(
            self.issuing, word=word, pc=pc, forward_mask=forward[0], forward_exec=forward[1]
        )
        return m
