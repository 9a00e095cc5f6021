"""Turns instructions into touches: one thread's access to one dword, or less, of shared memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from warpfront_models.lanes import lane_flags, places_by_key
from warpfront_models.programs import (
    Step,
    access_of,
    is_barrier,
    is_partial_barrier,
    is_shared,
    syncs_wave,
)
from warpfront_models.transfer import piece_bytes
from warpfront_spec.gcn.opcodes import Access, AccessKind, AtomicOp
from warpfront_spec.launch import LaunchDescriptor

Touches = NDArray[np.void]

TOUCH = np.dtype(
    [
        ("order", "i8"),  # of its instruction, through the launch
        ("wave", "i8"),
        ("barriers", "i8"),  # that its wave had come to
        ("syncs", "i8"),  # likewise, with those that join only the wave's own lanes
        ("pc", "u4"),
        ("address", "u4"),
        ("value", "u4"),  # that it writes
        ("lane", "u1"),
        ("size", "u1"),
        ("kind", "u1"),
        ("element", "u1"),  # 1 for the second of an instruction with two addresses
    ]
)


_MOST_BEFORE_SWAP = 64  # instructions from a PEEK to its compare-and-swap


class Kind(IntEnum):
    READ = 0
    WRITE = 1
    UPDATE = 2  # an atomic
    SWAP = 3  # an atomic that has no need of the old value
    PEEK = 4  # the load that begins a loop of compare-and-swap, as most atomics on floats are


@dataclass
class Group:
    """A work-group that still has a wave. Each list has a count for each of them."""

    barriers: list[int]
    syncs: list[int]
    left: list[int]  # threads that have ended
    ended: set[int] = field(default_factory=set)
    has_partial_barrier: bool = False  # so counts of barriers no longer compare between waves

    @classmethod
    def of(cls, waves: int) -> "Group":
        return cls([0] * waves, [0] * waves, [0] * waves)


class Toucher:
    def __init__(
        self, descriptor: LaunchDescriptor, program: Mapping[int, Step], *, lone_wave: bool
    ) -> None:
        self._descriptor, self._program, self._lone_wave = descriptor, program, lone_wave
        self._records = 0
        self.groups: dict[int, Group] = {}

    def touches(self, records: NDArray[np.void], rows: NDArray[np.uint32]) -> Touches:
        """In order. `groups` then has those that were alive in these records, or still are."""
        per_group = self._descriptor.waves_per_group
        self.groups = {n: g for n, g in self.groups.items() if len(g.ended) < per_group}
        pcs, step_of = np.unique(records["pc"], return_inverse=True)
        steps = [self._program[pc] for pc in pcs.tolist()]
        order = self._records + np.arange(len(records))
        self._records += len(records)
        barriers, syncs = self._count_barriers(records, steps, step_of)

        parts = [np.zeros(0, TOUCH)]
        for number in np.unique(step_of[records["shared"] != 0]).tolist():
            access = access_of(steps[number])
            assert access is not None
            at = np.flatnonzero((step_of == number) & (records["shared"] != 0))
            which, lane = np.nonzero(lane_flags(records["shared"][at], rows.shape[1]))
            at, kind = at[which], self._kind(steps[number], access)
            for dword in range(access.result_dwords):
                parts.append(part := np.zeros(len(at), TOUCH))
                part["order"], part["barriers"] = order[at], barriers[at]
                # If barriers are dropped, any two instructions may have had one between them.
                part["syncs"] = order[at] if self._lone_wave else syncs[at]
                part["wave"], part["pc"], part["lane"] = records["wave"][at], pcs[number], lane
                part["size"], part["kind"] = piece_bytes(access), kind
                part["element"] = dword // access.dwords
                part["address"] = rows[records["address_row"][at] + dword, lane]
                if access.kind is AccessKind.STORE:
                    part["value"] = rows[records["data_row"][at] + dword, lane]
        touches = np.concatenate(parts)
        return touches[touches["order"].argsort(kind="stable")]

    def _kind(self, step: Step, access: Access) -> Kind:
        if access.kind is AccessKind.ATOMIC:
            return Kind.SWAP if access.atomic is AtomicOp.SWAP else Kind.UPDATE
        if access.kind is AccessKind.STORE:
            return Kind.WRITE
        for _ in range(_MOST_BEFORE_SWAP):
            step = self._program[step.following]
            later = access_of(step)
            if later and later.atomic is AtomicOp.COMPARE_SWAP:
                return Kind.PEEK
            if step.refusal or is_barrier(step) or is_shared(step):
                break
        return Kind.READ

    def _count_barriers(
        self, records: NDArray[np.void], steps: list[Step], step_of: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        per_group = self._descriptor.waves_per_group
        barriers, syncs = np.zeros((2, len(records)), np.int64)
        # An instruction of the SM does nothing if its guard leaves it no lane.
        counts = records["exec"] != 0 if self._descriptor.wave_size == 32 else True

        def where(flags: list[bool]) -> NDArray[np.bool_]:
            found: NDArray[np.bool_] = np.array(flags, bool)[step_of] & counts
            return found

        at_barrier = where([is_barrier(step) for step in steps])
        at_sync = at_barrier | where([syncs_wave(step) for step in steps])
        at_partial = where([is_partial_barrier(step) for step in steps])
        at_end = where([step.name in ("s_endpgm", "EXIT") for step in steps])
        for wave, mine in places_by_key(records["wave"]):
            number, n = divmod(wave, per_group)
            group = self.groups.setdefault(number, Group.of(per_group))
            barriers[mine] = group.barriers[n] + at_barrier[mine].cumsum()
            syncs[mine] = group.syncs[n] + at_sync[mine].cumsum()
            group.barriers[n], group.syncs[n] = int(barriers[mine[-1]]), int(syncs[mine[-1]])
            group.has_partial_barrier |= bool(at_partial[mine].any())
            self._note_exits(group, wave, records["exec"][mine[at_end[mine]]])
        return barriers, syncs

    def _note_exits(self, group: Group, wave: int, lanes: NDArray[np.uint64]) -> None:
        """A wave of the CU ends all at once, and a warp of the SM some lanes at a time."""
        descriptor = self._descriptor
        n, (x, y, z) = wave % descriptor.waves_per_group, descriptor.block
        threads = min(x * y * z - n * descriptor.wave_size, descriptor.wave_size)
        for mask in lanes.tolist():
            group.left[n] += mask.bit_count() if descriptor.wave_size == 32 else threads
        if group.left[n] == threads:
            group.ended.add(n)


def in_pieces(touches: Touches) -> Touches:
    """The same accesses, all cut to the size of the smallest, so that they meet whole or not."""
    size = int(touches["size"].min(initial=4))
    counts = touches["size"] // size
    if (counts > 1).any():
        touches = touches.repeat(counts)
        starts = (counts.cumsum() - counts).repeat(counts)
        offsets = ((np.arange(len(touches), dtype=np.uint64) - starts) * size).astype(np.uint32)
        touches["address"] += offsets
        touches["value"] >>= 8 * offsets
        touches["size"] = size
    touches["value"] &= (1 << 8 * size) - 1
    return touches
