"""A partition's dispatch unit, with its predicates and its copy of the constant bank.

    0 the scheduler's choice   1 claim a collector; read predicates and c[]   2 issue

Predicates and the carry are read here, in order, so only registers can be overwritten too early.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.fermi.constants import CONSTANT_BANK_BYTES, PT, WARP_SIZE
from warpfront_spec.fermi.fields import Form

from ..arith.words import named
from ..pipeline import Stage, assign, copy, datapath, delay_line, table
from .decoder import record_layout
from .flow import FlowControl
from .layouts import CARRY, Layouts, Target, byte_address, field
from .ports import FAULT_REPORT

_BANK_ROWS = CONSTANT_BANK_BYTES // 8
CONSTANT_WRITE = data.StructLayout({"data": 64, "row": range(_BANK_ROWS), "valid": 1})


def flag_write_layout(layouts: Layouts) -> data.StructLayout:
    return data.StructLayout(
        {"flags": WARP_SIZE, "exec": WARP_SIZE, "flag": 3, "index": layouts.index, "valid": 1}
    )


class Issue(wiring.Component):
    """`flow` is a submodule, whose ports for starting, advancing and probing warps are open."""

    chosen: Any
    record: Any
    started: Any
    serial: Signal
    flag_write: Any
    constant_write: Any
    allocated: Any
    claim: Any
    issued: Any
    fault: Any

    def __init__(self, layouts: Layouts, scheduler: int) -> None:
        self._layouts = layouts
        self._scheduler = scheduler
        self.flow = FlowControl(layouts)
        super().__init__(
            {
                "chosen": In(layouts.chosen),
                "record": In(record_layout(layouts)),
                "allocated": Out(layouts.allocated),
                "claim": Out(layouts.claim),
                "serial": In(32),
                "issued": Out(layouts.issued),  # valid if it has a collector
                "fault": Out(FAULT_REPORT),  # a clock later
                "started": In(layouts.started),
                "flag_write": In(flag_write_layout(layouts)),  # takes two clocks
                "constant_write": In(CONSTANT_WRITE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, record = self._layouts, self.record
        m.submodules.flow = flow = self.flow
        _, claiming, issuing = delay_line(m, Stage(self.chosen.valid, self.chosen), 2, "chosen")
        first, second = claiming.payload, issuing.payload
        bases = self._bases(m)

        collects = named(m, "collects", claiming.valid & (first.target != Target.CONTROL))
        m.d.comb += [
            *copy(self.allocated, first),
            *assign(self.allocated, valid=collects, destinations=record.destinations),
            *copy(self.claim, first),
            *assign(self.claim, valid=collects, sources=record.sources, base=bases.register_base),
        ]
        held, instruction = datapath(record.shape(), "held"), self.issued.instruction
        register, shared_base = datapath(layouts.row, "register"), datapath(16, "shared_base")
        with m.If(claiming.valid):
            m.d.sync += [held.eq(record), shared_base.eq(bases.shared_base)]
            m.d.sync += register.eq(bases.register_base + record.destinations.register)

        guard, q, r, carry = self._predicates(m, claiming, held.word)
        slot = Cat(Const(self._scheduler, 1), second.index)
        pc = byte_address(flow.pc)
        m.d.comb += [
            flow.chosen.eq(self.chosen),
            flow.started.eq(self.started),
            flow.word.eq(record.word),
            flow.flow.eq(held.flow),
            flow.guard.eq(guard),
            *assign(instruction, word=held.word, pc=pc, predicates=Cat(q, r), carry=carry),
            instruction.shared_base.eq(shared_base),
            *copy(instruction.tag, held.destinations, "writes_register flag writes_flag"),
            *assign(instruction.tag, exec=flow.exec, serial=self.serial, register=register),
            *assign(instruction.tag, slot=slot, entry=second.entry),
        ]
        m.d.sync += self.fault.valid.eq(flow.fault != 0)
        with m.If(flow.busy):
            m.d.sync += assign(self.fault.fault, kind=flow.fault, slot=slot, pc=pc)
        m.d.comb += assign(
            self.issued,
            valid=issuing.valid & (second.target != Target.CONTROL),
            collector=second.collector,
            constant=self._constant(m, collects, held),
        )
        return m

    def _bases(self, m: Module) -> Any:
        """Where the chosen warp's registers and shared memory start."""
        layouts = self._layouts
        layout = data.StructLayout({"shared_base": 16, "register_base": layouts.row})
        bases = table(m, "bases", layout, layouts.warps)
        write, read = bases.write_port(), bases.read_port()
        m.d.comb += [
            write.en.eq(self.started.valid),
            write.addr.eq(self.started.slot[1:]),
            *copy(write.data, self.started),
            read.en.eq(self.chosen.valid),
            read.addr.eq(self.chosen.index),
        ]
        return read.data

    def _predicates(self, m: Module, claiming: Stage, issuing_word: Any) -> list[Any]:
        """The guard, Q, R and the carry. No instruction reads both of the last two."""
        flags = table(m, "flags", WARP_SIZE, self._layouts.warps * (CARRY + 1))
        write, old = flags.write_port(), flags.read_port()
        # A RAM cannot write single bits, so the lanes that did not execute are read back.
        given = self.flag_write
        valid, merging = delay_line(m, Stage(given.valid, given), 1, "merging")[1]
        m.d.comb += [
            old.en.eq(given.valid),
            old.addr.eq(Cat(given.flag, given.index)),
            write.en.eq(valid),
            write.addr.eq(Cat(merging.flag, merging.index)),
            write.data.eq(merging.flags & merging.exec | old.data & ~merging.exec),
        ]

        values = []
        for name in ("guard", "q", "r"):
            read, number = flags.read_port(), field(self.record.word, name)[:3]
            if name == "r":
                number = Mux(self.record.r, number, CARRY)
            m.d.comb += [
                read.en.eq(claiming.valid),
                read.addr.eq(Cat(number, claiming.payload.index)),
            ]
            source = field(issuing_word, name)
            value = Mux(source[:3] == PT, 2**WARP_SIZE - 1, read.data)
            values.append(named(m, name, Mux(source[3], ~value, value)))
        return [*values, read.data]

    def _constant(self, m: Module, reading: Any, held: Any) -> Any:
        """The immediate or the word of c[] in `held`; for an f64, both dwords."""
        bank = table(m, "constants", 64, _BANK_ROWS)
        write, read = bank.write_port(), bank.read_port()
        m.d.comb += [
            write.en.eq(self.constant_write.valid),
            write.addr.eq(self.constant_write.row),
            write.data.eq(self.constant_write.data),
            read.en.eq(reading),
            read.addr.eq(field(self.record.word, "constant")[3:]),
        ]
        low, high = Signal(32), Signal(32)
        immediate = field(held.word, "immediate")
        with m.If(held.long):
            m.d.comb += low.eq(field(held.word, "immediate32"))
        with m.Elif(field(held.word, "form") != Form.IMMEDIATE):
            m.d.comb += low.eq(read.data.word_select(field(held.word, "constant")[2], 32))
            m.d.comb += high.eq(read.data[32:])
        with m.Elif(held.integer):
            m.d.comb += low.eq(immediate)
        with m.Elif(held.pair_b):
            m.d.comb += high.eq(immediate << 32 - len(immediate))
        with m.Else():
            m.d.comb += low.eq(immediate << 32 - len(immediate))
        return Cat(low, high)
