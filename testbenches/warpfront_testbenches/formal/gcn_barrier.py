"""The CU's barrier: the control unit and whole wave slots, on any mix of three instructions."""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Mux, Signal

from warpfront_hdl.gcn.control_unit import ControlUnit
from warpfront_hdl.gcn.layouts import Layouts
from warpfront_hdl.gcn.trace_port import TracePort
from warpfront_hdl.gcn.wave import Wave
from warpfront_hdl.pipeline import assign
from warpfront_spec.config import configure
from warpfront_spec.gcn.formats import LAYOUTS, Format
from warpfront_spec.gcn.opcodes import OPCODES
from warpfront_spec.gcn.wave_state import WaveState

from .harness import Harness

_WAVES = 4
_RELEASE_CLOCKS = 4  # from the last arrival's issue


def _word(name: str) -> Const:
    layout = LAYOUTS[Format.SOPP]
    return Const(layout.fixed_bits | OPCODES[name].code << layout.fields["op"].start, 32)


def gcn_barrier(h: Harness) -> None:
    m = h.m
    layouts = Layouts(configure("gcn", "tiny", waves_per_simd=_WAVES))
    m.submodules.control = control = ControlUnit(layouts, TracePort(layouts))
    waves: list[Any] = [Wave(layouts) for _ in layouts.slot]

    def mask(name: str, port: str) -> Any:
        return h.let(name, Cat(getattr(wave, port) for wave in waves))

    size = h.let("group_size", h.fixed(range(_WAVES), "group_size_less_one") + 1)
    sizes = range(1, _WAVES + 1)
    firsts = [Array(n - n % each for each in sizes)[size - 1] for n in layouts.slot]
    group_mask = h.let("group_mask", ((1 << size) - 1)[:_WAVES])

    # Any empty slot may start, and any ready wave may issue any of the instructions.
    start, grant = h.free(layouts.event, "start"), h.free(layouts.event, "grant")
    starts = h.let("starts", (start.valid << start.slot)[:_WAVES] & mask("empty", "empty"))
    h.assume("whole_group_fits", ~start.valid | (Array(firsts)[start.slot] + size <= _WAVES))
    ready, granted = mask("ready", "ready"), Signal(_WAVES)
    m.d.sync += granted.eq((grant.valid << grant.slot) & ready & ~granted)
    is_barrier, is_end = h.free(1, "is_barrier"), h.free(1, "is_end")
    word = Mux(is_barrier, _word("s_barrier"), Mux(is_end, _word("s_endpgm"), _word("s_nop")))
    m.d.comb += [
        *assign(control.issue, valid=granted.any(), slot=h.past("slot", grant.slot), word=word),
        *assign(control.started, valid=starts.any(), slot=start.slot),
        control.started.first_slot.eq(Array(firsts)[start.slot]),
        control.group_mask.eq(group_mask),
        control.stopped.eq(mask("stopped", "stopped")),
        control.ended.eq(mask("ended", "ended")),
    ]
    for n, wave in enumerate(waves):
        m.submodules[f"wave{n}"] = wave
        fetching = wave.wants_fetch
        m.d.comb += [
            wave.slot.eq(n),
            wave.granted.eq(granted[n]),
            wave.control.eq(control.effects),
            wave.release.eq(control.release[n]),
            wave.free.eq(control.free[n]),
            *assign(wave.jump, valid=starts[n], slot=n),
            *assign(wave.fetch_granted, valid=fetching, slot=n),
            *assign(wave.fetched, valid=h.past(f"fetched{n}", fetching), slot=n),
            wave.judged.eq(1),  # and `next` is all zeros, which waits for nothing
        ]

    # What the program has done: `due` waves have had their barrier completed, and not yet left it.
    waiting, due, done = (Signal(_WAVES, name=name) for name in ("waiting", "due", "done"))
    held = h.let("held", Cat(wave.state == WaveState.BARRIER for wave in waves))
    leaves = h.let("leaves", h.past("was_held", held) & ~held)
    freed = h.let("freed", h.past("had_ended", control.ended) & ~control.ended)

    def whole_group(name: str, members: Any) -> Any:
        missing = h.let(f"not_{name}", ~members)
        return h.let(name, Cat((group_mask << first & missing) == 0 for first in firsts))

    opens, over = whole_group("opens", waiting | done), whole_group("over", done | freed)
    m.d.sync += [
        waiting.eq(waiting & ~opens | Mux(is_barrier, granted, 0)),
        due.eq(due & ~leaves | waiting & opens),
        done.eq(done & ~freed | Mux(~is_barrier & is_end, granted, 0)),
    ]
    h.claim("released_only_once_all_have_arrived", (leaves & ~due) == 0)
    h.claim("issues_nothing_meanwhile", (ready & (waiting | due | done)) == 0)
    h.claim("freed_only_once_all_have_ended", (freed & ~over) == 0)
    watched = h.fixed(layouts.slot, "watched")
    is_due = due.bit_select(watched, 1)
    h.claim_at_most("released_promptly", _RELEASE_CLOCKS, counts=is_due, until=~is_due)

    released = Signal()
    m.d.sync += released.eq(released | leaves[0])
    h.cover("second_barrier_of_a_group", released & leaves[:2].all())
    h.cover("opens_with_a_wave_ended", leaves[0] & done[1] & (size == 2))
    h.cover("group_is_freed", freed[2:].all())
