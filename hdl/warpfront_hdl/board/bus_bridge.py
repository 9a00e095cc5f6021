"""Moves one word at a time over either of the chip's subordinate ports.

The serial line is far slower than single beats, so there are no bursts.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from warpfront_spec.registers import ADDRESS_BITS

from ..axi import INCR, Axi4, Axi4Lite
from ..memory.l2.dram_port import ID_BITS


class BusBridge(wiring.Component):
    """The inputs must hold from `start` until `done`."""

    start: Signal
    to_memory: Signal
    writes: Signal
    address: Signal
    write_data: Signal
    done: Signal
    failed: Signal
    read_data: Signal
    control: Any
    host: Any

    def __init__(self, port_bytes: int) -> None:
        self._port_bytes = port_bytes
        super().__init__(
            {
                **{name: In(1) for name in ("start", "to_memory", "writes")},
                **{name: In(32) for name in ("address", "write_data")},
                "done": Out(1),  # a pulse
                "failed": Out(1),
                "read_data": Out(32),
                "control": Out(Axi4Lite(ADDRESS_BITS)),
                "host": Out(Axi4(port_bytes, ID_BITS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.done.eq(0)
        for bus, is_mine in ((self.control, ~self.to_memory), (self.host, self.to_memory)):
            for channel, writes in (("aw", 1), ("w", 1), ("ar", 0)):
                valid, ready = (getattr(bus, channel + name) for name in ("valid", "ready"))
                m.d.sync += valid.eq(
                    valid & ~ready | self.start & is_mine & (self.writes == writes)
                )
            word = self.address[2 : exact_log2(len(bus.wstrb))]
            m.d.comb += [
                bus.awaddr.eq(self.address),
                bus.araddr.eq(self.address),
                bus.wdata.eq(self.write_data.replicate(len(bus.wstrb) // 4)),
                bus.wstrb.eq(0b1111 << Cat(Const(0, 2), word)),
                bus.bready.eq(1),
                bus.rready.eq(1),
            ]
            with m.If(bus.bvalid | bus.rvalid):
                m.d.sync += [
                    self.done.eq(1),
                    self.failed.eq(Mux(bus.bvalid, bus.bresp, bus.rresp)[1]),
                    self.read_data.eq(bus.rdata.word_select(word, 32)),
                ]
        for channel in ("aw", "ar"):
            m.d.comb += getattr(self.host, f"{channel}size").eq(exact_log2(4))
            m.d.comb += getattr(self.host, f"{channel}burst").eq(INCR)
        m.d.comb += self.host.wlast.eq(1)
        return m
