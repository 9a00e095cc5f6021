"""A launch on the model of the SM."""

import numpy as np
from numpy.typing import NDArray

from warpfront_models.barriers import Gathering
from warpfront_models.fermi import semantics
from warpfront_models.fermi.flow import Flow, Turns
from warpfront_models.fermi.machine import Machine
from warpfront_models.fermi.program import Program, Step
from warpfront_models.fermi.semantics import Effects
from warpfront_models.lanes import Indices, Longs
from warpfront_spec.config import FermiConfig
from warpfront_spec.fermi.opcodes import Unit

from .run import Run, Setting
from .trace import ModelTrace

_COUNTERS = {
    **dict.fromkeys(Unit, "vector_instructions"),
    Unit.MEMORY: "memory_instructions",
    Unit.CONTROL: "control_instructions",
}


class FermiRun(Run[Step]):
    _KINDS = tuple(_COUNTERS.values())

    def __init__(self, setting: Setting) -> None:
        assert isinstance(setting.config, FermiConfig)
        program = Program(setting.memory, setting.launch.descriptor, fp64=setting.config.fp64)
        super().__init__(setting, program)
        self._machine = Machine(setting.launch, setting.memory, self._seats)
        self._flows: dict[int, Flow] = {}  # by slot
        self._active = np.zeros(len(self._numbers), np.uint64)  # as the flows have it
        self._turns = Turns()
        # They get their results later, if their trace is still being taken.
        self._barrier_records: dict[int, tuple[ModelTrace, NDArray[np.void]]] = {}

    def _seat(self, seats: Indices, slots: Indices, numbers: Indices) -> None:
        self._machine.seat(seats, slots, numbers)
        flows = [Flow(self._launch.descriptor, number) for number in numbers.tolist()]
        self._flows.update(zip(slots.tolist(), flows, strict=True))
        self._active[slots] = [flow.active for flow in flows]

    def _executing(self, step: Step, slots: Indices) -> Longs:
        warps = self._machine.warps(slots)
        return semantics.executing(step.instruction, warps, self._active[slots])

    def _kind(self, step: Step) -> str:
        return _COUNTERS[step.instruction.opcode.unit]

    def _take(self, step: Step, slots: Indices) -> None:
        instruction, warps = step.instruction, self._machine.warps(slots, self._steps)
        lanes = semantics.executing(instruction, warps, self._active[slots])
        if instruction.opcode.unit is not Unit.CONTROL:
            self._count_lanes(lanes)
        done = self._machine.execute(step, warps, lanes)
        if trace := self._trace:
            records = trace.add(step.pc, warps.numbers, slots, lanes)
            records["data_row"] = trace.keep(done.data)
            records["address_row"] = trace.keep(done.addresses)
            records["shared"] = done.shared_lanes
            self._record_results(step, records, done.effects)
            if step.name == "BAR":
                self._barrier_records |= {
                    s: (trace, records[n : n + 1]) for n, s in enumerate(slots.tolist())
                }
        self._raise_any(step, slots, done.fault)

        if step.name == "BAR":
            arrivals = semantics.arrivals(instruction, warps, lanes)
            pairs = zip(slots.tolist(), arrivals, strict=True)
            self._arrive(step, [(slot, arrival) for slot, arrival in pairs if arrival])
            passing = [not (arrival and arrival.waits) for arrival in arrivals]
            slots, lanes = slots[passing], lanes[passing]
        if len(slots):
            self._advance(step, slots, lanes)

    def _leave_barrier(self, step: Step, slots: Indices, gathering: Gathering) -> None:
        instruction, lanes = step.instruction, self._executing(step, slots)
        effects = semantics.verdict(instruction, gathering, lanes)
        semantics.commit(instruction, self._machine.warps(slots).registers, effects, lanes)
        for n, slot in enumerate(slots.tolist() if self._trace else ()):
            trace, record = self._barrier_records.pop(slot, (None, None))
            if record is not None and trace is self._trace:
                own = semantics.verdict(instruction, gathering, lanes[n : n + 1])
                self._record_results(step, record, own)
        self._advance(step, slots, lanes)

    def _advance(self, step: Step, slots: Indices, lanes: Longs) -> None:
        if step not in self._turns:
            self._go_on(step, slots)
            return
        self._turns.note(step)
        flows = [self._flows[slot] for slot in slots.tolist()]
        for flow, executing in zip(flows, lanes.tolist(), strict=True):
            flow.advance(step, executing)
        self._active[slots] = [flow.active for flow in flows]
        living = self._active[slots] != 0
        self._jump(step, slots[living], np.array([flow.pc for flow in flows])[living])
        if not living.all():
            self._end(slots[~living])

    def _record_results(self, step: Step, records: NDArray[np.void], effects: Effects) -> None:
        assert self._trace is not None
        records["result_row"] = self._trace.keep(effects.value)
        if effects.flags is not None:
            records["scalar"] = effects.flags << semantics.flag_shift(step.instruction)
