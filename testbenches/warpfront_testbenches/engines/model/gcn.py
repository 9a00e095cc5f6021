"""A launch on the model of the CU."""

import numpy as np

from warpfront_models.barriers import Arrival, Gathering
from warpfront_models.gcn.machine import Executed, Machine
from warpfront_models.gcn.program import Program, Step, Unit
from warpfront_models.gcn.waves import MODE
from warpfront_models.lanes import WAVE_SIZE, Indices, Longs
from warpfront_spec.gcn import formats
from warpfront_spec.gcn.formats import EXEC, SCC, Format

from ...failures.faults import stray_jump
from ...failures.places import in_code
from .run import Run, Setting
from .trace import ModelTrace

_FORMAT_COUNTERS = {
    **dict.fromkeys(formats.VECTOR_ALU_FORMATS, "vector_instructions"),
    **dict.fromkeys((*formats.SCALAR_ALU_FORMATS, Format.SMRD), "scalar_instructions"),
    **dict.fromkeys(formats.VECTOR_MEMORY_FORMATS, "memory_instructions"),
    Format.SOPP: "control_instructions",
}
_COUNTS_LANES = formats.VECTOR_ALU_FORMATS | formats.VECTOR_MEMORY_FORMATS


class GcnRun(Run[Step]):
    _KINDS = tuple(_FORMAT_COUNTERS.values())

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting, Program(setting.memory, setting.launch.descriptor))
        self._machine = Machine(setting.launch, setting.memory, self._seats)

    def _seat(self, seats: Indices, slots: Indices, numbers: Indices) -> None:
        self._machine.seat(seats, slots, numbers)

    def _executing(self, step: Step, slots: Indices) -> Longs:
        return self._machine.waves(slots).pair(EXEC)

    def _kind(self, step: Step) -> str:
        return _FORMAT_COUNTERS[step.instruction.format]

    def _take(self, step: Step, slots: Indices) -> None:
        if step.instruction.opcode.lane_select:  # works on one lane, whatever EXEC holds
            self._lane_instructions += len(slots)
        elif step.instruction.format in _COUNTS_LANES:
            self._count_lanes(self._executing(step, slots))
        done = self._machine.execute(step, slots)
        if self._trace:
            self._record(self._trace, step, slots, done)
        self._raise_any(step, slots, done.fault)

        if done.effects.target is not None:
            if step.unit is Unit.SCALAR:
                self._confine_jumps(step, slots, done.effects.target)
            self._jump(step, slots, done.effects.target)
        elif step.name == "s_barrier":
            self._arrive(step, dict.fromkeys(slots.tolist(), Arrival()).items())
        elif step.name == "s_endpgm":
            self._end(slots)
        else:
            self._go_on(step, slots)

    def _confine_jumps(self, step: Step, slots: Indices, targets: Indices) -> None:
        for target in dict.fromkeys(targets.tolist()):
            if not in_code(self._launch, target):
                raise stray_jump(self._place(step, slots[targets == target][0]), target)

    def _leave_barrier(self, step: Step, slots: Indices, gathering: Gathering) -> None:
        self._go_on(step, slots)

    def _record(self, trace: ModelTrace, step: Step, slots: Indices, done: Executed) -> None:
        waves = self._machine.waves(slots)
        lanes = waves.pair(EXEC) if done.lanes is None else done.lanes
        records = trace.add(step.pc, self._numbers[slots], slots, lanes)
        records["scc"] = waves.scalar(SCC)
        records["mode"] = waves.scalar(MODE)

        scalar, result = done.effects.scalar, done.effects.vector
        if scalar is not None:
            padded = np.zeros((len(slots), WAVE_SIZE), np.uint32)
            padded[:, : scalar.shape[1]] = scalar
            if step.unit is Unit.SCALAR_LOAD:
                result = padded[:, None]
            else:
                records["scalar"] = padded.view("<u8")[:, 0]
        records["result_row"] = trace.keep(result)
        records["data_row"] = trace.keep(done.data)
        records["address_row"] = trace.keep(done.transfer.addresses if done.transfer else None)
        if done.transfer:
            records["shared"] = done.transfer.shared_lanes[:, 0]
