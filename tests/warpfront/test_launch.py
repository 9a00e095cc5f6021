"""The public API from load to results, and the launch ABI as compiled code uses it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warpfront as wf

OPENCL = """
typedef float real;
typedef struct { char tag; real weights[2]; long total; } Record;

__kernel void saxpy(real a, __global const real *x, __global real *y, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

__kernel void values(__global long *out, char a, ushort b, ulong c, float3 d, Record e,
                     __global int *optional) {
    long all[] = {a, b, c, d.x, d.z, e.tag, e.weights[1], e.total, optional == NULL};
    for (int i = 0; i < 9; i++)
        out[i] = all[i];
}

__kernel void geometry(__global uint *out, int d) {
    size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
             + get_global_id(0);
    vstore4((uint4)(get_local_id(d), get_group_id(d), get_local_size(d), get_num_groups(d)),
            2 * i, out);
    vstore4((uint4)(get_global_id(d), get_global_size(d), get_global_offset(d), get_work_dim()),
            2 * i + 1, out);
}

__kernel void three_locals(__global int *out, __local char *bytes, __local int4 *vectors) {
    __local short own[65];
    int i = get_local_id(0);
    own[i] = i, bytes[i] = 2 * i, vectors[i] = 3 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[2 - i] + bytes[2 - i] + vectors[2 - i].w;
}

__kernel void private_array(__global int *io) {
    int i = get_global_id(0), table[300];
    for (int k = 0; k < 300; k++)
        table[k] = i * k;
    io[i] = table[io[i]];
}

__kernel void spin(__global volatile int *flag) {
    flag[1] = 7;
    while (flag[0] == 0) {}
}

__kernel __attribute__((reqd_work_group_size(512, 1, 1))) void wide(__global int *out) {
    out[get_local_id(0)] = 1;
}
"""

CUDA = """
__device__ int launches = 10;
__device__ int *counter = &launches;
__global__ void count(int *out) { *out = ++*counter; }

__global__ void dynamic(int *io) {
    __shared__ char offset[3];
    extern __shared__ int staged[];
    offset[threadIdx.x % 3] = 100;
    staged[threadIdx.x] = io[threadIdx.x];
    __syncthreads();
    io[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x] + offset[io[threadIdx.x] % 3];
}

__device__ __noinline__ void add_to(int *place, int value) { *place += value; }
__global__ void spaces(int *io) {
    __shared__ int in_lds[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x, in_scratch = i;
    in_lds[threadIdx.x] = 2 * i;
    add_to(&in_scratch, 1), add_to(&in_lds[threadIdx.x], 10), add_to(&io[i], 100);
    io[i] += in_scratch + in_lds[threadIdx.x];
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int square(int n) { return n * n; }
__device__ int (*functions[])(int) = {fibonacci, square};
__global__ void indirect(int *io) { io[threadIdx.x] = functions[threadIdx.x % 2](io[threadIdx.x]); }

extern "C" __global__ void typed(float4 *out, float a, int b, bool c, uint2 d) {
    *out = make_float4(a, b, c, d.y);
}
"""


@pytest.fixture(scope="module")
def opencl(device):
    return device.compile(OPENCL, "opencl")


@pytest.fixture(scope="module")
def cuda(device):
    return device.compile(CUDA, "cuda")


def floats(*values):
    return np.array(values, np.float32)


def test_the_example_runs_from_anywhere(tmp_path):
    script = Path(__file__).parents[2] / "examples" / "saxpy.py"
    output = subprocess.check_output([sys.executable, script, "model"], cwd=tmp_path, text=True)
    assert "y = [1. 3. 5. 7.]" in output


def test_numbers_take_the_parameters_type(opencl):
    y = floats(1, 1, 1)
    run = opencl["saxpy"].launch(1, np.int64(64), [2, floats(1, 2, 3), y, np.float64(2)])
    assert y.tolist() == [3, 5, 1]
    assert run.counters["instructions"] == len(opencl["saxpy"].disassembly.splitlines()) - 1


def test_small_wide_vector_and_struct_values(opencl, cuda):
    out = np.zeros(9, np.int64)
    opencl["values"].launch(1, 1, [out, -3, 65535, 2**62 + 1, (1, 2, 3), (4, (5, 6), -7), None])
    assert out.tolist() == [-3, 65535, 2**62 + 1, 1, 3, 4, 6, -7, 1]
    vector = np.zeros(4, np.float32)
    cuda["typed"].launch(1, 1, [vector, 1, 2.0, True, (3, 4)])
    assert vector.tolist() == [1, 2, 1, 4]


@pytest.mark.parametrize("d", range(4))
def test_work_item_functions(opencl, d):
    grid, block = (2, 3, 4, 1), (7, 5, 3, 1)
    out = np.zeros((12, 15, 14, 8), np.uint32)
    opencl["geometry"].launch(grid[:3], block[:3], [out, d])
    ids = np.indices((1, 12, 15, 14))[3 - d, 0]
    expected = (ids % block[d], ids // block[d], block[d], grid[d], ids, grid[d] * block[d], 0, 3)
    np.testing.assert_array_equal(out, np.stack(np.broadcast_arrays(*expected), axis=-1))


def test_local_arguments_follow_the_kernels_own(opencl):
    out = np.zeros(3, np.int32)
    opencl["three_locals"].launch(1, 3, [out, wf.Local(3), wf.Local(48)])
    assert out.tolist() == [12, 6, 0]
    assert opencl["three_locals"].shared_bytes == 130
    with pytest.raises(wf.DeviceFault, match=r"LDS|shared"):
        opencl["three_locals"].launch(1, 3, [out, wf.Local(3), wf.Local(32)])


def test_dynamic_shared_memory(cuda):
    io = np.arange(70, dtype=np.int32)
    cuda["dynamic"].launch(1, 70, [io], shared_bytes=280)
    assert io.tolist() == list(range(169, 99, -1))


def test_scratch_is_private_to_each_thread_with_more_waves_than_slots(opencl):
    index = np.random.default_rng(0).integers(300, size=43 * 64, dtype=np.int32)
    io = index.copy()
    opencl["private_array"].launch(43, 64, [io])
    np.testing.assert_array_equal(io, index * np.arange(io.size))
    assert opencl["private_array"].spill_bytes >= 1200


def test_generic_pointers_reach_every_space(cuda):
    io = np.zeros(256, np.int32)
    cuda["spaces"].launch(2, 128, [io])
    np.testing.assert_array_equal(io, 3 * np.arange(256) + 111)


def test_recursion_and_function_pointers(cuda):
    io = np.array([7, 7, 5, 5], np.int32)
    cuda["indirect"].launch(1, 4, [io])
    assert io.tolist() == [13, 49, 5, 25]


def test_device_variables_last_between_launches(cuda, opencl):
    out = np.zeros(1, np.int32)
    cuda["count"].launch(1, 1, [out])
    opencl["saxpy"].launch(1, 1, [1, floats(1), floats(1), 1])
    with pytest.raises(wf.DeviceFault):
        cuda["count"].launch(1, 1, [None])
    cuda["count"].launch(1, 1, [out])
    assert out[0] == 12


def test_a_device_buffer_keeps_its_contents(device, opencl):
    original = floats(1, 2).reshape(2, 1)
    y = device.to_device(original)
    for warm in (False, True, False):
        opencl["saxpy"].launch(1, 2, [1, y, y, 2], warm=warm)
    assert (y.numpy().tolist(), original.tolist()) == ([[8], [16]], [[1], [2]])


@pytest.mark.parametrize(
    "view",
    [lambda a: a[::2], lambda a: a.reshape(2, 4).T, lambda a: a[::-1], lambda a: a.astype(">f4")],
)
def test_any_layout_is_written_back_in_place(opencl, view):
    y = view(np.arange(8, dtype=np.float32))
    x = np.arange(y.size, dtype=np.float32).reshape(y.shape)
    expected = 10 * x + y
    opencl["saxpy"].launch(1, 64, [10, x, y, y.size])
    np.testing.assert_array_equal(y, expected)


def test_one_array_twice_and_empty_arrays(opencl):
    y = floats(1, 2)
    opencl["saxpy"].launch(1, 64, [2, y, y, 2])
    assert y.tolist() == [3, 6]
    opencl["saxpy"].launch(1, 64, [2, floats(), floats(), 0])


def test_an_array_whose_elements_share_memory_cannot_take_a_result(opencl):
    y = np.lib.stride_tricks.as_strided(floats(1), (2,), (0,))
    opencl["saxpy"].launch(1, 2, [1, y, floats(0, 0), 2])
    with pytest.raises(wf.LaunchError, match="share memory"):
        opencl["saxpy"].launch(1, 2, [1, floats(1, 2), y, 2])
    assert y.tolist() == [1, 1]


def test_settings_may_be_numpy_numbers_and_the_cycle_limit_infinite():
    device = wf.Device("fermi", engine="model", dram_latency=np.int64(7), fp64=np.False_)
    assert (device.config.dram_latency, device.config.fp64) == (7, False)
    run = device.compile("EXIT", "asm")["kernel"].launch(1, 1, [], max_cycles=float("inf"))
    assert run.counters["instructions"] == 1


def test_a_declared_group_size_may_pass_256(opencl):
    out = np.zeros(512, np.int32)
    opencl["wide"].launch(1, 512, [out])
    assert out.all()
    with pytest.raises(wf.LaunchError, match=r"requires a work-group of \(512, 1, 1\)"):
        opencl["wide"].launch(1, 64, [out])


X = np.zeros(8, np.float32)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"args": [1, X, X]}, r"saxpy\(real a, .* takes 4 arguments, but got 3"),
        ({"args": X}, "args must be a list"),
        ({"args": [X, X, X, 1]}, r"argument 0 \(a\).*needs a number"),
        ({"args": ["2", X, X, 1]}, "needs a number"),
        ({"args": [None, X, X, 1]}, "needs a number, not None$"),
        ({"args": [1e40, X, X, 1]}, "does not fit in float32"),
        ({"args": [1, 3, X, 1]}, r"argument 1 \(x\).*needs a numpy array"),
        ({"args": [1, [1.0], X, 1]}, "needs a numpy array"),
        ({"args": [1, wf.Local(4), X, 1]}, "needs a numpy array"),
        ({"args": [1, np.zeros(8), X, 1]}, "array of float32, not float64"),
        ({"args": [1, X, X.astype(np.int32), 1]}, "array of float32, not int32"),
        ({"args": [1, X, X.astype(object), 1]}, "cannot be copied"),
        ({"args": [1, X, X, 1.5]}, r"argument 3 \(n\).*whole number"),
        ({"args": [1, X, X, 2**31]}, "does not fit in int32"),
        ({"args": [1, X, X, float("nan")]}, "does not fit in int32"),
        ({"args": [1, X[:5], X[3:], 1]}, "overlap"),
        ({"grid": 0}, "grid must be"),
        ({"grid": 1.0}, "grid must be"),
        ({"block": (1, 1, 1, 1)}, "block must be"),
        ({"grid": 2**31}, "too large"),
        ({"block": 257}, "at most 256 threads"),
        ({"shared_bytes": 65537}, r"cannot fit.*shared memory \(LDS\)"),
        ({"shared_bytes": -1}, "shared_bytes must be"),
        ({"max_cycles": 0}, "max_cycles must be"),
        ({"max_cycles": float("nan")}, "max_cycles must be"),
        ({"trace": X}, "trace must be True or False"),
        ({"warm": "no"}, "warm must be True or False"),
        ({"bounds": X}, "bounds must be True or False"),
        ({"vcd": "nowhere/wave.vcd"}, "cannot write a waveform"),
    ],
)
def test_refusals(opencl, change, message):
    with pytest.raises(wf.LaunchError, match=message):
        opencl["saxpy"].launch(**{"grid": 1, "block": 64, "args": [1, X, X, 1], **change})


def test_the_model_has_neither_clock_nor_signals(tmp_path):
    kernel = wf.Device("gcn", engine="model").compile("s_endpgm", "asm")["kernel"]
    assert kernel.launch(1, 1, []).cycles is None
    with pytest.raises(wf.LaunchError, match="model engine"):
        kernel.launch(1, 1, [], vcd=tmp_path / "wave.vcd")
    with pytest.raises(wf.LaunchError, match="model engine cannot record a trace"):
        kernel.launch(1, 1, [], trace=True)


def test_a_buffer_belongs_to_its_device(opencl):
    foreign = wf.Device("gcn", engine="model").to_device(X)
    with pytest.raises(wf.LaunchError, match="another device"):
        opencl["saxpy"].launch(1, 1, [1, foreign, X, 1])


def test_a_fault_gives_its_place_and_changes_nothing(opencl):
    saxpy, x, y = opencl["saxpy"], np.ones(200, np.float32), np.ones(130, np.float32)
    with pytest.raises(wf.DeviceFault, match=r"(?s)argument 2 \(y\).*source\.cl:8") as caught:
        saxpy.launch(4, 64, [1, x, y, 131])
    (line,) = (
        line for line in saxpy.disassembly.splitlines() if f"; {caught.value.pc:#06x}" in line
    )
    assert (caught.value.wave, line.split()[0]) == (2, "flat_load_dword")
    assert set(y) == {1}
    saxpy.launch(4, 64, [1, x, y, 131], bounds=False)
    assert set(y) == {2}


def test_a_hang_changes_nothing(opencl):
    flag = np.zeros(2, np.int32)
    with pytest.raises(wf.Hang) as caught:
        opencl["spin"].launch(1, 1, [flag], max_cycles=500)
    assert (caught.value.wave, flag.tolist()) == (0, [0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arch": "rdna"}, "unknown architecture"),
        ({"preset": "huge"}, "unknown preset"),
        ({"preset": "gf100"}, "gf100 is for the architecture fermi"),
        ({"engine": "fpga"}, "unknown engine"),
        ({"check": "no"}, "check must be"),
        ({"lanes": 5}, "lanes must be"),
        ({"dram_latncy": 5}, "did you mean dram_latency"),
    ],
)
def test_impossible_devices(arguments, message):
    with pytest.raises(wf.ConfigError, match=message):
        wf.Device(**{"arch": "gcn", **arguments})
