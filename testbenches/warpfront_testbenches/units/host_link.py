"""The board's end of the serial link: each request, and frames that are damaged or repeated."""

import struct
from pathlib import Path
from random import Random
from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib.wiring import connect

from warpfront_hdl.board.link import Link
from warpfront_hdl.board.ram import BlockRam
from warpfront_spec.link import END, ESCAPE, MOST_WORDS, Operation, Verdict

from ..engines.board.link import frame, header, unframe
from ._harness import simulate

_MEMORY_BYTES, _PORT_BYTES, _PATIENCE = 2048, 8, 40


class _Host:
    def __init__(self, ctx: Any, dut: Link) -> None:
        self._ctx, self._dut, self._number = ctx, dut, 0
        ctx.set(dut.o.ready, 1)

    def request(self, operation: int, address: int, count: int, data: bytes = b"") -> bytes:
        self._number += 1
        return frame(header(operation, count, self._number) + struct.pack("<I", address) + data)

    async def send(self, line: bytes) -> tuple[bytes, Verdict] | None:
        """The answer's data and verdict."""
        ctx, dut, heard = self._ctx, self._dut, bytearray()
        for byte in line:
            ctx.set(dut.i.payload, byte)
            for valid in (1, 0):
                ctx.set(dut.i.valid, valid)
                await ctx.tick()
        while ctx.get(dut.busy):
            heard += bytes([ctx.get(dut.o.payload)] * ctx.get(dut.o.valid))
            await ctx.tick()
        while ctx.get(dut.o.valid):
            heard.append(ctx.get(dut.o.payload))
            await ctx.tick()
        if not heard:
            return None
        answer, asked = unframe(bytes(heard[1:-1])), unframe(line[1:-1])
        assert answer and asked and answer[:4] == asked[:4] and frame(answer) == heard
        return answer[4:-4], Verdict(int.from_bytes(answer[-4:], "little"))

    async def ask(self, *request: Any) -> tuple[bytes, Verdict] | None:
        return await self.send(self.request(*request))


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    random, m = Random(seed), Module()
    identity = random.randbytes(4 * MOST_WORDS)
    m.submodules.link = dut = Link(identity, _PORT_BYTES, patience=_PATIENCE)
    m.submodules.ram = ram = BlockRam(_MEMORY_BYTES, _PORT_BYTES)
    connect(m, dut.host, ram.axi)  # and nothing answers for the registers
    writes, resets = Signal(16), Signal(16)
    m.d.sync += [writes.eq(writes + dut.host.bvalid), resets.eq(resets + dut.resets)]
    write, read, done = Operation.WRITE_MEMORY, Operation.READ_MEMORY, (b"", Verdict.DONE)

    async def testbench(ctx: Any) -> None:
        host = _Host(ctx, dut)
        assert await host.ask(Operation.IDENTIFY, 0, 3) == (identity[:12], Verdict.DONE)
        data = bytes([END, ESCAPE, END, END, ESCAPE, 0xDC, 0xDD, ESCAPE]) + random.randbytes(4)
        request = host.request(write, 20, 3, data)
        for place in random.sample(range(1, len(request) - 1), 4):
            flipped = bytes([request[place] ^ 1 << random.randrange(8)])
            for damage in (flipped, b"", bytes([END, request[place]])[place == 1 :] * 2):
                assert await host.send(request[:place] + damage + request[place + 1 :]) is None
        assert ctx.get(writes) == 0
        for _ in range(2):
            assert (await host.send(request), ctx.get(writes)) == (done, 3)
        assert await host.ask(read, 20, 3) == (data, Verdict.DONE)

        longest = random.randbytes(4 * MOST_WORDS)
        assert await host.ask(write, 1024, MOST_WORDS, longest) == done
        assert await host.ask(read, _MEMORY_BYTES - 8, 3) == (longest[-8:], Verdict.BUS_ERROR)
        for malformed in ((15, 0, 0), (write, 0, 2, data), (read, 0, MOST_WORDS + 1)):
            assert await host.ask(*malformed) == (b"", Verdict.REFUSED)

        assert (await host.ask(Operation.RESET, 0, 0), ctx.get(resets)) == (done, 1)
        assert await host.ask(Operation.READ_REGISTERS, 0, 1) == (b"", Verdict.NO_ANSWER)
        assert (ctx.get(resets), ctx.get(dut.control.arvalid)) == (2, 0)
        assert await host.ask(read, 1024, 1) == (longest[:4], Verdict.DONE)

    simulate(m, testbench, vcd=vcd)
