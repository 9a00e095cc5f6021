"""The GCN Compute Unit with its first-level caches: the wiring between its units."""

from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.config import GcnConfig

from ..chip.core_port import CorePort
from ..memory.cache import LinePort
from ..memory.coalescer import Coalescer
from ..memory.l1 import DataCache, ReadOnlyCache
from ..memory.line_trace import emit_lines
from ..pipeline import assign, copy, datapath, table
from ..replicate import Replicated
from .control_unit import ControlUnit
from .fetch import Fetch
from .layouts import IssueClass, Layouts
from .memory_unit import MemoryUnit
from .scalar_loads import ScalarLoads, cache_tag
from .scalar_registers import ScalarRegisters
from .scalar_unit import ScalarUnit
from .scheduler import MASKS, Scheduler
from .seat import Seat
from .shared_caches import ASKS, OWN_LINES, SHARED_CACHES, answers_layout, ask_for_lines
from .timing import FEEDBACK
from .trace_port import TracePort
from .vector_unit import VectorUnit
from .wave import COMMANDS, news, reports
from .wave_launcher import WaveLauncher


def _by_slot(seats: Any, layouts: Layouts) -> SimpleNamespace:
    """The seats' ports, with an element for each wave slot in all but the news."""

    def flat(port: Any) -> Any:
        element = port.shape().elem_shape.elem_shape
        return data.ArrayLayout(element, layouts.config.waves)(Value.cast(port))

    arrays = {name: flat(seats.port(name)) for name in (*COMMANDS, *reports(layouts))}
    return SimpleNamespace(**arrays, **{name: seats.port(name) for name in news(layouts)})


