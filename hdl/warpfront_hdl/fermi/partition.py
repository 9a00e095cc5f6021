"""All that belongs to one scheduler, but for the lanes: the wiring between those units."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from warpfront_spec.fermi.opcodes import OPCODES, Space
from warpfront_spec.fermi.warp_state import WarpState

from ..arith.words import named
from ..bits import lowest_index
from ..pipeline import assign, copy
from ..replicate import Replicated
from .collectors import Collectors
from .decoder import Decoder
from .issue import Issue
from .layouts import Layouts, Target, field
from .scheduler import candidates_layout, choice_layout
from .warp import TARGET_BITS, Warp, news
from .write_back import WriteBack


class Partition(wiring.Component):
    """Ports of its units that lead out of the partition are left for the SM to connect."""

    candidates: Any
    choice: Any
    started: Any
    ended: Signal
    counted: Any
    probe_index: Signal
    probe_state: Signal

    def __init__(self, layouts: Layouts, scheduler: int) -> None:
        self._trace = layouts.trace
        self.warps: Any = Replicated(lambda: Warp(layouts), layouts.warps, shared=news(layouts))
        self.decoder = Decoder(layouts)
        self.issue = Issue(layouts, scheduler)
        self.collectors = Collectors(layouts)
        self.write_back = WriteBack(layouts, scheduler)
        super().__init__(
            {
                "candidates": Out(candidates_layout(layouts)),
                "choice": In(choice_layout(layouts)),
                "started": In(layouts.started),
                "ended": Out(layouts.warps),
                "counted": In(layouts.event),
                "probe_index": In(layouts.index),
                "probe_state": Out(WarpState),  # a clock later
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.warps = warps = self.warps
        m.submodules.decoder = decoder = self.decoder
        m.submodules.issue = issue = self.issue
        m.submodules.collectors = collectors = self.collectors
        m.submodules.write_back = write_back = self.write_back
        choice, chosen, started = self.choice, issue.chosen, self.started

        entry = lowest_index(m, named(m, "free_entries", ~warps.pending[choice.index]))
        m.d.comb += [
            *assign(self.candidates, **{name: warps.port(name) for name in TARGET_BITS}),
            self.candidates.ready.eq(warps.ready.as_value() & ~collectors.reading),
            self.candidates.room.eq(collectors.room),
            *assign(self.candidates.started, valid=started.valid, index=started.slot[1:]),
            *copy(chosen, choice),
            *assign(chosen, collector=collectors.reserved, entry=entry),
            collectors.reserve.eq(choice.valid & (choice.target != Target.CONTROL)),
            collectors.for_cores.eq(choice.target == Target.CORE),
            collectors.claim.eq(issue.claim),
            collectors.issued.eq(issue.issued),
            decoder.chosen.eq(chosen),
            decoder.allocated.eq(issue.allocated),
            decoder.advanced.eq(issue.flow.advanced),
            issue.record.eq(decoder.record),
            issue.started.eq(started),
            issue.flag_write.eq(write_back.flag_write),
            issue.flow.probe_index.eq(self.probe_index),
            warps.advanced.eq(issue.flow.advanced),
            warps.decoded.eq(decoder.decoded),
            warps.chosen.eq(chosen),
            warps.done.eq(write_back.done),
            warps.counted.eq(self.counted),
            *(index.eq(n) for n, index in enumerate(warps.index)),
            self.ended.eq(warps.ended),
        ]
        m.d.sync += self.probe_state.eq(warps.state[self.probe_index])
        if self._trace:
            self._tell_of_accesses(m)
        return m

    def _tell_of_accesses(self, m: Module) -> None:
        """So that a warp can say which memory it waits for."""
        issued = self.issue.issued
        tag, code = issued.instruction.tag, field(issued.instruction.word, "opcode")
        accesses = [each for each in OPCODES.values() if each.access or each.name == "MEMBAR"]
        m.d.comb += assign(
            self.warps.accessing,
            valid=issued.valid,
            index=tag.slot[1:],
            entry=tag.entry,
            is_global=code.matches(*(op.code for op in accesses if op.space is not Space.SHARED)),
            is_shared=code.matches(*(op.code for op in accesses if op.space is Space.SHARED)),
        )
