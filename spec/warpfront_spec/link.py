"""The serial link between a host and a board. docs/board.md describes it."""

import json
import struct
import zlib
from dataclasses import asdict
from enum import IntEnum
from typing import Any

from .config import Config
from .config.chip import KB

# It rises with any change that a host could not survive: to this protocol, to the register map,
# or to the SM's instruction set.
FORMAT = 1

BAUD = 1_000_000
BOARD_MEMORY_BYTES = 128 * KB  # the default: what the block RAMs beside a `tiny` chip can hold
MOST_WORDS = 256  # of data in one frame

# SLIP's bytes, from RFC 1055.
END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE = 0xC0, 0xDB, 0xDC, 0xDD

# The first word of a request, which its answer repeats.
HEADER_BITS = {"operation": 4, "count": 12, "number": 16}


class Operation(IntEnum):
    IDENTIFY = 0
    RESET = 1
    READ_REGISTERS = 2
    WRITE_REGISTERS = 3
    READ_MEMORY = 4
    WRITE_MEMORY = 5


class Verdict(IntEnum):
    """The last word of an answer."""

    DONE = 0
    REFUSED = 1  # the request is malformed
    BUS_ERROR = 2
    NO_ANSWER = 3  # from the chip, which has been reset


def settings_of(config: Config) -> dict[str, Any]:
    """All that must agree between a board and its host."""
    settings = {"arch": config.arch, **asdict(config)}
    del settings["dram_latency"]  # of the simulators' DRAM
    return settings


def identity(config: Config) -> bytes:
    """What IDENTIFY reads: FORMAT, and the CRC-32 of the JSON text that follows them."""
    text = json.dumps(settings_of(config), separators=(",", ":")).encode()
    return (struct.pack("<2I", FORMAT, zlib.crc32(text)) + text).ljust(4 * MOST_WORDS)
