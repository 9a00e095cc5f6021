"""The checker accepts every legal trace, and stops at the first wrong record of any other.

The traces are the model engine's, reordered, filled with rubbish where the RTL may have it, or
damaged in one place.
"""

import numpy as np
import pytest

from warpfront_models.gcn import machine, waves
from warpfront_spec.errors import Mismatch
from warpfront_spec.retirement import NO_ROW
from warpfront_testbenches.lockstep import stale_loads

SOURCE = """
.macro begin
    s_load_dwordx2 s[8:9], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    v_lshlrev_b32 v1, 2, v0
    v_add_i32 v2, vcc, s8, v1
    v_mov_b32 v3, 0
.endm

// Every wave of every group works on the same words, so most orders give different results.
.kernel races
.shared 1024
    begin
    s_load_dwordx4 s[12:15], s[8:9], 255
    s_movk_i32 s10, 3
    ds_write_b32 v1, v0
    s_barrier
1:  flat_load_dwordx2 v[4:5], v[2:3]
    v_and_b32 v6, 60, v1
    s_waitcnt 0
    ds_add_rtn_u32 v7, v6, v4
    v_cmp_lt_u32 s[16:17], 20, v0
    s_and_saveexec_b64 s[18:19], s[16:17]
    v_xor_b32 v5, v5, v7
    flat_store_byte v[2:3], v5
    s_mov_b64 exec, s[18:19]
    v_lshl_b64 v[8:9], v[4:5], 3
    flat_atomic_xor v10, v[2:3], v9 glc
    ds_cmpst_b32 v6, v7, v10
    s_barrier
    ds_read_b32 v11, v6
    v_readfirstlane_b32 s20, v11
    v_writelane_b32 v11, s20, 7
    s_setreg_b32 hwreg(HW_REG_MODE, 0, 2), s2
    v_cvt_f32_u32 v12, v11
    flat_store_dword v[2:3], v12
    s_sub_u32 s10, s10, 1
    s_cmp_eq_u32 s10, 0
    s_cbranch_scc0 1b
    s_endpgm

.kernel undefined
.shared 512
    begin
    s_mov_b32 exec_hi, 0
    v_mov_b32 v4, 1
    ds_write_b8 v1, v4
    s_mov_b64 exec, -1
    v_not_b32 v5, v4
    v_cmp_eq_u32 s[10:11], 1, v4
    v_readlane_b32 s12, v4, 3
    v_readlane_b32 s13, v4, 35
    v_xor_b32 v6, v5, v0
    s_add_u32 s14, s20, 1
    s_lshl_b32 s15, s14, 1
    ds_read_b32 v7, v1
    ds_read_u16 v8, v1
    ds_add_u32 v1, v0 offset:256
    ds_or_rtn_b32 v9, v1, v0 offset:256
    ds_read_i8 v10, v1 offset:256
    flat_store_dword v[2:3], v4
    flat_load_dword v11, v[2:3]
    v_mov_b32 v12, 0
    flat_atomic_cmpswap v[2:3], v[12:13]
    s_endpgm

.kernel stale
    begin
    s_load_dword s10, s[8:9], 0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v4, 0x1111
    flat_store_dword v[2:3], v4
    v_mov_b32 v4, 0x2222
    flat_store_dword v[2:3], v4
    v_mov_b32 v4, 0x33
    flat_store_byte v[2:3], v4
    s_load_dword s11, s[8:9], 0
    v_mov_b32 v4, 0x4444
    flat_store_dword v[2:3], v4
    s_waitcnt lgkmcnt(0)
    s_endpgm

.kernel dropped
    begin
    s_mov_b32 s10, 16
    s_mov_b32 s11, 0xF000
    buffer_load_dword v4, v1, s[8:11], 0 offen
    s_endpgm

.kernel lost
.shared 4
    ds_write_b32 v4, v0
    v_mov_b32 v1, 0
    ds_read_b32 v2, v1
    ds_read_b32 v3, v4
    s_load_dword s8, s[10:11], 0
    s_endpgm
"""


@pytest.fixture(scope="module")
def kernels(build):
    return build(SOURCE)


def words(count=512):
    return np.random.default_rng(0).integers(0, 2**32, count, np.uint32)


@pytest.fixture(scope="module")
def races(kernels, record):
    return record(kernels["races"], 5, 150, [words()], preset="tiny", seed=1)


def assert_caught(trace, index, message, chunks=(1 << 30, 97)):
    record = trace.records[index]
    for chunk in chunks:
        with pytest.raises(Mismatch, match=message) as caught:
            trace.check(chunk)
        assert f"at cycle {record['cycle']}:" in str(caught.value)
        assert caught.value.wave == record["wave"]
        assert caught.value.pc == record["pc"] - trace.launch.load_address


