"""A simulated board behind a pseudo-terminal: all of the bitstream's Verilog but the PLL and pads.

It is Verilator's work, since `native` cannot reset one part of a design.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from warpfront_spec.config import Config
from warpfront_testbenches.build_cache import cached, fingerprint
from warpfront_testbenches.engines.simulators.verilator import find_verilator, verilate
from warpfront_testbenches.verilog import to_verilog

from ..design import design_of
from .settings import chip_config
from .top import BoardTop

_DIVISOR = 4  # the real line's 50 would make a byte take 500 simulated clocks
_MAIN = Path(__file__).with_name("simulator.cpp")
_OPTIONS = (
    *("--top-module", "board", "--prefix", "Board"),
    *("-CFLAGS", f"-DDIVISOR={_DIVISOR} -DRESTLESS_BYTES=64"),
    *("-MAKEFLAGS", "OPT_FAST=-O1 OPT_SLOW=-O0 OPT_GLOBAL=-O1"),
)


@contextmanager
def simulated_board(config: Config) -> Iterator[str]:
    """Yields the path of its serial port."""
    import pty  # Windows has none
    import tty

    program = _build(config)
    ours, theirs = pty.openpty()
    # Our end of the port stays open, so the board outlasts each program that uses it.
    with open(ours, "rb", 0) as pins, open(theirs, "rb", 0):
        tty.setraw(theirs)
        with subprocess.Popen([program], stdin=pins, stdout=pins) as board:
            try:
                yield os.ttyname(theirs)
            finally:
                board.kill()


def _build(config: Config) -> Path:
    verilator, version = find_verilator("the simulated board")
    chip = design_of("chip", chip_config(config))
    verilog = chip.verilog + to_verilog(BoardTop(config, chip, _DIVISOR), "board")

    def build(folder: Path) -> None:
        with verilate(verilator, verilog, {"main.cpp": _MAIN.read_text()}, _OPTIONS) as built:
            shutil.move(built, folder / "board")

    key = fingerprint([_MAIN], verilog, _OPTIONS, version)
    return cached("board", key, "Building the simulated board", build) / "board"
