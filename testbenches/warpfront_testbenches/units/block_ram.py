"""The board's memory: random bursts under stalls on every channel, and addresses beyond it."""

from pathlib import Path

from warpfront_hdl.axi import DECERR
from warpfront_hdl.board.ram import BlockRam

from ._axi_agents import Host
from ._bench import Bench, Script
from ._lines import FlatMemory

_BYTES, _PORT_BYTES, _SIZE = 512, 8, 3


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    bench = Bench(BlockRam(_BYTES, _PORT_BYTES), seed)
    host = Host(bench, bench.dut.axi, FlatMemory(_PORT_BYTES), lambda line: -1)
    rows, random = _BYTES // _PORT_BYTES, bench.random

    def script() -> Script:
        yield from host.write(0, rows, _SIZE)
        for _ in range(12):
            beats = random.choice((1, 4, 20))
            address = _PORT_BYTES * random.randint(0, rows - beats)
            yield from host.write(address, beats, _SIZE, sparse=True)
            yield from host.read(address, beats, _SIZE)
        for address in (_BYTES, 1 << 31):
            yield from host.write(address, 2, _SIZE, status=DECERR)
            yield from host.read(address, 2, _SIZE, status=DECERR)
        yield from host.read(0, rows, _SIZE)

    bench.run(script(), vcd=vcd)
