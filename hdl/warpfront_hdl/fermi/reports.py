"""What the SM tells the counters and the trace port about its instructions."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value

from warpfront_spec.fermi.constants import WARP_SIZE
from warpfront_spec.fermi.opcodes import FIRST_CODES, Unit
from warpfront_spec.fermi.trace import ISSUE_CHANNELS, TURN_CHANNELS
from warpfront_spec.turns import State

from ..bits import population
from ..pipeline import datapath
from ..trace_port import TracePort
from .issue import Issue
from .layouts import field
from .partition import Partition


def count_events(m: Module, issues: list[Issue]) -> dict[str, Any]:
    """The increments for the instructions that issued a clock ago."""
    counts = []
    for issue in issues:
        instruction = issue.issued.instruction
        code = field(instruction.word, "opcode")
        control, memory = (code >= FIRST_CODES[unit] for unit in (Unit.CONTROL, Unit.MEMORY))
        kinds, lanes = Signal(3), datapath(WARP_SIZE, "counted_lanes")
        m.d.sync += kinds.eq(0)
        with m.If(issue.flow.executes):
            m.d.sync += kinds.eq(Cat(~memory, memory & ~control, control))
        with m.If(issue.flow.busy):
            m.d.sync += lanes.eq(instruction.tag.exec)
        counts.append(
            {
                "instructions": kinds.any(),
                "vector_instructions": kinds[0],
                "memory_instructions": kinds[1],
                "control_instructions": kinds[2],
                "lane_instructions": Mux(kinds[:2].any(), population(m, lanes), 0),
            }
        )
    even, odd = counts
    both = even["instructions"] & odd["instructions"]
    return {name: even[name] + odd[name] for name in even} | {"dual_issues": both}


def trace_issues(m: Module, trace: TracePort, issues: list[Issue], *, start: Value) -> None:
    count = Signal(32)
    serial: Any = count
    for channel, issue in zip(ISSUE_CHANNELS, issues, strict=True):
        instruction, tag = issue.issued.instruction, issue.issued.instruction.tag
        m.d.comb += issue.serial.eq(serial)
        fields = {"word": instruction.word, "pc": instruction.pc, "cycle": trace.cycle}
        trace.emit(
            m, channel, issue.flow.executes, slot=tag.slot, exec=tag.exec, serial=serial, **fields
        )
        serial = serial + issue.flow.executes
    m.d.sync += count.eq(Mux(start, 0, serial))
    # The two schedulers can fault in one clock, and the even one's is then reported.
    even, odd = (issue.issued.instruction.tag for issue in issues)
    is_even, is_odd = (Value.cast(issue.flow.fault).any() for issue in issues)
    fields = {name: Mux(is_even, even[name], odd[name]) for name in ("slot", "exec")}
    trace.emit(m, "refused", is_even | is_odd, **fields)


def trace_turns(m: Module, trace: TracePort, partitions: list[Partition], *, start: Value) -> None:
    picking = Signal(init=1)  # in step with the schedulers
    m.d.sync += picking.eq(start | ~picking)
    for number, (channel, partition) in enumerate(zip(TURN_CHANNELS, partitions, strict=True)):
        choice, reading = partition.choice, partition.collectors.reading
        # A warp whose last instruction is still reading registers is not shown to the scheduler.
        states = Cat(
            Mux(reads & is_ready, State.PIPELINE.value, seen)
            for reads, is_ready, seen in zip(
                reading, partition.warps.ready, partition.warps.seen, strict=True
            )
        )
        issued = choice.valid << choice.index
        trace.turn(m, channel, now=picking, scheduler=number, states=states, issued=issued)


def trace_result(m: Module, trace: TracePort, channel: str, results: Any) -> None:
    beat = results.payload
    names = ("dword", "last", "flags", "data", "high")
    fields = {name: beat[name] for name in names if name in beat.shape().members}
    fields |= {"serial": beat.tag.serial, "first": beat.beat * len(beat.lanes), "mask": beat.lanes}
    trace.emit(m, channel, results.valid & results.ready, **fields)


def trace_memory(m: Module, trace: TracePort, memory: Any) -> None:
    access, valid = memory.access, memory.access_valid
    trace.emit(m, "conflict", memory.events.shared_conflict_cycles, serial=memory.conflict_serial)
    names = ("serial", "dword", "first", "mask", "shared", "address", "data")
    trace.emit(m, "access", valid, **{name: access[name] for name in names})
    trace.emit(
        m,
        "global_access",
        valid & access.is_global.any(),
        **{name: access[name] for name in ("first", "bytes", "address")},
        mask=access.is_global,
        cycle=trace.cycle,
        slot=memory.access_slot,
        pc=memory.access_pc,
    )
