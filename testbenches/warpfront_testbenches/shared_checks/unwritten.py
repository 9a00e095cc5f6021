"""Finds a read of shared memory that the work-group has not written."""

from collections.abc import Collection

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from warpfront_spec.launch import LaunchDescriptor

from .touches import Kind, Touches, in_pieces


class Unwritten:
    def __init__(self, descriptor: LaunchDescriptor) -> None:
        self._descriptor = descriptor
        self._written: dict[int, NDArray[np.bool_]] = {}  # for each group, by byte

    def find(self, touches: Touches, groups: Collection[int]) -> np.void | None:
        descriptor, found = self._descriptor, []
        self._written = {n: flags for n, flags in self._written.items() if n in groups}
        touches = in_pieces(touches)
        group = touches["wave"] // descriptor.waves_per_group
        by_group = group.argsort(kind="stable")
        numbers, firsts = np.unique(group[by_group], return_index=True)
        for number, at in zip(numbers.tolist(), np.split(by_group, firsts[1:]), strict=False):
            written = self._written.setdefault(number, np.zeros(descriptor.shared_bytes + 4, bool))
            size, addresses = int(touches["size"][0]), touches["address"][at]
            is_whole = sliding_window_view(written, size).sum(axis=1) == size
            fresh = np.flatnonzero(~is_whole[addresses])
            places, first = np.unique(addresses[fresh], return_index=True)
            first = at[fresh[first]]
            found += first[np.isin(touches["kind"][first], (Kind.READ, Kind.UPDATE))].tolist()
            written[places[:, None] + np.arange(size)] = True
        return touches[min(found)] if found else None
