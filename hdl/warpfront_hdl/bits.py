"""Counting, finding and choosing bits, in word-wide steps that simulate quickly."""

from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from .arith.words import named
from .pipeline import total

_SHORTEST_CARRY_CHAIN = 8  # for fewer bits, LUTs are faster, and merge with the logic around them


def one_hot_index(m: Module, one_hot: Value) -> Any:
    width = len(one_hot)
    masks = [sum(1 << n for n in range(width) if n >> bit & 1) for bit in range(ceil_log2(width))]
    return named(m, "index", Cat(*((one_hot & Const(mask, width)).any() for mask in masks)))


def lowest_bit(m: Module, value: Value) -> Any:
    """`value` with only its lowest set bit."""
    if len(value) >= _SHORTEST_CARRY_CHAIN:
        return named(m, "lowest", value & (-value)[: len(value)])
    above = named(m, "above", (value << 1)[: len(value)])
    for step in range(ceil_log2(max(1, len(value) - 1))):
        above = named(m, "above", (above | above << (1 << step))[: len(value)])
    return named(m, "lowest", value & ~above)


def lowest_index(m: Module, value: Value) -> Any:
    """The position of the lowest set bit, or 0."""
    return one_hot_index(m, lowest_bit(m, value))


def choice_of(choices: Mapping[int, Any], number: Value) -> Any:
    """The choice with that number, or any if there is none.

    Yosys makes a `Switch` into AND and OR gates, which take twice the LUTs of this tree.
    """
    if len(choices) == 1:
        return next(iter(choices.values()))
    bit = 1 << len(number) - 1
    low, high = ({n: v for n, v in choices.items() if n & bit == half} for half in (0, bit))
    if not (low and high):
        return choice_of(choices, number[:-1])
    return Mux(number[-1], choice_of(high, number[:-1]), choice_of(low, number[:-1]))


def round_robin(m: Module, requests: Value, *, served: Value, restart: Value | None = None) -> Any:
    """The first requester after the last one `served`, so none waits for more than one round."""
    count = len(requests)
    after_last = Signal(count)
    waiting = named(m, "waiting", requests & after_last)
    winner = lowest_index(m, named(m, "candidates", Mux(waiting.any(), waiting, requests)))
    with m.If(served):
        m.d.sync += after_last.eq((1 << count) - 2 << winner)
    if restart is not None:
        with m.If(restart):
            m.d.sync += after_last.eq(0)
    return winner


def population(m: Module, value: Value) -> Any:
    """How many bits are set."""
    nibbles = [value[n : n + 4] for n in range(0, len(value), 4)]
    planes = [sum(((n.bit_count() >> bit) & 1) << n for n in range(16)) for bit in range(3)]
    counts = [Cat(*(Const(plane, 16).bit_select(n, 1) for plane in planes)) for n in nibbles]
    return named(m, "population", total(counts))
