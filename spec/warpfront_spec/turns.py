"""What a scheduler finds at each of its turns, as both cores' trace ports report it."""

from enum import Enum, auto

MOST_WAVES = 24  # of one scheduler

# Sizes in dwords. `states` has a byte for each of the scheduler's waves, and `issued` a bit. A turn
# is reported only while the chip's `watch` input is high, and only if the scheduler has a wave.
TURN_CHANNEL = {"cycle": 2, "scheduler": 1, "issued": 1, "states": MOST_WAVES // 4}


class State(Enum):
    """Why a wave cannot issue or, from FIRST_READY on, the unit that it asks for."""

    EMPTY = 0
    ENDED = auto()  # until the rest of its group ends
    BARRIER = auto()
    GLOBAL_LOAD = auto()  # or a store or an atomic
    SHARED_LOAD = auto()  # likewise
    SCALAR_LOAD = auto()
    DEPENDENCY = auto()
    FETCH = auto()
    PIPELINE = auto()  # its last instruction is still being issued
    ALU = auto()
    MEMORY = auto()
    SFU = auto()
    FP64 = auto()
    MULTIPLIER = auto()
    SCALAR = auto()
    CONTROL = auto()
    RECONVERGE = auto()  # a turn in which to pop the SM's stack, which is no instruction


FIRST_READY = State.ALU
