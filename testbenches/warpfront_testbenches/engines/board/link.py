"""The host's end of the serial link: requests that are repeated until their answer is intact."""

import os
import random
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import serial

from warpfront_spec.errors import ConfigError, DeviceFault
from warpfront_spec.link import (
    BAUD,
    END,
    ESCAPE,
    ESCAPED_END,
    ESCAPED_ESCAPE,
    HEADER_BITS,
    MOST_WORDS,
    Operation,
    Verdict,
)

FIRST_WAIT = 0.5  # seconds of silence before a request is repeated. It doubles, twice at most
PATIENCE = 10.0  # seconds for one request, with all its repeats

_END, _ESCAPE = bytes([END]), bytes([ESCAPE])
_FOR_END, _FOR_ESCAPE = bytes([ESCAPE, ESCAPED_END]), bytes([ESCAPE, ESCAPED_ESCAPE])
_POLL_SECONDS = 0.02
_NO_ADDRESS = 0xFFFF_FFFF
_SHORTEST_FRAME, _LONGEST_FRAME = 64, 4 * MOST_WORDS  # bytes of data
_FAILURES = {
    Verdict.REFUSED: "the board does not understand it",
    Verdict.BUS_ERROR: "the chip answered with a bus error",
    Verdict.NO_ANSWER: "the chip did not answer, and has been reset",
}


class LinkLost(DeviceFault):
    """Nothing more can be learnt from the board."""


class _Unanswered(Exception):
    """By a request that was to be sent only once."""


def frame(words: bytes) -> bytes:
    body = words + struct.pack("<I", zlib.crc32(words))
    return _END + body.replace(_ESCAPE, _FOR_ESCAPE).replace(_END, _FOR_END) + _END


def unframe(received: bytes) -> bytes | None:
    """The words between two ENDs, or None if they are damaged."""
    body = received.replace(_FOR_END, _END).replace(_FOR_ESCAPE, _ESCAPE)
    words, crc = body[:-4], body[-4:]
    return words if crc == struct.pack("<I", zlib.crc32(words)) else None


def header(operation: int, count: int, number: int) -> bytes:
    word = 0
    for value, bits in zip((number, count, operation), reversed(HEADER_BITS.values()), strict=True):
        word = word << bits | value % (1 << bits)
    return struct.pack("<I", word)


@contextmanager
def connect(port: str) -> Iterator["Link"]:
    try:
        line = serial.Serial(
            port, BAUD, timeout=_POLL_SECONDS, write_timeout=PATIENCE, exclusive=True
        )
    except (OSError, ValueError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        if "lock" in str(error):
            cause = "another program is using it"
        raise ConfigError(f"cannot open the serial port {port}: {cause}") from None
    with line:
        yield Link(line)


class Link:
    """Addresses and sizes are in bytes, and multiples of four."""

    def __init__(self, line: serial.Serial) -> None:
        self._line = line
        self._unparsed = b""
        self._frame_bytes = _SHORTEST_FRAME
        # So that a late answer to an earlier program is not taken for ours.
        self._number = random.SystemRandom().getrandbits(HEADER_BITS["number"])

    def identity(self, size: int) -> bytes:
        return self._request(Operation.IDENTIFY, 0, size)

    def reset(self) -> None:
        # With an address of zero the answer would equal the request, and be taken for its echo.
        self._request(Operation.RESET, _NO_ADDRESS, 0)

    def read_register(self, address: int) -> int:
        return int.from_bytes(self._request(Operation.READ_REGISTERS, address, 4), "little")

    def write_register(self, address: int, value: int) -> None:
        self._request(Operation.WRITE_REGISTERS, address, 4, value.to_bytes(4, "little"))

    def read_memory(self, address: int, size: int) -> bytes:
        return b"".join(self._transfer(Operation.READ_MEMORY, address, size, b""))

    def write_memory(self, address: int, data: bytes) -> None:
        self._transfer(Operation.WRITE_MEMORY, address, len(data), data)

    def _transfer(self, operation: Operation, start: int, size: int, data: bytes) -> list[bytes]:
        """Frames grow while they get through. A long one that does not is sent again shorter."""
        at, answers = 0, []
        while at < size:
            part = min(self._frame_bytes, size - at)
            request = operation, start + at, part, data[at : at + part]
            try:
                answers.append(self._request(*request, repeat=part <= _SHORTEST_FRAME))
            except _Unanswered:
                self._frame_bytes = max(part // 16 * 4, _SHORTEST_FRAME)
                continue
            at += part
            if part == self._frame_bytes:
                self._frame_bytes = min(part + _SHORTEST_FRAME, _LONGEST_FRAME)
        return answers

    def _request(
        self, operation: Operation, address: int, size: int, data: bytes = b"", repeat: bool = True
    ) -> bytes:
        self._number += 1
        first = header(operation, size // 4, self._number)
        what = f"{operation.name} at {address:#x}" if size else operation.name
        request = frame(first + struct.pack("<I", address) + data)
        try:
            answer = self._exchange(first, request, what, repeat)
        except OSError as error:
            raise LinkLost(f"lost the serial port {self._line.port} in {what}: {error}") from None
        if verdict := int.from_bytes(answer[-4:], "little"):
            cause = _FAILURES.get(Verdict(verdict % len(Verdict)))
            raise DeviceFault(f"{what} failed on {self._line.port}: {cause}")
        return answer[4:-4]

    def _exchange(self, first: bytes, request: bytes, what: str, repeat: bool) -> bytes:
        deadline, tries, heard = monotonic() + PATIENCE, 0, 0
        while monotonic() < deadline:
            self._line.write(request)
            wait, last_heard = FIRST_WAIT * 2 ** min(tries, 2), monotonic()
            tries += 1
            while monotonic() < min(last_heard + wait, deadline):
                if arrived := self._line.read(self._line.in_waiting or 1):
                    heard, last_heard = heard + len(arrived), monotonic()
                    *frames, self._unparsed = (self._unparsed + arrived).split(_END)
                    for answer in map(unframe, frames):
                        # On a line that echoes, the request itself comes back.
                        if answer and answer.startswith(first) and frame(answer) != request:
                            return answer
            if not repeat:
                raise _Unanswered
        seen = f"{heard:,} bytes came, but no intact answer" if heard else "nothing came"
        raise LinkLost(
            f"the board on {self._line.port} did not answer {what} in {PATIENCE:g} seconds: "
            f"it was sent {tries} times, and {seen}"
        )
