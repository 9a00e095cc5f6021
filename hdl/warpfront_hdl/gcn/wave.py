"""One wave slot: its state machine, PC and scoreboard.

From the turn in which the scheduler finds it READY, a wave learns of the grant at +1, hears what
the instruction does at +2, judges the next instruction at +3, and can be READY again at +4.
"""

from typing import Any

from amaranth.hdl import Array, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.gcn.wave_state import WaveState
from warpfront_spec.turns import State

from ..pipeline import datapath
from .instruction_buffer import ROWS
from .layouts import IssueClass, Layouts
from .predecode import PREDECODED
from .program_counter import ProgramCounter
from .scoreboard import Scoreboard

LGKM_SOURCES = 3  # the LDS, scalar loads, and FLAT accesses that turn out to have no LDS lane

# The ports between each wave and the rest of the CU, beside the news.
COMMANDS = ("granted", "release", "free")
_REPORTS = (
    *("state", "ready", "stopped", "ended", "empty", "wants_fetch", "filled", "pc"),
    *("unit_low", "unit_high", "priority_low", "priority_high"),
)
_FOR_THE_BUFFER = ("arrives", "free_row", "place")

_ASKS_FOR = {
    IssueClass.CONTROL: State.CONTROL,
    IssueClass.SCALAR: State.SCALAR,
    IssueClass.VECTOR: State.ALU,
    IssueClass.MEMORY: State.MEMORY,
}


def reports(layouts: Layouts) -> tuple[str, ...]:
    return (*_REPORTS, "seen") if layouts.trace else _REPORTS


def news(layouts: Layouts) -> dict[str, Any]:
    """The inputs that all waves hear. Each picks out the events with its own slot."""
    return {
        "feedback_simd": 2,  # whose effects arrive in this clock
        "scalar_load_room": 1,
        "fetch_granted": layouts.event,
        "fetched": layouts.fetched,
        "branch": layouts.redirect,
        "jump": layouts.redirect,  # also starts a wave
        "control": layouts.control_effects,
        "scalar": layouts.scalar_effects,
        "vector": layouts.vector_effects,
        "memory": layouts.memory_effects,
        "sources_read": layouts.event,
        "vm_done": layouts.event,
        "lgkm_done": data.ArrayLayout(layouts.event, LGKM_SOURCES),
    }


