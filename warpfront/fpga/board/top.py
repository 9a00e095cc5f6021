"""The board's logic between its pins: the carrier, and the chip as `export` writes it."""

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from warpfront_hdl.board.carrier import Carrier
from warpfront_spec.config import Config
from warpfront_testbenches.verilog import port_signals

from ..buses import PREFIXES
from ..design import Design
from ..pins import instance_of
from ..routing import INSTANCE


class BoardTop(wiring.Component):
    """A bit on the line lasts `divisor` clocks."""

    rx: Signal
    tx: Signal
    busy: Signal
    irq: Signal

    def __init__(self, config: Config, chip: Design, divisor: int) -> None:
        self._chip, self._carrier = chip, Carrier(config, divisor)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), "busy": Out(1), "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.carrier = carrier = self._carrier
        m.submodules.rx = FFSynchronizer(self.rx, carrier.rx, init=1)
        signals = {"irq": self.irq}
        for name, (signal, _) in port_signals(carrier).items():
            bus, _, rest = name.partition("_")
            if bus in PREFIXES:
                signals[f"{PREFIXES[bus]}_{rest}"] = signal
        m.submodules[INSTANCE] = instance_of(self._chip, carrier.chip_reset, signals)
        m.d.comb += [self.tx.eq(carrier.tx), self.busy.eq(carrier.busy)]
        return m
