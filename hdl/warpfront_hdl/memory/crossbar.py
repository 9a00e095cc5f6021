"""Combinational routing from lanes to targets: the banks of a RAM, or the words of a line.

The arbiter works on masks with a bit per target, so that it is a few word operations per lane to
simulate rather than one per lane and target. Each piece is a module of its own, which Amaranth's
simulator then evaluates only when that piece's inputs change.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value, ValueLike

from .ports import Size


def words(value: ValueLike) -> list[Value]:
    """The 32-bit words of a value."""
    bits = Value.cast(value)
    return [bits[start : start + 32] for start in range(0, len(bits), 32)]


def lane_addresses(request: Any) -> Value:
    """The addresses of a `lane_request`. Both halves of a DOUBLE follow from lane 0's."""
    first, second, *others = words(request.address)
    return Cat(first, Mux(request.size == Size.DOUBLE, first | 4, second), *others)


def size_mask(size: ValueLike) -> Value:
    """A bit for each byte that one lane's access of this `Size` touches."""
    masks = {Size.BYTE: 0b0001, Size.SHORT: 0b0011, Size.WORD: 0b1111, Size.DOUBLE: 0b1111}
    return Value.cast(Array(Const(masks[each], 4) for each in Size)[Value.cast(size)])


def lowest_claimants(
    m: Module, targets: Sequence[Value], claiming: Iterable[Value], *, highest: Value | None = None
) -> tuple[Value, list[Value]]:
    """Lane `n` claims `targets[n]` if `claiming[n]`. The number of lanes is a power of two.

    Returns a mask of the targets claimed, and for each target the lowest lane that claims it, or
    while `highest` the highest.
    """
    count = 1 << len(targets[0])
    arbiter = Module()
    m.submodules += arbiter

    def mask(value: Value) -> Value:
        claims = Signal(count)
        arbiter.d.comb += claims.eq(value)
        return claims

    # A run of lanes is the targets it claims, and a mask for each bit of the winners' numbers.
    runs: list[tuple[Value, list[Value]]] = [
        (mask(claim << target), []) for target, claim in zip(targets, claiming, strict=True)
    ]
    while len(runs) > 1:
        halves, runs = zip(runs[::2], runs[1::2], strict=True), []
        for (low, low_bits), (high, high_bits) in halves:
            if highest is None:
                upper = high & ~low
                bits = [a | b & ~low for a, b in zip(low_bits, high_bits, strict=True)]
            else:
                upper = mask(Mux(highest, high, ~low))
                bits = [a & ~upper | b & upper for a, b in zip(low_bits, high_bits, strict=True)]
            runs.append((mask(low | high), [*bits, upper]))
    claimed, bits = runs[0][0], [mask(bit) for bit in runs[0][1]]
    return claimed, [Cat(bit[target] for bit in bits) for target in range(count)]


def merge_stores(
    m: Module, targets: Sequence[Value], data: ValueLike, byte_enables: Sequence[Value]
) -> tuple[list[Value], list[Value]]:
    """Lane `n` stores the enabled bytes of word `n` of `data` to `targets[n]`.

    Returns each target's word and byte enables. Of several lanes on one byte the highest wins.
    """
    written, sources = [], []
    for byte in range(4):
        claiming = [enables[byte] for enables in reversed(byte_enables)]
        claimed, from_the_top = lowest_claimants(m, targets[::-1], claiming)
        written.append(claimed)
        sources.append([~lane for lane in from_the_top])
    merged: list[Value] = [
        Cat(
            Value.cast(data).word_select(lane, 32).word_select(byte, 8)
            for byte, lane in enumerate(lanes)
        )
        for lanes in zip(*sources, strict=True)
    ]
    return merged, [Cat(mask[target] for mask in written) for target in range(len(merged))]


def extend_load(m: Module, raw: Value, size: Any, signed: Value, dropped: Value) -> Value:
    """What a lane's register gets from a response: bytes and shorts extended, or zero."""
    word, value = Signal(32), Signal(32)
    m.d.comb += word.eq(raw)

    def extended(bits: int) -> Value:
        return Cat(word[:bits], (signed & word[bits - 1]).replicate(32 - bits))

    narrow = Mux(size == Size.BYTE, extended(8), Mux(size == Size.SHORT, extended(16), word))
    m.d.comb += value.eq(Mux(dropped, 0, narrow))
    return value


def offer_to_each(m: Module, beats: Any, request: Any, sides: Iterable[tuple[Any, ...]]) -> None:
    """Offers a stream's `lane_request` to several memories, until all that want it have it.

    A side is a port, whether it wants the request, and which lanes are its own. The request's tag
    has a mask of `lanes`, which is narrowed too.
    """
    finished = []
    for n, (port, wanted, lanes) in enumerate(sides):
        sent = Signal(name=f"sent{n}")
        m.d.comb += [
            port.valid.eq(beats.valid & wanted & ~sent),
            port.payload.eq(request),
            port.payload.active.eq(request.active & lanes),
            port.payload.tag.lanes.eq(request.tag.lanes & lanes),
        ]
        m.d.sync += sent.eq(~beats.ready & (sent | port.valid & port.ready))
        finished.append(~wanted | sent | port.ready)
    m.d.comb += beats.ready.eq(Cat(*finished).all())
