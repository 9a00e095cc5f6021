"""The state of an SM's resident warps, and one instruction's effect on registers and memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.fermi.constants import WARP_SIZE
from warpfront_spec.launch import FaultKind, Launch

from ..accesses import Memories, chosen
from ..faults import Fault
from ..lanes import NO_LANES, Indices, Longs, Words, first_true
from . import addressing, semantics
from .program import Step
from .semantics import Effects
from .warps import REGISTER_CODES, Warps, constant_bank


class ResidentRegisters:
    """`Registers` over some slots of the register file."""

    def __init__(self, file: Words, slots: Indices) -> None:
        self._file = file  # [register, slot, lane]
        self._slots = slots

    def vector(self, code: int) -> Words:
        return np.asarray(self._file[code].take(self._slots, axis=0))

    def set_vectors(self, code: int, values: Words, lanes: Longs) -> None:
        flags = chosen(lanes, WARP_SIZE)
        for k in range(values.shape[1]):
            rows = values[:, k]
            if flags is not None:
                rows = np.where(flags, rows, self.vector(code + k))
            self._file[code + k, self._slots] = rows


@dataclass(slots=True)
class Executed:
    effects: Effects
    addresses: Words | None = None  # [n, dwords, 32]
    data: Words | None = None  # likewise, as sent by a store or an atomic
    fault: tuple[int, Fault] | None = None  # the first, with its warp's place in the batch
    shared_lanes: Longs | np.uint64 = NO_LANES


class Machine:
    """Seat g holds one block, in the slots from g times the warps of a block.

    Registers and shared memory that nothing has written hold 0.
    """

    def __init__(self, launch: Launch, memory: NDArray[np.uint8], seats: int) -> None:
        descriptor = launch.descriptor
        self._launch = launch
        slots = seats * descriptor.waves_per_group
        self.numbers = np.zeros(slots, np.intp)  # of the warp in each slot, through the launch
        self._file = np.zeros((REGISTER_CODES, slots, WARP_SIZE), np.uint32)
        self._bank = constant_bank(descriptor, memory)
        self._memories = Memories(descriptor, memory, seats)

    def warps(self, slots: Indices, clock: int = 0) -> Warps:
        registers, descriptor = ResidentRegisters(self._file, slots), self._launch.descriptor
        return Warps(registers, descriptor, self._bank, self.numbers[slots], slots, clock)

    def seat(self, seats: Indices, slots: Indices, numbers: Indices) -> None:
        """Starts the warps with these numbers, which make up whole blocks."""
        self.numbers[slots] = numbers
        self._file[:, slots] = 0
        self._memories.clear(seats)

    def execute(self, step: Step, warps: Warps, lanes: Longs) -> Executed:
        """Takes the warps in the order given. Control, and any fault, are left to the caller."""
        instruction = step.instruction
        done = Executed(Effects())
        if instruction.opcode.access:
            access = addressing.access_of(instruction)
            transfer = addressing.locate(instruction, warps, lanes, self._launch)
            data, compare = (_sent(step, warps, each) for each in addressing.sent_dwords(access))
            found = self._memories.perform(access, transfer, warps.slots, data, compare)
            effects = Effects(found if access.returns else None)
            done = Executed(effects, transfer.addresses, data, transfer.first_fault)
            done.shared_lanes = transfer.shared_lanes[:, 0]
        elif semantics.computes(instruction):
            done.effects = semantics.compute(instruction, warps, lanes)
        elif step.name == "BPT" and (place := first_true(lanes != 0)):
            done.fault = place[0], Fault(FaultKind.ILLEGAL_INSTRUCTION, trapped=int(lanes[place]))
        semantics.commit(instruction, warps.registers, done.effects, lanes)
        return done


def _sent(step: Step, warps: Warps, dwords: range) -> Words | None:
    rows = [addressing.read_sent(step.instruction, warps, dword) for dword in dwords]
    return np.stack(rows, axis=1) if rows else None