def flip(trace, index, field, dword=0, lane=0, bits=1):
    trace.rows[trace.records[field][index] + dword, lane] ^= bits


def test_any_order_and_any_chunks(kernels, record):
    results = set()
    for seed, chunk in ((None, 500), (1, 7), (2, 64), (3, 333)):
        x = words()
        record(kernels["races"], 3, 150, [x], preset="tiny", seed=seed).check(chunk)
        results.add(x.tobytes())
    assert len(results) == 4


def test_chunks_of_one_record(kernels, record):
    record(kernels["races"], 1, 100, [words()], seed=4).check(1)


def test_a_mismatch_says_everything(races):
    trace = races.copy()
    index = trace.where("v_lshlrev_b32", wave=10)[0]
    flip(trace, index, "result_row", lane=5, bits=0x100)
    with pytest.raises(Mismatch) as caught:
        trace.check()
    cycle, pc = trace.records["cycle"][index], caught.value.pc
    assert str(caught.value) == (
        f"races: the RTL departs from the model at cycle {cycle}: "
        "lane 5: v1 is 0x00000014 in the RTL and 0x00000114 in the model\n"
        f"  at {races.launch.names.program.source_of(pc)}: begin\n"
        f"  PC {pc:#x} (v_lshlrev_b32_e32 v1, 2, v0)\n"
        "  wave 10 (wave 1 of work-group (3, 0, 0)), lane 5: thread (69, 0, 0)"
    )


@pytest.mark.parametrize(
    ("text", "field", "bits", "message"),
    [
        ("s_movk_i32", "scalar", 1 << 31, "s10 is 0x80000003 in the RTL and 0x00000003"),
        ("s_and_saveexec", "scalar", 1 << 40, r"s\[18:19\] is"),
        ("s_and_saveexec", "exec", 1 << 63, "EXEC, first in lane"),
        ("s_mov_b64", "exec", 1, "EXEC, first in lane"),
        ("s_sub_u32", "exec", 1, "EXEC, first in lane"),
        ("s_sub_u32", "scc", 1, "SCC is 0x1 in the RTL and 0x0"),
        ("s_cmp_eq_u32", "scc", 1, "SCC is"),
        ("s_movk_i32", "scc", 1, "SCC is"),
        ("s_setreg", "mode", 1, "MODE is"),
        ("s_sub_u32", "mode", 0x100, "MODE is"),
        ("v_xor_b32", "exec", 1, "EXEC, first in lane"),
        ("ds_read_b32", "exec", 1, "EXEC, first in lane"),
        ("v_cmp_lt_u32", "scalar", 1 << 63, r"s\[16:17\], first in lane 63"),
        ("v_add_i32", "scalar", 4, "vcc, first in lane 2"),
        ("v_readfirstlane", "scalar", 2, "s20 is"),
        ("v_and_b32", "pc", 1 << 16, r"the PC is .* \(v_and_b32"),
        ("v_and_b32", "slot", 1, "moved from slot"),
        ("v_and_b32", "wave", 1 << 20, "only 15 waves"),
        ("s_load_dwordx2", "slot", 64, r"slot \d+ of 8"),
    ],
)
def test_each_field_of_a_record_is_checked(races, text, field, bits, message):
    trace = races.copy()
    index = trace.where(text, wave=8)[-1]
    trace.records[field][index] ^= bits
    assert_caught(trace, index, message)


@pytest.mark.parametrize(
    ("text", "field", "dword", "lane", "message"),
    [
        ("v_xor_b32", "result_row", 0, 63, "lane 63: v5 is"),
        ("v_lshl_b64", "result_row", 1, 3, "lane 3: v9 is"),
        ("v_cvt_f32_u32", "result_row", 0, 7, "lane 7: v12 is"),
        ("v_writelane", "result_row", 0, 7, "lane 7: v11 is"),
        ("s_load_dwordx4", "result_row", 0, 3, "s15, read from address"),
        ("s_load_dwordx4", "address_row", 0, 0, "the address is"),
        ("flat_load_dwordx2", "result_row", 1, 9, "lane 9: v5, read from address"),
        ("flat_load_dwordx2", "address_row", 1, 9, "lane 9: the address of dword 1"),
        ("flat_store_byte", "data_row", 0, 30, "lane 30: the data of dword 0"),
        ("flat_store_dword", "address_row", 0, 1, "lane 1: the address"),
        ("flat_atomic_xor", "result_row", 0, 2, "lane 2: v10, read from address"),
        ("flat_atomic_xor", "data_row", 0, 2, "lane 2: the data"),
        ("ds_add_rtn", "result_row", 0, 40, "lane 40: v7, read from LDS address 0x20"),
        ("ds_cmpst", "data_row", 0, 0, "lane 0: the data"),
        ("ds_read_b32", "result_row", 0, 1, "lane 1: v11, read from LDS"),
        ("ds_write_b32", "address_row", 0, 1, "lane 1: the address"),
    ],
)
def test_each_kind_of_row_is_checked(races, text, field, dword, lane, message):
    trace = races.copy()
    index = trace.where(text, wave=7)[-1]
    flip(trace, index, field, dword, lane, bits=0x80)
    assert_caught(trace, index, message)


