"""A UART with 8 data bits, no parity and one stop bit. A bit lasts `divisor` clocks."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

_FRAME_BITS = 10


class Receiver(wiring.Component):
    """`rx` must already be in the clock's domain. A byte without its stop bit is dropped."""

    rx: Signal
    o: stream.Interface

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "o": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wait, bits_left = Signal(range(self._divisor)), Signal(range(_FRAME_BITS + 1))
        was_high = Signal()
        m.d.sync += [was_high.eq(self.rx), self.o.valid.eq(0)]
        with m.If(bits_left == 0):
            with m.If(was_high & ~self.rx):
                m.d.sync += [bits_left.eq(_FRAME_BITS), wait.eq(self._divisor // 2 - 1)]
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Else():  # the middle of a bit
            m.d.sync += [wait.eq(self._divisor - 1), bits_left.eq(bits_left - 1)]
            with m.If(bits_left == 1):
                m.d.sync += self.o.valid.eq(self.rx)
            with m.Elif((bits_left == _FRAME_BITS) & self.rx):
                m.d.sync += bits_left.eq(0)  # a glitch, and no start bit
            with m.Else():
                m.d.sync += self.o.payload.eq(Cat(self.o.payload[1:], self.rx))
        return m


class Transmitter(wiring.Component):
    i: stream.Interface
    tx: Signal

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wait, bits_left = Signal(range(self._divisor)), Signal(range(_FRAME_BITS))
        waiting = Signal(8)
        m.d.comb += self.i.ready.eq((wait == 0) & (bits_left == 0))
        with m.If(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(bits_left != 0):
            m.d.sync += [Cat(self.tx, waiting).eq(Cat(waiting, 1)), bits_left.eq(bits_left - 1)]
            m.d.sync += wait.eq(self._divisor - 1)
        with m.Elif(self.i.valid):
            m.d.sync += [self.tx.eq(0), waiting.eq(self.i.payload), bits_left.eq(_FRAME_BITS - 1)]
            m.d.sync += wait.eq(self._divisor - 1)
        return m