class Wave(wiring.Component):
    slot: Signal
    granted: Signal
    release: Signal
    free: Signal
    judged: Signal
    next: Any
    immediate: Signal
    feedback_simd: Signal
    scalar_load_room: Signal
    fetch_granted: Any
    fetched: Any
    branch: Any
    jump: Any
    control: Any
    scalar: Any
    vector: Any
    memory: Any
    sources_read: Any
    vm_done: Any
    lgkm_done: Any
    state: Signal
    ready: Signal
    stopped: Signal
    ended: Signal
    empty: Signal
    unit_low: Signal
    unit_high: Signal
    priority_low: Signal
    priority_high: Signal
    wants_fetch: Signal
    filled: Signal
    pc: Signal
    arrives: Signal
    free_row: Signal
    place: Signal
    forward: Signal
    seen: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self._counter = ProgramCounter(block_dwords=layouts.config.fetch_bytes // 4)
        super().__init__(
            {
                "slot": In(layouts.slot),
                "granted": In(1),
                "release": In(1),  # from the barrier
                "free": In(1),  # its whole group has ended
                "judged": In(1),  # `next` and `immediate` are this wave's
                "next": In(PREDECODED),
                "immediate": In(16),
                **{name: In(shape) for name, shape in news(layouts).items()},
                "state": Out(WaveState),
                # Single bits, which other units read as masks over all the waves.
                "ready": Out(1),
                "stopped": Out(1),  # at the barrier, or ended
                "ended": Out(1),
                "empty": Out(1),
                "unit_low": Out(1),
                "unit_high": Out(1),
                "priority_low": Out(1),
                "priority_high": Out(1),
                "wants_fetch": Out(1),
                "filled": Out(range(ROWS + 1)),
                "pc": Out(32),
                **{name: self._counter.signature.members[name] for name in _FOR_THE_BUFFER},
                "forward": Out(2),  # the mask operand, and EXEC
                **({"seen": Out(8)} if layouts.trace else {}),  # a `State`
            }
        )

    def _mine(self, event: Any) -> Any:
        return event.valid & (event.slot == self.slot)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        mine, next = self._mine, self.next
        m.submodules.counter = counter = self._counter
        m.submodules.scoreboard = scoreboard = Scoreboard(self._layouts)

        unit, priority = datapath(IssueClass, "unit"), Signal(2)
        with m.If(self.judged):
            m.d.sync += [
                unit.eq(next.unit),
                counter.long.eq(next.long),
                self.forward[0].eq(scoreboard.forward_mask),
                self.forward[1].eq(scoreboard.forward_exec),
            ]
        with m.If(self.free):
            m.d.sync += priority.eq(0)
        with m.Elif(mine(self.control) & self.control.set_priority):
            m.d.sync += priority.eq(self.control.priority)

        m.d.comb += [
            counter.advance.eq(self.granted),
            counter.redirect.eq(mine(self.branch) | mine(self.jump)),
            counter.target.eq(Mux(mine(self.branch), self.branch.target, self.jump.target)),
            counter.fetch_granted.eq(mine(self.fetch_granted)),
            counter.fetched.eq(mine(self.fetched)),
            scoreboard.tick.eq(self._layouts.simd_of(self.slot) == self.feedback_simd),
            scoreboard.vector.eq(self.vector),
            scoreboard.vector.valid.eq(mine(self.vector)),
            scoreboard.memory.eq(self.memory),
            scoreboard.memory.valid.eq(mine(self.memory)),
            scoreboard.scalar_load.eq(mine(self.scalar) & self.scalar.loads),
            scoreboard.sources_read.eq(mine(self.sources_read)),
            scoreboard.vm_done.eq(mine(self.vm_done)),
            scoreboard.lgkm_done.eq(sum(mine(event) for event in self.lgkm_done)),
            scoreboard.scalar_load_room.eq(self.scalar_load_room),
            scoreboard.next.eq(next),
            scoreboard.immediate.eq(self.immediate),
        ]
        self._step(m, counter, scoreboard)
        if self._layouts.trace:
            self._explain(m, unit, scoreboard)

        state: Any = self.state
        has_code = ~(self.empty | self.ended | (state == WaveState.JUMP))
        m.d.comb += [
            self.ready.eq(state == WaveState.READY),
            self.ended.eq(state == WaveState.ENDED),
            self.empty.eq(state == WaveState.EMPTY),
            self.stopped.eq(self.ended | (state == WaveState.BARRIER)),
            self.unit_low.eq(unit.as_value()[0]),
            self.unit_high.eq(unit.as_value()[1]),
            self.priority_low.eq(priority[0]),
            self.priority_high.eq(priority[1]),
            self.wants_fetch.eq(counter.wants_fetch & has_code),
            self.filled.eq(counter.filled),
            self.pc.eq(counter.pc),
            *(getattr(self, name).eq(getattr(counter, name)) for name in _FOR_THE_BUFFER),
        ]
        return m

    def _explain(self, m: Module, unit: Signal, scoreboard: Scoreboard) -> None:
        for_vm, for_room, scalar_loads = Signal(), Signal(), Signal(4)
        with m.If(self.judged):
            m.d.sync += for_vm.eq(scoreboard.counting_vm)
            m.d.sync += for_room.eq(self.next.loads_scalar & ~self.scalar_load_room)
        loaded = self._mine(self.lgkm_done[LGKM_SOURCES - 1])
        m.d.sync += scalar_loads.eq(scalar_loads + scoreboard.scalar_load - loaded)

        lgkm = Mux(scalar_loads.any(), State.SCALAR_LOAD.value, State.SHARED_LOAD.value)
        units = Array(Const(_ASKS_FOR[each].value, 8) for each in IssueClass)
        seen = {
            WaveState.FETCH: State.FETCH.value,
            WaveState.WAIT_COUNT: Mux(for_vm, State.GLOBAL_LOAD.value, lgkm),
            WaveState.INTERLOCK: Mux(for_room, State.SCALAR_LOAD.value, State.DEPENDENCY.value),
            WaveState.READY: units[Value.cast(unit)],
            WaveState.BARRIER: State.BARRIER.value,
            WaveState.JUMP: State.FETCH.value,
            WaveState.ENDED: State.ENDED.value,
        }
        with m.Switch(self.state):
            for state, value in seen.items():
                with m.Case(state):
                    m.d.comb += self.seen.eq(value)

    def _step(self, m: Module, counter: ProgramCounter, scoreboard: Scoreboard) -> None:
        mine = self._mine

        def go(state: WaveState) -> None:
            m.d.sync += self.state.eq(state.value)

        with m.Switch(self.state):
            with m.Case(WaveState.EMPTY, WaveState.JUMP), m.If(mine(self.jump)):
                go(WaveState.FETCH)
            with m.Case(WaveState.BARRIER), m.If(self.release):
                go(WaveState.FETCH)
            with m.Case(WaveState.ENDED), m.If(self.free):
                go(WaveState.EMPTY)
            with m.Default():
                with m.If(mine(self.control) & self.control.barrier):
                    go(WaveState.BARRIER)
                with m.Elif(mine(self.control) & self.control.end):
                    go(WaveState.ENDED)
                with m.Elif(mine(self.scalar) & self.scalar.jumps):
                    go(WaveState.JUMP)
                with m.Elif(self.granted | counter.redirect | ~counter.word_valid):
                    go(WaveState.FETCH)
                with m.Elif(self.judged & scoreboard.counting):
                    go(WaveState.WAIT_COUNT)
                with m.Elif(self.judged & scoreboard.interlocked):
                    go(WaveState.INTERLOCK)
                with m.Elif(self.judged):
                    go(WaveState.READY)
