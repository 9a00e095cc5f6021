"""One wave's s_waitcnt counters and interlocks. Its verdict is combinational.

Software waits for memory results; everything else is interlocked here, so no program needs wait
states. Vector results arrive at fixed times, and are awaited by counting turns. A mask still on its
way to the SGPRs is forwarded inside the SIMD when the next use is as a mask or as EXEC.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.gcn import formats

from ..pipeline import datapath
from .layouts import HASHED_REGISTERS, IssueClass, Layouts
from .predecode import PREDECODED

COUNTER_LIMIT = 15


class Scoreboard(wiring.Component):
    tick: Signal
    vector: Any
    memory: Any
    scalar_load: Signal
    sources_read: Signal
    vm_done: Signal
    lgkm_done: Signal
    scalar_load_room: Signal
    next: Any
    immediate: Signal
    counting: Signal
    counting_vm: Signal
    interlocked: Signal
    forward_mask: Signal
    forward_exec: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        super().__init__(
            {
                "tick": In(1),  # once a turn, in the clock in which effects may arrive
                "vector": In(layouts.vector_effects),
                "memory": In(layouts.memory_effects),
                "scalar_load": In(1),
                "sources_read": In(1),  # the oldest memory instruction has read its VGPRs
                "vm_done": In(1),
                "lgkm_done": In(2),  # how many
                "scalar_load_room": In(1),
                "next": In(PREDECODED),
                "immediate": In(16),
                "counting": Out(1),  # `next` waits for a counter
                "interlocked": Out(1),
                "forward_mask": Out(1),
                "forward_exec": Out(1),
                **({"counting_vm": Out(1)} if layouts.trace else {}),  # and vmcnt is one
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        next, memory = self.next, self.memory

        vmcnt, lgkmcnt = Signal(4), Signal(4)
        m.d.sync += [
            vmcnt.eq(vmcnt + (memory.valid & memory.vm) - self.vm_done),
            lgkmcnt.eq(lgkmcnt + (memory.valid & memory.lgkm | self.scalar_load) - self.lgkm_done),
        ]
        limits = {name: self.immediate[f.bits] for name, f in formats.WAITCNT_FIELDS.items()}
        full = (vmcnt == COUNTER_LIMIT) | (lgkmcnt == COUNTER_LIMIT)
        m.d.comb += self.counting.eq(
            next.waits & ((vmcnt > limits["vmcnt"]) | (lgkmcnt > limits["lgkmcnt"]))
            | next.ends & (vmcnt.any() | lgkmcnt.any())
            | ((next.unit == IssueClass.MEMORY) | next.loads_scalar) & full
        )
        if self._layouts.trace:
            most = Mux(next.waits, limits["vmcnt"], Mux(next.ends, 0, COUNTER_LIMIT - 1))
            m.d.comb += self.counting_vm.eq(vmcnt > most)

        vector_busy = self._countdown(m, "vector_turns")
        memory_busy = self._countdown(m, "memory_turns")
        mask_busy = self._countdown(m, "mask_turns")
        overwrites_source = self._guard_sources(m)
        vector_conflict, beyond_vcc = self._guard_masks(m, mask_busy)
        m.d.comb += self.interlocked.eq(
            (next.any_scalar | next.ends) & mask_busy
            | next.ends & memory_busy
            | next.loads_scalar & ~self.scalar_load_room
            | (next.unit == IssueClass.MEMORY) & (memory_busy | beyond_vcc)
            | (next.unit == IssueClass.VECTOR) & (vector_busy | vector_conflict | overwrites_source)
        )
        return m

    def _countdown(self, m: Module, name: str) -> Value:
        """Waits for the later of what is left and what a new instruction asks."""
        turns = Signal(self._layouts.turns, name=name)
        asked = self.vector[name]
        with m.If(self.vector.valid & (asked >= turns)):
            m.d.sync += turns.eq(asked)
        with m.Elif(self.tick & turns.any()):
            m.d.sync += turns.eq(turns - 1)
        return turns.any()

    def _guard_sources(self, m: Module) -> Any:
        """Whether `next` might write a VGPR that a queued memory instruction has yet to read."""
        unread = Signal(range(2 * COUNTER_LIMIT + 1))
        sources = Signal(HASHED_REGISTERS)
        m.d.sync += [
            unread.eq(unread + self.memory.valid - self.sources_read),
            sources.eq(
                Mux(unread.any(), sources, 0) | Mux(self.memory.valid, self.memory.sources, 0)
            ),
        ]
        hashed = self.next.destination[: exact_log2(HASHED_REGISTERS)]
        return unread.any() & (
            sources.bit_select(hashed, 1)
            | sources.rotate_right(1).bit_select(hashed, 1) & self.next.wide
            | self.next.any_destination
        )

    def _guard_masks(self, m: Module, busy: Value) -> tuple[Value, Value]:
        """Whether `next` needs a mask that cannot be forwarded, and whether any but VCC is due."""
        effects, next = self.vector, self.next
        latest = datapath(6, "latest_pair")
        others, exec_due = Signal(), Signal()  # earlier masks went to other pairs; one to EXEC
        with m.If(effects.valid & effects.mask_turns.any()):
            m.d.sync += [
                latest.eq(effects.mask_pair),
                others.eq(busy & (others | (latest != effects.mask_pair))),
                exec_due.eq(busy & exec_due | effects.writes_exec),
            ]

        def is_due(code: Any) -> Any:
            return others | (code[1:7] == latest) | exec_due & (code[1:7] == formats.EXEC >> 1)

        as_data = [
            (code < formats.ZERO) & is_due(code) | (code == formats.VCCZ) | (code == formats.EXECZ)
            for code in next.sources
        ]
        is_latest = next.mask[1:] == latest
        m.d.comb += [self.forward_mask.eq(busy & is_latest), self.forward_exec.eq(busy & exec_due)]
        conflict = Cat(*as_data).any() | next.reads_mask & ~is_latest & is_due(next.mask)
        return busy & conflict, busy & (others | exec_due | (latest != formats.VCC >> 1))
