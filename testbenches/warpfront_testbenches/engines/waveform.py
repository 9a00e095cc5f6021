"""Which part of a run a VCD file shows, and a filter that cuts another simulator's down to it."""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from warpfront_spec.errors import LaunchError

CLOCK_NS = 10
TOP = "top"
ALL_CYCLES = range(1 << 62)

_UNITS_LISTED = 40
_ANONYMOUS = re.compile(r"\\?\$|_\d+_$")


@dataclass(frozen=True)
class Waveform:
    """`units` are dotted paths below the chip; none stands for all of it."""

    path: Path
    units: tuple[str, ...] = ()
    cycles: range = ALL_CYCLES


def is_named(signal: str) -> bool:
    """By the design, and not by Amaranth or Yosys."""
    return not _ANONYMOUS.match(signal)


def plain_scope(scope: str) -> str:
    """Amaranth numbers a submodule whose name a signal has taken."""
    return re.sub(r"\$\d+", "", scope)


def is_shown(scope: str, units: Collection[str]) -> bool:
    return not units or any(f"{scope}.".startswith(f"{unit}.") for unit in units)


def require_units(units: Collection[str], scopes: Collection[str]) -> None:
    """`scopes` are those that hold a signal. The error lists the units beside a wrong one."""
    for unit in units:
        if any(is_shown(scope, [unit]) for scope in scopes):
            continue
        parent = unit
        while parent and not any(scope.startswith(f"{parent}.") for scope in scopes):
            parent = parent.rpartition(".")[0]
        depth = parent.count(".") + 2 if parent else 1
        within = (scope for scope in scopes if scope and is_shown(scope, [parent] * bool(parent)))
        known = sorted({".".join(scope.split(".")[:depth]) for scope in within} - {parent})
        listed = ", ".join(known[:_UNITS_LISTED]) + ", ..." * (len(known) > _UNITS_LISTED)
        raise LaunchError(f"the waveform has no unit {unit!r}; choose from {listed}")


class VcdFilter(io.TextIOBase):
    """Passes on the chosen units, with times in ns. Cycle `first` begins at tick `origin`.

    `rename` turns the source's scope into a path below the chip, or None if it is outside.
    """

    def __init__(
        self,
        file: TextIO,
        units: Collection[str],
        first: int,
        *,
        origin: int,
        ticks_per_ns: int,
        rename: Callable[[list[str]], list[str] | None],
    ) -> None:
        self._file, self._units, self._rename = file, units, rename
        self._first_ns, self._ticks_per_ns = first * CLOCK_NS, ticks_per_ns
        self._origin = origin
        self._unfinished = ""
        self._scope: list[str] = []
        self._declared: dict[tuple[str, ...], list[str]] = {}
        self._kept: set[str] | None = None  # identifiers, once the declarations are over

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in filter(None, map(str.strip, lines)):
            if self._kept is None:
                self._declare(line)
            elif line[0] == "#":
                elapsed = max(int(line[1:]) - self._origin, 0) // self._ticks_per_ns
                self._file.write(f"#{self._first_ns + elapsed}\n")
            elif line[0] == "$" or (line.partition(" ")[2] or line[1:]) in self._kept:
                self._file.write(f"{line}\n")
        return len(text)

    def _declare(self, line: str) -> None:
        keyword, *words = line.split()
        if keyword == "$scope":
            self._scope.append(plain_scope(words[1]))
        elif keyword == "$upscope":
            self._scope.pop()
        elif keyword == "$var" and is_named(words[3]):
            if (path := self._rename(self._scope)) is not None:
                self._declared.setdefault(tuple(path), []).append(" ".join(words))
        elif keyword == "$enddefinitions":
            self._write_declarations()

    def _write_declarations(self) -> None:
        require_units(self._units, [".".join(path) for path in self._declared])
        lines, opened = ["$timescale 1 ns $end"], list[str]()
        self._kept = set()
        for path, variables in sorted(self._declared.items()):
            if not is_shown(".".join(path), self._units):
                variables = [each for each in variables if not path and each.split()[3] == "clk"]
            if not variables:
                continue
            while opened != [TOP, *path][: len(opened)]:
                opened.pop()
                lines.append("$upscope $end")
            for name in [TOP, *path][len(opened) :]:
                opened.append(name)
                lines.append(f"$scope module {name} $end")
            lines += [f"$var {each}" for each in variables]
            self._kept |= {each.split()[2] for each in variables}
        lines += ["$upscope $end"] * len(opened)
        self._file.write("\n".join([*lines, "$enddefinitions $end\n"]))
