"""One SIMD: its lanes, special units and FP64 units, and the sequencer that takes a wave through.

A micro-operation arrives at +5 and becomes one beat a clock; timing.py has the schedule. The last
mask that each wave produced, and its last EXEC, are kept here by beat, so that a dependent
instruction can use each beat's bits two clocks after they are computed.
"""

from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.gcn import formats
from warpfront_spec.gcn.trace import channels, vector_pipes

from ..arith.control import FLOAT_CONTROL
from ..arith.words import named
from ..bits import lowest_index, population
from ..pipeline import Stage, assign, copy, datapath, delay_line, dword, stage, table
from ..replicate import Replicated
from .beat import beat_layout, scalar_result
from .double_rate import DoubleRate
from .lane import BANKS, WRITERS, Lane, lane_controls
from .layouts import Layouts
from .quarter_rate import QuarterRate
from .timing import FIRST_READ, FLAGS, MEMORY_READ, OPERANDS
from .vector_ops import FUNCTION_BITS, Route


def traced(layouts: Layouts) -> list[str]:
    """A SIMD's trace channels, less its number."""
    pipes = vector_pipes(layouts.config) if layouts.trace else {}
    return [name for pipe in pipes for name in (pipe, f"{pipe}_scalar")]


def micro_op_layout(layouts: Layouts) -> data.StructLayout:
    flags = {"from_register": 1, "absolute": 1, "negate": 1}
    operand = data.StructLayout({"constant": 32, "register": layouts.vgpr, **flags})
    return data.StructLayout(
        {
            "exec": 64,
            "mask": 64,
            "operands": data.ArrayLayout(operand, 3),
            "function": FUNCTION_BITS,
            "control": FLOAT_CONTROL,
            "half_source": 1,
            "route": Route,
            "slot": layouts.slot,
            "part": layouts.part,
            "held": 1,  # an earlier pass set operand d aside
            "final": 1,  # the instruction's last pass
            "forward_mask": 1,
            "forward_exec": 1,
            "destination": layouts.vgpr,
            "dwords": 2,
            "writes_scalar": 1,
            "writes_exec": 1,
            "scalar_register": 7,
            "sgpr_base": layouts.sgpr_base,
        }
    )


