"""The arithmetic of atomics, which shared memory and the L2 both perform. Combinational.

One adder serves all five sums and one comparator all six orderings. Every other result is `old`,
zero, or a bitwise function of the operands.
"""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, ValueLike

from .ports import Atomic

# data - old is the inverse of old + ~data, so `old` always enters the adder as it is.
_SUBTRACTIONS = (Atomic.SUB, Atomic.REVERSE_SUB, Atomic.DEC)


class _Operands(NamedTuple):
    old: Value
    data: Value
    compare: Value


class _Findings(NamedTuple):
    nonzero: Value  # old != 0
    less: Value  # old < data, and for DEC old <= data
    equal: Value  # old == compare


def atomic_result(
    m: Module, op: ValueLike, old: ValueLike, data: ValueLike, compare: ValueLike
) -> Value:
    """What an `Atomic` leaves in memory, as wide as `old`."""
    width = len(Value.cast(old))
    operands = _Operands(*(Value.cast(each)[:width] for each in (old, data, compare)))
    return _results(m, Value.cast(op), [operands], joined=Const(0))


def atomic_pair_result(
    m: Module, op: ValueLike, old: ValueLike, data: ValueLike, compare: ValueLike, double: Value
) -> Value:
    """The same for 64 bits that are one number if `double`, and otherwise two."""
    halves = [
        _Operands(*(Value.cast(each).word_select(half, 32) for each in (old, data, compare)))
        for half in range(2)
    ]
    return _results(m, Value.cast(op), halves, joined=double)


def _among(op: Value, *ops: Atomic) -> Value:
    return op.matches(*(each.value for each in ops))


def _results(m: Module, op: Value, parts: Sequence[_Operands], *, joined: Value) -> Value:
    addends, compared = [], []
    for part in parts:
        old, data, _ = part
        step = Mux(_among(op, Atomic.INC, Atomic.DEC), 0, data)
        addends.append((old, Mux(_among(op, *_SUBTRACTIONS), ~step, step)))
        # Flipping both sign bits turns a signed comparison into an unsigned one.
        flip = _among(op, Atomic.SIGNED_MIN, Atomic.SIGNED_MAX) & (~joined | (part is parts[-1]))
        compared.append((Cat(old[:-1], old[-1] ^ flip), Cat(data[:-1], data[-1] ^ flip)))
    carry = _among(op, Atomic.SUB, Atomic.INC)
    totals, _ = _carry_chain(m, addends, carry, joined, subtract=False)
    _, borrows = _carry_chain(m, compared, _among(op, Atomic.DEC), joined, subtract=True)

    apart = [_Findings(Signal(), less, Signal()) for less in borrows]
    for (old, _, compare), found in zip(parts, apart, strict=True):
        m.d.comb += [found.nonzero.eq(old.any()), found.equal.eq(old == compare)]
    nonzero, _, equal = map(Cat, zip(*apart, strict=True))
    whole = _Findings(nonzero.any(), borrows[-1], equal.all())
    findings = [_Findings(*map(Mux, [joined] * len(whole), whole, own)) for own in apart]
    return Cat(_choose(m, op, *each) for each in zip(parts, totals, findings, strict=True))


def _carry_chain(
    m: Module, pairs: Sequence[tuple[Value, Value]], carry: Value, joined: Value, *, subtract: bool
) -> tuple[list[Value], list[Value]]:
    """Each pair's sum or difference, and its carry or borrow out, from a single chain.

    A link bit under each pair either starts `carry` afresh or, if `joined`, passes on the one from
    below. Two chains with a multiplexer between them would take half as long again on an FPGA.
    """
    afresh = Cat(carry ^ subtract, carry)
    links = [afresh, *[Mux(joined, int(not subtract), afresh)] * (len(pairs) - 1)]
    left, right = (
        Cat(Cat(link[side], pair[side]) for link, pair in zip(links, pairs, strict=True))
        for side in range(2)
    )
    chain = Signal(len(left) + 1)
    m.d.comb += chain.eq(left - right if subtract else left + right)
    stride = len(left) // len(pairs)
    results: list[Value] = [chain[low + 1 : low + stride] for low in range(0, len(left), stride)]
    inner = [chain[stride * n] ^ links[n].xor() for n in range(1, len(pairs))]
    return results, [*inner, chain[-1]]


def _choose(m: Module, op: Value, operands: _Operands, total: Value, found: _Findings) -> Value:
    old, data, compare = operands
    use_sum, use_old, clear = Signal(), Signal(), Signal()
    with m.Switch(op):
        with m.Case(Atomic.COMPARE_SWAP.value):
            m.d.comb += use_old.eq(~found.equal)
        with m.Case(Atomic.SIGNED_MIN.value, Atomic.UNSIGNED_MIN.value):
            m.d.comb += use_old.eq(found.less)
        with m.Case(Atomic.SIGNED_MAX.value, Atomic.UNSIGNED_MAX.value):
            m.d.comb += use_old.eq(~found.less)
        with m.Case(Atomic.ADD.value, Atomic.SUB.value, Atomic.REVERSE_SUB.value):
            m.d.comb += use_sum.eq(1)
        with m.Case(Atomic.INC.value):
            m.d.comb += [use_sum.eq(1), clear.eq(~found.less)]
        with m.Case(Atomic.DEC.value):
            m.d.comb += use_sum.eq(found.less & found.nonzero)

    bitwise, result = Signal(len(old)), Signal(len(old))
    with m.Switch(op):
        for each, value in (
            (Atomic.AND, old & data),
            (Atomic.OR, old | data),
            (Atomic.XOR, old ^ data),
            (Atomic.MASK_OR, old & ~compare | data),
        ):
            with m.Case(each.value):
                m.d.comb += bitwise.eq(value)
        with m.Default():
            m.d.comb += bitwise.eq(data)
    total = Mux(_among(op, Atomic.REVERSE_SUB), ~total, total)
    m.d.comb += result.eq(Mux(clear, 0, Mux(use_sum, total, Mux(use_old, old, bitwise))))
    return result
