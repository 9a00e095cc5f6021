"""Everything on a board but the chip and its clock: the UART, the link and the memory."""

from typing import Any

from amaranth.hdl import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from warpfront_spec.config import Config
from warpfront_spec.link import identity

from .link import Link
from .ram import BlockRam
from .uart import Receiver, Transmitter

_RESET_CLOCKS = 15


class Carrier(wiring.Component):
    """A bit on the line lasts `divisor` clocks. Resetting the chip leaves the memory's contents."""

    rx: Signal
    tx: Signal
    busy: Signal
    chip_reset: Signal
    control: Any
    host: Any
    dram: Any

    def __init__(self, config: Config, divisor: int) -> None:
        self._divisor = divisor
        self._link = link = Link(identity(config), config.dram_port_bytes)
        self._ram = ram = BlockRam(config.memory_bytes, config.dram_port_bytes)
        super().__init__(
            {
                "rx": In(1, init=1),
                "tx": Out(1, init=1),
                "busy": Out(1),  # with a request
                "chip_reset": Out(1, init=1),
                **{bus: link.signature.members[bus] for bus in ("control", "host")},
                "dram": ram.signature.members["axi"],
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        m.submodules.link = link = self._link
        m.submodules.memory = ResetInserter(self.chip_reset)(self._ram)
        connect(m, receiver.o, link.i)
        connect(m, link.o, transmitter.i)
        connect(m, link.control, flipped(self.control))
        connect(m, link.host, flipped(self.host))
        connect(m, flipped(self.dram), self._ram.axi)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx), self.busy.eq(link.busy)]

        # It is over long before the answer has been sent.
        resetting = Signal(range(_RESET_CLOCKS + 1), init=_RESET_CLOCKS)
        m.d.sync += self.chip_reset.eq(resetting != 0)
        with m.If(link.resets):
            m.d.sync += resetting.eq(_RESET_CLOCKS)
        with m.Elif(resetting != 0):
            m.d.sync += resetting.eq(resetting - 1)
        return m
