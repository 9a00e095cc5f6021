"""Conversions, and the other FP32 operations that only move a binary point. Five clocks, pipelined.

All share one path: unpack to a sign, a magnitude and an exponent; normalise; shift right to the
last place of the target; round; pack. Infinities and NaNs take that path too, unrounded.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from warpfront_hdl.arith.control import FLOAT_CONTROL, Rounding
from warpfront_hdl.arith.floats import BINARY32, FloatFormat, overflows_to_infinity, rounds_up
from warpfront_hdl.arith.integral import fraction_mask
from warpfront_hdl.arith.pipeline import Stage
from warpfront_hdl.arith.words import named, normalize, shift_right_sticky

BINARY16 = FloatFormat(exponent_bits=5, fraction_bits=10)


class Conversion(enum.Enum, shape=4):
    SCALE = 0  # times 2 ** scale
    FROM_SIGNED = 1
    FROM_UNSIGNED = 2
    FROM_HALF = 3
    FROM_BYTE0 = 4
    FROM_BYTE1 = 5
    FROM_BYTE2 = 6
    FROM_BYTE3 = 7
    TO_UNSIGNED = 8  # these two truncate, and turn a NaN into 0
    TO_SIGNED = 9
    TO_SIGNED_FLOOR = 10  # these two treat a NaN as the infinity of its sign
    TO_SIGNED_HALF_UP = 11
    TO_HALF = 12
    FRACT = 13
    FREXP_MANTISSA = 14
    FREXP_EXPONENT = 15


_TO_INTEGER = (
    Conversion.TO_UNSIGNED,
    Conversion.TO_SIGNED,
    Conversion.TO_SIGNED_FLOOR,
    Conversion.TO_SIGNED_HALF_UP,
)
_INTEGER_EXPONENT = BINARY32.bias + 31  # of bit 31 of an integer
_HALF_EXPONENT = BINARY32.bias - 1  # of 0.5
_REBIAS = BINARY32.bias - BINARY16.bias

_NUMBER = data.StructLayout(
    {
        "magnitude": 32,
        "exponent": signed(10),  # of the magnitude's top bit, with FP32's bias
        "sign": 1,
        "nonfinite": 1,
        "nan": 1,
        "complement": 1,  # the result is 1 less the magnitude, which is below 0.5
    }
)


class Converter(wiring.Component):
    """`result` is `operation(a)`, from a register, LATENCY clocks after `valid`."""

    LATENCY = 5

    valid: Any
    operation: Any
    control: Any
    a: Any
    scale: Any
    result: Any

    def __init__(self) -> None:
        super().__init__(
            {
                "valid": In(1),
                "operation": In(Conversion),
                "control": In(FLOAT_CONTROL),
                "a": In(32),
                "scale": In(signed(8)),  # zero except for SCALE
                "result": Out(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        now = Stage(m, self.valid).advance(
            operation=self.operation, control=self.control, number=self._unpack(m)
        )
        now = _pack(m, _round(m, _align(m, _normalize(m, now))))
        m.d.comb += self.result.eq(now.result)
        return m

    def _unpack(self, m: Module) -> Any:
        a, operation = self.a, self.operation
        number: Any = Signal(_NUMBER)
        word, negate = Signal(32), Signal()
        mask = Signal(32, init=(1 << 32) - 1)

        def unpack_float(source: FloatFormat, keep_denormals: Value) -> None:
            exponent = source.exponent(a)
            normal = exponent.any()
            offset = 31 - source.fraction_bits + BINARY32.bias - source.bias
            m.d.comb += [
                word.eq(Mux(normal | keep_denormals, Cat(source.fraction(a), normal), 0)),
                number.exponent.eq((exponent | ~normal) + offset),
                number.sign.eq(source.sign(a)),
                number.nonfinite.eq(exponent.all()),
                number.nan.eq(source.is_nan(a)),
            ]

        m.d.comb += number.exponent.eq(_INTEGER_EXPONENT)
        with m.Switch(operation):
            with m.Case(Conversion.FROM_SIGNED):
                m.d.comb += [word.eq(a), negate.eq(a[31]), number.sign.eq(a[31])]
            with m.Case(Conversion.FROM_UNSIGNED):
                m.d.comb += word.eq(a)
            with m.Case(*(Conversion[f"FROM_BYTE{n}"] for n in range(4))):
                m.d.comb += word.eq(a.word_select(operation.as_value()[:2], 8))
            with m.Case(Conversion.FROM_HALF):
                unpack_float(BINARY16, Const(1))
            with m.Default():
                unpack_float(BINARY32, self.control.keep_denormal_inputs)

        exponent = BINARY32.exponent(a)
        with m.If((operation == Conversion.FRACT) & exponent.all()):
            m.d.comb += [number.nan.eq(1), number.sign.eq(a[31] | ~BINARY32.is_nan(a))]
        with m.Elif(operation == Conversion.FRACT):
            # From -0.5 down, 1 less the fraction bits is exactly their two's complement.
            small = exponent < _HALF_EXPONENT
            m.d.comb += [
                mask.eq(fraction_mask(m, exponent)),
                negate.eq(a[31] & ~small),
                number.complement.eq(a[31] & small),
                number.sign.eq(a[31] & small),
            ]

        scaled: Any = Signal(_NUMBER)
        m.d.comb += [
            scaled.eq(number),
            scaled.magnitude.eq((Mux(negate, ~word, word) + negate) & mask),
            scaled.exponent.eq(number.exponent + self.scale),
        ]
        return scaled


def _normalize(m: Module, now: Stage) -> Stage:
    """Finds `height`: how far the leading one is above the lowest place it has in a full result."""
    number, operation = now.number, now.operation
    normal, distance = normalize(m, number.magnitude, at_most=31)
    zero = named(m, "zero", number.magnitude == 0)

    floor = Signal(8, init=1)
    with m.If(operation.as_value().matches(*_TO_INTEGER)):
        m.d.comb += floor.eq(_INTEGER_EXPONENT)
    with m.Elif(operation == Conversion.TO_HALF):
        m.d.comb += floor.eq(_REBIAS + 1)
    with m.Elif(number.complement | (operation == Conversion.FREXP_EXPONENT)):
        m.d.comb += floor.eq(_HALF_EXPONENT)

    height = Signal(signed(10))
    with m.If(zero | number.nonfinite & (operation == Conversion.FREXP_EXPONENT)):
        m.d.comb += height.eq(0)
    with m.Elif(number.nonfinite):
        half = operation == Conversion.TO_HALF
        m.d.comb += height.eq(Mux(half, BINARY16.top_exponent - 1, BINARY32.top_exponent - 1))
    with m.Elif(operation == Conversion.FREXP_MANTISSA):
        m.d.comb += height.eq(_HALF_EXPONENT - 1)
    with m.Else():
        # The distance comes late, and its low bits last, so it has a subtraction to itself.
        m.d.comb += height.eq(named(m, "most_height", number.exponent - floor) - distance)

    # As in any subtraction, x - floor(x) is -0 only when rounding down.
    cancelled = zero & (operation == Conversion.FRACT)
    return now.advance(
        "operation",
        "control",
        magnitude=normal | number.nan.shift_left(30),
        height=height,
        sign=Mux(cancelled, now.control.rounding == Rounding.DOWN, number.sign),
        complement=number.complement & ~zero,
        nonfinite=number.nonfinite,
        nan=number.nan,
    )


def _align(m: Module, now: Stage) -> Stage:
    """Splits the magnitude at the target's last place. `base` is the rest of the result."""
    operation, height = now.operation, now.height
    low = height[-1]
    field = named(m, "field", Mux(low, 0, height[:8]))
    base, least, overflow = Signal(32), Signal(5), Signal()
    magnitude = Signal(32)
    m.d.comb += magnitude.eq(now.magnitude)

    # A significand's leading one adds 1 to the exponent field, so the height is all it needs.
    def aim_at(target: FloatFormat) -> None:
        m.d.comb += [
            base.eq(field.shift_left(target.fraction_bits)),
            least.eq(32 - target.precision),
            overflow.eq((height >= target.top_exponent - 1) & ~now.nonfinite),
        ]

    with m.Switch(operation):
        with m.Case(Conversion.TO_UNSIGNED):
            m.d.comb += overflow.eq((height > 0) | now.sign)
        with m.Case(*_TO_INTEGER[1:]):
            m.d.comb += overflow.eq(~low & now.magnitude[31])
        with m.Case(Conversion.TO_HALF):
            aim_at(BINARY16)
        with m.Case(Conversion.FREXP_EXPONENT):
            m.d.comb += [base.eq(height), magnitude.eq(0)]
        with m.Default():
            aim_at(BINARY32)
            with m.If(now.complement):
                m.d.comb += base.eq(BINARY32.bias << BINARY32.fraction_bits)

    distance = named(m, "wanted_distance", (least - Mux(low, height, 0))[:9])
    distance = named(m, "right_distance", Mux(distance[6:].any(), 63, distance[:6]))
    shifted, sticky = shift_right_sticky(m, Cat(Const(0, 1), magnitude), distance)
    return now.advance(
        *("operation", "control", "sign", "complement", "nonfinite", "nan"),
        base=base,
        kept=shifted[1:],
        guard=shifted[0],
        sticky=sticky,
        overflow=overflow,
    )


