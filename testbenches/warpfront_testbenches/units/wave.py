"""A wave slot in its seat: each of its states, its s_waitcnt counters and its interlocks."""

from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import Any

from warpfront_hdl.gcn.layouts import IssueClass
from warpfront_hdl.gcn.seat import Seat
from warpfront_hdl.gcn.timing import FEEDBACK, TURN
from warpfront_hdl.gcn.wave import COMMANDS, news, reports
from warpfront_spec.gcn.codec import decode
from warpfront_spec.gcn.formats import EXEC, VCC
from warpfront_spec.gcn.wave_state import WaveState

from ._gcn import layouts_of, v, word
from ._harness import simulate

_LAYOUTS = layouts_of("full")
_BLOCK = _LAYOUTS.config.fetch_bytes

_NOP, _END = word("s_nop"), word("s_endpgm")
_SCALAR = word("s_mov_b32", 0, 1)
_SCALAR_LOAD = word("s_load_dword", 4, 0)
_MOVE = word("v_mov_b32", v(5), v(1))
_STORE = word("ds_write_b32", v(0), v(5))
_COMPARE = word("v_cmp_eq_u32", VCC, v(0), v(1))
_SELECT = word("v_cndmask_b32", v(2), v(0), v(1), VCC)


class _Core:
    """Plays the rest of the CU to one wave."""

    def __init__(self, ctx: Any, seat: Any, slot: int) -> None:
        index, simd = divmod(slot, _LAYOUTS.config.simds)
        self.ctx, self.slot, self._seat = ctx, slot, seat
        self.dut = dut = SimpleNamespace(
            **{name: getattr(seat, name) for name in news(_LAYOUTS)},
            **{name: getattr(seat, name)[simd] for name in (*COMMANDS, *reports(_LAYOUTS))},
        )
        self.forward = 0  # of the latest instruction
        self._clock = 0
        self._code = b""
        self._fetching: int | None = None
        ctx.set(seat.index, index)
        ctx.set(dut.scalar_load_room, 1)

    async def step(self, **events: dict[str, int]) -> None:
        """One clock, with these events for the wave, unless they name another slot."""
        ctx, dut = self.ctx, self.dut
        all_events: dict[str, Any] = dict(events)
        if self._fetching is not None:
            block = self._code[self._fetching :].ljust(_BLOCK, b"\0")[:_BLOCK]
            all_events["fetched"] = {"block": list(memoryview(block).cast("I"))}
            self._fetching = None
        elif ctx.get(dut.wants_fetch):
            all_events["fetch_granted"] = {}
            self._fetching = (ctx.get(dut.pc) // _BLOCK + ctx.get(dut.filled)) * _BLOCK
        ports = {name: getattr(dut, name) for name in all_events} | {"lgkm_done": dut.lgkm_done[0]}
        ctx.set(dut.feedback_simd, (self._clock - FEEDBACK) % TURN)
        for name, fields in all_events.items():
            ctx.set(ports[name], {"valid": 1, "slot": self.slot, **fields})
        await ctx.tick()
        for name in all_events:
            ctx.set(ports[name].valid, 0)
        self._clock += 1

    async def raise_once(self, signal: Any, **events: dict[str, int]) -> None:
        self.ctx.set(signal, 1)
        await self.step(**events)
        self.ctx.set(signal, 0)

    async def jump_to(self, *words: int) -> None:
        target = len(self._code)
        for bits in words:
            code = bits.to_bytes(8, "little")
            self._code += code[: decode(code, 0).size]
        await self.step(jump={"target": target})
        await self.expect(WaveState.READY)
        assert self.ctx.get(self.dut.pc) == target

    async def issue(self, **effects: dict[str, int]) -> int:
        """Issues the next instruction. Returns the turns that it sat out."""
        skipped = 0
        while (turn := (self._clock - self.slot) % TURN) or not self.ctx.get(self.dut.ready):
            skipped += turn == 0
            assert skipped < 20, "the wave never became ready"
            await self.step()
        unit = IssueClass(self.ctx.get(self.dut.unit_low) | self.ctx.get(self.dut.unit_high) << 1)
        assert not effects or unit.name.lower() in effects
        await self.step()
        issuing, pc = self.ctx.get(self._seat.issuing), self.ctx.get(self.dut.pc)
        assert issuing.pc == pc and issuing.word.to_bytes(8, "little")[:4] == self._code[pc:][:4]
        self.forward = issuing.forward_mask | issuing.forward_exec << 1
        await self.raise_once(self.dut.granted)
        await self.step(**effects)
        return skipped

    async def expect(self, state: WaveState) -> None:
        for _ in range(3 * TURN + 1):
            await self.step()
        found = WaveState(self.ctx.get(self.dut.state))
        assert found is state, f"{found.name}, not {state.name}"


async def _counters(core: _Core) -> None:
    await core.jump_to(_STORE, _STORE, _SCALAR_LOAD, word("s_waitcnt", immediate=0x71), _NOP)
    for _ in range(2):
        assert await core.issue(memory={"vm": 1}) == 0
    await core.issue(scalar={"loads": 1})
    await core.step(vm_done={})
    await core.step(lgkm_done={"slot": core.slot ^ 1})
    await core.expect(WaveState.WAIT_COUNT)
    await core.step(lgkm_done={})
    await core.expect(WaveState.READY)

    # With one access still owed, fourteen more fill the counter, which must not wrap.
    await core.jump_to(*[_STORE] * 15)
    for _ in range(14):
        await core.issue(memory={"vm": 1})
    await core.expect(WaveState.WAIT_COUNT)
    await core.step(vm_done={})
    await core.expect(WaveState.READY)
    for n in range(16):
        await core.step(sources_read={}, **({"vm_done": {}} if n < 14 else {}))


async def _interlocks(core: _Core) -> None:
    await core.jump_to(_MOVE, _MOVE, _MOVE, _STORE, word("v_mov_b32", v(6), v(5)), _MOVE)
    await core.issue(vector={})
    assert await core.issue(vector={"vector_turns": 3}) == 0
    assert await core.issue(vector={"memory_turns": 2}) == 3
    assert await core.issue(memory={"sources": 1 << 5}) == 2
    assert await core.issue(vector={}) == 0, "reading a store's data is no hazard"
    await core.expect(WaveState.INTERLOCK)
    await core.step(sources_read={})
    await core.expect(WaveState.READY)

    mask = {"mask_turns": 3, "mask_pair": VCC >> 1}
    waiting = (_SCALAR, word("v_mov_b32", v(2), VCC), word("s_cbranch_vccz"))
    for follower, effects, turns, forward in (
        (_SELECT, mask, 0, 0b01),
        (_MOVE, {"mask_turns": 3, "mask_pair": EXEC >> 1, "writes_exec": 1}, 0, 0b10),
        *((follower, mask, 3, 0) for follower in waiting),
    ):
        await core.jump_to(_COMPARE, follower)
        await core.issue(vector=effects)
        assert (await core.issue(), core.forward) == (turns, forward), f"{follower:#x}"

    await core.jump_to(_SCALAR_LOAD)
    core.ctx.set(core.dut.scalar_load_room, 0)
    await core.expect(WaveState.INTERLOCK)
    core.ctx.set(core.dut.scalar_load_room, 1)


async def _life(core: _Core) -> None:
    ctx, dut = core.ctx, core.dut
    await core.jump_to(word("s_setprio"), word("s_barrier"), word("s_setpc_b64", 0))
    await core.issue(control={"set_priority": 1, "priority": 2})
    await core.issue(control={"barrier": 1})
    await core.expect(WaveState.BARRIER)
    assert (ctx.get(dut.priority_high), ctx.get(dut.priority_low)) == (1, 0)
    assert ctx.get(dut.stopped) and not ctx.get(dut.ended)
    await core.raise_once(dut.release)
    await core.issue(scalar={"jumps": 1})
    await core.expect(WaveState.JUMP)

    await core.jump_to(word("s_branch"), _MOVE, _STORE, _END)
    target = ctx.get(dut.pc) + 8
    await core.issue(control={})
    await core.step(branch={"target": target})
    await core.issue(memory={"lgkm": 1})
    await core.expect(WaveState.WAIT_COUNT)
    await core.step(lgkm_done={}, sources_read={})
    await core.issue(control={"end": 1})
    await core.expect(WaveState.ENDED)
    await core.raise_once(dut.free)
    await core.expect(WaveState.EMPTY)
    assert not ctx.get(dut.priority_high) and not ctx.get(dut.wants_fetch)


def run(*, vcd: Path | None = None, seed: int = 0) -> None:
    dut = Seat(_LAYOUTS)

    async def testbench(ctx: Any) -> None:
        core = _Core(ctx, dut, Random(seed).choice(_LAYOUTS.slot))
        await core.step(jump={"slot": core.slot ^ 1})
        await core.expect(WaveState.EMPTY)
        for scenario in (_counters, _interlocks, _life):
            await scenario(core)

    simulate(dut, testbench, vcd=vcd)
