"""The CU's trace port: each channel's fields, in order, with their sizes in dwords.

Every unit works in order, so results need no tags: the nth scalar result belongs to the nth scalar
instruction issued. Vector memory has two paths, and numbers its instructions with a `serial`.
"""

from ..config import GcnConfig
from ..line_trace import LINE_CHANNELS
from ..turns import TURN_CHANNEL

SERIAL_BITS = 32

_ISSUE = {"cycle": 2, "slot": 1, "pc": 1}


def vector_pipes(config: GcnConfig) -> dict[str, int]:
    """A SIMD's pipelines, in the order of their `pipe` numbers, and the lanes of each."""
    pipes = {"full_rate": config.lanes, "special": config.lanes // 4}
    return pipes | ({"double": config.lanes // config.fp64_ratio} if config.fp64 else {})


def channels(config: GcnConfig) -> dict[str, dict[str, int]]:
    lanes = config.lanes
    # One dword of some lanes, from lane `first` up. `mask` has those that it concerns.
    beat = {"serial": 1, "dword": 1, "first": 1, "mask": 1}
    expected = {"returns": 1, "sends": 1, "completions": 1}
    table = {
        "start": {"cycle": 2, "slot": 1, "group": 3, "wave_in_group": 1},
        "control": _ISSUE,
        "scalar": {**_ISSUE, "loads": 1, "computes": 1},
        "scalar_result": {"value": 2, "exec": 2, "scc": 1, "mode": 1},
        "scalar_address": {**_ISSUE, "address": 2},
        "scalar_load": {"value": 1},
        "vector": {**_ISSUE, "pipe": 1, "dwords": 1, "writes_scalar": 1},
        "memory": {**_ISSUE, "exec": 2, "serial": 1, "dwords": 1, **expected},
        "access": {**beat, "shared": 1, "lds_base": 1, "address": lanes, "data": lanes},
        "global_access": {**_ISSUE, "first": 1, "mask": 1, "bytes": 1, "address": lanes},
        "loaded": {**beat, "data": lanes},
        "completed": {"valid": 3, "serial": 3},
        "conflict": {"serial": 1},  # once for each clock that bank conflicts cost
        "turn": TURN_CHANNEL,
    }
    for simd in range(config.simds):
        for pipe, width in vector_pipes(config).items():
            place = {"first": 1} if width < lanes else {}
            table[f"{pipe}{simd}"] = {**place, "exec": 1, "low": width, "high": width}
            table[f"{pipe}_scalar{simd}"] = {"value": 2}
    return table | LINE_CHANNELS if config.cores > 1 else table
