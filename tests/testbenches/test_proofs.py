"""Each proof passes on the design, and fails once a fault is planted in the unit's source."""

import inspect
import json
import textwrap
import types

import pytest
from amaranth.hdl import Signal

from warpfront.cli import execute
from warpfront_hdl import bits
from warpfront_hdl.fermi import barriers, collectors, decode_table, partition, warp
from warpfront_hdl.fermi import fetch as sm_fetch
from warpfront_hdl.fermi import scheduler as sm
from warpfront_hdl.gcn import control_unit, scoreboard
from warpfront_hdl.gcn import fetch as cu_fetch
from warpfront_hdl.gcn import scheduler as cu
from warpfront_hdl.memory import shared
from warpfront_hdl.memory.cache import controller, set_ram, write_back_guard
from warpfront_testbenches.formal import embedded_abc, prover
from warpfront_testbenches.formal.catalogue import PROOFS
from warpfront_testbenches.formal.harness import Harness, Proof

TIMEOUT = 600
PROVED_IN_CI, REFUTED_IN_CI = ("gcn_fetch", "cache_data"), ("gcn_fetch",)

# The proof, the function, a piece of its source and what replaces it, and a claim that then fails.
# fmt: off
FAULTS = [
    ("gcn_scoreboard", scoreboard.Scoreboard._guard_sources,
     "& self.next.wide", "& 0", "unread_source_is_not_overwritten"),
    ("gcn_scoreboard", scoreboard.Scoreboard._guard_masks,
     "return others | (code", "return (code", "due_mask_is"),
    ("fermi_operands", decode_table.Uses.conflicts,
     "(each.span | written.span)", "each.span", "after_write_conflicts"),
    ("fermi_scoreboard", warp.Warp.elaborate,
     "Mux(decoded, self.decoded.waits, waits)", "waits", "before_write"),
    ("fermi_overwrites", partition.Partition.elaborate,
     " & ~collectors.reading", "", "no_write_before_read"),
    ("round_robin", bits.round_robin, "- 2 << winner", "- 1 << winner", "waits_one_round"),
    ("gcn_fetch", cu_fetch.Fetch.elaborate,
     "Mux(later.any(), later, asking)", "asking", "waits_one_round"),
    ("fermi_fetch", sm_fetch.Fetch.elaborate,
     "(turn == s) | ~queues[1 - s].o.valid", "turn == s", "never_idles"),
    ("gcn_oldest", cu.Scheduler._order, "Mux(is_fair, self.granted, 0)", "0", "gets_its_turn"),
    ("gcn_round_robin", cu.Scheduler._order,
     "self.granted, None", "self.granted & 1, None", "gets_its_turn"),
    ("gcn_greedy", cu.Scheduler._order, " & ~demoted[s::simds]", "", "gets_its_turn"),
    ("fermi_oldest", sm.Scheduler.elaborate, "valid & is_fair", "valid & 0", "gets_its_turn"),
    ("fermi_round_robin", sm.Schedulers.elaborate, "eq(~leader)", "eq(0)", "gives_way_once"),
    ("fermi_greedy", sm.Scheduler.elaborate, " & ~moved", "", "gets_its_turn"),
    ("gcn_barrier", control_unit.ControlUnit._check_group,
     "members & ~self.stopped", "members & ~self.stopped & 0b0111", "released_only_once"),
    ("fermi_barrier", barriers.Barriers._alive,
     "self.block_warps - tally.ended", "self.block_warps", "released_promptly"),
    ("fermi_barrier_blocks", barriers.Barriers._count,
     "Cat(event.id, block)", "event.id", "released"),
    ("shared_banks", shared.SharedMemoryController._plan_pass,
     "pending & Cat(same_key)", "pending", "its_own_address"),
    ("register_banks", collectors.Collectors._arbitrate,
     "row=ring[-1].row + 1", "row=ring[-1].row | 3", "filled_from_its_own_bank_and_row"),
    ("cache_tags", write_back_guard.WriteBackGuard.elaborate,
     "latest.several | ", "", "no_request_overtakes_a_write_back"),
    ("cache_data", controller.attach_data_ram, "transparent_for=[write]", "", "_line"),
    ("cache", set_ram.set_ram,
     " & ~(writes & steering.same_set)", "", "returns_last_value_written"),
]
# fmt: on


def slow_unless(in_ci, name, *values):
    marker = pytest.mark.ci if name in in_ci else pytest.mark.slow
    return pytest.param(name, *values, marks=marker, id=name)


