"""The two warp schedulers. Each picks in one clock and dispatches in the next, both in step.

`oldest` takes the ready warp that started first, and `round_robin` the one that issued longest ago.
`greedy` stays with the warp that issued last, and otherwise takes the oldest.

The two take turns to lead. If both pick the same shared unit, the follower falls back on a warp
that needs none. If either picks an FP64 instruction, the follower issues nothing.
"""

from collections.abc import Iterable
from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..ages import age_matrix, fair_spell, first_of, move_to_back, preferring
from ..arith.words import named, one_of
from ..bits import one_hot_index
from ..pipeline import assign
from .layouts import Layouts, Target
from .warp import TARGET_BITS

_PICK = data.StructLayout({"target": Target, "valid": 1})
_PRIVATE = (Target.CONTROL, Target.CORE)


def candidates_layout(layouts: Layouts) -> data.StructLayout:
    """What a partition shows its scheduler."""
    masks = dict.fromkeys(("ready", *TARGET_BITS), layouts.warps)
    # `room` is the targets for which a collector is free.
    return data.StructLayout({**masks, "room": len(Target), "started": layouts.event})


def choice_layout(layouts: Layouts) -> data.StructLayout:
    return data.StructLayout({"index": layouts.index, "target": Target, "valid": 1})


class Scheduler(wiring.Component):
    candidates: Any
    start: Signal
    allowed: Signal
    pick: Any
    leader: Any
    choice: Any

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        super().__init__(
            {
                "candidates": In(candidates_layout(layouts)),
                "start": In(1),
                "allowed": In(len(Target)),
                "pick": Out(_PICK),  # what it would issue if it led
                "leader": In(_PICK),  # the other's pick, if that one leads
                "choice": Out(choice_layout(layouts)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, warps, choice = self._layouts, self.candidates, self.choice
        planes = [warps[name] for name in TARGET_BITS]
        elders = age_matrix(layouts.warps, "elders")
        policy, last = layouts.config.scheduler, Signal(layouts.warps, name="last_chosen")

        def asking_for(targets: Iterable[Target], name: str) -> Any:
            asking: Any = Const(0)
            for target in targets:
                code, mask = target.value, warps.ready
                for bit, plane in enumerate(planes):
                    mask &= plane if code >> bit & 1 else ~plane
                asking |= Mux(self.allowed[code] & warps.room[code], mask, 0)
            return named(m, name, asking)

        def choose(asking: Any, name: str) -> Any:
            if policy == "greedy":
                asking = named(m, "favoured", preferring(asking, last))
            winner = named(m, "winner", first_of(asking, elders))
            chosen = Signal.like(choice, name=name)
            code = Cat(*((winner & plane).any() for plane in planes))
            m.d.comb += assign(
                chosen, index=one_hot_index(m, winner), target=code, valid=asking.any()
            )
            return chosen

        private = asking_for(_PRIVATE, "private")
        asking = named(m, "asking", private | asking_for(layouts.shared_targets, "shared"))
        first, fallback = choose(asking, "first"), choose(private, "fallback")
        leader = self.leader
        collides = (first.target == leader.target) & ~one_of(leader.target, *_PRIVATE)
        fp64 = (first.target == Target.FP64) | (leader.target == Target.FP64)
        fp64 &= layouts.config.fp64
        m.d.comb += self.pick.target.eq(first.target)

        with m.FSM():
            with m.State("Pick"):
                with m.If(first.valid):
                    m.d.comb += self.pick.valid.eq(1)
                    with m.If(~leader.valid | ~(collides | fp64)):
                        m.d.sync += choice.eq(first)
                    with m.Elif(~fp64):
                        m.d.sync += choice.eq(fallback)
                # Starting in a known state makes a launch's timing independent of when it began.
                with m.If(~self.start):
                    m.next = "Dispatch"
            with m.State("Dispatch"):
                m.d.sync += choice.valid.eq(0)
                m.next = "Pick"

        movers = [(choice.valid, choice.index)]
        if policy != "round_robin":
            is_fair = fair_spell(m, warps.started.valid)
            movers = [
                (choice.valid & is_fair, choice.index),
                (warps.started.valid, warps.started.index),
            ]
        moved: Any = Const(0)
        for moves, index in movers:
            moved |= moves << index
        moved = named(m, "moved", moved[: layouts.warps])
        with m.If(moved.any()):
            move_to_back(m, elders, moved)
        if policy == "greedy":
            m.d.sync += last.eq(Mux(choice.valid, 1 << choice.index, last) & ~moved)
        return m


class Schedulers(wiring.Component):
    candidates: Any
    start: Signal
    halt: Signal
    free: Signal
    choices: Any

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        super().__init__(
            {
                "candidates": In(data.ArrayLayout(candidates_layout(layouts), 2)),
                "start": In(1),
                "halt": In(1),
                "free": In(len(Target)),  # the shared units that can take an instruction
                "choices": Out(data.ArrayLayout(choice_layout(layouts), 2)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pair = [Scheduler(self._layouts) for _ in range(2)]
        private = sum(1 << target.value for target in _PRIVATE)
        leader = Signal()
        with m.If(self.start):
            m.d.sync += leader.eq(0)
        with m.Elif(Array(choice.valid for choice in self.choices)[leader]):
            m.d.sync += leader.eq(~leader)
        for n, (this, other) in enumerate(zip(pair, reversed(pair), strict=True)):
            m.submodules[f"scheduler{n}"] = this
            m.d.comb += [
                this.candidates.eq(self.candidates[n]),
                this.start.eq(self.start),
                this.allowed.eq(Mux(self.halt, 0, self.free | private)),
                this.leader.eq(other.pick),
                this.leader.valid.eq(other.pick.valid & (leader != n)),
                self.choices[n].eq(this.choice),
            ]
        return m
