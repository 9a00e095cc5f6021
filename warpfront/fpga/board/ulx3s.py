"""The ULX3S-85F's pins and PLL around the board's top."""

from typing import Any

from amaranth.hdl import ClockDomain, Elaboratable, Instance, Module, Signal
from amaranth.lib import io
from amaranth.lib.cdc import ResetSynchronizer

from warpfront_spec.config import Config
from warpfront_spec.errors import ConfigError
from warpfront_spec.link import BAUD

from ..design import Design
from ..routing import SHELL, Shell
from .settings import CRYSTAL_MHZ, VCO_MHZ
from .top import BoardTop

_FEEDBACK_DIVIDER = 2


class _Ulx3s(Elaboratable):
    def __init__(self, config: Config, chip: Design, divider: int) -> None:
        self._divider = divider
        self._board = BoardTop(config, chip, round(VCO_MHZ * 1e6 / divider / BAUD))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.board = board = self._board

        def pin(name: str, direction: str, port: Any) -> Any:
            m.submodules[name] = buffer = io.Buffer(io.Direction(direction), port)
            return getattr(buffer, direction)

        domain: Any
        m.domains.sync = domain = ClockDomain()
        locked = Signal()
        crystal = pin("crystal", "i", platform.request("clk25", dir="-"))
        m.submodules.pll = self._pll(crystal, domain.clk, locked)
        m.submodules.reset = ResetSynchronizer(~locked)

        uart = platform.request("uart", 0, dir="-")
        m.d.comb += [board.rx.eq(pin("rx", "i", uart.rx)), pin("tx", "o", uart.tx).eq(board.tx)]
        for number, lit in enumerate((locked, board.busy, board.irq)):
            m.d.comb += pin(f"led{number}", "o", platform.request("led", number, dir="-")).eq(lit)
        # Low, it would send the board's ESP32 to its boot loader.
        m.d.comb += pin("esp32_gpio0", "o", platform.request("esp32", 0, dir="-").gpio0).eq(1)
        return m

    def _pll(self, crystal: Any, clock: Any, locked: Signal) -> Instance:
        """The primary output only closes the loop. The secondary is the chip's clock."""
        feedback = Signal()
        primary = VCO_MHZ // (CRYSTAL_MHZ * _FEEDBACK_DIVIDER)
        dividers = {"CLKOP": primary, "CLKOS": self._divider}
        settings: list[Any] = [
            ("a", "FREQUENCY_PIN_CLKI", str(CRYSTAL_MHZ)),
            # The loop filter, as Project Trellis's ecppll sets it.
            *(("a", "ICP_CURRENT", "12"), ("a", "LPF_RESISTOR", "8")),
            *(("a", "MFG_ENABLE_FILTEROPAMP", "1"), ("a", "MFG_GMCREF_SEL", "2")),
            *(("p", "CLKI_DIV", 1), ("p", "CLKFB_DIV", _FEEDBACK_DIVIDER)),
            ("p", "FEEDBK_PATH", "CLKOP"),
        ]
        for output, divider in dividers.items():
            settings += [("p", f"{output}_ENABLE", "ENABLED"), ("p", f"{output}_DIV", divider)]
            settings += [("p", f"{output}_CPHASE", divider - 1), ("p", f"{output}_FPHASE", 0)]
        unused = "RST STDBY PHASESEL0 PHASESEL1 PHASEDIR PHASESTEP PHASELOADREG PLLWAKESYNC ENCLKOP"
        return Instance(
            "EHXPLLL",
            *settings,
            *(("i", name, 0) for name in unused.split()),
            i_CLKI=crystal,
            i_CLKFB=feedback,
            o_CLKOP=feedback,
            o_CLKOS=clock,
            o_LOCK=locked,
        )


def ulx3s_platform() -> Any:
    try:
        from amaranth_boards.ulx3s import ULX3S_85F_Platform
    except ImportError:
        raise ConfigError(
            "amaranth-boards is not installed; install Warpfront with its extra: "
            "pip install '.[fpga]'"
        ) from None
    return ULX3S_85F_Platform()


def ulx3s_shell(platform: Any, config: Config, chip: Design, divider: int) -> Shell:
    files = platform.prepare(_Ulx3s(config, chip, divider), SHELL, emit_src=False).files
    return Shell(files[f"{SHELL}.il"], files[f"{SHELL}.lpf"])
