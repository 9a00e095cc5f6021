"""The SM's register file: write buses, banks, collectors and a dispatcher, under conflicts."""

from collections import deque
from pathlib import Path
from random import Random
from typing import Any

from amaranth.hdl import Cat, Elaboratable, Module

from warpfront_hdl.fermi.collectors import Collectors
from warpfront_hdl.fermi.dispatcher import Dispatcher
from warpfront_hdl.fermi.layouts import Layouts, Target
from warpfront_hdl.fermi.register_lane import RegisterLane, outlets
from warpfront_hdl.fermi.write_back import WriteBack

from ._harness import simulate, take
from ._sm import layouts_of, pulse

_BASE, _REGISTERS = 6, 8


class _RegisterFile(Elaboratable):
    """One lane of the even partition, feeding one shared unit."""

    def __init__(self, layouts: Layouts, target: Target) -> None:
        (self.outlet,) = (each for each in outlets(layouts) if each.target is target)
        self.lane: Any = RegisterLane(layouts)
        self.bus, self.pool = WriteBack(layouts, 0), Collectors(layouts)
        self.dispatcher = Dispatcher(layouts, self.outlet.collectors, depth=4)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lane, bus, pool, dispatcher = self.lane, self.bus, self.pool, self.dispatcher
        for name in ("lane", "bus", "pool", "dispatcher"):
            m.submodules[name] = getattr(self, name)
        for name in ("loads", "source", "writes", "core_enable", "shared_enable"):
            m.d.comb += getattr(lane, f"{name}0").eq(getattr(bus, name))
        m.d.comb += [
            lane.reads0.eq(pool.reads),
            lane.fills0.eq(pool.fills),
            lane.taps0.eq(pool.taps),
            lane.beats0.eq(Cat(*(each.beat for each in pool.collected))),
            getattr(lane, f"{self.outlet.name}_transfer").eq(dispatcher.transfer),
            dispatcher.collected.eq(pool.collected.as_value()),
            dispatcher.order.valid.eq(pool.reserve),
            dispatcher.order.payload.eq(pool.reserved),
            pool.taken.eq(dispatcher.taken),
        ]
        return m


def _check(layouts: Layouts, target: Target, count: int, random: Random, vcd: Path | None) -> None:
    dut, beats = _RegisterFile(layouts, target), range(layouts.beats)
    bus, pool, name = dut.bus, dut.pool, dut.outlet.name
    source, pair = layouts.shared_targets.index(target), target is Target.FP64
    values = [[random.getrandbits(32) for _ in beats] for _ in range(_REGISTERS)]
    expected: deque[list[int]] = deque()

    def offer(register: int, beat: int, **fields: Any) -> dict[str, Any]:
        tag = {"register": _BASE + register, "writes_register": 1}
        return {"tag": tag, "beat": beat, "lanes": 1, "valid": 1, **fields}

    async def write(ctx: Any) -> None:
        """The cores write the lower registers while a shared unit writes the upper ones."""
        half = _REGISTERS // 2
        cores = deque((register, beat) for register in range(half) for beat in beats)
        shared = deque((n, beat) for n in range(half, _REGISTERS, 1 + pair) for beat in beats)
        cores.append((0, 0))  # again, with this lane off
        waited = 0
        while cores or shared:
            ctx.set(bus.core.valid, 0)
            ctx.set(bus.shared[source].valid, 0)
            if cores:
                register, beat = cores.popleft()
                ctx.set(bus.core, offer(register, beat, lanes=bool(cores)))
                ctx.set(dut.lane.core0_result, values[register][beat] if cores else 0)
            if shared:
                register, beat = shared[0]
                ctx.set(bus.shared[source], offer(register, beat, wide=pair))
                ctx.set(getattr(dut.lane, f"{name}_result"), values[register][beat])
                if pair:
                    ctx.set(dut.lane.fp64_high, values[register + 1][beat])
                if ctx.get(bus.accepted):
                    shared.popleft()
                else:
                    waited += 1
            await ctx.tick()
        ctx.set(bus.core.valid, 0)
        ctx.set(bus.shared[source].valid, 0)
        assert waited, "the buses never wanted the same bank"

    async def issue(ctx: Any) -> None:
        await write(ctx)
        for _ in range(count):
            while not (
                ctx.get(pool.room) >> target.value & 1 and ctx.get(dut.dispatcher.order.ready)
            ):
                await ctx.tick()
            registers = random.choices(range(_REGISTERS), k=layouts.width)
            reads, constant = random.getrandbits(layouts.width), random.getrandbits(64)
            sources = {"registers": registers, "reads": reads, "constant": 0b010}
            sources["last_sweep"] = sweeps = random.choice((0, 0, 1))
            others = [0, constant % 2**32, 0, 0, (constant >> 32) * pair, 0]
            for beat in [*beats] * (sweeps + 1):
                operands = enumerate(registers)
                expected.append(
                    [values[r][beat] if reads >> k & 1 else others[k] for k, r in operands]
                )

            collector = ctx.get(pool.reserved)
            ctx.set(pool.reserve, 1)
            await ctx.tick()
            ctx.set(pool.reserve, 0)
            await pulse(ctx, pool.claim, collector=collector, sources=sources, base=_BASE, index=1)
            await pulse(ctx, pool.issued, collector=collector, constant=constant)
            assert not reads or ctx.get(pool.reading) == 0b10, "its warp may overwrite a source"
        while expected:
            await ctx.tick()
        assert ctx.get(pool.reading) == 0

    async def unit(ctx: Any) -> None:
        while True:
            await ctx.tick()
            while ctx.get(dut.dispatcher.o.valid) and random.random() < 0.9:
                operands = [ctx.get(getattr(dut.lane, port)) for port in dut.outlet.operands]
                assert operands == expected.popleft()
                await take(ctx, dut.dispatcher.o)

    simulate(dut, issue, vcd=vcd, background=[unit])


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    _check(layouts_of("tiny", registers=4096), Target.MEMORY, 10, Random(seed), None)
    _check(layouts_of("full", registers=4096, collectors=4), Target.FP64, 50, Random(seed), vcd)