class ComputeUnit(wiring.Component):
    """`l2` has a port for each cache: vector, scalar and instruction.

    One CU of several has only the first. Its other two caches hold a few lines, and ask shared ones
    for the rest through `_asks` and `_answers`.
    """

    port: Any
    l2: Any
    first_slot: Signal

    def __init__(self, config: GcnConfig, *, trace: bool = False) -> None:
        self._layouts = layouts = Layouts(config, trace=trace)
        self.trace = TracePort(layouts)
        self._shared = SHARED_CACHES if config.cores > 1 else ()

        def read_only(size_bytes: int, word_bytes: int, tag: Any) -> ReadOnlyCache:
            own = min(size_bytes, OWN_LINES * config.line_bytes) if self._shared else size_bytes
            return ReadOnlyCache(config, size_bytes=own, word_bytes=word_bytes, tag=tag)

        self._caches: dict[str, Any] = {
            "l1": DataCache(config, tag=Coalescer.line_tag),
            "scalar_cache": read_only(config.scalar_cache_bytes, 4, cache_tag(layouts)),
            "instruction_cache": read_only(
                config.instruction_cache_bytes, config.fetch_bytes, layouts.slot
            ),
        }
        self._seats: Any = Replicated(
            lambda: Seat(layouts), config.waves_per_simd, shared=news(layouts)
        )
        self._waves: Any = _by_slot(self._seats, layouts)
        self._launcher = WaveLauncher(layouts)
        self._fetch = Fetch(layouts)
        self._scheduler = Scheduler(layouts)
        self._registers = ScalarRegisters(layouts, read_ports=7, context_ports=3)
        self._control = ControlUnit(layouts, self.trace)
        self._scalar = ScalarUnit(layouts, self.trace)
        self._loads = ScalarLoads(layouts, self.trace)
        self._vector = VectorUnit(layouts, self.trace)
        self._memory = MemoryUnit(layouts, self.trace)
        self._turn = Signal(2, name="turn")
        self._halted = Signal(name="halted")
        ports = {
            "port": In(CorePort()),
            "l2": Out(LinePort(config.line_bytes)).array(len(self._caches) - len(self._shared)),
            "first_slot": self._launcher.signature.members["first_slot"],
        }
        for name in self._shared:
            ports |= {f"{name}_asks": Out(ASKS), f"{name}_answers": In(answers_layout(config))}
        super().__init__(ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, unit in (vars(self) | self._caches).items():
            if isinstance(unit, wiring.Component):
                m.submodules[name.lstrip("_")] = unit
        # Restarting the rotation makes a launch's timing independent of when it began.
        m.d.sync += self._turn.eq(Mux(self.port.start, 0, self._turn + 1))
        for unit in (self._launcher, self._scalar, self._loads, self._vector, self._memory):
            m.d.comb += unit.launch.eq(self.port.launch)
        for unit in (self._scheduler, self._vector, self._memory):
            m.d.comb += unit.turn.eq(self._turn)
        self._connect_caches(m)
        self._connect_launcher(m)
        self._connect_issue(m)
        self._connect_registers(m)
        self._connect_news(m)
        self._report_faults(m)
        self._report_events(m)
        self._probe(m)
        if self._layouts.trace:
            self._trace_turns(m)
        return m

    def _connect_caches(self, m: Module) -> None:
        fetch, loads, memory, waves = self._fetch, self._loads, self._memory, self._waves
        users = {
            "l1": (memory.line_request, memory.line_response, memory.invalidate),
            "scalar_cache": (loads.request, loads.response, loads.invalidate),
            "instruction_cache": (fetch.request, fetch.response, 0),
        }
        l2_ports = iter(self.l2)
        for name, (request, response, invalidate) in users.items():
            cache = self._caches[name]
            wiring.connect(m, request, cache.i)
            wiring.connect(m, cache.o, response)
            m.d.comb += cache.invalidate.eq(self.port.start | invalidate)
            if name in self._shared:
                asks, answers = getattr(self, f"{name}_asks"), getattr(self, f"{name}_answers")
                ask_for_lines(m, cache, asks, answers, invalidate)
            else:
                wiring.connect(m, cache.l2, wiring.flipped(next(l2_ports)))
        emit_lines(m, self.trace, answer=self._caches["l1"].answer)
        m.d.comb += [
            fetch.wanted.eq(waves.wants_fetch),
            fetch.pc.eq(waves.pc[fetch.granted.slot]),
            fetch.filled.eq(waves.filled[fetch.granted.slot]),
        ]

    def _connect_launcher(self, m: Module) -> None:
        launcher, waves, jump = self._launcher, self._waves, self._scalar.jump
        started = launcher.started
        wiring.connect(m, wiring.flipped(self.port.groups), launcher.groups)
        wiring.connect(m, launcher.local_ids.o, self._memory.local_ids)
        m.d.comb += [
            launcher.first_slot.eq(self.first_slot),
            launcher.start.eq(self.port.start),
            self._scalar.start.eq(self.port.start),
            launcher.empty.eq(waves.empty),
            # A wave starts with a jump to the entry point.
            launcher.can_start.eq(~jump.valid & ~self._halted),
            waves.jump.valid.eq(jump.valid | started.valid),
            waves.jump.slot.eq(Mux(jump.valid, jump.slot, started.slot)),
            waves.jump.target.eq(Mux(jump.valid, jump.target, self.port.launch.entry)),
            *copy(self._scheduler.started, started),
            *copy(self._registers.started, started),
            self._control.started.eq(started),
            self._control.group_mask.eq(launcher.group_mask),
            self._memory.decoder.started.eq(started),
        ]
        place = {name: started[name] for name in ("slot", "group", "wave_in_group")}
        self.trace.emit(m, "start", started.valid, cycle=self.trace.cycle, **place)

    def _connect_issue(self, m: Module) -> None:
        scheduler, waves = self._scheduler, self._waves
        units: dict[IssueClass, tuple[Any, Any]] = {
            IssueClass.CONTROL: (self._control, 1),
            IssueClass.SCALAR: (self._scalar, 1),
            IssueClass.VECTOR: (self._vector, self._vector.available),
            IssueClass.MEMORY: (self._memory.decoder, self._memory.available),
        }
        m.d.comb += assign(scheduler.waves, **{name: getattr(waves, name) for name in MASKS})
        m.d.comb += waves.granted.eq(scheduler.granted)
        for kind, (unit, available) in units.items():
            chosen = scheduler.chosen[kind.value]
            m.d.comb += [
                scheduler.available[kind.value].eq(available & ~self._halted),
                *copy(unit.issue, chosen),
                *copy(unit.issue, self._seats.issuing[self._layouts.index_of(chosen.slot)]),
            ]

    def _connect_registers(self, m: Module) -> None:
        registers, scalar, vector, memory = (
            self._registers,
            self._scalar,
            self._vector,
            self._memory,
        )
        ports = iter(zip(registers.reads, registers.pairs, strict=True))
        readers: tuple[Any, ...] = (scalar, vector, memory.decoder)
        for n, unit in enumerate(readers):
            m.d.comb += [
                registers.context_reads[n].eq(unit.context_read),
                unit.context.eq(registers.contexts[n]),
                unit.conditions.eq(registers.conditions),
            ]
            for read, pair, (read_port, pair_port) in zip(
                unit.reads, unit.pairs, ports, strict=False
            ):
                m.d.comb += [read_port.eq(read), pair.eq(pair_port)]

        loaded, launched, port = (
            self._loads.write,
            self._launcher.scalar_words,
            registers.background,
        )
        m.d.comb += [
            self._control.conditions.eq(registers.conditions),
            registers.scalar_write.eq(scalar.write),
            registers.scc_write.eq(scalar.scc_write),
            registers.scc.eq(scalar.scc),
            Cat(*registers.vector_writes).eq(Cat(*vector.scalar_writes)),
            self._loads.load_valid.eq(scalar.load_valid),
            self._loads.load.eq(scalar.load),
            port.valid.eq(loaded.valid | launched.valid),
            port.payload.eq(Mux(loaded.valid, loaded.payload, launched.payload)),
            loaded.ready.eq(port.ready),
            launched.ready.eq(port.ready & ~loaded.valid),
            vector.memory_read.eq(memory.read),
            memory.stored.eq(vector.stored),
            vector.memory_write.eq(memory.write),
            vector.loaded.eq(memory.loaded),
        ]

    def _connect_news(self, m: Module) -> None:
        waves, control, memory = self._waves, self._control, self._memory
        inputs = {
            "feedback_simd": self._turn - FEEDBACK,
            "scalar_load_room": self._loads.room,
            "fetch_granted": self._fetch.granted,
            "fetched": self._fetch.fetched,
            "branch": control.branch,
            "control": control.effects,
            "scalar": self._scalar.effects,
            "vector": self._vector.effects,
            "memory": memory.decoder.effects,
            "sources_read": memory.sources_read,
            "vm_done": memory.vm_done,
            "lgkm_done": Cat(*memory.lgkm_done, self._loads.done),
            "release": control.release,
            "free": control.free,
        }
        m.d.comb += [getattr(waves, name).eq(value) for name, value in inputs.items()]
        m.d.comb += [index.eq(n) for n, index in enumerate(self._seats.index)]
        m.d.comb += [control.stopped.eq(waves.stopped), control.ended.eq(waves.ended)]

    def _report_faults(self, m: Module) -> None:
        """The first fault stops all issue, which leaves the waves as they were for the host."""
        port = self.port
        units = (self._control, self._scalar, self._vector, self._memory.decoder)
        for unit in (*units, self._loads, self._memory):
            with m.If(unit.fault.valid & ~port.fault_valid):
                m.d.sync += [port.fault_valid.eq(1), port.fault.eq(unit.fault.fault)]
        m.d.sync += self._halted.eq(port.fault_valid | port.halt)

    def _report_events(self, m: Module) -> None:
        started, control, events = self._launcher.started, self._control.effects, self.port.events
        resident = Signal(range(self._layouts.config.waves + 1))
        m.d.sync += resident.eq(resident + started.valid - (control.valid & control.end))
        issued = {
            f"{kind.name.lower()}_instructions": self._scheduler.chosen[kind.value].valid
            for kind in IssueClass
        }
        m.d.sync += assign(
            events,
            **issued,
            instructions=sum(issued.values()),
            lane_instructions=self._vector.active_lanes + self._memory.decoder.active_lanes,
            vector_busy_cycles=self._vector.running,
            waves=started.valid,
            max_resident_waves=resident,
            shared_conflict_cycles=self._memory.conflict,
            **{f"{name}_hits": cache.hit for name, cache in self._caches.items()},
            # What misses a CU's own few lines is counted by the shared cache.
            **{f"{n}_misses": c.miss for n, c in self._caches.items() if n not in self._shared},
        )
        vacant = self._waves.empty.as_value().all()
        m.d.comb += self.port.idle.eq(vacant & self._launcher.idle & ~self._vector.busy)

    def _trace_turns(self, m: Module) -> None:
        layouts, simds = self._layouts, self._layouts.config.simds
        simd, last_simd = layouts.simd_of(self._turn), layouts.simd_of(self._turn - 1)
        self.trace.turn(
            m,
            "turn",
            now=self._turn < simds,
            scheduler=simd,
            states=Cat(seat[simd] for seat in self._seats.seen),
            issued=(self._scheduler.granted >> last_simd)[::simds],
        )

    def _probe(self, m: Module) -> None:
        port, started, waves = self.port, self._launcher.started, self._waves
        layout = data.StructLayout({"group": 96, "wave_in_group": 4})
        places = table(m, "places", layout, self._layouts.config.waves)
        write, read = places.write_port(), places.read_port()
        slot = datapath(self._layouts.slot, "probed")
        m.d.comb += [
            write.en.eq(started.valid),
            write.addr.eq(started.slot),
            *copy(write.data, started),
            read.addr.eq(slot),
            *copy(port.probe, read.data),
        ]
        m.d.sync += slot.eq(port.probe_slot)
        m.d.sync += assign(port.probe, state=waves.state[slot], pc=waves.pc[slot])
