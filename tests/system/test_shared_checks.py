"""Races in shared memory, and reads of what was never written."""

import random
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

import warpfront as wf
from warpfront.workloads import WORKLOADS, run_workload
from warpfront_testbenches.shared_checks.races import Races
from warpfront_testbenches.shared_checks.touches import TOUCH, Group, Kind

SOURCE = """
#define KERNEL(name) __global__ void name(int *x)
#define TILE __shared__ int tile[256]; int i = threadIdx.x
KERNEL(no_barrier) { TILE; tile[i] = x[i];
    x[i] = tile[blockDim.x - 1 - i]; }
KERNEL(too_soon) { TILE; tile[i] = x[i]; __syncthreads();
    x[i] = tile[blockDim.x - 1 - i];
    ((volatile int *)tile)[i] = 0; }
KERNEL(all_write) { TILE; tile[x[0]] = i; __syncthreads(); x[i] = tile[0]; }
KERNEL(atomic_and_read) { TILE; tile[i] = 0; __syncthreads();
    atomicAdd(&tile[x[i]], 1); x[i] = ((volatile int *)tile)[0]; }
KERNEL(byte_in_word) { TILE; tile[i] = 0; __syncthreads();
    ((volatile char *)tile)[4 * (i ^ 1) + 1] = 1; x[i] = ((volatile int *)tile)[i]; }
KERNEL(through_pointer) { TILE; int *p = x[0] ? x : tile; p[i] = i; x[i] = p[i ^ 1]; }
KERNEL(unwritten) { TILE; if (i < 20) tile[i] = i; __syncthreads(); x[i] = tile[i]; }
KERNEL(not_cleared) { TILE; atomicAdd(&tile[x[i] + 3], 1); __syncthreads(); x[i] = tile[3]; }
KERNEL(half_written) { TILE; ((short *)tile)[2 * i] = i; __syncthreads();
    x[i] = ((short *)tile)[x[i] + 1]; }
KERNEL(float_too_soon) { TILE; tile[i] = 0; __syncthreads();
    atomicAdd((float *)tile, 1.0f); x[i] = ((volatile int *)tile)[0]; }
KERNEL(second_group) { TILE; if (!blockIdx.x) tile[i] = i; __syncthreads(); x[i] = tile[i]; }

KERNEL(sound) { TILE; tile[i] = x[i]; __syncthreads(); x[i] = tile[blockDim.x - 1 - i]; }
KERNEL(one_value) { TILE; tile[x[0]] = 7; __syncthreads(); x[i] = tile[0] - 7; }
KERNEL(atomics) { TILE; tile[i] = 0; __syncthreads(); atomicAdd(&tile[x[i]], 1); }
KERNEL(floats) { TILE; tile[i] = 0; __syncthreads();
    atomicAdd((float *)tile + x[i], 1.0f); }
KERNEL(padded) { __shared__ struct alignas(4) { short used, padding; } tile[256];
    int i = threadIdx.x; tile[i].used = i; __syncthreads(); x[i] = ((volatile int *)tile)[i ^ 1]; }
KERNEL(own_bytes) { TILE; ((char *)tile)[i] = i; __syncthreads(); x[i] = 0 * tile[i / 4]; }
KERNEL(in_a_warp) { TILE; tile[i] = x[i]; __syncwarp(); x[i] = tile[i ^ 1]; }
KERNEL(early_exit) { TILE; if (i >= 64) return; tile[i] = 0; __syncthreads(); x[i] = tile[63 - i]; }
__global__ __launch_bounds__(64) void lone_wave(int *x) {
    TILE; tile[i] = x[i]; __syncthreads(); x[i] = tile[63 - i]; }
"""
WRONG = {
    "no_barrier": r"race in shared memory: one thread \w+ element \d+ of .*tile(?s:.*)and another",
    "too_soon": r"race(?s:(?=.*:7: x\[i\] = tile)(?=.*:8: ).*)with no barrier",
    "all_write": r"one thread writes element 0 of(?s:.*)another writes it",
    "atomic_and_read": r"race(?s:(?=.*updates)(?=.*reads))",
    "byte_in_word": r"race in shared memory: one thread \w+ byte 1 of element",
    "through_pointer": "race in shared memory",
    "unwritten": r"reads element \d+ of .*tile, which its work-group has not written",
    "not_cleared": r"updates element 3 of .*tile, which its work-group has not written",
    "float_too_soon": r"race(?s:(?=.*updates)(?=.*reads))",
    "half_written": r"reads byte 2 of element 0 of",
    "second_group": r"has not written(?s:.*)work-group \(1, 0, 0\)",
}
SOUND = ("sound", "one_value", "atomics", "own_bytes", "in_a_warp", "early_exit", "lone_wave")
SOUND += ("floats", "padded")


