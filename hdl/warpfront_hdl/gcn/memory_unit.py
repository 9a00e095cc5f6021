"""The path of DS, FLAT and MUBUF instructions, from issue to the LDS or the L1 and back.

Instructions take effect in the order of their issue, one beat a clock. The two memories answer
independently, so the LDS keeps working under an L1 miss.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..chip.core_port import LAUNCH
from ..memory.coalescer import Coalescer
from ..memory.crossbar import offer_to_each
from ..memory.line_trace import describe_access, emit_lines, report_layout
from ..memory.ports import lane_response, line_request, line_response
from ..memory.shared import SharedMemory
from ..pipeline import datapath, dword
from ..queue import Queue
from .address_unit import AddressUnit, routed_layout
from .layouts import FAULT_EVENT, Layouts
from .memory_decoder import MemoryDecoder, job_layout
from .memory_sequencer import QUAD, MemorySequencer
from .trace_port import TracePort
from .write_back import WriteBack, tag_layout

_JOBS = 16
_UNSEEN_JOBS = 6  # may be in the decoder when `available` is next looked at
_BEATS = 16
_LDS_RESULTS = 2 * QUAD


class MemoryUnit(wiring.Component):
    turn: Signal
    launch: Any
    available: Signal
    read: Any
    stored: Any
    write: Any
    loaded: Any
    local_ids: Any
    sources_read: Any
    vm_done: Any
    lgkm_done: Any
    line_request: Any
    line_response: Any
    invalidate: Signal
    conflict: Signal
    fault: Any

    def __init__(self, layouts: Layouts, trace: TracePort) -> None:
        self._layouts = layouts
        self._trace = trace
        config = layouts.config
        self.decoder = MemoryDecoder(layouts, trace)
        super().__init__(
            {
                "turn": In(2),
                "launch": In(LAUNCH),
                "available": Out(1),
                "read": Out(layouts.vector_read),
                "stored": In(layouts.words),
                "write": Out(layouts.vector_write),
                "loaded": Out(layouts.words),
                "local_ids": In(stream.Signature(lane_response(config.lanes, tag_layout(layouts)))),
                "sources_read": Out(layouts.event),
                "vm_done": Out(layouts.event),
                "lgkm_done": Out(layouts.event).array(2),
                "line_request": Out(
                    stream.Signature(line_request(config.line_bytes, Coalescer.line_tag))
                ),
                "line_response": In(
                    stream.Signature(line_response(config.line_bytes, Coalescer.line_tag))
                ),
                "invalidate": Out(1),
                "conflict": Out(1),
                "fault": Out(FAULT_EVENT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, config, tag = self._layouts, self._layouts.config, tag_layout(self._layouts)
        m.submodules.decoder = decoder = self.decoder
        m.submodules.jobs = jobs = Queue(job_layout(layouts), _JOBS)
        m.submodules.sequencer = sequencer = MemorySequencer(layouts)
        m.submodules.addresses = addresses = AddressUnit(layouts, self._trace)
        m.submodules.beats = beats = Queue(routed_layout(layouts), _BEATS)
        m.submodules.lds = lds = SharedMemory(
            lanes=config.lanes, banks=config.lds_banks, size_bytes=config.lds_bytes, tag=tag
        )
        m.submodules.coalescer = coalescer = Coalescer(
            lanes=config.lanes, line_bytes=config.line_bytes, depth=config.l1_requests, tag=tag
        )
        m.submodules.write_back = write_back = WriteBack(layouts, self._trace)

        wiring.connect(m, jobs.o, sequencer.jobs)
        wiring.connect(m, coalescer.line_i, wiring.flipped(self.line_request))
        wiring.connect(m, wiring.flipped(self.line_response), coalescer.line_o)
        sources = (coalescer.o, self._lds_results(m, lds.o), wiring.flipped(self.local_ids))
        for source, port in zip(sources, write_back.responses, strict=True):
            wiring.connect(m, source, port)

        promised = Signal(range(_BEATS + 1))
        quad_sends = sequencer.valid & sequencer.quad.sends
        m.d.sync += [
            promised.eq(promised + quad_sends * QUAD - (beats.o.valid & beats.o.ready)),
            self.available.eq(jobs.level < _JOBS - _UNSEEN_JOBS),
        ]
        m.d.comb += [
            decoder.launch.eq(self.launch),
            jobs.i.valid.eq(decoder.valid),
            jobs.i.payload.eq(decoder.job),
            sequencer.turn.eq(self.turn),
            sequencer.room.eq(promised <= _BEATS - QUAD),
            self.read.eq(sequencer.read),
            self.sources_read.eq(sequencer.sources_read),
            addresses.launch.eq(self.launch),
            addresses.quad_valid.eq(sequencer.valid),
            addresses.quad.eq(sequencer.quad),
            addresses.stored.eq(self.stored),
            beats.i.valid.eq(addresses.valid),
            beats.i.payload.eq(addresses.routed),
            write_back.turn.eq(self.turn),
            self.write.eq(write_back.write),
            self.loaded.eq(write_back.loaded),
            self.vm_done.eq(write_back.done[0]),
            self.lgkm_done[0].eq(write_back.done[1]),
            self.lgkm_done[1].eq(addresses.not_shared),
            self.conflict.eq(lds.conflict),
            self.fault.eq(addresses.fault),
        ]
        self._fork(m, beats.o, lds.i, coalescer.i)
        line = datapath(report_layout("line"), "line")
        m.d.comb += describe_access(line, coalescer.built, coalescer.built.tag.serial)
        emit_lines(m, self._trace, line=line)
        self._trace.emit(m, "conflict", lds.conflict, serial=tag(lds.serving[: tag.size]).serial)

        events = Cat(*(event.valid for event in (self.vm_done, *self.lgkm_done)))
        serials = (*write_back.done_serial[:2], addresses.not_shared_serial)
        self._trace.emit(
            m,
            "completed",
            events.any(),
            valid=Cat(*map(dword, events)),
            serial=Cat(*map(dword, serials)),
        )
        return m

    def _lds_results(self, m: Module, results: Any) -> Any:
        """Lets the banks go on while a beat that a conflict delayed waits for its write phase.

        An LDS that is only one beat wide, as `tiny`'s is, saves the area and stalls instead.
        """
        if self._layouts.config.lds_banks == self._layouts.config.lanes:
            return results
        m.submodules.lds_results = queue = Queue(results.payload.shape(), _LDS_RESULTS)
        wiring.connect(m, results, queue.i)
        return queue.o

    def _fork(self, m: Module, beats: Any, lds: Any, coalescer: Any) -> None:
        """Offers a beat to the memories that it concerns, each with its own lanes."""
        routed = beats.payload
        sides = (
            (lds, routed.to_shared, routed.shared_lanes),
            (coalescer, routed.to_global, ~routed.shared_lanes),
        )
        offer_to_each(m, beats, routed.request, sides)
        m.d.sync += self.invalidate.eq(beats.valid & beats.ready & routed.invalidates)
