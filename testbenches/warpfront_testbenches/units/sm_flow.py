"""The reconvergence stack: random branches and exits against a list, then its faults."""

from pathlib import Path
from random import Random
from typing import Any

from warpfront_hdl.fermi.flow import FlowControl
from warpfront_hdl.fermi.layouts import Flow, Step
from warpfront_spec.fermi.fields import FIELDS
from warpfront_spec.launch import FaultKind

from ._harness import simulate
from ._sm import ALL_LANES, layouts_of, pulse

_ENTRY = 1000  # in instructions, like every PC here
_BLOCK = 4


class _Warp:
    def __init__(self, lanes: int) -> None:
        self.pc, self.active, self.alive = _ENTRY, lanes, lanes
        self.join: int | None = None
        self.stack: list[tuple[int, int | None, int]] = []

    @property
    def popping(self) -> bool:
        return not self.active or self.pc == self.join

    def step(self, flow: Flow, guard: int, target: int, join: int) -> Step:
        pc, taken, rest = self.pc, self.active & guard, self.active & ~guard
        popped = self.popping
        self.pc += 1
        if popped:
            self.pc, self.join, lanes = self.stack.pop()
            self.active = lanes & self.alive
        elif flow is Flow.EXIT:
            self.active, self.alive = rest, self.alive & ~taken
        elif flow is Flow.BRANCH and taken:
            if rest and join and pc + join != self.join:
                self.stack.append((pc + join, self.join, self.active))
                self.join = pc + join
            if rest:
                self.stack.append((pc + 1, self.join, rest))
            self.pc, self.active = pc + target, taken
        if not self.alive:
            return Step.END
        if self.popping:
            return Step.POP
        return Step.FETCH if popped or pc // _BLOCK != self.pc // _BLOCK else Step.DECODE


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    dut, random = FlowControl(layouts_of("full", warps=8, fetch_bytes=8 * _BLOCK)), Random(seed)

    async def start(ctx: Any, index: int, lanes: int) -> _Warp:
        await pulse(ctx, dut.started, slot=2 * index, active=lanes)
        assert (ctx.get(dut.advanced.pc), ctx.get(dut.advanced.step)) == (_ENTRY, Step.FETCH)
        await ctx.tick()
        return _Warp(lanes)

    async def present(ctx: Any, index: int, flow: Flow, guard: int, target: int, join: int) -> None:
        await pulse(ctx, dut.chosen, index=index)
        ctx.set(dut.word, FIELDS["target"].place(target) | FIELDS["join"].place(join))
        await ctx.tick()
        ctx.set(dut.flow, flow)
        ctx.set(dut.guard, guard)

    async def execute(ctx: Any, index: int, warp: _Warp, *instruction: Any) -> Step:
        await present(ctx, index, *instruction)
        assert ctx.get(dut.executes) != warp.popping
        if not warp.popping:
            assert (ctx.get(dut.pc), ctx.get(dut.exec)) == (warp.pc, warp.active & instruction[1])
        step = warp.step(*instruction)
        await ctx.tick()
        seen = ctx.get(dut.advanced)
        assert (seen.valid, seen.index, seen.pc, seen.step) == (1, index, warp.pc, step)
        await ctx.tick().repeat(2)
        return step

    async def testbench(ctx: Any) -> None:
        ctx.set(dut.entry, 8 * _ENTRY)
        warps = [await start(ctx, n, ALL_LANES >> 9 * n) for n in range(3)]
        for _ in range(400):
            index = random.randrange(3)
            flow = random.choice((Flow.NEXT, Flow.NEXT, Flow.BRANCH, Flow.BRANCH, Flow.EXIT))
            guard = random.choice((0, ALL_LANES, random.getrandbits(32), random.getrandbits(32)))
            instruction = flow, guard, random.randint(-2, 4), random.randrange(5)
            if await execute(ctx, index, warps[index], *instruction) is Step.END:
                warps[index] = await start(ctx, index, ALL_LANES)

        # The deepest stack: every branch sheds one lane, and has a join of its own.
        deepest = await start(ctx, 3, ALL_LANES)
        for lane in range(31):
            await execute(ctx, 3, deepest, Flow.BRANCH, ~(1 << lane) & ALL_LANES, 2, 500)
        while await execute(ctx, 3, deepest, Flow.EXIT, ALL_LANES, 0, 0) is not Step.END:
            pass

        for flow, guard, faults in ((Flow.TRAP, 2, 0), (Flow.TRAP, 1, 1), (Flow.ILLEGAL, 0, 1)):
            await start(ctx, 0, 1)
            await present(ctx, 0, flow, guard, 0, 0)
            assert ctx.get(dut.fault) == faults * FaultKind.ILLEGAL_INSTRUCTION
            await ctx.tick()
            assert ctx.get(dut.advanced.valid) != faults

    simulate(dut, testbench, vcd=vcd)