@pytest.mark.parametrize("field", ["result_row", "data_row", "address_row"])
def test_a_missing_row_is_a_mismatch(races, field):
    trace = races.copy()
    index = trace.where("flat_atomic_xor")[5]
    trace.records[field][index] = NO_ROW
    assert_caught(trace, index, f"no {field}")


def test_what_the_record_does_not_promise_is_ignored(races):
    trace = races.copy()
    for index in trace.where("v_xor_b32", wave=0):
        flip(trace, index, "result_row", lane=20)
    for index in trace.where("flat_store_byte", wave=0):
        flip(trace, index, "data_row", lane=21, bits=0x100)
        flip(trace, index, "address_row", lane=20, bits=1 << 31)
    for index in trace.where("v_writelane"):
        flip(trace, index, "result_row", lane=8)
    trace.records["scalar"][trace.where("s_movk_i32")] ^= 1 << 32
    trace.records["address_row"][trace.where("s_load")] = NO_ROW
    trace.check(200)


def test_the_earliest_of_several_faults_is_reported(races):
    trace = races.copy()
    index = trace.where("ds_read_b32")[4]
    flip(trace, index, "result_row")
    trace.records["scalar"][index + 1 :] ^= 0xFFFF
    trace.records["pc"][index + 20 :] += 4
    trace.rows[trace.records["result_row"][index] + 20 :] = 0xDEAD_BEEF
    assert_caught(trace, index, "v11, read from LDS")


def test_a_branch_the_wrong_way(races):
    trace = races.copy()
    index = trace.where("flat_load_dwordx2", wave=4)[1]
    trace.records["pc"][index] = trace.records["pc"][trace.where("s_endpgm")[0]]
    assert_caught(trace, index, r"the PC is .*\(flat_load_dwordx2")


def test_a_lost_record(races):
    trace = races.copy()
    trace.records = np.delete(trace.records, trace.where("v_and_b32", wave=4)[0])
    assert_caught(trace, trace.where("s_waitcnt", wave=4)[1], "the PC is")


def moved(trace, source, place):
    trace = trace.copy()
    trace.records = np.insert(np.delete(trace.records, source), place, trace.records[source])
    return trace


def test_passing_a_barrier_early(races):
    arrivals = [races.where("s_barrier", wave)[1] for wave in (3, 4, 5)]
    source, place = races.where("ds_read_b32", wave=3 + np.argmin(arrivals))[0], max(arrivals)
    late = 3 + np.argmax(arrivals)
    assert_caught(moved(races, source, place), place, f"barrier that wave {late} has not reached")


def test_racing_accesses_must_be_in_their_true_order(kernels, record):
    trace = record(kernels["races"], 2, 64, [words()])
    first, second = trace.where("flat_atomic_xor")[:2]
    assert_caught(moved(trace, second, first), first, "v10, read from address")


def test_a_wave_runs_once(races):
    trace = races.copy()
    trace.records = np.append(trace.records, trace.records[trace.records["wave"] == 2][:1])
    assert_caught(trace, -1, "already ended")


def test_two_waves_cannot_share_a_slot(races):
    trace = races.copy()
    first, second = trace.where("s_load_dwordx2")[:2]
    trace.records["slot"][second] = trace.records["slot"][first]
    assert_caught(trace, second, "another wave still holds")


def test_every_wave_must_run_to_its_end(races):
    trace = races.copy()
    trace.records = trace.records[:-1]
    with pytest.raises(Mismatch, match=f"wave {races.records['wave'][-1]} never ended"):
        trace.check()
    trace.records = races.records[:0]
    with pytest.raises(Mismatch, match="wave 0 never started"):
        trace.check()


@pytest.mark.parametrize(("offset", "place"), [(5, "element 1"), (2148, "100 bytes past the end")])
def test_final_memory_must_agree_in_buffers_and_between_them(races, offset, place):
    trace = races.copy()
    trace.after[trace.launch.regions[-1].start + offset] ^= 1
    with pytest.raises(Mismatch, match=f"afterwards the byte at .*{place} of argument 0"):
        trace.check()


