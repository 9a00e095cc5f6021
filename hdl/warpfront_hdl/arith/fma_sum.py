"""The last four steps of the FMA: add, normalise in two steps, and round.

A negative sum stays in two's complement until the end, where the rounding increment completes
its negation. That saves a carry chain as long as the window.
"""

from dataclasses import dataclass, replace

from amaranth.hdl import Cat, Const, Module, Mux, Value
from amaranth.utils import ceil_log2

from warpfront_hdl.arith.control import Rounding
from warpfront_hdl.arith.floats import FloatFormat, overflows_to_infinity, rounds_up
from warpfront_hdl.arith.fma_terms import Outcome, Terms, window_bits
from warpfront_hdl.arith.words import named


@dataclass(frozen=True)
class Sum:
    value: Value  # signed; a bit wider than the window, for the carry, and the sign
    headroom: Value  # how far left it can move before its exponent is a denormal's
    sunk: Value  # it must first move right by the longest step; `headroom` allows for that


@dataclass(frozen=True)
class Normalizing:
    """A sum on its way left, by steps that halve. It sheds the bits that can no longer matter."""

    value: Value  # without its sign
    negative: Value
    sticky: Value
    headroom: Value
    distance: Value  # one bit for each step so far
    tight: Value  # `distance` equals the top bits of `headroom`, which so limits the next step
    redundant: Value  # the bits that the next step would drop are all copies of the sign


def _step_count(fmt: FloatFormat) -> int:
    """The longest step must bring the sum's lowest bit into the significand."""
    return ceil_log2(window_bits(fmt) + 1 - fmt.precision) + 1


def add(m: Module, fmt: FloatFormat, terms: Terms, subtract: Value) -> Sum:
    """Step 4: the addend plus or minus the product."""
    bits = window_bits(fmt) + 2
    far = Cat(terms.product[: fmt.fraction_bits].any(), terms.product[fmt.fraction_bits :])
    product = named(m, "placed_product", Mux(terms.far, far, terms.product.shift_left(3)))
    product = named(m, "signed_product", Mux(subtract, ~Cat(product, Const(0, 2)), product))
    value = named(m, "sum", (terms.addend + product + subtract)[:bits].as_signed())

    # Only the scaling of a division puts the whole window among the denormals. If one step right
    # is not enough, the sum is already below the guard bit.
    exponent, low_bits = terms.exponent, _step_count(fmt) - 1
    sunk = exponent[-1]
    left_over = Mux(exponent[low_bits:].all(), exponent[:low_bits], 0)
    return Sum(value, named(m, "headroom", Mux(sunk, left_over, exponent[:-1])), sunk)


def _is_redundant(value: Value, negative: Value, bits: int) -> Value:
    top = value[len(value) - bits :]
    return Mux(negative, top.all(), ~top.any())


def _step(m: Module, fmt: FloatFormat, state: Normalizing, bit: int) -> Normalizing:
    step, value = 1 << bit, state.value
    allowed = state.headroom[bit]
    take = named(m, f"take_{step}", state.redundant & (allowed | ~state.tight))
    # The steps to come move it by step - 1 at most, and a guard bit follows the significand.
    kept = fmt.precision + step
    shed = len(value) - kept
    moved = value.shift_left(step)[shed : len(value)]
    # Judged both ways, so that the next decision need not wait for this move.
    ahead = (_is_redundant(each, state.negative, step // 2) for each in (moved, value))
    return Normalizing(
        value=named(m, f"moved_{step}", Mux(take, moved, value[shed:])),
        negative=state.negative,
        sticky=named(m, f"sticky_{step}", state.sticky | (~take & value[:shed].any())),
        headroom=state.headroom,
        distance=Cat(take, state.distance),
        tight=named(m, f"tight_{step}", state.tight & (take | ~allowed)),
        redundant=named(m, f"redundant_{step}", Mux(take, *ahead)),
    )


def normalize_coarsely(m: Module, fmt: FloatFormat, total: Sum) -> Normalizing:
    """Step 5: the two longest moves."""
    count = _step_count(fmt)
    longest = 1 << count - 1
    padded = total.value.shift_left(fmt.precision + longest + 1 - len(total.value))
    padded = named(m, "padded_sum", padded)
    state = Normalizing(
        value=padded[:-1],
        negative=padded[-1],
        sticky=Const(0, 1),
        headroom=total.headroom,
        distance=Cat(),
        tight=total.headroom[count:] == 0,
        redundant=_is_redundant(padded[:-1], padded[-1], longest),
    )
    state = _step(m, fmt, state, count - 1)
    sunk = Mux(total.sunk, (padded >> longest)[:-1], state.value)
    state = replace(
        state,
        value=named(m, "sunk_sum", sunk),
        sticky=total.sunk & padded[:longest].any(),
        redundant=total.sunk | state.redundant,
    )
    return _step(m, fmt, state, count - 2)


def normalize_finely(m: Module, fmt: FloatFormat, state: Normalizing) -> Normalizing:
    """Step 6: the other moves, which leave a significand and a guard bit."""
    for bit in reversed(range(_step_count(fmt) - len(state.distance))):
        state = _step(m, fmt, state, bit)
    return state


def round_and_pack(
    m: Module,
    fmt: FloatFormat,
    rounding: Value,
    keep_denormals: Value,
    state: Normalizing,
    outcome: Outcome,
) -> Value:
    """Step 7: the result."""
    negative, sticky, guard = state.negative, state.sticky, state.value[0]
    magnitude = named(m, "magnitude", Mux(negative, ~state.value[1:], state.value[1:]))
    normal = magnitude[-1]
    sign = named(m, "sign", outcome.sign ^ negative)
    exact = named(m, "exact", ~guard & ~sticky)
    # Negation turns a remainder r into 1 - r, which is a whole unit if r is 0.
    up = rounds_up(rounding, sign, magnitude[0], guard ^ (negative & sticky), sticky)
    up = named(m, "up", up | (negative & exact))

    exponent = named(m, "exponent", (state.headroom + 1 - state.distance)[: len(state.headroom)])
    field = Mux(normal, exponent[: fmt.exponent_bits], 0)
    rounded = named(m, "rounded", Cat(magnitude[:-1], field) + up)
    fraction, field = fmt.fraction(rounded), fmt.exponent(rounded)

    special = named(m, "special", outcome.nan | outcome.no_fraction)
    too_large = (normal & exponent[fmt.exponent_bits :].any()) | rounded[-1] | field.all()
    overflow = named(m, "overflow", too_large & ~special)
    largest = named(m, "largest", overflow & ~overflows_to_infinity(rounding, sign))
    flush = ~keep_denormals & (field == 0)
    blank = named(m, "blank", outcome.no_fraction | overflow | flush)
    fraction = Mux(largest, (1 << fmt.fraction_bits) - 1, Mux(blank, 0, fraction))
    field = Mux(largest, fmt.top_exponent - 1, Mux(special | overflow, fmt.top_exponent, field))

    cancelled = outcome.subtract & ~negative & exact & (state.value == 0)
    quiet = Mux(outcome.nan, fmt.quiet_bit, 0)
    return Cat(fraction | quiet, field, Mux(cancelled, rounding == Rounding.DOWN.value, sign))
