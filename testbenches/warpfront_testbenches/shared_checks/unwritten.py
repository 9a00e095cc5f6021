"""Finds a read of shared memory that the work-group has not written.

A value of which any byte was written passes, since a copy of a structure reads its padding too.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from warpfront_models.lanes import places_by_key
from warpfront_spec.launch import LaunchDescriptor
from warpfront_spec.retirement import NEVER

from .touches import Kind, Touches


class Unwritten:
    def __init__(self, descriptor: LaunchDescriptor) -> None:
        self._descriptor = descriptor
        self._first_writes: dict[int, NDArray[np.int64]] = {}  # each group's, as an order by byte

    def find(self, touches: Touches, groups: Collection[int]) -> np.void | None:
        self._first_writes = {n: each for n, each in self._first_writes.items() if n in groups}
        is_written = np.zeros(len(touches), bool)
        for number, at in places_by_key(touches["wave"] // self._descriptor.waves_per_group):
            is_written[at] = self._follow(number, touches[at])

        suspects = np.flatnonzero(~is_written & ~np.isin(touches["kind"], (Kind.WRITE, Kind.SWAP)))
        if len(suspects):
            values = (touches["order"] << 8 | touches["lane"]) << 1 | touches["element"]
            suspects = suspects[~np.isin(values[suspects], values[is_written])]
        return touches[suspects[0]] if len(suspects) else None

    def _follow(self, group: int, touches: Touches) -> NDArray[np.bool_]:
        """Whether any byte of each touch had been written before it."""
        if group not in self._first_writes:
            self._first_writes[group] = np.full(self._descriptor.shared_bytes + 4, NEVER)
        first, order = self._first_writes[group], touches["order"]
        writes = ~np.isin(touches["kind"], (Kind.READ, Kind.PEEK))
        places = [touches["address"] + np.minimum(n, touches["size"] - 1) for n in range(4)]
        for each in places:
            np.minimum.at(first, each[writes], order[writes])
        earlier: NDArray[np.bool_] = np.min([first[each] for each in places], axis=0) < order
        return earlier
