"""The SM's trace port: each channel's fields, in order, with their sizes in dwords.

Units finish out of order, so instructions are numbered in order of issue with a `serial`.
"""

from ..config import FermiConfig
from ..line_trace import LINE_CHANNELS
from ..turns import TURN_CHANNEL

ISSUE_CHANNELS = ("issue0", "issue1")
TURN_CHANNELS = ("turn0", "turn1")


def result_channels(config: FermiConfig) -> tuple[str, ...]:
    shared = ("multiplier", "sfu", "memory", "special_registers", "barriers")
    return ("core0", "core1", *shared, *(["fp64"] if config.fp64 else []))


def channels(config: FermiConfig) -> dict[str, dict[str, int]]:
    lanes = config.lanes
    place = {"cycle": 2, "slot": 1, "pc": 1}
    # One dword of some lanes, from lane `first` up. `mask` has those that it concerns.
    beat = {"serial": 1, "dword": 1, "first": 1, "mask": 1}
    result = {**beat, "last": 1, "flags": 1, "data": lanes}
    table = {
        "start": {"cycle": 2, "slot": 1, "group": 3, "wave_in_group": 1},
        **dict.fromkeys(ISSUE_CHANNELS, place | {"word": 2, "exec": 1, "serial": 1}),
        **dict.fromkeys(result_channels(config), result),
        "refused": {"slot": 1, "exec": 1},  # an instruction that faults in place of issuing
        "access": {**beat, "shared": 1, "address": lanes, "data": lanes},
        "global_access": {**place, "first": 1, "mask": 1, "bytes": 1, "address": lanes},
        "conflict": {"serial": 1},  # once for each clock that bank conflicts cost
        **dict.fromkeys(TURN_CHANNELS, TURN_CHANNEL),
    }
    if config.fp64:
        table["fp64"] = {**result, "high": lanes}
    return table | LINE_CHANNELS if config.cores > 1 else table
