"""Checks of how a kernel uses shared memory: races, and reads of what was never written.

Both go by the instructions that ran, on any engine with a trace. A race is reported when it is
found. An unwritten read waits for the launch's end, as its cause is often a race still to be seen.
"""

from collections.abc import Mapping

import numpy as np

from warpfront_models.programs import Step
from warpfront_spec.errors import DeviceFault
from warpfront_spec.launch import Launch
from warpfront_spec.retirement import Retirements

from ..engines.observer import Observer
from ..failures.addresses import relation, shared_regions
from ..failures.places import Place
from .races import Races
from .touches import Kind, Toucher
from .unwritten import Unwritten

_RECORDS_AT_ONCE = 1 << 13  # each may become hundreds of touches
_VERBS = {
    Kind.READ: "reads",
    Kind.PEEK: "updates",
    Kind.WRITE: "writes",
    Kind.UPDATE: "updates",
    Kind.SWAP: "swaps",
}


class SharedChecks(Observer):
    """For one launch. `lone_wave`: a group is one wave at most, so LLVM dropped its barriers."""

    def __init__(self, *, lone_wave: bool, only_races: bool) -> None:
        self._lone_wave, self._only_races = lone_wave, only_races

    def begin(self, launch: Launch, program: Mapping[int, Step]) -> None:
        self._launch, self._program = launch, program
        self._toucher = Toucher(launch.descriptor, program, lone_wave=self._lone_wave)
        self._races = Races(launch.descriptor)
        self._unwritten = Unwritten(launch.descriptor)
        self._first_unwritten: np.void | None = None

    def retired(self, retired: Retirements) -> None:
        if not self._launch.descriptor.shared_bytes:
            return
        for first in range(0, len(retired.records), _RECORDS_AT_ONCE):
            touches = self._toucher.touches(
                retired.records[first:][:_RECORDS_AT_ONCE], retired.rows
            )
            if race := self._races.find(touches, self._toucher.groups):
                self._first_unwritten = None
                raise self._race_error(*race)
            if self._first_unwritten is None and not self._only_races:
                self._first_unwritten = self._unwritten.find(touches, self._toucher.groups)

    def stopped(self) -> None:
        if (touch := self._first_unwritten) is not None:
            cause = (
                f"{self._launch.kernel} {self._deed(touch)}, which its work-group has not written"
            )
            raise self._place(touch).error(DeviceFault, cause, lanes=1 << int(touch["lane"]))

    def _race_error(self, earlier: np.void, later: np.void) -> DeviceFault:
        cause = f"{self._launch.kernel} has a race in shared memory: one thread {self._deed(later)}"
        error = self._place(later).error(DeviceFault, cause, lanes=1 << int(later["lane"]))
        other = f"and another {_VERBS[Kind(earlier['kind'])]} it, with no barrier between them"
        lines = self._place(earlier).lines(1 << int(earlier["lane"]))
        error.args = (f"{error}\n" + "\n  ".join([other, *lines]),)
        return error

    def _deed(self, touch: np.void) -> str:
        where = relation(shared_regions(self._launch), int(touch["address"]))
        return f"{_VERBS[Kind(touch['kind'])]} {where}"

    def _place(self, touch: np.void) -> Place:
        return Place(self._launch, int(touch["wave"]), self._program[int(touch["pc"])])
