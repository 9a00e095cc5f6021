"""Runs a workload's OpenCL source through pyopencl, in a process that `oclgrind` has started."""

import os
from time import perf_counter
from typing import Any

import numpy as np

from warpfront_spec.errors import ConfigError
from warpfront_testbenches.arguments import Local

from ..runtime.device import Device
from ..workloads.catalogue import require_workload
from ..workloads.runner import disagreement, pose


def on_oclgrind(device: Device, name: str, size: int) -> tuple[float, str | None]:
    """The seconds that its launches take, and any disagreement with the reference.

    `device` only compiles the source, for the types of the kernels' parameters.
    """
    os.environ["PYOPENCL_NO_CACHE"] = "1"
    import pyopencl as cl

    platform = cl.get_platforms()[0]
    if platform.name != "Oclgrind":
        raise ConfigError(f"under oclgrind, pyopencl finds {platform.name} and not Oclgrind")
    workload, context = require_workload(name), cl.Context(platform.get_devices())
    problem, queue = pose(workload, device.config, size, 0), cl.CommandQueue(context)
    module = device.load(workload.source())
    program = cl.Program(context, workload.source().read_text()).build()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {key: cl.Buffer(context, flags, hostbuf=a) for key, a in problem.buffers.items()}

    def read(key: str) -> np.ndarray:
        cl.enqueue_copy(queue, array := np.empty_like(problem.buffers[key]), buffers[key])
        return array

    def converted(arg: Any, dtype: Any) -> Any:
        if isinstance(arg, Local):
            return cl.LocalMemory(arg.nbytes)
        return buffers[arg] if isinstance(arg, str) else dtype.type(arg)

    seconds = 0.0
    for step in problem.launches(read):
        kernel, parameters = cl.Kernel(program, step.kernel), module[step.kernel]._image.parameters
        kernel.set_args(*map(converted, step.args, (each.dtype for each in parameters or ())))
        block = np.atleast_1d(step.block)
        threads, began = (block * step.grid).tolist(), perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, threads, block.tolist())
        queue.finish()
        seconds += perf_counter() - began
    return seconds, disagreement(problem, read(problem.output))
