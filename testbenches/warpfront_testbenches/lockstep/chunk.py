"""One piece of the trace, sorted by instruction and by wave, and its earliest fault."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from warpfront_models.faults import Fault
from warpfront_models.lanes import Flags, Indices, Words, places_by_key
from warpfront_models.programs import AnyStep
from warpfront_spec.errors import DeviceFault, Mismatch
from warpfront_spec.launch import Launch

from ..failures.faults import device_fault, stray_jump
from ..failures.places import Place, in_code

NONE = -1
ANY_PC = -1


class Chunk(Generic[AnyStep]):
    """Checks run in no useful order, so each reports here and the earliest record wins."""

    def __init__(
        self,
        launch: Launch,
        program: Mapping[int, AnyStep],
        records: NDArray[np.void],
        rows: Words,
        core_slots: int | None = None,
    ) -> None:
        """`core_slots` is the wave slots of one core, if the records are of several."""
        self.launch = launch
        self.width = launch.descriptor.wave_size
        self._program: Mapping[int, AnyStep] = program
        self.fields: dict[str, NDArray[Any]] = {
            name: np.ascontiguousarray(records[name]) for name in records.dtype.names or ()
        }
        self._rows = np.ascontiguousarray(rows) if len(rows) else np.zeros((1, self.width), "u4")
        self._row_count = len(rows)
        self.good = len(records)  # how many records precede the earliest error
        self.error: Mismatch | DeviceFault | None = None

        self.waves: Indices = self.fields["wave"].astype(np.intp)
        self._core_slots = core_slots
        self.by_step: list[tuple[AnyStep, Indices]] = [
            (program[pc], at) for pc, at in places_by_key(self.fields["pc"])
        ]
        self.by_wave = order = np.argsort(self.waves, kind="stable")
        same = self.waves[order[1:]] == self.waves[order[:-1]]
        self.previous = np.full(len(records), NONE)  # the same wave's record before
        self.previous[order[1:][same]] = order[:-1][same]
        self.lasts = order[np.append(~same, True)]  # each wave's last record

    def __len__(self) -> int:
        return len(self.waves)

    @cached_property
    def cores(self) -> Indices:
        assert self._core_slots
        return self.fields["slot"].astype(np.intp) // self._core_slots

    def _place(self, index: int) -> Place:
        core = int(self.cores[index]) if self._core_slots else None
        return Place(self.launch, int(self.waves[index]), self.step(index), core)

    def step(self, index: int) -> AnyStep:
        return self._program[int(self.fields["pc"][index])]

    def named(self, name: str) -> Flags:
        """Which records are of this opcode."""
        return self.where(lambda step: step.name == name)

    def where(self, test: Callable[[AnyStep], bool]) -> Flags:
        flags = np.zeros(len(self), np.bool_)
        for step, at in self.by_step:
            if test(step):
                flags[at] = True
        return flags

    def require_rows(self, field: str, at: Indices, dwords: int) -> None:
        first = self.fields[field][at]
        missing = (first < 0) | (first > self._row_count - dwords)
        if missing.any():
            self.differ(int(at[missing.argmax()]), f"the trace has no {field}")

    def rows(self, field: str, at: Indices, dwords: int) -> Words:
        """`[n, dwords, lanes]`. Rubbish where `require_rows` objects."""
        return self.row(field, at[:, None], np.arange(dwords))

    def row(self, field: str, at: Indices, dword: Indices) -> Words:
        places: Indices = self.fields[field][at] + dword
        return self._rows.take(places, axis=0, mode="clip")

    def beat(
        self, field: str, at: Indices, dword: Indices | int, first: Indices, lanes: int
    ) -> Words:
        """Of each row, only `lanes` from lane `first`, which is a multiple of that."""
        places: Indices = ((self.fields[field][at] + dword) * self.width + first) // lanes
        return self._rows.reshape(-1, lanes).take(places, axis=0, mode="clip")

    def mismatch(self, index: int, what: str) -> Mismatch:
        lane = re.search(r"\blane (\d+)", what)
        return self._place(index).error(
            Mismatch,
            f"{self.launch.kernel}: the RTL departs from the model at cycle "
            f"{self.fields['cycle'][index]}: {what}",
            lanes=1 << int(lane[1]) if lane else 0,
        )

    def differ(self, index: int, what: str, *, root_cause: bool = False) -> None:
        """Of two complaints about one record the first stands, unless the second explains it."""
        if index < self.good + root_cause:
            self.good, self.error = index, self.mismatch(index, what)

    def fault(self, index: int, fault: Fault) -> None:
        if index < self.good:
            self.good, self.error = index, device_fault(self._place(index), fault)

    def confine_jumps(self, at: Indices, targets: Indices) -> None:
        for target in set(targets.tolist()) - {ANY_PC}:
            index = int(at[targets == target][0])
            if index < self.good and not in_code(self.launch, target):
                self.good, self.error = index, stray_jump(self._place(index), target)


def both(what: str, rtl: object, model: object, digits: int = 8) -> str:
    width = f"#0{digits + 2}x"
    return f"{what} is {rtl:{width}} in the RTL and {model:{width}} in the model"