class Simd(wiring.Component):
    phase: Signal
    op_valid: Signal
    op: Any
    read_valid: Signal
    read: Any
    write_valid: Signal
    write: Any
    write_data: Any
    stored: Any
    scalar_write: Any
    running: Signal
    active_lanes: Signal
    busy: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        ports = {
            "phase": In(2),  # clocks since this SIMD's turn
            "op_valid": In(1),
            "op": In(micro_op_layout(layouts)),
            "read_valid": In(1),  # in the phase of MEMORY_READ only
            "read": In(layouts.vector_read),
            "write_valid": In(1),  # in the phase of `memory_write` plus the beat only
            "write": In(layouts.vector_write),
            "write_data": In(layouts.words),
            "stored": Out(layouts.words),
            "scalar_write": Out(layouts.scalar_write),
            "running": Out(1),
            "active_lanes": Out(range(layouts.config.lanes + 1)),
            "busy": Out(1),  # it needs the clock
        }
        for name in traced(layouts):
            dwords = sum(channels(layouts.config)[f"{name}0"].values())
            ports |= {f"{name}_valid": Out(1), name: Out(32 * dwords)}
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, config, timing = self._layouts, self._layouts.config, self._layouts.timing
        m.submodules.lanes = replicated = Replicated(
            lambda: Lane(layouts), config.lanes, shared=lane_controls(layouts)
        )
        lanes: Any = replicated
        self._pending: list[Any] = []

        due, op, bypass = self._read_operands(m, lanes)
        beat, entering = self._execute(m, lanes, due, op, bypass)
        line = delay_line(m, Stage(entering[Route.ALU], beat), config.alu_latency, "beat")
        self._pending += [later.valid for later in line]
        masks = self._keep_masks(m, lanes, line)

        pipes = self._narrow_pipes(m, lanes, beat, entering, Stage(due.valid, op))
        *others, scalar_write = masks, *(pipe.scalar_write for pipe in reversed(pipes.values()))
        for write in others:
            scalar_write = Mux(write.valid, write, scalar_write)
        m.d.comb += [
            lanes.memory.eq(self.write_data),
            self.stored.eq(lanes.stored),
            self.scalar_write.eq(scalar_write),
        ]
        self._pending += [pipe.busy for pipe in pipes.values()]
        self._write(m, lanes, line, pipes.values())
        m.d.comb += self.busy.eq(Cat(*self._pending).any())

        if layouts.trace:
            valid, done = line[timing.result - OPERANDS]
            high = datapath(layouts.words, "traced_high")
            with m.If(line[-2].valid & line[-2].payload.dwords[1]):
                m.d.sync += high.eq(lanes.high)
            reports = {
                "full_rate": (valid & done.final, Cat(dword(done.active), lanes.result, high)),
                "full_rate_scalar": (masks.valid, masks.value),
            }
            for name, pipe in pipes.items():
                reports[name] = (pipe.traced_valid, pipe.traced)
                reports[f"{name}_scalar"] = (pipe.scalar_write.valid, pipe.scalar_write.value)
            for name, (when, payload) in reports.items():
                m.d.comb += [
                    getattr(self, f"{name}_valid").eq(when),
                    getattr(self, name).eq(payload),
                ]
        return m

    def _narrow_pipes(
        self, m: Module, lanes: Any, beat: Any, entering: dict[Route, Signal], due: Stage
    ) -> dict[str, Any]:
        """The special units and any FP64 units, by their names in the trace."""
        layouts = self._layouts

        def feed(pipe: Any, route: Route) -> None:
            m.d.comb += [pipe.valid.eq(entering[route]), pipe.beat.eq(beat)]
            with m.If(due.valid & (due.payload.route == route)):
                m.d.sync += copy(pipe.setting, due.payload)

        m.submodules.quarter_rate = special = QuarterRate(layouts)
        feed(special, Route.SPECIAL)
        m.d.comb += special.operands.eq(Cat(lanes.a, lanes.b, lanes.c, lanes.d))
        if not layouts.config.fp64:
            return {"special": special}

        # A single copy, for the sake of its clock enable.
        m.submodules.double_rate = gated = Replicated(lambda: DoubleRate(layouts), 1)
        double = SimpleNamespace(
            **{name: gated.port(name)[0] for name in gated.unit.signature.members}
        )
        feed(double, Route.DOUBLE)
        m.d.comb += [
            gated.en.eq(double.valid | double.busy),
            double.flags.eq(lanes.flag_in),
            *(getattr(double, name).eq(lanes.port(name)) for name in "abc"),
        ]
        return {"special": special, "double": double}

    def _read_operands(self, m: Module, lanes: Any) -> tuple[Stage, Any, Any]:
        """Returns each beat's number a clock before its operands are due, with its operation."""
        layouts, config = self._layouts, self._layouts.config
        op, bypass = datapath(self.op.shape(), "op"), datapath(3, "bypass")
        number = Signal(layouts.beat)
        with m.If(self.running):
            m.d.sync += [number.eq(number + 1), self.running.eq(~number.all())]
        with m.If(self.op_valid):
            m.d.sync += [op.eq(self.op), self.running.eq(1)]
            follows = self.running & (op.route == Route.ALU) & op.dwords.any()
            for n, new in enumerate(self.op.operands):
                same = new.from_register & (new.register == op.destination)
                m.d.sync += bypass[n].eq(follows & same)

        # What bank 0 reads now, each other bank reads a clock after its neighbour.
        first = stage(range(config.vgprs * config.beats // BANKS), "bank_read")
        with m.Switch(self.phase):
            for n, operand in enumerate(op.operands):
                with m.Case((FIRST_READ + n) % BANKS):
                    m.d.comb += first.valid.eq(self.running & operand.from_register)
                    m.d.comb += first.payload.eq(Cat(number[2:], operand.register))
            with m.Case(MEMORY_READ % BANKS):
                m.d.comb += first.valid.eq(self.read_valid)
                m.d.comb += first.payload.eq(Cat(self.read.quad, self.read.register))
        for port, read in zip(lanes.reads, delay_line(m, first, BANKS - 1, "bank"), strict=True):
            m.d.comb += assign(port, valid=read.valid, row=read.payload)
        storing = Signal(BANKS)
        m.d.sync += storing.eq(Cat(self.read_valid, storing))

        numbers = delay_line(m, Stage(self.running, number), OPERANDS - FIRST_READ - 1, "number")
        late, late_bypass = datapath(self.op.shape(), "late"), datapath(3, "late_bypass")
        with m.If(numbers[-2].valid & (numbers[-2].payload == 0)):
            m.d.sync += [late.eq(op), late_bypass.eq(bypass)]
        m.d.comb += [
            lanes.read_phase.eq(self.phase - (FIRST_READ + 1)),
            lanes.collecting.eq(numbers[1].valid | numbers[2].valid),
            lanes.memory_reading.eq(storing.any()),
            lanes.load.eq(numbers[-1].valid),
        ]
        sources = [
            lanes.constants.eq(Cat(*(operand.constant for operand in late.operands))),
            lanes.from_register.eq(Cat(*(operand.from_register for operand in late.operands))),
        ]
        if layouts.timing.bypass:
            with m.If(numbers[-1].valid):
                m.d.sync += sources
        else:
            m.d.comb += sources
        self._pending += [storing, *(later.valid for later in numbers)]
        return numbers[-1], late, late_bypass

    def _execute(
        self, m: Module, lanes: Any, due: Stage, op: Any, bypass: Any
    ) -> tuple[Any, dict[Route, Signal]]:
        """Returns the beat entering the lanes, and for each pipeline whether it takes it."""
        layouts, width = self._layouts, self._layouts.config.lanes
        held = datapath(beat_layout(layouts), "held")
        exec_bits, mask_bits = datapath(width, "exec_bits"), datapath(width, "mask_bits")
        forward_exec, forward_mask = Signal(), Signal()
        narrow = [Route.SPECIAL, *[Route.DOUBLE] * layouts.config.fp64]
        entering = {
            route: Signal(name=f"is_{route.name.lower()}") for route in (Route.ALU, *narrow)
        }

        def routed(*routes: Route) -> Any:
            return due.valid & op.route.as_value().matches(*routes)

        m.d.sync += [
            entering[Route.ALU].eq(routed(Route.ALU, Route.READ_LANE)),
            *(entering[route].eq(routed(route)) for route in narrow),
            lanes.function.eq(Mux(routed(Route.ALU), op.function, 0)),
            lanes.hold.eq(routed(Route.HOLD)),
            lanes.export.eq(routed(*narrow, Route.READ_LANE)),
        ]
        with m.If(due.valid):
            m.d.sync += [
                *copy(held, op),
                *assign(held, number=due.payload, reads_lane=op.route == Route.READ_LANE),
                exec_bits.eq(op.exec.word_select(due.payload, width)),
                mask_bits.eq(op.mask.word_select(due.payload, width)),
                forward_exec.eq(op.forward_exec),
                forward_mask.eq(op.forward_mask),
                lanes.control.eq(op.control),
                lanes.bypass.eq(bypass),
                lanes.half_source.eq(op.half_source),
                lanes.absolute.eq(Cat(*(operand.absolute for operand in op.operands))),
                lanes.negate.eq(Cat(*(operand.negate for operand in op.operands))),
            ]

        depth = layouts.config.waves_per_simd * layouts.config.beats
        self._kept = [table(m, name, width, depth) for name in ("last_mask", "last_exec")]
        last_mask, last_exec = (kept.read_port() for kept in self._kept)
        for port in (last_mask, last_exec):
            m.d.comb += [
                port.addr.eq(Cat(due.payload, layouts.index_of(op.slot))),
                port.en.eq(due.valid),
            ]

        beat = datapath(held.shape(), "beat")
        m.d.comb += [
            beat.eq(held),
            beat.active.eq(Mux(forward_exec, last_exec.data, exec_bits)),
            lanes.flag_in.eq(Mux(forward_mask, last_mask.data, mask_bits)),
            lanes.beat.eq(held.number),
        ]
        counted = Cat(*entering.values()).any() & held.final
        m.d.sync += self.active_lanes.eq(Mux(counted, population(m, beat.active), 0))
        self._pending += [*entering.values(), lanes.hold, self.active_lanes]
        return beat, entering

    def _keep_masks(self, m: Module, lanes: Any, line: list[Stage]) -> Any:
        """Gathers the lanes' flags, or one lane's operand, into a scalar register write."""
        layouts, width = self._layouts, self._layouts.config.lanes
        valid, beat = line[1]
        picked, found, take = datapath(32, "picked"), Signal(), Signal()
        lane = lowest_index(m, beat.active)
        with m.If(valid & beat.reads_lane):
            # With no lane active it is lane 0 that counts.
            first = beat.number == 0
            m.d.sync += [
                picked.eq(lanes.a[lane]),
                take.eq(first | ~found & beat.active.any()),
                found.eq(~first & found | beat.active.any()),
            ]

        valid, beat = line[FLAGS - OPERANDS]
        bits = named(m, "mask_bits", lanes.flag.as_value() & beat.active)
        is_mask = valid & beat.writes_scalar & ~beat.reads_lane
        to_exec = beat.final & (beat.writes_exec | (beat.scalar_register == formats.EXEC))
        for kept, wanted in zip(self._kept, (is_mask, is_mask & to_exec), strict=True):
            port = kept.write_port()
            address = Cat(beat.number, layouts.index_of(beat.slot))
            m.d.comb += [port.addr.eq(address), port.data.eq(bits), port.en.eq(wanted)]

        gathered, done, of = (
            datapath(64, "gathered"),
            Signal(),
            datapath(beat.shape(), "gathered_of"),
        )
        with m.If(is_mask):
            m.d.sync += gathered.eq(Cat(gathered[width:], bits))
        with m.Elif(valid & beat.reads_lane & take):
            m.d.sync += gathered.eq(picked)
        m.d.sync += done.eq(valid & beat.writes_scalar & beat.final & beat.number.all())
        with m.If(valid & beat.writes_scalar):
            m.d.sync += of.eq(beat)
        self._pending.append(done)
        return scalar_result(m, layouts, done, of, gathered)

    def _write(self, m: Module, lanes: Any, line: list[Stage], pipes: Collection[Any]) -> None:
        def write(valid: Any, register: Any, number: Any, active: Any) -> tuple[Any, Any, Any]:
            row = Cat(number[2:], register)
            return named(m, "writing", valid), named(m, "row", row), Mux(valid, active, 0)

        def of_beat(at: Stage, dword: int) -> tuple[Any, Any, Any]:
            beat = at.payload
            register = (beat.destination + dword)[: len(beat.destination)]
            return write(at.valid & (beat.dwords > dword), register, beat.number, beat.active)

        def from_pipes(port: str, to_lanes: Any) -> Stage:
            """No two pipes have a result in the same clock."""
            beat = datapath(line[0].payload.shape(), f"narrow_{port}")
            for n, pipe in enumerate(pipes):
                words = Value.cast(getattr(pipe, port))
                with m.If(getattr(pipe, f"{port}_valid") if n else 1):
                    m.d.comb += beat.eq(getattr(pipe, f"{port}_beat"))
                    m.d.comb += to_lanes.eq(words.replicate(to_lanes.shape().size // len(words)))
            return Stage(Cat(*(getattr(pipe, f"{port}_valid") for pipe in pipes)).any(), beat)

        special_high = of_beat(from_pipes("high", lanes.special_high), 1)
        shifted_high = of_beat(line[-2], 1)
        memory = self.write
        writes = {
            "result": of_beat(line[-1], 0),
            "special": of_beat(from_pipes("result", lanes.special), 0),
            "memory": write(self.write_valid, memory.register, memory.beat, memory.lanes),
            "high": tuple(
                Mux(special_high[0], *pair) for pair in zip(special_high, shifted_high, strict=True)
            ),
        }
        m.d.comb += [
            lanes.write_phase.eq(self.phase - self._layouts.timing.result),
            lanes.high_is_special.eq(special_high[0]),
            *(lanes.port(f"write_{name}").eq(writes[name][2]) for name in WRITERS),
        ]
        writing, row, _ = writes["result"]
        m.d.comb += lanes.meets_result.eq(writing & (lanes.reads[lanes.write_phase].row == row))
        ports = Array(named(m, name, Cat(*writes[name][:2])) for name in WRITERS)
        for bank, port in enumerate(lanes.writes):
            m.d.comb += port.eq(ports[(lanes.write_phase - bank)[:2]])
