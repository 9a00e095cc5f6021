"""One lane of a SIMD: four VGPR banks, the operand collector, the bypass and an ALU.

Beat q of every register lives in bank q mod 4. In each clock every bank serves a different reader
(operands a, b and c, and the memory path) and a different writer, and all rotate by one bank a
clock. So there are never conflicts, and the lane needs no control of its own.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..arith.alu import ALU_FUNCTION, Alu
from ..arith.control import FLOAT_CONTROL
from ..arith.words import named
from ..pipeline import datapath, table
from .layouts import Layouts

BANKS = 4
WRITERS = ("result", "special", "memory", "high")  # in the order of their phases


def lane_controls(layouts: Layouts) -> dict[str, Any]:
    """The inputs that all lanes of a SIMD share."""
    config = layouts.config
    access = data.StructLayout({"valid": 1, "row": range(config.vgprs * config.beats // BANKS)})
    return {
        "reads": data.ArrayLayout(access, BANKS),
        "read_phase": 2,  # the bank whose output is operand a
        "meets_result": 1,  # operand a is read from the row to which the ALU's result goes
        "collecting": 1,
        "memory_reading": 1,
        # The clock before the ALU takes its operands.
        "load": 1,
        # Then too, or with the bypass a clock later, to share its multiplexer.
        "constants": data.ArrayLayout(32, 3),
        "from_register": 3,
        # The clock in which it does.
        "function": ALU_FUNCTION,
        "control": FLOAT_CONTROL,
        "bypass": 3,
        "absolute": 3,
        "negate": 3,
        "half_source": 1,  # operand a is an f16, whose sign is bit 15
        "beat": layouts.beat,
        "hold": 1,
        "export": 1,
        "writes": data.ArrayLayout(access, BANKS),
        "write_phase": 2,  # the bank that takes the ALU's result
        "high_is_special": 1,
    }


class Lane(wiring.Component):
    reads: Any
    read_phase: Signal
    meets_result: Signal
    collecting: Signal
    memory_reading: Signal
    load: Signal
    constants: Any
    from_register: Signal
    function: Any
    control: Any
    bypass: Signal
    absolute: Signal
    negate: Signal
    half_source: Signal
    beat: Signal
    hold: Signal
    export: Signal
    writes: Any
    write_phase: Signal
    high_is_special: Signal
    flag_in: Signal
    special: Signal
    special_high: Signal
    memory: Signal
    write_result: Signal
    flag: Signal
    result: Signal
    high: Signal
    stored: Signal
    d: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        super().__init__(
            {
                **{name: In(shape) for name, shape in lane_controls(layouts).items()},
                "flag_in": In(1),
                **{name: In(32) for name in ("special", "special_high", "memory")},
                **{f"write_{writer}": In(1) for writer in WRITERS},
                "flag": Out(1),
                "result": Out(32),
                "high": Out(32),
                "stored": Out(32),  # for the memory path
                **{name: Out(32) for name in "abcd"},  # the clock after `export`
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._layouts.config
        m.submodules.alu = alu = Alu(latency=config.alu_latency)
        operands = self._collect(m, self._banks(m))
        m.d.comb += [
            alu.function.eq(self.function),
            alu.control.eq(self.control),
            Cat(alu.a, alu.b, alu.c).eq(Cat(*operands)),
            alu.flag_in.eq(self.flag_in),
            self.flag.eq(alu.flag),
            self.result.eq(alu.result),
            self.high.eq(alu.high),
        ]

        held = table(m, "held", 32, config.beats)
        write, read = held.write_port(), held.read_port()
        m.d.comb += [
            write.addr.eq(self.beat),
            write.data.eq(operands[0]),
            write.en.eq(self.hold),
            read.addr.eq(self.beat),
            read.en.eq(self.export),
            self.d.eq(read.data),
        ]
        with m.If(self.export):
            for name, operand in zip("abc", operands, strict=True):
                m.d.sync += getattr(self, name).eq(operand)
        return m

    def _banks(self, m: Module) -> list[Any]:
        config = self._layouts.config
        high = named(m, "any_high", Mux(self.high_is_special, self.special_high, self.high))
        values = Array([self.result, self.special, self.memory, high])
        enables = Array(getattr(self, f"write_{writer}") for writer in WRITERS)
        outputs = []
        for n in range(BANKS):
            rows = config.vgprs * config.beats // BANKS
            bank = table(m, f"vgprs{n}", 32, rows, attrs={"no_rw_check": "1"})
            write, read = bank.write_port(), bank.read_port()
            writer = named(m, "writer", (self.write_phase - n)[:2])
            m.d.comb += [
                read.addr.eq(self.reads[n].row),
                read.en.eq(self.reads[n].valid),
                write.addr.eq(self.writes[n].row),
                write.data.eq(values[writer]),
                write.en.eq(self.writes[n].valid & enables[writer]),
            ]
            outputs.append(read.data)
        return outputs

    def _collect(self, m: Module, banks: list[Any]) -> list[Any]:
        """Lines up operands that leave the banks in consecutive clocks."""
        a: Any
        a, b, c, stored = (Array(banks)[(self.read_phase - n)[:2]] for n in range(BANKS))
        a_early, a_late, b_late = (datapath(32, name) for name in ("a_early", "a_late", "b_late"))
        has_bypass = self._layouts.timing.bypass
        if has_bypass:
            # The next instruction but one reads just as a result is written.
            caught, is_caught = datapath(32, "caught"), Signal()
            m.d.sync += is_caught.eq(self.meets_result & self.write_result)
            with m.If(self.meets_result):
                m.d.sync += caught.eq(self.result)
            a = Mux(is_caught, caught, a)
        with m.If(self.collecting):
            m.d.sync += [a_early.eq(a), a_late.eq(a_early), b_late.eq(b)]
        with m.If(self.memory_reading):
            m.d.sync += self.stored.eq(stored)

        operands = []
        for n, collected in enumerate((a_late, b_late, c)):
            value = datapath(32, f"operand{n}")
            either = Mux(
                self.from_register[n], value if has_bypass else collected, self.constants[n]
            )
            with m.If(self.load):
                m.d.sync += value.eq(collected if has_bypass else either)
            if has_bypass:
                value = named(
                    m, "fresh", Mux(self.bypass[n] & self.write_result, self.result, either)
                )
            if n == 0:
                half_sign = value[15] & ~self.absolute[n] ^ self.negate[n]
                value = Cat(value[:15], Mux(self.half_source, half_sign, value[15]), value[16:])
            sign = value[31] & ~self.absolute[n] ^ self.negate[n]
            operands.append(named(m, "modified", Cat(value[:31], sign)))
        return operands
