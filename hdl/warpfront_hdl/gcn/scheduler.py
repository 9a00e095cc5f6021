"""Picks, for the SIMD whose turn it is, one ready wave for each class. Takes one clock.

Higher `s_setprio` goes first. Among equals, `oldest` takes the wave that started first and
`round_robin` the one that issued longest ago; both keep their order in an age matrix.
`greedy` stays with the waves that the SIMD issued from last, and otherwise takes the oldest.
"""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..ages import age_matrix, fair_spell, first_of, move_to_back, preferring
from ..arith.words import named
from ..bits import one_hot_index
from .layouts import IssueClass, Layouts

MASKS = ("ready", "unit_low", "unit_high", "priority_low", "priority_high")


def _most_urgent(m: Module, asking: Any, high: Any, low: Any) -> Any:
    """Those of the highest priority. Both of its bits are judged at once, for the clock's sake."""
    has_high = named(m, "has_high", (asking & high).any())
    has_low = named(m, "has_low", Mux(has_high, (asking & high & low).any(), (asking & low).any()))
    return Mux(has_high, asking & high, asking) & Mux(has_low, low, asking)


class Scheduler(wiring.Component):
    turn: Signal
    available: Signal
    waves: Any
    started: Any
    chosen: Any
    granted: Signal

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        waves = layouts.config.waves
        super().__init__(
            {
                "turn": In(2),
                "available": In(len(IssueClass)),  # the classes that can take an instruction
                "waves": In(data.StructLayout(dict.fromkeys(MASKS, waves))),
                "started": In(layouts.event),
                "chosen": Out(data.ArrayLayout(layouts.event, len(IssueClass))),
                "granted": Out(waves),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layouts, config = self._layouts, self._layouts.config
        count, simds = config.waves_per_simd, config.simds
        simd = layouts.simd_of(self.turn)

        def on_this_simd(name: str) -> Any:
            return named(m, name, named(m, "aligned", self.waves[name] >> simd)[::simds])

        ready, low, high, priority_low, priority_high = map(on_this_simd, MASKS)

        # elders[s][n] has a bit for each wave of SIMD s that goes before its wave n.
        elders = [age_matrix(count, f"elders{s}") for s in range(simds)]
        rows = [named(m, "elders", Array(row[n] for row in elders)[simd]) for n in range(count)]

        demoted, favourites = self._order(m)
        if favourites is not None:
            favourites = named(m, "favourites", (favourites >> simd)[::simds])

        grants, serves = [], []
        for unit in IssueClass:
            code = unit.value
            in_class = (low if code & 1 else ~low) & (high if code & 2 else ~high)
            asking = named(m, "asking", ready & in_class)
            serve = self.available[code] & (self.turn < simds) & asking.any()
            asking = named(m, "asking", _most_urgent(m, asking, priority_high, priority_low))
            if favourites is not None:
                asking = named(m, "asking", preferring(asking, favourites))
            grant = Signal(count, name=f"grant_{unit.name.lower()}")
            m.d.sync += self.chosen[code].valid.eq(serve)
            with m.If(serve):
                m.d.comb += grant.eq(first_of(asking, rows))
            index = one_hot_index(m, grant)
            with m.If(serve):
                m.d.sync += self.chosen[code].slot.eq(Cat(simd, index))
            grants.append(grant)
            serves.append(serve)

        issuing = named(m, "issuing", grants[0] | grants[1] | grants[2] | grants[3])
        spread = Cat(*(Cat(bit, Const(0, simds - 1)) for bit in issuing))
        m.d.sync += self.granted.eq(Mux(Cat(serves).any(), spread << simd, 0))

        for s in range(simds):
            with m.If(demoted.any()):
                move_to_back(m, elders[s], named(m, "moved", demoted[s::simds]))
        return m

    def _order(self, m: Module) -> tuple[Value, Value | None]:
        """The waves that now go behind the others of their SIMD, and those that go before age."""
        policy, simds = self._layouts.config.scheduler, self._layouts.config.simds
        if policy == "round_robin":
            return self.granted, None
        started, is_fair = self.started, fair_spell(m, self.started.valid)
        newcomer = (started.valid << started.slot)[: len(self.granted)]
        demoted = named(m, "demoted", newcomer | Mux(is_fair, self.granted, 0))
        if policy == "oldest":
            return demoted, None
        last = Signal.like(self.granted, name="last_granted")
        for s in range(simds):
            now = self.granted[s::simds]
            m.d.sync += last[s::simds].eq(Mux(now.any(), now, last[s::simds]) & ~demoted[s::simds])
        return demoted, last
