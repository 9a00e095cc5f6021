import re
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import warpfront as wf
from warpfront.workloads import WORKLOADS, run_workload
from warpfront.workloads.runner import disagreement, pose

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tiny():
    device = wf.Device("gcn", "tiny", engine="model", fp64=True)
    device.load = cache(device.load)
    return device


@pytest.mark.parametrize("name", WORKLOADS)
def test_agrees_with_its_reference_at_awkward_sizes(tiny, name):
    sizes = (1, 35) if WORKLOADS[name].dimensions == 2 else (1, 2, 513)
    for size in sizes:
        assert run_workload(tiny, name, size, seed=size).disagreement is None


@pytest.mark.parametrize(
    ("name", "size", "launches"),
    [
        ("scan", 66000, 5),
        ("bitonic", 2500, 10),
        ("reduction", 1025, 2),
        ("fft", 2048, 6),
        ("lu", 16, 1),
        ("lu", 17, 4),
    ],
)
def test_sizes_that_need_several_launches(tiny, name, size, launches):
    run = run_workload(tiny, name, size)
    assert (run.disagreement, run.launches) == (None, launches)


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_reference_notices_a_slightly_wrong_answer(tiny, name):
    problem = pose(WORKLOADS[name], tiny.config, 33, 0)
    result = problem.expected.astype(problem.buffers[problem.output].dtype)
    assert disagreement(problem, result) is None
    assert disagreement(problem, problem.buffers[problem.output]) is not None

    largest = abs(result).argmax()
    share = {"float32": 2e-5, "float64": 1e-13}.get(result.dtype.name)
    result.flat[largest] += abs(result.flat[largest]) * share if share else 1
    assert disagreement(problem, result).startswith("1 of")
    assert disagreement(replace(problem, tolerance=np.inf), result * np.nan) is not None


@pytest.mark.parametrize("language", ["opencl", "cuda"])
@pytest.mark.parametrize(("arch", "size"), [("fermi", 97), ("gcn", 193)])
def test_sgemm_is_right_in_a_whole_tile_and_at_its_edges(arch, size, language):
    device = wf.Device(arch, engine="model")
    assert run_workload(device, "sgemm", size, language=language).disagreement is None


def test_the_host_stops_when_a_search_or_a_clustering_is_done(tiny):
    search = run_workload(tiny, "bfs", 200)
    levels = search.outputs["levels"]
    assert (search.launches, levels.min()) == (levels.max() + 1, -1)
    # One pixel is painted in the first round, and the second finds no change.
    assert [k.name for k in run_workload(tiny, "kmeans", 1).kernels] == [
        "assign",
        "recentre",
        "assign",
    ]


@pytest.mark.parametrize("arch", ["gcn", "fermi"])
def test_lu_says_which_setting_gives_fp64(arch):
    with pytest.raises(wf.CompileError, match=r"lu needs FP64.*--set fp64=true"):
        run_workload(wf.Device(arch, "tiny", engine="model"), "lu")


def test_the_manual_has_each_workload_with_its_default_size():
    manual = (ROOT / "docs" / "workloads.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `(\w+)` \|.*?\| ([\d,]+) \|", manual)
    assert rows == [(name, f"{each.default_size:,}") for name, each in WORKLOADS.items()]


@pytest.mark.parametrize("arch", ["gcn", "fermi"])
def test_the_multi_kernel_example(tmp_path, arch):
    command = [sys.executable, ROOT / "examples" / "equalize.py", arch]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(\w+): [\d,]+ cycles", done.stdout) == ["count", "tabulate", "look_up"]


def test_the_seed_decides_the_inputs(tiny):
    first, again, other = (run_workload(tiny, "saxpy", 9, seed=s).outputs["y"] for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("matmul", 0, "size must be"),
        ("matmul", 10**6, "cannot fit"),
        ("ffft", 1, "unknown workload"),
    ],
)
def test_refusals(tiny, name, size, message):
    with pytest.raises(wf.LaunchError, match=message):
        run_workload(tiny, name, size)
