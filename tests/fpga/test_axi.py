"""The exported chip among bus models that we did not write."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from warpfront.compiler import Options, compile_file
from warpfront_spec.config import configure
from warpfront_spec.registers import REGISTERS, Command, Status, launch_words
from warpfront_testbenches.abi import Shape
from warpfront_testbenches.heap import Heap
from warpfront_testbenches.plan import plan_launch

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy.cl"


@pytest.mark.parametrize(
    ("arch", "port_bytes"),
    [
        pytest.param("gcn", 4, marks=pytest.mark.ci),
        pytest.param("fermi", 16, marks=pytest.mark.slow),
    ],
)
def test_cocotbext_axi_drives_a_kernel(command, needs, monkeypatch, tmp_path, arch, port_bytes):
    needs("iverilog")
    config, threads = configure(arch, "tiny"), 64
    x, y = np.arange(threads, dtype=np.float32), np.full(threads, 0.5, np.float32)
    plan = plan_launch(
        config,
        Heap(config.memory_bytes),
        compile_file(SAXPY, Options(config))[0].image,
        Shape.of(1, threads),
        [3.0, x, y, threads],
        dynamic_shared_bytes=0,
        bounds=True,
        large_l1=None,
        pointees=(),
    )
    address = {name: register.address for name, register in REGISTERS.items()}
    job = {
        "before": {at: data.tobytes() for at, data in plan.copies if data.size},
        "registers": launch_words(plan.launch.descriptor)
        | {address["command"]: int(Command.START)},
        "expected": {
            address["status"]: int(Status.DONE),
            address["waves"]: threads // config.wave_size,
        },
        "result": (plan.arrays[1].region.start, (3 * x + y).tobytes()),
    }
    Path("job").write_bytes(pickle.dumps(job))

    result = command(f"export --arch {arch} --preset tiny --set dram_port_bytes={port_bytes}")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner, top = get_runner("icarus"), result["top"]
    # As SystemVerilog, Icarus would leave unknown any `always @*` whose inputs never change.
    runner.build(
        sources=[result["file"]], hdl_toplevel=top, build_args=["-g2005"], timescale=("1ns", "1ps")
    )
    environment = {"JOB": str(tmp_path / "job"), "COCOTB_LOG_LEVEL": "WARNING"}
    assert get_results(runner.test("axi_bench", top, extra_env=environment)) == (1, 0)
