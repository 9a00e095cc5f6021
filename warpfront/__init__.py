"""GPU cores that run ordinary kernels, cycle by cycle. These names are the public API."""

from warpfront_spec.errors import (
    CompileError,
    ConfigError,
    DeviceFault,
    Hang,
    LaunchError,
    Mismatch,
    WarpfrontError,
)
from warpfront_testbenches.arguments import Local
from warpfront_testbenches.heap import DeviceBuffer

from .profile.trace import Trace
from .runtime.device import Device
from .runtime.kernel import Kernel, Run
from .runtime.module import Module

__all__ = [
    "CompileError",
    "ConfigError",
    "Device",
    "DeviceBuffer",
    "DeviceFault",
    "Hang",
    "Kernel",
    "LaunchError",
    "Local",
    "Mismatch",
    "Module",
    "Run",
    "Trace",
    "WarpfrontError",
]
