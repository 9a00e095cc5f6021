"""The board's UART: its bits on the wire, and a receiver whose sender's clock is off."""

from pathlib import Path
from random import Random
from typing import Any

from warpfront_hdl.board.uart import Receiver, Transmitter

from ._harness import put, simulate

_DIVISOR = 50


def _bits(byte: int, stop: int = 1) -> list[int]:
    return [0, *(byte >> n & 1 for n in range(8)), stop]


def _check_receiver(random: Random, vcd: Path | None) -> None:
    dut, received = Receiver(_DIVISOR), []

    async def listen(ctx: Any) -> None:
        async for *_, valid, byte in ctx.tick().sample(dut.o.valid, dut.o.payload):
            received.extend([byte] * valid)

    async def testbench(ctx: Any) -> None:
        async def drive(levels: list[int], clocks: int) -> None:
            for level in levels:
                ctx.set(dut.rx, level)
                await ctx.tick().repeat(clocks)

        sent = [0x00, 0xFF, *random.randbytes(2)]
        await drive([1], 3)
        for clocks in (_DIVISOR - 2, _DIVISOR + 2):  # 4% off, with no pause between bytes
            await drive([bit for byte in sent for bit in _bits(byte)], clocks)
        await drive([0, *[1] * 4], _DIVISOR // 4)  # a glitch
        await drive([*_bits(0x5A, stop=0), 0, 0, 1, *_bits(0xC3), 1], _DIVISOR)  # a break
        assert received == [*sent, *sent, 0xC3]

    simulate(dut, testbench, background=[listen], vcd=vcd)


def _check_transmitter(random: Random) -> None:
    dut, sent = Transmitter(_DIVISOR), random.randbytes(3)

    async def feed(ctx: Any) -> None:
        for byte in sent:
            await put(ctx, dut.i, byte)

    async def watch(ctx: Any) -> None:
        assert ctx.get(dut.tx) == 1
        for bit in [*(bit for byte in sent for bit in _bits(byte)), 1]:
            for _ in range(_DIVISOR):
                await ctx.tick()
                assert ctx.get(dut.tx) == bit

    simulate(dut, feed, watch)


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    _check_receiver(Random(seed), vcd)
    _check_transmitter(Random(seed))