def test_lanes_dropped_by_a_range_check_must_read_zero(kernels, record):
    trace = record(kernels["dropped"], 1, 64, [words()])
    (index,) = trace.where("buffer_load")
    flip(trace, index, "address_row", lane=4)
    trace.check()
    flip(trace, index, "result_row", lane=4)
    assert_caught(trace, index, "lane 4: v4 is 0x00000001")


@pytest.fixture
def undefined(kernels, record, monkeypatch):
    """A run in which registers and LDS begin with rubbish, as in the RTL."""
    rng = np.random.default_rng(0)

    def seat(self, seats, slots, numbers, clean=machine.Machine.seat):
        clean(self, seats, slots, numbers)
        for storage in (self._scalars, self._vectors, self._memories._seats):
            storage[:] = rng.integers(0, np.iinfo(storage.dtype).max, storage.shape)
        self._vectors[:, 13] = 1  # a compare value that matches, where the model's would not
        waves.start(self.waves(slots), self._launch.descriptor, numbers, slots)

    monkeypatch.setattr(machine.Machine, "seat", seat)
    return record(kernels["undefined"], 1, 64, [words()])


def test_undefined_inputs_may_give_anything(undefined):
    undefined.check(1)
    undefined.check(5)


@pytest.mark.parametrize(
    ("text", "field", "lane", "bits"),
    [
        ("v_not_b32", "result_row", 31, 1),  # a lane that had been written
        ("v_xor_b32", "result_row", 40, 1),  # what was adopted is now defined
        ("ds_read_b32", "result_row", 31, 1),  # the one byte that had been written
        ("ds_read_u16", "result_row", 40, 0x100),  # as the read before it saw
        ("ds_read_u16", "result_row", 40, 0x10000),
        ("ds_read_i8", "result_row", 40, 1),  # follows from what the atomic returned
        ("flat_store_dword", "data_row", 31, 1),
        ("flat_load_dword", "result_row", 40, 1),  # what the RTL said it stored
        ("v_cmp_eq_u32", "scalar", None, 1 << 31),
        ("v_readlane_b32 s12", "scalar", None, 1),
        ("s_lshl_b32", "scalar", None, 1),
    ],
)
def test_defined_inputs_beside_them_are_still_checked(undefined, text, field, lane, bits):
    (index,) = undefined.where(text)
    if lane is None:
        undefined.records[field][index] ^= bits
    else:
        flip(undefined, index, field, lane=lane, bits=bits)
    assert_caught(undefined, index, "in the RTL", chunks=(100, 3))


def test_undefined_addresses_go_where_the_rtl_says(kernels, record):
    trace = record(kernels["lost"], 1, 64, [], bounds=False)
    flip(trace, trace.where("ds_read_b32 v3")[0], "result_row")
    flip(trace, trace.where("s_load_dword")[0], "result_row")
    trace.check()
    (index,) = trace.where("ds_read_b32 v2")
    flip(trace, index, "result_row")
    assert_caught(trace, index, "0x0000003e in the RTL and 0x0000003f")


@pytest.mark.parametrize("chunk", [1, 100])
def test_a_scalar_load_may_see_any_value_that_its_word_held(kernels, record, monkeypatch, chunk):
    monkeypatch.setattr(stale_loads, "_RECENT_VALUES", 1)
    trace = record(kernels["stale"], 1, 64, [np.full(64, 0xABCD, np.uint32)])
    (index,) = trace.where("s_load_dword s11")
    for value in (0xABCD, 0x1111, 0x2222, 0x2233, 0x4444):
        trace.rows[trace.records["result_row"][index], 0] = value
        trace.check(chunk)
    for value in (0, 0x11CD, 0x4445):
        trace.rows[trace.records["result_row"][index], 0] = value
        assert_caught(trace, index, "s11, read from address", chunks=[chunk])


def test_a_trace_of_rubbish_is_a_mismatch_and_no_crash(races):
    rng = np.random.default_rng(0)
    for_observers = ("cycle", "shared", "conflicts")  # no instruction's result
    for field in (name for name in races.records.dtype.names if name not in for_observers):
        trace = races.copy()
        column = trace.records[field][300:]
        limits = np.iinfo(column.dtype)
        column[:] = rng.integers(limits.min, limits.max, len(column), column.dtype)
        with pytest.raises(Mismatch):
            trace.check()
    for shuffled in ("pc", "wave", "address_row"):
        trace = races.copy()
        trace.records[shuffled][300:] = rng.permutation(trace.records[shuffled][300:])
        with pytest.raises(Mismatch):
            trace.check()
