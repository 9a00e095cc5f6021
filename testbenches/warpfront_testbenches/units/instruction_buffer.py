"""A wave's PC and instruction buffer: the words at the PC, under random steps and jumps."""

from pathlib import Path
from random import Random
from typing import Any

from amaranth.hdl import Module

from warpfront_hdl.gcn.instruction_buffer import InstructionBuffer
from warpfront_hdl.gcn.program_counter import ProgramCounter

from ._gcn import DWORD
from ._harness import simulate

_CLOCKS = 600


def _code(address: int) -> int:
    return (address * 0x9E37_79B1 + 1) & DWORD


def _check(dwords: int, vcd: Path | None, random: Random) -> None:
    m, size, wave = Module(), 4 * dwords, random.randrange(4)
    m.submodules.counter = dut = ProgramCounter(block_dwords=dwords)
    m.submodules.buffer = buffer = InstructionBuffer(block_dwords=dwords, waves=4)
    m.d.comb += [buffer.write.eq(dut.arrives), buffer.row.eq(dut.free_row)]
    m.d.comb += [buffer.place.eq(dut.place), buffer.writer.eq(wave), buffer.reader.eq(wave)]

    async def testbench(ctx: Any) -> None:
        pc = issued = overtaken = 0
        fetch: tuple[int, int] | None = None  # its address, and the clock of its arrival
        for clock in range(_CLOCKS):
            assert ctx.get(dut.pc) == pc
            if valid := ctx.get(dut.word_valid):
                assert ctx.get(buffer.word) == _code(pc) | _code(pc + 4) << 32, f"at {pc:#x}"

            wants = ctx.get(dut.wants_fetch)
            assert not (wants and fetch), "a second fetch while one is outstanding"
            arrives, granted = fetch is not None and fetch[1] == clock, wants and clock % 3 > 0
            if fetch and arrives:
                ctx.set(buffer.block, [_code(fetch[0] + 4 * n) for n in range(dwords)])
                fetch = None
            if granted:
                fetch = (pc // size + ctx.get(dut.filled)) * size, clock + random.randint(1, 5)

            # Spells without a step let the ring fill up.
            advance = valid and clock % 100 < 70 and random.random() < 0.7
            long, redirect = random.getrandbits(1), random.random() < 0.03
            target = 4 * random.getrandbits(29)
            ctx.set(dut.fetch_granted, granted)
            ctx.set(dut.fetched, arrives)
            ctx.set(dut.advance, advance)
            ctx.set(dut.long, long)
            ctx.set(dut.redirect, redirect)
            ctx.set(dut.target, target)
            pc = target if redirect else pc + advance * (4 << long)
            issued += advance
            overtaken += redirect and fetch is not None
            await ctx.tick()
        assert issued > _CLOCKS // 20 and overtaken

    simulate(m, testbench, vcd=vcd)


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    for dwords in (2, 4, 8):
        _check(dwords, vcd if dwords == 8 else None, Random(seed))