def _round(m: Module, now: Stage) -> Stage:
    operation, rounding = now.operation, now.control.rounding
    sign, kept, guard, sticky = now.sign, now.kept, now.guard, now.sticky
    up = Signal()
    with m.If(operation == Conversion.TO_SIGNED_FLOOR):
        m.d.comb += up.eq(sign & (guard | sticky))
    with m.Elif(operation == Conversion.TO_SIGNED_HALF_UP):
        m.d.comb += up.eq(guard & (sticky | ~sign))
    with m.Elif(now.complement):
        # The result is positive, so toward zero is down; and it must stay below 1.
        downward = Mux(rounding == Rounding.TOWARD_ZERO, Rounding.DOWN.value, rounding.as_value())
        m.d.comb += up.eq(rounds_up(downward, sign, kept[0], guard, sticky) | (kept[:23] == 0))
    with m.Elif(~operation.as_value().matches(*_TO_INTEGER) & ~now.nonfinite):
        m.d.comb += up.eq(rounds_up(rounding, sign, kept[0], guard, sticky))

    subtract = named(
        m, "subtract", now.complement | sign & operation.as_value().matches(*_TO_INTEGER)
    )
    # The low bits carry the increment in, so that there is one adder.
    total = Cat(1, now.base) + Cat(up ^ subtract, Mux(subtract, ~kept, kept))
    return now.advance(
        "operation", "control", "overflow", "nan", sign=sign & ~now.complement, rounded=total[1:33]
    )