@pytest.fixture(
    scope="module",
    params=[(arch, engine) for arch in ("gcn", "fermi") for engine in ("model", "native")],
    ids="-".join,
)
def module(request, devices):
    arch, engine = request.param
    return devices("tiny", engine, arch=arch, check_shared=True, check=False).compile(
        SOURCE, "cuda"
    )


@pytest.mark.parametrize("threads", [32, 256])
@pytest.mark.parametrize("kernel", WRONG)
def test_wrong_kernels(module, kernel, threads):
    x = np.zeros(256, np.int32)
    with pytest.raises(wf.DeviceFault, match=WRONG[kernel]):
        module[kernel].launch(2, threads, [x])
    assert not x.any()


@pytest.mark.parametrize("kernel", SOUND)
def test_sound_kernels(module, kernel):
    threads = 64 if kernel == "lone_wave" else 256
    assert module[kernel].launch(3, threads, [np.zeros(256, np.int32)]).counters["waves"] >= 3


def test_the_checks_are_off_by_default_and_races_come_alone():
    args = [np.zeros(64, np.int32)]
    wf.Device("gcn", engine="model").compile(SOURCE, "cuda")["no_barrier"].launch(1, 64, args)
    module = wf.Device("gcn", engine="model", check_races=True).compile(SOURCE, "cuda")
    module["unwritten"].launch(1, 64, args)
    with pytest.raises(wf.DeviceFault, match="race"):
        module["no_barrier"].launch(1, 64, args)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["opencl", "cuda"])
@pytest.mark.parametrize("arch", ["gcn", "fermi"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_no_workload_is_accused(devices, name, arch, language):
    device = devices("full", "model", arch=arch, check_shared=True)
    size = WORKLOADS[name].default_size // 3
    assert run_workload(device, name, size, language=language).disagreement is None


def is_race(a, b):
    """The rule, for one pair of touches in one group."""
    overlap = range(max(a.address, b.address), min(a.address + a.size, b.address + b.size))
    apart = a.barriers != b.barriers if a.wave != b.wave else a.syncs != b.syncs or a.lane == b.lane
    kinds = {Kind.UPDATE if each.kind == Kind.SWAP else each.kind for each in (a, b)}
    if apart or not overlap:
        return False
    if len(kinds) == 2:
        return Kind.WRITE in kinds or Kind.PEEK not in kinds

    def byte(touch, at):
        return touch.value >> 8 * (at - touch.address) & 0xFF

    return a.kind == Kind.WRITE and any(byte(a, at) != byte(b, at) for at in overlap)


def test_the_first_race_is_found_however_the_trace_is_cut():
    raced = 0
    for seed in range(300):
        draw, touches, counts = random.Random(seed), [], [[0, 0], [0, 0]]
        for order in range(draw.randrange(2, 12)):
            wave, size = draw.randrange(2), draw.choice([1, 2, 4, 4])
            counts[wave][1] += draw.random() < 0.3
            if draw.random() < 0.3 and counts[wave][0] <= counts[1 - wave][0]:
                counts[wave] = [count + 1 for count in counts[wave]]
            where = draw.randrange(0, 8, size), draw.choice([0, 0, 0x100]), draw.randrange(2), size
            touches.append((order, wave, *counts[wave], 0, *where, draw.choice(list(Kind)), 0))
        plain = [SimpleNamespace(**dict(zip(TOUCH.names, each, strict=True))) for each in touches]
        first = min((b.order for a, b in combinations(plain, 2) if is_race(a, b)), default=None)

        races, cut = Races(SimpleNamespace(waves_per_group=2)), draw.randrange(len(touches))
        found = None
        for end, part in ((cut, touches[:cut]), (len(touches), touches[cut:])):
            barriers = [max([0] + [t.barriers for t in plain[:end] if t.wave == w]) for w in (0, 1)]
            found = found or races.find(np.array(part, TOUCH), {0: Group(barriers, [], [])})
        assert (found and found[1]["order"]) == first
        assert not found or is_race(*(plain[each["order"]] for each in found))
        raced += first is not None
    assert 50 < raced < 280
