"""What the parts of the SM's core say to each other.

Each scheduler has a partition: its warps, registers, collectors and group of cores. Within it a
warp goes by its `index`, which is its slot halved.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Value
from amaranth.lib import data, enum
from amaranth.utils import ceil_log2, exact_log2

from warpfront_spec.config import FermiConfig
from warpfront_spec.fermi.constants import INSTRUCTION_BYTES, WARP_SIZE
from warpfront_spec.fermi.fields import FIELDS

from .ports import ARITHMETIC_OPERANDS, ENTRIES, FP64_OPERANDS, MEMORY_OPERANDS, Ports

PC_SHIFT = exact_log2(INSTRUCTION_BYTES)
PC_BITS = 32 - PC_SHIFT  # PCs count instructions
CARRY = 7  # its row among a warp's predicates: PT needs none


class Target(enum.Enum, shape=3):
    """Where an instruction goes from the issue stage."""

    CONTROL = 0  # nowhere: it is done
    CORE = 1
    MEMORY = 2
    SFU = 3
    SPECIAL_REGISTERS = 4
    BARRIERS = 5
    FP64 = 6
    MULTIPLIER = 7


class Flow(enum.Enum, shape=3):
    ILLEGAL = 0
    NEXT = 1
    BRANCH = 2
    EXIT = 3
    TRAP = 4


class Step(enum.Enum, shape=2):
    """What a warp does once its PC has moved."""

    DECODE = 0  # the instruction is in its buffer
    FETCH = 1
    POP = 2
    END = 3


OPERANDS = {
    Target.CORE: ARITHMETIC_OPERANDS,
    Target.MEMORY: MEMORY_OPERANDS,
    Target.SFU: ARITHMETIC_OPERANDS,
    Target.SPECIAL_REGISTERS: 0,
    Target.BARRIERS: 2,
    Target.FP64: FP64_OPERANDS,
    Target.MULTIPLIER: ARITHMETIC_OPERANDS,
}

# What an instruction in flight will write. `span` is the number of registers less one.
DESTINATIONS = data.StructLayout(
    {"register": 6, "span": 2, "writes_register": 1, "flag": 3, "writes_flag": 1}
)


def field(word: Value, name: str) -> Any:
    bits: Any = word[FIELDS[name].bits]
    return bits.as_signed() if FIELDS[name].signed else bits


def byte_address(pc: Value) -> Any:
    return Cat(Const(0, PC_SHIFT), pc)


def _event(**fields: Any) -> data.StructLayout:
    return data.StructLayout({**fields, "valid": 1})


class Layouts(Ports):
    def __init__(self, config: FermiConfig, *, trace: bool = False) -> None:
        super().__init__(config, trace=trace)
        self.warps = config.warps // config.schedulers  # in a partition
        self.index = index = range(self.warps)
        self.row = row = range(config.register_rows)
        self.block = range(config.blocks)
        self.collector = collector = range(config.collectors)
        self.word_bits = exact_log2(config.fetch_bytes) - PC_SHIFT
        # In the order of their claim on the write bus.
        self.shared_targets: list[Target] = [
            target
            for target in OPERANDS
            if target is not Target.CORE and (config.fp64 or target is not Target.FP64)
        ]
        self.width = width = max(OPERANDS[target] for target in self.shared_targets)
        # The last collector serves only the cores, so a busy shared unit cannot hold them up.
        self.general_collectors = config.collectors - 1

        # A register's beats go round `span` banks. Consecutive registers lie in different groups
        # of banks if there are several, and an FP64 result needs two at once.
        self.span = min(self.beats, config.register_banks // (2 if config.fp64 else 1))
        self.groups = config.register_banks // self.span
        self.bank_depth = config.register_rows * self.beats // config.register_banks
        bank, bank_row = range(config.register_banks), range(self.bank_depth)

        self.started = _event(
            group=96,
            active=WARP_SIZE,
            shared_base=16,
            register_base=row,
            slot=self.slot,
            block=self.block,
            wave_in_group=5,
        )
        self.event = _event(index=index)
        self.advanced = _event(pc=PC_BITS, index=index, step=Step)
        self.fetched = _event(block=8 * config.fetch_bytes, index=index, word=self.word_bits)
        self.decoded = _event(
            waits=ENTRIES, index=index, target=Target, blocks=1
        )  # `blocks`: the warp's next instruction waits for it
        self.done = _event(index=index, entry=range(ENTRIES))
        self.accessing = _event(index=index, entry=range(ENTRIES), is_global=1, is_shared=1)
        self.chosen = _event(index=index, target=Target, collector=collector, entry=range(ENTRIES))
        self.allocated = _event(destinations=DESTINATIONS, index=index, entry=range(ENTRIES))

        # Operand k is a register if `reads[k]`. Otherwise it is the constant if `constant[k % 3]`,
        # or else zero.
        sources = {"registers": data.ArrayLayout(6, width), "reads": width, "constant": 3}
        self.sources = data.StructLayout({**sources, "last_sweep": 2})
        self.claim = _event(sources=self.sources, base=row, index=index, collector=collector)
        self.issued = _event(instruction=self.instruction, constant=64, collector=collector)
        self.collected = data.StructLayout(
            {
                "instruction": self.instruction,
                "constant": 64,
                "sources": self.sources,
                "beat": self.beat,
                "sweep": 2,
                "last": 1,
                "ready": 1,
            }
        )

        self.bank_reads = data.ArrayLayout(_event(row=bank_row), config.register_banks)
        # `source` is the cores, the shared bus or the upper half of a pair on it.
        self.bank_writes = data.ArrayLayout(_event(row=bank_row, source=2), config.register_banks)
        self.fills = data.ArrayLayout(_event(beat=self.beat, bank=bank), width)
        # The same by beat, if each has banks of its own: the group, and a bit for each operand.
        tap = data.StructLayout({"group": range(self.groups), "operand": width})
        self.taps = data.ArrayLayout(tap, self.span)
        self.transfer = _event(
            constant=64, collector=range(2 * config.collectors), reads=width, constants=3
        )

    def operands_of(self, collector: int) -> int:
        return self.width if collector < self.general_collectors else ARITHMETIC_OPERANDS

    def bank_of(self, register: Value, beat: Value) -> Any:
        return Cat(beat[: ceil_log2(self.span)], register[: ceil_log2(self.groups)])

    def bank_row_of(self, register: Value, beat: Value) -> Any:
        return Cat(beat[ceil_log2(self.span) :], register[ceil_log2(self.groups) :])
