"""The scalar unit's arithmetic. Combinational.

Operands arrive extended to 64 bits, by their sign if the function is `signed`.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from ..arith.words import named
from ..bits import lowest_index, population


class Operation(enum.Enum, shape=4):
    LOGIC = 0
    ADD = 1
    DISTANCE = 2
    COMPARE = 3  # the result is a if the comparison holds, else b
    SELECT = 4
    SHIFT_LEFT = 5
    EXTRACT = 6  # shifts right, then keeps a field
    MULTIPLY = 7
    COUNT = 8
    FIRST = 9
    LEADING = 10
    REVERSE = 11
    WHOLE_QUADS = 12
    QUAD_MASK = 13
    INSERT = 14  # into MODE


class Width(enum.Enum, shape=2):
    """Of the field that EXTRACT keeps, or of the ones that SHIFT_LEFT shifts in place of a."""

    ALL = 0
    ONE = 1
    FROM_A = 2
    FROM_B = 3


SCALAR_FUNCTION = data.StructLayout(
    {
        "operation": Operation,
        "wide": 1,
        "signed": 1,
        "truth": 4,  # LOGIC's result for (a, b) = (0, 0), (1, 0), (0, 1), (1, 1)
        "one_hot": 1,  # b is the number of a bit
        "invert": 1,  # a, before it is searched, counted or extracted from
        "subtract": 1,
        "carry": 1,
        "accept": 3,  # less, equal, greater
        "width": Width,
    }
)


class ScalarAlu(wiring.Component):
    function: Any
    a: Signal
    b: Signal
    scc: Signal
    mode: Signal
    result: Signal
    flag: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "function": In(SCALAR_FUNCTION),
                "a": In(64),
                "b": In(64),
                "scc": In(1),
                "mode": In(10),
                "result": Out(64),  # the high half holds anything unless it has 64 bits
                "flag": Out(1),  # ADD's carry or overflow, or whether COMPARE holds
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        f, a, b = self.function, self.a, self.b

        def position(value: Value) -> Any:
            return named(m, "position", Cat(value[:5], value[5] & f.wide))

        amount = position(b)
        flipped = named(m, "flipped", Mux(f.invert, ~a, a))
        searched = named(m, "searched", Cat(flipped[:32], Mux(f.wide, flipped[32:], 0)))

        width = Signal(7)
        with m.Switch(f.width):
            for kind, value in (
                (Width.ALL, Const(64)),
                (Width.ONE, Const(1)),
                (Width.FROM_A, position(a)),
                (Width.FROM_B, b[16:23]),
            ):
                with m.Case(kind):
                    m.d.comb += width.eq(value)
        ones = named(m, "ones", ~_ones_from(width))
        shifted = named(m, "shifted", (a << amount)[:64])
        # Shifting `ones` would give the same, in twice the time.
        field_end = named(m, "field_end", amount + position(a))
        field = _ones_from(amount) & ~_ones_from(field_end)

        total, holds = self._add(m)
        mirrored = named(m, "mirrored", Cat(Mux(f.wide, a[32:], a[:32])[::-1], a[:32][::-1]))
        found = self._find(m, searched, mirrored)
        quads = [a[n : n + 4].any() for n in range(0, 64, 4)]
        mode_mask = named(m, "mode_mask", (ones[:10] << amount)[:10])
        results = {
            Operation.LOGIC: self._logic(m, Mux(f.one_hot, 1 << amount, b)),
            Operation.ADD: total,
            Operation.DISTANCE: Mux(total[31], (b - a)[:32], total),
            Operation.COMPARE: Mux(holds, a[:32], b[:32]),
            Operation.SELECT: Mux(self.scc, a, b),
            Operation.SHIFT_LEFT: Mux(f.width == Width.FROM_A, field, shifted),
            Operation.EXTRACT: self._extract(m, flipped, amount, ones),
            Operation.MULTIPLY: _low_product(m, a, b),
            Operation.COUNT: population(m, searched),
            Operation.FIRST: found,
            Operation.LEADING: found,
            Operation.REVERSE: mirrored,
            Operation.WHOLE_QUADS: Cat(*(quad.replicate(4) for quad in quads)),
            Operation.QUAD_MASK: Cat(*quads),
            Operation.INSERT: self.mode & ~mode_mask | shifted[:10] & mode_mask,
        }
        with m.Switch(f.operation):
            for operation, result in results.items():
                with m.Case(operation):
                    m.d.comb += self.result.eq(result)
        return m

    def _logic(self, m: Module, operand: Value) -> Any:
        a, b = self.a, named(m, "logic_b", operand)
        terms = (~a & ~b, a & ~b, ~a & b, a & b)
        picked = [Mux(self.function.truth[n], term, 0) for n, term in enumerate(terms)]
        return picked[0] | picked[1] | picked[2] | picked[3]

    def _add(self, m: Module) -> tuple[Any, Any]:
        f = self.function
        addend = named(m, "addend", Mux(f.subtract, ~self.b[:33], self.b[:33]))
        total = named(m, "total", (self.a[:33] + addend + (f.subtract ^ f.carry & self.scc))[:33])
        less, equal = total[32], self.a[:32] == self.b[:32]
        holds = named(m, "holds", (f.accept & Cat(less, equal, ~less & ~equal)).any())
        overflow = total[32] ^ f.signed & total[31]
        m.d.comb += self.flag.eq(Mux(f.operation == Operation.COMPARE, holds, overflow))
        return total[:32], holds

    def _find(self, m: Module, searched: Any, mirrored: Any) -> Any:
        """The position of the first one from the bottom or, for LEADING, from the top."""
        f = self.function
        unsigned = named(m, "unsigned", Mux(f.signed & self.a[63], ~mirrored, mirrored))
        from_top = Cat(unsigned[:32], Mux(f.wide, unsigned[32:], 0))
        bits = named(m, "bits", Mux(f.operation == Operation.LEADING, from_top, searched))
        return named(m, "found", Mux(bits.any(), lowest_index(m, bits), 2**32 - 1))

    def _extract(self, m: Module, value: Any, amount: Any, ones: Any) -> Any:
        signed, width = self.function.signed, self.b[16:23]
        lowered = named(m, "lowered", (Cat(value, signed & value[63]).as_signed() >> amount)[:64])
        # Only a field whose width is from b is ever sign-extended.
        end = named(m, "end", amount + width)
        top = Mux(end[6:].any(), self.a[63], Cat(Const(0), self.a).bit_select(end[:6], 1))
        return lowered & ones | Mux(signed & width.any() & top, ~ones, 0)


def _ones_from(place: Value) -> Any:
    return Mux(place[6:].any(), 0, (Const(2**64 - 1) << place[:6])[:64])


def _low_product(m: Module, a: Any, b: Any) -> Any:
    """The low dword of the product, from three of an FPGA's multipliers and two short adders."""
    split, rest = 18, 14
    low = named(m, "low", (a[:split] * b[:split])[:32])
    cross = named(m, "cross", (a[split:32] * b[:rest] + a[:rest] * b[split:32])[:rest])
    return Cat(low[:split], (low[split:] + cross)[:rest])
