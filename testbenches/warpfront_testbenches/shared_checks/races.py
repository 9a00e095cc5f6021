"""Finds two threads that touch one place with no barrier between, where the order would matter.

It does not matter between reads, between atomics, or between writes of one value.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.launch import LaunchDescriptor

from .touches import TOUCH, Group, Kind, Touches, in_pieces

_ADDRESS_BITS, _COUNT_BITS = 16, 26
_SEGMENT = 1 << 33  # more than any value or actor
_CLASHES = np.zeros((len(Kind), len(Kind)), bool)  # whatever the values
_CLASHES[Kind.WRITE] = [kind is not Kind.WRITE for kind in Kind]
_CLASHES[Kind.READ, [Kind.UPDATE, Kind.SWAP]] = True
_CLASHES |= _CLASHES.T


class Races:
    def __init__(self, descriptor: LaunchDescriptor) -> None:
        self._per_group = descriptor.waves_per_group
        self._open: Touches = np.zeros(0, TOUCH)  # those that a later touch may yet race with
        self._thinned = 0

    def find(self, new: Touches, groups: Mapping[int, Group]) -> tuple[np.void, np.void] | None:
        """The first touch that races with an earlier one, after that one."""
        if not len(new):
            return None
        numbers = np.array(sorted(groups))
        alive = [groups[number] for number in numbers.tolist()]
        kept = self._open[np.isin(self._open["wave"] // self._per_group, numbers)]
        touches = in_pieces(np.concatenate([kept, new]))
        group = numbers.searchsorted(touches["wave"] // self._per_group)
        wave = group * self._per_group + touches["wave"] % self._per_group

        comparable = ~np.array([each.has_partial_barrier for each in alive])[group]
        peers = np.where(comparable, wave - wave % self._per_group, wave)
        pairs = [
            _first_race(touches, _keys(peers, touches["barriers"], touches), wave),
            _first_race(touches, _keys(wave, touches["syncs"], touches), touches["lane"]),
        ]
        if found := [pair for pair in pairs if pair]:
            earlier, later = min(found, key=lambda pair: pair[1])
            return touches[earlier], touches[later]

        slowest = [
            min((n for w, n in enumerate(g.barriers) if w not in g.ended), default=1 << 62)
            for g in alive
        ]
        is_open = touches["barriers"] >= np.array(slowest)[group]
        if not comparable.all():
            own = np.array([each.barriers for each in alive]).ravel()[wave]
            is_open &= comparable | (touches["barriers"] == own)
        self._keep(touches[is_open])
        return None

    def _keep(self, touches: Touches) -> None:
        """Of a thread's like touches to one place, the latest serves for all."""
        if len(touches) > max(2 * self._thinned, 1 << 16):
            fields = ("wave", "lane", "barriers", "address", "kind")
            order = np.lexsort([touches[name] for name in fields])
            is_last = np.zeros(len(touches), bool)
            is_last[-1] = True
            for name in fields:
                is_last[:-1] |= np.diff(touches[name][order]) != 0
            touches = touches[np.sort(order[is_last])]
            self._thinned = len(touches)
        self._open = touches


def _keys(owners: NDArray[Any], counts: NDArray[Any], touches: Touches) -> NDArray[np.int64]:
    phases = owners << _COUNT_BITS | counts % (1 << _COUNT_BITS)
    keys: NDArray[np.int64] = phases << _ADDRESS_BITS | touches["address"]
    return keys


def _first_race(
    touches: Touches, keys: NDArray[np.int64], actors: NDArray[Any]
) -> tuple[int, int] | None:
    """Among touches of one key, by different actors. Gives their indices."""
    changed = np.unique(keys[touches["kind"] != Kind.READ])
    if not len(changed):
        return None
    segment = changed.searchsorted(keys).clip(max=len(changed) - 1)
    at = np.flatnonzero(changed[segment] == keys)
    at = at[segment[at].argsort(kind="stable")]
    base, kind, actor = segment[at] * _SEGMENT, touches["kind"][at], actors[at].astype(np.int64)

    def other_among(chosen: NDArray[np.bool_], own: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Whether a chosen touch of the key, up to this one, has another number than its own."""
        found = np.zeros(len(at), bool)
        for numbers in (base + 1 + own, base + _SEGMENT - 1 - own):
            found |= np.maximum.accumulate(np.where(chosen, numbers, base)) > numbers
        return found

    writes, values = kind == Kind.WRITE, touches["value"][at].astype(np.int64)
    racing = writes & other_among(writes, actor) & other_among(writes, values)
    for mine in np.unique(kind).tolist():
        racing |= (kind == mine) & other_among(_CLASHES[mine][kind], actor)

    for later in sorted(np.flatnonzero(racing).tolist(), key=at.__getitem__):
        rivals = (base == base[later]) & (actor != actor[later]) & (at < at[later])
        rivals &= _CLASHES[kind[later]][kind] | writes & writes[later] & (values != values[later])
        if rivals.any():
            return int(at[rivals][-1]), int(at[later])
    return None