def _pack(m: Module, now: Stage) -> Stage:
    sign, rounded, overflow = now.sign, now.rounded, now.overflow
    result = Signal(32)

    def pack_float(target: FloatFormat, keep_denormals: Value) -> None:
        infinity = target.top_exponent << target.fraction_bits
        limit = Mux(overflows_to_infinity(now.control.rounding, sign), infinity, infinity - 1)
        magnitude = Mux(keep_denormals | target.exponent(rounded).any(), rounded, 0)
        m.d.comb += result.eq(Cat(Mux(overflow, limit, magnitude)[: target.width - 1], sign))

    saturated = Mux(overflow, Mux(sign, 0x8000_0000, 0x7FFF_FFFF), rounded)
    with m.Switch(now.operation):
        with m.Case(Conversion.TO_UNSIGNED):
            m.d.comb += result.eq(Mux(overflow, Mux(sign | now.nan, 0, 0xFFFF_FFFF), rounded))
        with m.Case(Conversion.TO_SIGNED):
            m.d.comb += result.eq(Mux(now.nan, 0, saturated))
        with m.Case(Conversion.TO_SIGNED_FLOOR, Conversion.TO_SIGNED_HALF_UP):
            m.d.comb += result.eq(saturated)
        with m.Case(Conversion.TO_HALF):
            pack_float(BINARY16, Const(1))
        with m.Case(Conversion.FREXP_EXPONENT):
            m.d.comb += result.eq(rounded)
        with m.Default():
            pack_float(BINARY32, now.control.keep_denormal_results)
    return now.advance(result=result)
