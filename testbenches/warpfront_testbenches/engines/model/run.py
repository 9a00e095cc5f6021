"""One launch on the model: which waves run next, whatever their architecture.

It holds as many work-groups as the cores would. All waves at one PC take a step together, and the
lowest PC goes first, which brings waves that have parted back into one batch.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from math import prod
from typing import ClassVar, Generic

import numpy as np
from numpy.typing import NDArray

from warpfront_models.barriers import Arrival, Barriers, Gathering
from warpfront_models.faults import Fault
from warpfront_models.lanes import Indices, Longs
from warpfront_models.programs import AnyStep
from warpfront_spec.config import Config
from warpfront_spec.errors import Hang
from warpfront_spec.launch import Launch
from warpfront_spec.occupancy import occupancy_of

from ...failures import hangs
from ...failures.faults import device_fault
from ...failures.places import Place
from ...failures.proof import Loop, endless_loops
from .trace import ModelTrace

# After this many steps a loop gives way, in case it is waiting for a wave further on.
_TURN_STEPS = 200
# Looks for a deadlock come at steps that double. Each takes the trace of the next few steps.
_FIRST_LOOK, _SOONEST_LOOK = 1 << 11, 1 << 9
_SHARE_TRACED, _FEWEST_TRACED, _MOST_RECORDS = 64, 128, 1 << 19
_RECORDS_A_PAUSE = 1 << 15


@dataclass(frozen=True)
class Setting:
    config: Config
    launch: Launch
    memory: NDArray[np.uint8]
    random: np.random.Generator | None
    trace: ModelTrace | None
    on_issue: Callable[[int, Longs], None] | None
    on_pause: Callable[[], None] | None = None  # called now and then, to empty `trace`

    @property
    def seats(self) -> int:
        """How many work-groups are resident at once."""
        descriptor = self.launch.descriptor
        room = occupancy_of(self.config, descriptor)
        return min(room.groups * self.config.cores, prod(descriptor.grid))


class Run(ABC, Generic[AnyStep]):
    """Seat g holds one work-group, in the slots from g times the waves of a group."""

    _KINDS: ClassVar[tuple[str, ...]]  # the counters that `_kind` gives

    def __init__(self, setting: Setting, program: Mapping[int, AnyStep]) -> None:
        self._setting = setting
        self._launch = setting.launch
        self._trace = setting.trace
        self._program: Mapping[int, AnyStep] = program
        self._per_group = self._launch.descriptor.waves_per_group
        self._groups = prod(self._launch.descriptor.grid)
        self._seats = setting.seats

        self._numbers = np.zeros(self._seats * self._per_group, np.intp)  # of each slot's wave
        self._ready: dict[int, Indices] = {}  # the slots at each PC
        self._resting: dict[int, Indices] = {}  # loops that have had their turn
        self._barriers: dict[int, Barriers] = {}  # by seat
        self._waiting: dict[int, AnyStep] = {}  # the barrier that a slot is at
        self._started_groups = 0
        self._steps = 0
        self._turn_began = 0
        self._latest_start = 0  # the step at which a group last started
        self._executions: Counter[AnyStep] = Counter()
        self._lane_instructions = 0

    @abstractmethod
    def _seat(self, seats: Indices, slots: Indices, numbers: Indices) -> None:
        """Starts the waves with these numbers."""

    @abstractmethod
    def _executing(self, step: AnyStep, slots: Indices) -> Longs: ...

    @abstractmethod
    def _take(self, step: AnyStep, slots: Indices) -> None:
        """Runs an instruction, and sends each wave on, or to a barrier, or to its end."""

    @abstractmethod
    def _leave_barrier(self, step: AnyStep, slots: Indices, gathering: Gathering) -> None: ...

    @abstractmethod
    def _kind(self, step: AnyStep) -> str: ...

    def to_end(self, max_steps: int) -> None:
        self._dispatch(list(range(self._seats)))
        look = min(_FIRST_LOOK, max(max_steps // 8, _SOONEST_LOOK))
        while self._run_with_pauses(min(look, max_steps)):
            if self._steps == max_steps:
                raise self._past_limit()
            if self._latest_start < look * 3 // 4:
                steps = max(look // _SHARE_TRACED, _FEWEST_TRACED)
                self._look(min(steps, _MOST_RECORDS // len(self._numbers), max_steps - look))
            look *= 2
        if self._waiting:
            raise self._deadlock([])

    def _run_with_pauses(self, last_step: int) -> bool:
        stride = max(1, _RECORDS_A_PAUSE // len(self._numbers))
        while self._setting.on_pause and self._steps + stride < last_step:
            if not self._run_until(self._steps + stride):
                return False
            self._setting.on_pause()
        return self._run_until(last_step)

    def _run_until(self, last_step: int) -> bool:
        """Returns whether any wave can go on."""
        on_issue = self._setting.on_issue
        while (self._ready or self._resting) and self._steps < last_step:
            step, slots = self._next_batch()
            self._steps += 1
            self._executions[step] += len(slots)
            if on_issue:
                on_issue(step.pc - self._launch.load_address, self._executing(step, slots))
            self._take(step, slots)
        return bool(self._ready or self._resting)

    def _look(self, steps: int) -> None:
        """Takes some steps, and raises a Hang if they show that the launch cannot finish."""
        trace = self._trace = self._setting.trace or ModelTrace(self._setting.config.wave_size)
        first = trace.steps
        self._run_until(self._steps + steps)
        self._trace = self._setting.trace
        loops = endless_loops(self._launch, self._program, {None: trace.retirements(first)})
        cohorts = (*self._ready.values(), *self._resting.values())
        if loops and {loop.slot for loop in loops}.issuperset(chain(*cohorts)):
            raise self._deadlock(loops)

    def _deadlock(self, loops: list[Loop]) -> Hang:
        looping = {loop.slot for loop in loops}
        stuck = [self._place(step, n) for n, step in self._waiting.items() if n not in looping]
        waits, when = hangs.waits_of(self._launch, loops, stuck), f"found at step {self._steps:,}"
        return hangs.deadlock(self._launch, when, waits, self._started_groups)

    def _past_limit(self) -> Hang:
        waits = [
            hangs.Wait(self._place(step, slot), "running", lanes)
            for pc, slots in (*sorted(self._ready.items()), *self._resting.items())
            for step in [self._program[pc]]
            for slot, lanes in zip(slots, self._executing(step, slots).tolist(), strict=True)
        ]
        for slot, step in self._waiting.items():
            waits.append(hangs.Wait(self._place(step, slot), "waiting at a barrier"))
        limit = f"passed its limit of {self._steps:,} cycles (steps, on the model)"
        return hangs.hang(f"{self._launch.kernel} {limit}, and is still running", waits)

    def counters(self) -> dict[str, int]:
        counters = dict.fromkeys(self._KINDS, 0)
        for step, count in self._executions.items():
            counters[self._kind(step)] += count
        return {
            "instructions": self._executions.total(),
            "lane_instructions": self._lane_instructions,
            **counters,
            "waves": self._groups * self._per_group,
            "max_resident_waves": -(-self._seats // self._setting.config.cores) * self._per_group,
        }

    def _next_batch(self) -> tuple[AnyStep, Indices]:
        random = self._setting.random
        if not self._ready:
            self._ready, self._resting = self._resting, {}
        if random is None:
            pc = min(self._ready)
            return self._program[pc], self._ready.pop(pc)
        pc = list(self._ready)[random.integers(len(self._ready))]
        slots = random.permutation(self._ready.pop(pc))
        count = random.integers(len(slots)) + 1
        if count < len(slots):
            self._ready[pc] = slots[count:]
        return self._program[pc], slots[:count]

    def _count_lanes(self, lanes: Longs) -> None:
        self._lane_instructions += int.from_bytes(lanes.tobytes()).bit_count()

    def _raise_any(self, step: AnyStep, slots: Indices, fault: tuple[int, Fault] | None) -> None:
        if fault:
            raise device_fault(self._place(step, slots[fault[0]]), fault[1])

    def _go_on(self, step: AnyStep, slots: Indices) -> None:
        _join(self._ready, step.following, slots)

    def _jump(self, step: AnyStep, slots: Indices, targets: Indices) -> None:
        for target in sorted(set(targets.tolist())):
            gives_way = target <= step.pc and self._steps - self._turn_began >= _TURN_STEPS
            _join(self._resting if gives_way else self._ready, target, slots[targets == target])
            if gives_way:
                self._turn_began = self._steps

    def _arrive(self, step: AnyStep, arrivals: Iterable[tuple[int, Arrival]]) -> None:
        """Takes slots with their arrivals. Those that do not wait are left to the caller."""
        for slot, arrival in arrivals:
            if arrival.waits:
                self._waiting[slot] = step
            for gathering in self._barriers[slot // self._per_group].arrive(slot, arrival):
                self._open(gathering)

    def _end(self, slots: Indices) -> None:
        vacant = []
        for seat in (slots // self._per_group).tolist():
            for gathering in self._barriers[seat].end():
                self._open(gathering)
            if not self._barriers[seat].living:
                vacant.append(seat)
        self._dispatch(sorted(vacant))

    def _open(self, gathering: Gathering) -> None:
        by_step: dict[AnyStep, list[int]] = {}
        for slot in sorted(gathering.waiting):
            by_step.setdefault(self._waiting.pop(slot), []).append(slot)
        for step, slots in by_step.items():
            self._leave_barrier(step, np.array(slots), gathering)

    def _dispatch(self, vacant: list[int]) -> None:
        vacant = vacant[: self._groups - self._started_groups]
        if not vacant:
            return
        seats = np.array(vacant)
        slots = (seats[:, None] * self._per_group + np.arange(self._per_group)).ravel()
        self._numbers[slots] = self._started_groups * self._per_group + np.arange(len(slots))
        self._started_groups += len(seats)
        self._latest_start = self._steps
        self._barriers |= {seat: Barriers(self._per_group) for seat in vacant}
        self._seat(seats, slots, self._numbers[slots])
        _join(self._ready, self._launch.descriptor.entry, slots)

    def _place(self, step: AnyStep, slot: int) -> Place:
        return Place(self._launch, int(self._numbers[slot]), step)


def _join(cohorts: dict[int, Indices], pc: int, slots: Indices) -> None:
    cohorts[pc] = np.sort(np.concatenate((cohorts[pc], slots))) if pc in cohorts else slots
