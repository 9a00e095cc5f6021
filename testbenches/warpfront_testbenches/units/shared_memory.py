"""Shared memory: random accesses against flat memory, and the cost of conflicts by stride."""

from collections import Counter
from math import gcd
from pathlib import Path
from random import Random
from typing import Any

from warpfront_hdl.memory.ports import Access, Atomic, Size
from warpfront_hdl.memory.shared import SharedMemory

from ._harness import simulate
from ._lanes import TAG_BITS, Request, consumer, producer, random_kind, random_mask, random_request

SIZE_BYTES = 4096
ATOMIC_PASS_CLOCKS = 4

Group = list[Request]


def _random_group(random: Random, lanes: int, banks: int) -> Group:
    kind = random_kind(random)
    size = kind[1]
    # A few rows, so that lanes meet and loads find earlier stores; the top one tests every bit.
    rows = random.choices((0, 1, SIZE_BYTES // (4 * banks) - 1), k=2)
    spread = random.choice((8, 4 * banks, 4 * banks))
    group = []
    for beat in range(banks // lanes):
        address = [
            4 * banks * random.choice(rows) + random.randrange(0, spread, 1 << size.value)
            for _ in range(lanes)
        ]
        active = random_mask(random, lanes)
        if size == Size.DOUBLE:
            address[1], active = address[0] + 4, 0 if beat else 0b11
        group.append(random_request(random, kind, address, active))
    return group


def _conflict_clocks(group: Group, banks: int, pass_clocks: int) -> int:
    addresses = [request.address[lane] for request in group for lane in request.lanes]
    atomic, clocks = group[0].access == Access.ATOMIC, 0
    places = 4 if group[0].access == Access.STORE else 1  # in a word, each a round of its own
    for place in range(places):
        wanted = [address // 4 for address in addresses if address % places == place]
        passes = Counter(word % banks for word in (wanted if atomic else set(wanted)))
        further = max(passes.values(), default=1) - 1
        clocks += further * (ATOMIC_PASS_CLOCKS if atomic else pass_clocks)
    return clocks


def _simulate(
    groups: list[Group], random: Random, *, stalls: float, pass_clocks: int, vcd: Path | None = None
) -> tuple[list[int], int]:
    """The clock of each response, and the number of conflict clocks."""
    lanes = len(groups[0][0].address)
    dut = SharedMemory(
        lanes=lanes,
        banks=lanes * len(groups[0]),
        size_bytes=SIZE_BYTES,
        tag=TAG_BITS,
        half_rate=pass_clocks == 2,
    )
    requests = [request for group in groups for request in group]
    clocks: list[int] = []
    conflicts = 0

    async def count(ctx: Any) -> None:
        nonlocal conflicts
        async for *_, conflict in ctx.tick().sample(dut.conflict):
            conflicts += conflict

    simulate(
        dut,
        producer(dut.i, requests, random, stalls),
        consumer(dut.o, requests, random, stalls, clocks),
        background=[count],
        vcd=vcd,
    )
    return clocks, conflicts


def check_random(
    random: Random, *, lanes: int, banks: int, count: int, vcd: Path | None, pass_clocks: int = 1
) -> None:
    groups = [_random_group(random, lanes, banks) for _ in range(count)]
    _, conflicts = _simulate(groups, random, stalls=0.4, pass_clocks=pass_clocks, vcd=vcd)
    assert conflicts == sum(_conflict_clocks(group, banks, pass_clocks) for group in groups)


def check_strides(random: Random, *, lanes: int, banks: int, pass_clocks: int = 1) -> None:
    """A stride of `s` words takes gcd(s, banks) passes, and one word for all takes one."""
    beats = banks // lanes
    groups, extra = [], []
    for access, stride in (
        *((Access.STORE, stride) for stride in (1, 2, 0)),
        *((Access.LOAD, stride) for stride in (1, 0, 2, 3, 4, banks, 1)),
    ):
        kind = access, Size.WORD, Atomic.SWAP
        address = [4 * stride * lane for lane in range(banks)]
        groups.append(
            [
                random_request(random, kind, address[start : start + lanes], (1 << lanes) - 1)
                for start in range(0, banks, lanes)
            ]
        )
        extra.append((gcd(stride, banks) - 1) * pass_clocks if stride else 0)
    clocks, conflicts = _simulate(groups, random, stalls=0, pass_clocks=pass_clocks)
    assert conflicts == sum(extra)
    assert clocks == [n + beats + 3 + sum(extra[: n // beats + 1]) for n in range(len(clocks))]


def check_narrow_stores(random: Random, *, lanes: int, banks: int) -> None:
    """Neighbouring bytes or shorts never conflict. Each further place in a word takes a clock."""
    beats = banks // lanes
    for size in (Size.BYTE, Size.SHORT):
        kind, address = (
            (Access.STORE, size, Atomic.SWAP),
            range(0, banks << size.value, 1 << size.value),
        )
        groups = [
            [
                random_request(random, kind, [*address[start : start + lanes]], (1 << lanes) - 1)
                for start in range(0, banks, lanes)
            ]
            for _ in range(3)
        ]
        clocks, conflicts = _simulate(groups, random, stalls=0, pass_clocks=1)
        assert (conflicts, clocks[-1] - clocks[-1 - beats]) == (0, beats + (4 >> size.value) - 1)


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    random = Random(seed)
    check_random(random, lanes=4, banks=4, count=120, vcd=vcd)
    check_random(random, lanes=4, banks=8, count=30, vcd=None)
    check_random(random, lanes=16, banks=16, count=12, vcd=None)
    check_strides(random, lanes=4, banks=4)
    check_strides(random, lanes=4, banks=8)
    check_narrow_stores(random, lanes=4, banks=8)
    check_random(random, lanes=2, banks=4, count=30, vcd=None, pass_clocks=2)
    check_strides(random, lanes=2, banks=4, pass_clocks=2)
