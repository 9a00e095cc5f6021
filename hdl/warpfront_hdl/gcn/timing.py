"""When things happen to an instruction, in clocks after the turn in which it was chosen.

Each SIMD has a turn every four clocks, and nothing between issue and a register write ever stalls.
So each port of a register file belongs to one user in each of the four phases, and the scoreboard
can count turns instead of waiting for news.
"""

from dataclasses import dataclass

from warpfront_spec.config import GcnConfig

from ..arith.double import double_latency
from ..arith.special import SpecialUnit

TURN = 4
QUARTERS = 4  # lanes for each special unit

FEEDBACK = 2  # a unit tells the wave what its instruction does
FIRST_READ = 6  # bank 0 gets operand a's address; b, c and the memory path follow
OPERANDS = FIRST_READ + 4  # beat 0 enters the ALUs
FLAGS = OPERANDS + 2
MEMORY_READ = FIRST_READ + 3  # also the earliest that a memory instruction reads
MEMORY_DATA = 2  # clocks from that read to its first beat at the SIMD's port
SPECIAL_OPERANDS = OPERANDS + 2

# An SGPR bank takes the scalar unit's writes in phase 1, and full-rate masks in phase 0.
SPECIAL_MASK_PHASE = 3


def turns_to_skip(clocks: int) -> int:
    """Turns that a wave sits out so that it next issues at least `clocks` later."""
    return max(0, -(-clocks // TURN) - 1)


def _align(earliest: int, phase: int) -> int:
    return earliest + (phase - earliest) % TURN


@dataclass(frozen=True)
class NarrowTiming:
    """For a pass through the special units or the FP64 units, which share their write phases."""

    output: int  # the units answer
    result: int
    high: int
    flags: int


@dataclass(frozen=True)
class Timing:
    config: GcnConfig

    @property
    def bypass(self) -> bool:
        """Whether a result leaves the ALU just as the next instruction's same beat enters."""
        return self.config.alu_latency == self.config.beats

    # A VGPR bank's four write phases: result, special result, memory, and a result's high dword.
    @property
    def result(self) -> int:
        return OPERANDS + self.config.alu_latency

    @property
    def memory_write(self) -> int:
        return self.result + 2

    def _narrow(self, output: int) -> NarrowTiming:
        result = _align(output, self.result + 1)
        return NarrowTiming(output, result, result + 2, _align(output, SPECIAL_MASK_PHASE))

    @property
    def special(self) -> NarrowTiming:
        return self._narrow(SPECIAL_OPERANDS + SpecialUnit.LATENCY)

    @property
    def double_fma(self) -> int:
        """The latency of the FP64 FMA: that of the ALU's."""
        return self.config.alu_latency - 1

    @property
    def double(self) -> NarrowTiming:
        """The FP64 units work one pass behind."""
        return self._narrow(SPECIAL_OPERANDS + self.config.beats + double_latency(self.double_fma))

    def register_turns(self, written: int, read: int) -> int:
        """Turns to skip between a VGPR's writer and its reader.

        With the bypass, operand a also catches a result that is written in the clock of its read.
        """
        return turns_to_skip(written + (not (self.bypass and read == FIRST_READ)) - read)

    def mask_turns(self, flags: int) -> int:
        """Turns to skip until a mask, whose first beat is ready at `flags`, is in its SGPRs."""
        return turns_to_skip(flags + self.config.beats - 1)

    @property
    def pass_turns(self) -> int:
        """Turns that a SIMD skips after it takes a micro-operation."""
        return turns_to_skip(self.config.beats)

    @property
    def wide_special_turns(self) -> int:
        """The same after a special result of two dwords, which borrows the high dword's phase."""
        return self.high_phase_turns(self.special)

    def high_phase_turns(self, narrow: NarrowTiming) -> int:
        """Turns to skip before a 64-bit shift, whose high dword needs that phase."""
        return turns_to_skip(narrow.high + self.config.beats - (self.result - 1))

    @property
    def special_phase_turns(self) -> int:
        """Turns to skip between an FP64 instruction and a special one, which would catch it up."""
        return turns_to_skip(self.double.result + self.config.beats - self.special.result)

    def complete_turns(self, narrow: NarrowTiming) -> int:
        """Turns to skip until both dwords and the mask are written."""
        return max(
            self.register_turns(narrow.high, FIRST_READ),
            self.mask_turns(narrow.flags),
            self.high_phase_turns(narrow),
        )

    @property
    def longest_wait(self) -> int:
        return self.complete_turns(self.double if self.config.fp64 else self.special)
