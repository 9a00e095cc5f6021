"""Shifts and bit fields of 32 and 64 bits, in two clocks.

Each is a rotation of b:a, after which the bits on one side of an edge become the fill bit. The
first clock works out the distance, the edge and the fill.
"""

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from warpfront_hdl.arith.stages import history, latch
from warpfront_hdl.arith.words import named, one_of


class ShiftOp(enum.Enum, shape=3):
    """The distance is always c, modulo the size."""

    IDLE = 0
    WORD = 1  # a
    PAIR = 2  # b:a, by up to 63 bits
    ALIGN_BITS = 3  # b:a, by up to 31 bits
    ALIGN_BYTES = 4  # b:a, by up to 3 bytes
    EXTRACT = 5  # b bits of a, moved right
    MASK = 6  # b ones, moved left


# Only a right shift may be signed.
SHIFT_FUNCTION = data.StructLayout({"op": ShiftOp, "left": 1, "signed": 1})

_ONES = Const(0xFFFF_FFFF, 32)


class Shifter(wiring.Component):
    """A field's width counts modulo 32, or with `whole_fields` may be anything up to 32."""

    function: data.View
    a: Signal
    b: Signal
    c: Signal
    low: Signal
    high: Signal  # only for PAIR

    def __init__(self, *, whole_fields: bool = False) -> None:
        self._width_bits = 6 if whole_fields else 5
        operands = {name: In(32) for name in "abc"}
        super().__init__(
            {"function": In(SHIFT_FUNCTION), **operands, "low": Out(32), "high": Out(32)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now, before = history(m, "function", self.function, 1)
        # A mask is a word of ones that moves left into zeros, cut off at its end.
        mask = now.op == ShiftOp.MASK
        planned = {"low_in": Mux(mask, _ONES, self.a), "high_in": Mux(mask, 0, self.b)}
        low, high, distance, edge, fills_below, fill = (
            latch(m, name, value, when=now.op != ShiftOp.IDLE)
            for name, value in (planned | self._plan(m)).items()
        )

        # Longest step first, so that less of the high word matters to each than to the last.
        for bit in reversed(range(6)):
            step = 1 << bit
            moved = Cat(low, high).rotate_right(step)
            low, high = (
                named(m, f"{name}_by_{step}", Mux(distance[bit], moved.word_select(n, 32), word))
                for n, (name, word) in enumerate((("low", low), ("high", high)))
            )

        above = named(m, "above_edge", (_ONES << edge[:5])[:32])

        def filled(name: str, word: Value, beyond: Value) -> Value:
            replaced = named(m, f"{name}_replaced", beyond ^ Mux(fills_below, _ONES, 0))
            return Mux(fill, word | replaced, word & ~replaced)

        low = filled("low", low, Mux(edge[5:].any(), 0, above))
        high = filled("high", high, Mux(edge[6], 0, Mux(edge[5], above, _ONES)))
        busy = before.op != ShiftOp.IDLE
        m.d.comb += [
            self.low.eq(latch(m, "low_word", low, when=busy)),
            self.high.eq(latch(m, "high_word", high, when=busy & (before.op == ShiftOp.PAIR))),
        ]
        return m

    def _plan(self, m: Module) -> dict[str, Value]:
        op, left, width = self.function.op, self.function.left, self.b[: self._width_bits]
        pair, extract, mask = op == ShiftOp.PAIR, op == ShiftOp.EXTRACT, op == ShiftOp.MASK
        bits = Mux(op == ShiftOp.ALIGN_BYTES, self.c[:2].shift_left(3), self.c[:5])
        bits = named(m, "bits", Cat(bits, pair & self.c[5]))
        paired = one_of(op, ShiftOp.PAIR, ShiftOp.ALIGN_BITS, ShiftOp.ALIGN_BYTES)
        rest = named(m, "rest", (Mux(paired | left, 64, 32) - bits)[:7])
        end = named(m, "field_end", (width + self.c[:5])[:6])
        is_field = named(m, "is_field", extract & ~end[5])

        top = Mux(is_field, self.a.shift_left(1).bit_select(end[:5], 1), self.a[31])
        sign = Mux(pair, self.b[31], top & ~(extract & (width == 0)))
        return {
            "distance": Mux(left, rest[:6], bits),
            "edge": Mux(mask, end, Mux(left, bits, Mux(is_field, width, rest))),
            "fills_below": left & ~mask,
            "fill": self.function.signed & sign,
        }
