"""Combinational building blocks, written in whole-word steps so that they simulate quickly."""

from enum import Enum

from amaranth.hdl import Cat, Module, Mux, Signal, Value, ValueLike
from amaranth.utils import ceil_log2


def named(m: Module, name: str, value: ValueLike) -> Signal:
    """A signal holding `value`. Amaranth copies a bare expression at each use."""
    value = Value.cast(value)
    signal = Signal(value.shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def one_of(value: ValueLike, *choices: Enum) -> Value:
    """Whether an enumerated value is any of `choices`."""
    return Value.cast(value).matches(*choices)


def one_of_four(
    m: Module,
    name: str,
    choices: tuple[ValueLike, ValueLike, ValueLike, ValueLike],
    conditions: tuple[Value, Value, Value],
) -> Signal:
    """The choice after the one condition that holds, or the first choice if none does.

    The conditions become two select lines, so choices made of two words fit one LUT4 a bit.
    """
    low = named(m, f"{name}_low", conditions[0] | conditions[2])
    high = named(m, f"{name}_high", conditions[1] | conditions[2])
    return named(
        m, name, Mux(high, Mux(low, choices[3], choices[2]), Mux(low, choices[1], choices[0]))
    )


def normalize(m: Module, value: Value, *, at_most: int | None = None) -> tuple[Value, Value]:
    """`value` shifted left until its top bit is set, and the distance: all ones for zero."""
    width = len(value)
    steps: list[Value] = []
    choices: tuple[Value, ...] = (value,)
    for bit in reversed(range(ceil_log2((at_most or width) + 1))):
        distance = 1 << bit
        # Judged for both outcomes of the step before, so as not to wait for its shift.
        tests = [each[width - distance :] == 0 for each in choices]
        empty = named(m, f"top_{distance}_empty", Mux(steps[-1], *tests) if steps else tests[0])
        choices = (value.shift_left(distance)[:width], value)
        value = named(m, f"normalized_by_{distance}", Mux(empty, *choices))
        steps.append(empty)
    return value, named(m, "distance", Cat(*reversed(steps)))


def leading_zeros(m: Module, value: Value) -> Value:
    """The number of zeros above the highest one: all ones for zero.

    A binary search that keeps only the half holding that one, so it is cheaper than `normalize`.
    """
    bits = ceil_log2(len(value) + 1)
    value = value.shift_left((1 << bits) - len(value))
    steps = []
    for bit in reversed(range(bits)):
        half = 1 << bit
        empty = named(m, f"top_{half}_empty", value[half:] == 0)
        value = named(m, f"leading_{half}", Mux(empty, value[:half], value[half:]))
        steps.append(empty)
    return named(m, "leading_zeros", Cat(*reversed(steps)))


def shift_right_sticky(m: Module, value: Value, distance: Value) -> tuple[Value, Value]:
    """`value >> distance`, and whether any one fell off the end."""
    lost = []
    for bit in reversed(range(len(distance))):
        step = 1 << bit
        lost.append(distance[bit] & value[:step].any())
        value = named(m, f"shifted_by_{step}", Mux(distance[bit], value.shift_right(step), value))
    return value, named(m, "sticky", Cat(*lost).any())