def faulty_code(function, old, new):
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(old) == 1
    module = compile(source.replace(old, new), "planted", "exec")
    return next(each for each in module.co_consts if isinstance(each, types.CodeType))


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        assert execute(["prove", *words]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in words else out + err

    return run


@pytest.mark.parametrize("name", [slow_unless(PROVED_IN_CI, name) for name in PROOFS])
def test_the_proof_passes(command, tmp_path, name):
    (result,) = command(name, "--json")["proofs"]
    assert (result["verdict"], result["broken"], result["waveform"]) == ("proved", [], None)
    assert result["claims"] and result["covers"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "function", "old", "new", "claim"),
    [slow_unless(REFUTED_IN_CI, *fault) for fault in FAULTS],
)
def test_a_planted_fault_is_refuted(
    command, monkeypatch, tmp_path, name, function, old, new, claim
):
    monkeypatch.setattr(function, "__code__", faulty_code(function, old, new))
    (result,) = command(name, "--json", "--out", "my proofs", status=1)["proofs"]
    assert result["verdict"] == "refuted"
    assert any(claim in each for each in result["broken"]), result["broken"]
    waveform = tmp_path / "my proofs" / f"{name}.counterexample.vcd"
    assert result["waveform"] == str(waveform)
    assert f" {result['broken'][0]} $end" in waveform.read_text()


def test_every_proof_has_a_fault_that_can_be_planted():
    assert {name for name, *_ in FAULTS} == set(PROOFS)
    for _, function, old, new, _ in FAULTS:
        faulty_code(function, old, new)


@pytest.mark.parametrize("name", PROOFS)
def test_the_harness_fits_its_unit(name):
    harness = Harness()
    PROOFS[name].build(harness)
    text = harness.to_rtlil()
    assert text.count("cell \\claim ") == len(harness.claims) > 0
    assert text.count("cell \\coverage ") == len(harness.covers) > 0


def counter(h, *, forbidden, stops=False):
    count, steps = Signal(8), h.free(1, "steps")
    h.m.d.sync += count.eq(count + steps)
    h.assume("moves", steps != stops)
    h.claim("stays_clear", count != forbidden)
    h.cover("starts", count == 0)
    h.cover("reaches_three", count == 3)


def prove_counter(depth=None, **settings):
    proof = Proof("counter", (), "", lambda h: counter(h, **settings), depth)
    outcome = prover.prove(proof, timeout=TIMEOUT)
    return outcome.verdict, outcome.broken


@pytest.mark.slow
def test_a_proof_that_assumes_too_much_is_vacuous():
    assert prove_counter(forbidden=5, stops=True) == ("vacuous", ["reaches_three"])


@pytest.mark.slow
def test_a_bounded_proof_looks_at_just_its_depth():
    assert prove_counter(depth=5, forbidden=5) == ("proved", [])
    assert prove_counter(depth=6, forbidden=5) == ("refuted", ["stays_clear"])


def test_a_search_that_stops_short_is_no_pass():
    assert embedded_abc.verdict("snl_UNK 13 unknown", 14) == "No output asserted in 14 frames."
    assert embedded_abc.verdict("snl_UNK 12 unknown", 14).startswith("Undecided")
    assert embedded_abc.verdict("snl_UNK 99 unknown", None).startswith("Undecided")


@pytest.mark.slow
def test_a_timeout_is_a_failure(command):
    assert "cache: TIMED OUT" in command("cache", "--timeout", "1", status=1)


def test_the_list(command):
    assert "fermi_barrier_blocks" in command() and "17 clocks" in command()
    listed = {each["name"]: each for each in command("--arch", "gcn", "--json")["proofs"]}
    assert listed["gcn_barrier"]["depth"] is None and listed["cache"]["archs"] == ["gcn", "fermi"]
    assert "fermi_barrier" not in listed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("barrier", "no proof 'barrier'; choose from gcn_scoreboard"),
        ("fermi_barrier --arch gcn", "no proof 'fermi_barrier' for gcn"),
        ("all --arch vliw", "unknown architecture"),
        ("all --timeout 0", "--timeout"),
        ("all --out /dev/null/folder", "cannot write to /dev/null/folder"),
    ],
)
def test_bad_usage(command, words, message):
    assert message in command(*words.split(), status=2)


def test_the_missing_extra_is_named(command, monkeypatch):
    monkeypatch.setattr(prover, "find_spec", lambda name: name != "z3")
    assert "pip install '.[formal]'" in command("all", status=2)
    assert "gcn_barrier" in command()
