"""Frames of 32-bit words over bytes: SLIP, with the words' CRC-32 before the END."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc import catalog
from amaranth.lib.wiring import In, Out

from warpfront_spec.link import END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE

FRAME_WORD = data.StructLayout({"word": 32, "last": 1})


def _crc(m: Module) -> Any:
    algorithm: Any = catalog.CRC32_ISO_HDLC
    m.submodules.crc = processor = algorithm(data_width=8).create()
    return processor


class Unframer(wiring.Component):
    """Gives each word as it arrives, the CRC too. At least two clocks must part the bytes."""

    i: stream.Interface
    o: stream.Interface
    ended: Signal
    is_intact: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(32, always_ready=True)),
                "ended": Out(1),  # a pulse
                "is_intact": Out(1),  # with `ended`
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        crc, byte = _crc(m), self.i.payload
        is_escaped, place = Signal(), Signal(2)
        m.d.comb += crc.data.eq(Mux(is_escaped, Mux(byte == ESCAPED_END, END, ESCAPE), byte))
        m.d.sync += [self.o.valid.eq(0), self.ended.eq(0)]
        with m.If(self.i.valid):
            m.d.sync += is_escaped.eq(byte == ESCAPE)
            with m.If(byte == END):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [self.ended.eq(1), place.eq(0)]
                m.d.sync += self.is_intact.eq(crc.match_detected & (place == 0))
            with m.Elif(byte != ESCAPE):
                m.d.comb += crc.valid.eq(1)
                m.d.sync += [place.eq(place + 1), self.o.valid.eq(place.all())]
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[8:], crc.data))
        return m


class Framer(wiring.Component):
    i: stream.Interface
    o: stream.Interface

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(FRAME_WORD)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        crc = _crc(m)
        given: Any = self.i.payload
        place, is_escaped, in_crc = Signal(2), Signal(), Signal()
        byte = Signal(8)
        m.d.comb += [
            byte.eq(Mux(in_crc, crc.crc, given.word).word_select(place, 8)),
            crc.data.eq(byte),
            self.o.payload.eq(END),
        ]
        with m.FSM():
            # An END in front cuts off whatever noise the host has received.
            with m.State("Open"):
                m.d.comb += [self.o.valid.eq(self.i.valid), crc.start.eq(1)]
                with m.If(self.o.valid & self.o.ready):
                    m.next = "Bytes"
            with m.State("Bytes"):
                must_escape = byte.matches(END, ESCAPE) & ~is_escaped
                escaped = Mux(byte == END, ESCAPED_END, ESCAPED_ESCAPE)
                m.d.comb += [
                    self.o.valid.eq(self.i.valid | in_crc),
                    self.o.payload.eq(Mux(must_escape, ESCAPE, Mux(is_escaped, escaped, byte))),
                ]
                with m.If(self.o.valid & self.o.ready):
                    m.d.sync += is_escaped.eq(must_escape)
                    with m.If(~must_escape):
                        m.d.comb += [crc.valid.eq(~in_crc), self.i.ready.eq(place.all() & ~in_crc)]
                        m.d.sync += place.eq(place + 1)
                        with m.If(place.all()):
                            m.d.sync += in_crc.eq(~in_crc & given.last)
                            with m.If(in_crc):
                                m.next = "Close"
            with m.State("Close"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "Open"
        return m
