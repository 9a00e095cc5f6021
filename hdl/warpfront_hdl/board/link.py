"""Carries out the host's requests, one at a time. Nothing is done until a whole frame is intact.

A damaged request gets no answer, and the host sends it again. So does it if the answer is damaged,
and a write that repeats the last header is then only answered: a kernel never starts twice.
"""

from typing import Any

from amaranth.hdl import Module, Mux, ResetInserter, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from warpfront_spec.link import HEADER_BITS, MOST_WORDS, Operation, Verdict

from ..pipeline import assign, table
from .bus_bridge import BusBridge
from .frames import Framer, Unframer

_FRAMING_WORDS = 3  # of a request: its header, its address and its CRC
_PATIENCE = 1 << 20  # clocks for one word


class Link(wiring.Component):
    i: stream.Interface
    o: stream.Interface
    control: Any
    host: Any
    resets: Signal
    busy: Signal

    def __init__(self, identity: bytes, port_bytes: int, *, patience: int = _PATIENCE) -> None:
        self._identity, self._patience = identity, patience
        self._bridge = BusBridge(port_bytes)
        super().__init__(
            {
                "i": In(stream.Signature(8, always_ready=True)),
                "o": Out(stream.Signature(8)),
                **{bus: self._bridge.signature.members[bus] for bus in ("control", "host")},
                "resets": Out(1),  # a pulse, for the chip
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bridge = self._bridge
        m.submodules.unframer = unframer = Unframer()
        m.submodules.framer = framer = Framer()
        m.submodules.bridge = ResetInserter(self.resets)(bridge)
        connect(m, flipped(self.i), unframer.i)
        connect(m, framer.o, flipped(self.o))
        connect(m, bridge.control, flipped(self.control))
        connect(m, bridge.host, flipped(self.host))

        header: Any = Signal(data.StructLayout(HEADER_BITS))
        last_header, verdict = Signal(32), Signal(Verdict)
        place, received = Signal(range(MOST_WORDS + 1)), Signal(10)
        waited = Signal(range(self._patience + 1))
        words = table(m, "words", 32, MOST_WORDS, attrs={"no_rw_check": "1"})
        keep, kept = words.write_port(), words.read_port()
        rom: memory.Memory
        m.submodules.identity = rom = memory.Memory(
            shape=32, depth=MOST_WORDS, init=memoryview(self._identity).cast("I")
        )
        described = rom.read_port()

        def among(*operations: Operation) -> Any:
            return header.operation.matches(*operations)

        writes = among(Operation.WRITE_REGISTERS, Operation.WRITE_MEMORY)
        m.d.comb += [
            keep.addr.eq(received - 2),
            keep.data.eq(unframer.o.payload),
            kept.addr.eq(place),
            described.addr.eq(place),
            bridge.writes.eq(writes),
            bridge.to_memory.eq(among(Operation.READ_MEMORY, Operation.WRITE_MEMORY)),
        ]
        m.d.sync += [self.resets.eq(0), bridge.write_data.eq(kept.data)]

        def send(word: Any, *, last: bool = False) -> Any:
            m.d.comb += [framer.i.valid.eq(1), *assign(framer.i.payload, word=word, last=last)]
            return m.If(framer.i.ready)

        def next_word() -> None:
            m.d.sync += [place.eq(place + 1), bridge.address.eq(bridge.address + 4)]
            m.next = "Next"

        # A frame of which any word came while the link was busy is never whole.
        with m.If(unframer.ended):
            m.d.sync += received.eq(0)
        with m.Elif(unframer.o.valid):
            m.d.sync += received.eq(Mux(self.busy | received.all(), -1, received + 1))

        with m.FSM() as states:
            with m.State("Listen"):
                with m.If(unframer.o.valid):
                    with m.If(received == 0):
                        m.d.sync += header.eq(unframer.o.payload)
                    with m.Elif(received == 1):
                        m.d.sync += bridge.address.eq(unframer.o.payload)
                    with m.Elif(received < 2 + MOST_WORDS):
                        m.d.comb += keep.en.eq(1)
                is_whole = (received >= _FRAMING_WORDS) & ~received.all()
                with m.If(unframer.ended & unframer.is_intact & is_whole):
                    fits = received == _FRAMING_WORDS + Mux(writes, header.count, 0)
                    is_known = among(*Operation) & (header.count <= MOST_WORDS)
                    m.d.sync += [place.eq(0), last_header.eq(header)]
                    with m.If(~fits | ~is_known):
                        m.d.sync += verdict.eq(Verdict.REFUSED)
                    with m.Elif(writes & (header.as_value() == last_header)):
                        m.d.sync += place.eq(header.count)
                    with m.Else():
                        m.d.sync += [
                            verdict.eq(Verdict.DONE),
                            self.resets.eq(among(Operation.RESET)),
                        ]
                    m.next = "Header"
            with m.State("Header"), send(header):
                m.next = "Next"
            with m.State("Next"):
                with m.If(
                    (place == header.count) | (verdict != Verdict.DONE) | among(Operation.RESET)
                ):
                    m.next = "Verdict"
                with m.Elif(among(Operation.IDENTIFY)):
                    m.next = "Identify"
                with m.Else():
                    m.next = "Start"
            with m.State("Identify"), send(described.data):
                next_word()
            with m.State("Start"):
                m.d.comb += bridge.start.eq(1)
                m.d.sync += waited.eq(0)
                m.next = "Wait"
            with m.State("Wait"):
                m.d.sync += waited.eq(waited + 1)
                with m.If(waited == self._patience):
                    m.d.sync += [verdict.eq(Verdict.NO_ANSWER), self.resets.eq(1)]
                    m.next = "Verdict"
                with m.Elif(bridge.done & bridge.failed):
                    m.d.sync += verdict.eq(Verdict.BUS_ERROR)
                    m.next = "Verdict"
                with m.Elif(bridge.done & writes):
                    next_word()
                with m.Elif(bridge.done):
                    m.next = "Data"
            with m.State("Data"), send(bridge.read_data):
                next_word()
            with m.State("Verdict"), send(verdict, last=True):
                m.next = "Listen"
        m.d.comb += self.busy.eq(~states.ongoing("Listen"))
        return m
