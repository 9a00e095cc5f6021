"""What travels with a beat through the load/store unit."""

from amaranth.lib import data, enum

from ...memory.ports import Size, lane_request
from ..ports import Ports

# Words of a launch's `user_data`.
LOCAL_BASE = 2
LARGE_L1 = 3


class Space(enum.Enum, shape=2):
    GENERIC = 0
    SHARED = 1
    LOCAL = 2
    CONSTANT = 3


def tag_layout(ports: Ports) -> data.StructLayout:
    lanes = ports.config.lanes
    return data.StructLayout(
        {
            "core": ports.tag,
            "lanes": lanes,  # to be written
            "dropped": lanes,  # these read zero
            "beat": ports.beat,
            "dword": 2,
            "size": Size,
            "signed": 1,
            "last": 1,
            "generic": 1,  # both shared memory and the L1 have a part in it
            "empties_l1": int(ports.config.cores > 1),  # when it ends
        }
    )


def routed_layout(ports: Ports) -> data.StructLayout:
    lanes = ports.config.lanes
    request = lane_request(lanes, tag_layout(ports))
    return data.StructLayout({"request": request, "shared_lanes": lanes, "space": Space})


def access_layout(ports: Ports) -> data.StructLayout:
    """The trace's view of one beat."""
    words = dict.fromkeys(("serial", "dword", "first", "mask", "bytes", "is_global"), 32)
    words |= {"shared": 32} if ports.trace else {}
    return data.StructLayout({**words, "address": ports.words, "data": ports.words})
