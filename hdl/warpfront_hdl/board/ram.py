"""Block RAM as an AXI4 subordinate, in place of DRAM: one INCR burst of full beats at a time.

The blocks lie all over the FPGA, so a clock is spent on the way to them, and one on the way back.
"""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from ..axi import DECERR, OKAY, Axi4
from ..memory.l2.dram_port import ID_BITS
from ..pipeline import Stage, assign, copy, datapath, delay_line, table
from ..queue import Queue

_READ_CLOCKS = 3
_QUEUED_BEATS = 8


class BlockRam(wiring.Component):
    axi: Any

    def __init__(self, size_bytes: int, port_bytes: int) -> None:
        self._rows, self._port_bytes = size_bytes // port_bytes, port_bytes
        super().__init__({"axi": In(Axi4(port_bytes, ID_BITS))})

    def elaborate(self, platform: object) -> Module:
        m, axi, shift = Module(), self.axi, exact_log2(self._port_bytes)
        ram = table(m, "ram", len(axi.rdata), self._rows, attrs={"no_rw_check": "1"})
        write, read = ram.write_port(granularity=8), ram.read_port()
        about = {"id": ID_BITS, "resp": 2, "last": 1}
        beat = data.StructLayout({"data": len(axi.rdata), **about})
        m.submodules.beats = beats = Queue(beat, _QUEUED_BEATS)

        row, beats_left = datapath(32 - shift, "row"), datapath(8, "beats_left")
        burst, reads = datapath(data.StructLayout(about), "burst"), Signal()
        address, value = datapath(range(self._rows), "address"), datapath(len(axi.rdata), "value")
        written, strobes = datapath(len(axi.wdata), "written"), Signal(len(axi.wstrb))
        is_inside = row < self._rows
        response = Mux(is_inside, OKAY, DECERR)
        m.d.sync += [address.eq(row), written.eq(axi.wdata), strobes.eq(0), value.eq(read.data)]
        m.d.comb += [write.addr.eq(address), write.data.eq(written), write.en.eq(strobes)]
        m.d.comb += read.addr.eq(address)

        def begin(channel: str, state: str) -> None:
            m.d.comb += getattr(axi, f"{channel}ready").eq(1)
            m.d.sync += [
                row.eq(getattr(axi, f"{channel}addr")[shift:]),
                beats_left.eq(getattr(axi, f"{channel}len")),
                *assign(burst, id=getattr(axi, f"{channel}id"), resp=OKAY),
            ]
            m.next = state

        def step(then: str) -> None:
            m.d.sync += [row.eq(row + 1), beats_left.eq(beats_left - 1)]
            with m.If(beats_left == 0):
                m.next = then

        wrote_last = Signal()
        with m.FSM():
            # Ready is raised a clock after valid is seen, so that no output follows an input.
            with m.State("Idle"):
                with m.If(axi.awvalid & ~(axi.arvalid & wrote_last)):
                    m.next = "Take write"
                with m.Elif(axi.arvalid):
                    m.next = "Take read"
            with m.State("Take write"):
                m.d.sync += wrote_last.eq(1)
                begin("aw", "Write")
            with m.State("Take read"):
                m.d.sync += wrote_last.eq(0)
                begin("ar", "Read")
            with m.State("Write"):
                m.d.comb += axi.wready.eq(1)
                with m.If(axi.wvalid):
                    m.d.sync += [strobes.eq(Mux(is_inside, axi.wstrb, 0)), burst.resp.eq(response)]
                    step("Acknowledge")
            with m.State("Acknowledge"):
                m.d.comb += axi.bvalid.eq(1)
                with m.If(axi.bready):
                    m.next = "Idle"
            with m.State("Read"), m.If(beats.level < _QUEUED_BEATS - _READ_CLOCKS):
                m.d.comb += reads.eq(1)
                step("Idle")

        asked = datapath(burst.shape(), "asked")
        m.d.comb += assign(asked, id=burst.id, resp=response, last=beats_left == 0)
        arrived = delay_line(m, Stage(reads, asked), _READ_CLOCKS, "asked")[-1]
        given: Any = beats.i.payload
        m.d.comb += [
            beats.i.valid.eq(arrived.valid),
            *copy(given, arrived.payload),
            given.data.eq(Mux(arrived.payload.resp == OKAY, value, 0)),
            axi.bid.eq(burst.id),
            axi.bresp.eq(burst.resp),
            axi.rvalid.eq(beats.o.valid),
            beats.o.ready.eq(axi.rready),
            *(getattr(axi, f"r{name}").eq(beats.o.payload[name]) for name in beat.members),
        ]
        return m
