"""Lane masks, as one 64-bit word for each wave or as one boolean for each lane."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Longs = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

WAVE_SIZE = 64  # the CU's; a warp's mask has only its low 32 bits
ALL_LANES = np.uint64(2**64 - 1)
NO_LANES = np.uint64(0)
LANE_NUMBERS = np.arange(WAVE_SIZE, dtype=np.uint32)


def every_lane(width: int) -> np.uint64:
    return np.uint64((1 << width) - 1)


def lane_flags(masks: Longs, width: int = WAVE_SIZE) -> Flags:
    """`[n]` masks to `[n, width]` flags."""
    octets = np.ascontiguousarray(masks, "<u8" if width == 64 else "<u4").view(np.uint8)
    return np.unpackbits(octets, bitorder="little").view(np.bool_).reshape(-1, width)


def lane_masks(flags: Flags) -> Longs:
    """`[n, 64]` or `[n, 32]` flags to `[n]` masks."""
    octets = np.packbits(flags.reshape(-1), bitorder="little")
    return octets.view("<u4").astype(np.uint64) if flags.shape[-1] == 32 else octets.view("<u8")


def halves(values: Longs) -> Words:
    """`[n]` to `[n, 2]`, low dword first."""
    return np.ascontiguousarray(values, "<u8").view("<u4").reshape(-1, 2)


def joined(low: Words, high: Words) -> Longs:
    return low | high.astype(np.uint64) << np.uint64(32)


def coordinates(linear: Indices, shape: tuple[int, int, int]) -> list[Indices]:
    rest, x = np.divmod(linear, shape[0])
    z, y = np.divmod(rest, shape[1])
    return [x, y, z]


def lowest_lane(mask: np.integer) -> int:
    return (int(mask) & -int(mask)).bit_length() - 1


def places_by_key(keys: NDArray[Any]) -> Iterator[tuple[int, Indices]]:
    """Each distinct key with the places that hold it, in ascending order."""
    order = np.argsort(keys, kind="stable")
    edges = np.flatnonzero(np.diff(keys[order])) + 1
    for at in np.split(order, edges) if len(keys) else ():
        yield int(keys[at[0]]), at


def first_true(flags: Flags) -> tuple[int, ...] | None:
    """The index of the first set flag, in row-major order."""
    if not flags.any():
        return None
    return tuple(int(index) for index in np.unravel_index(flags.argmax(), flags.shape))
