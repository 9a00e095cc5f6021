"""The `Simulator` protocol over any simulation of a chip. The work of each clock is harness.c's."""

import ctypes
from collections.abc import Collection
from ctypes import c_uint64, c_void_p
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warpfront_spec.config import ChipConfig
from warpfront_spec.errors import ConfigError, DeviceFault, LaunchError

from ...build_cache import cached, fingerprint
from ...host_compiler import build_library, load_library
from ...progress import progress
from ..waveform import Waveform
from .camera import Camera
from .design import Rtl

_BUSES = ("control", "host", "dram")
_REGISTER_BYTES, _ADDRESS_SPACE = 1 << 12, 1 << 32
_BUSY, _DEAD = -1, -2
_TRACE_BYTES = 4 << 20
_MOST_COUNTED = 1 << 30
# Ctrl-C is noticed between calls into C.
_SLICE = 16384


def _library() -> ctypes.CDLL:
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.[ch]")), here.parents[1] / "host_compiler.py"]

    def build(folder: Path) -> None:
        build_library([here / "harness.c"], folder / "harness")

    folder = cached("harness", fingerprint(sources), "Building the test harness", build)
    library = load_library(folder / "harness")
    library.harness_bytes.restype = library.harness_run.restype = c_uint64
    library.harness_signals.restype = ctypes.c_char_p
    library.harness_connect.argtypes = [c_void_p] * 4 + [c_uint64] * 4
    library.harness_stall.argtypes = [c_void_p, c_uint64]
    library.harness_trace.argtypes = [c_void_p, c_void_p, c_uint64]
    library.harness_copy.argtypes = [c_void_p, c_uint64, c_uint64, c_uint64, c_void_p, c_uint64]
    library.harness_run.argtypes = [c_void_p] * 4 + [c_uint64]
    return library


class Harness:
    def __init__(self, config: ChipConfig, rtl: Rtl) -> None:
        self._rtl = rtl
        self._library = _library()
        self._camera: Camera | None = None
        try:
            self._memory = np.zeros(config.memory_bytes, np.uint8)  # pages come when first touched
        except MemoryError:
            raise ConfigError(f"no room for memory_bytes={config.memory_bytes}") from None
        self._space = np.zeros(self._library.harness_bytes(), np.uint8)
        self._harness = c_void_p(self._space.ctypes.data)
        self.trace_channels = {
            name.removeprefix("trace_"): len(words)
            for name, words in rtl.ports.items()
            if name.startswith("trace_") and f"{name}_valid" in rtl.ports
        }
        self._trace_bytes = _TRACE_BYTES // min(config.cores, 4)  # for each channel
        self._buffers: dict[str, NDArray[np.uint32]] = {}
        self._channels = np.zeros((0, 6), np.uint64)
        self._taken: dict[str, list[NDArray[np.uint32]]] = {}

        # Long enough for the L2 to clear its tags and write every line back.
        lines = config.l2_slices * config.l2_slice_bytes // config.l2_line_bytes
        self._patience = lines * (config.l2_line_bytes // config.dram_port_bytes + 4)
        self._patience += 16 * (config.l2_latency + 2 * config.dram_latency + 64)
        self._unused = np.zeros(1, np.uint32)  # takes the signals that AXI4-Lite lacks
        signals = self._library.harness_signals().decode().split()
        words = [rtl.ports.get(f"{bus}_{name}", self._unused) for bus in _BUSES for name in signals]
        for name in ("host_wdata", "dram_rdata"):
            if name not in rtl.ports or rtl.ports[name].nbytes != config.dram_port_bytes:
                raise ConfigError(f"the chip needs a {name} of {config.dram_port_bytes} bytes")
        pointers = np.array([port.ctypes.data for port in words], np.uintp)
        self._library.harness_connect(
            self._harness,
            *(array.ctypes.data for array in (pointers, rtl.ports["irq"], self._memory)),
            *(config.memory_bytes, config.dram_port_bytes, config.dram_latency, self._patience),
        )
        self._clock(0)

    @property
    def memory(self) -> NDArray[np.uint8]:
        return self._memory

    @property
    def irq(self) -> bool:
        return bool(self._rtl.ports["irq"][0])

    @property
    def dram_beats(self) -> int:
        return int.from_bytes(bytes(self._rtl.ports.get("trace_dram_beats", b"")), "little")

    def reset(self) -> None:
        self.record_vcd(None)
        for words in self._rtl.ports.values():
            words[:] = 0
        self._rtl.reset()
        self._library.harness_reset(self._harness)
        self.take_trace()
        self._clock(0)

    def write_register(self, address: int, value: int) -> None:
        self._register(address, np.array([value], np.uint32), is_write=True)

    def read_register(self, address: int) -> int:
        word = np.zeros(1, np.uint32)
        self._register(address, word, is_write=False)
        return int(word[0])

    def _register(self, address: int, word: NDArray[np.uint32], *, is_write: bool) -> None:
        if address % 4 or not 0 <= address < _REGISTER_BYTES:
            raise LaunchError(f"{address:#x} is not the address of a register")
        self._copy("control", address, word.view(np.uint8), is_write=is_write)

    def write_memory(self, address: int, data: NDArray[np.uint8]) -> None:
        self._copy("host", address, np.ascontiguousarray(data), is_write=True)

    def read_memory(self, address: int, size: int) -> NDArray[np.uint8]:
        data = np.zeros(size, np.uint8)
        self._copy("host", address, data, is_write=False)
        return data

    def _copy(self, bus: str, address: int, data: NDArray[np.uint8], *, is_write: bool) -> None:
        what = f"a {'write' if is_write else 'read'} of {data.nbytes} bytes at {address:#x}"
        if not 0 <= address <= _ADDRESS_SPACE - data.nbytes:
            raise LaunchError(f"{what} leaves the address space")
        library, harness = self._library, self._harness
        try:
            host = _BUSES.index(bus)
            library.harness_copy(harness, host, is_write, address, data.ctypes.data, data.nbytes)
            self._clock(64)  # enough for a register, which needs no progress display
            if library.harness_outcome(harness) == _BUSY:
                with progress(f"Copying {data.nbytes:,} bytes", plain=False):
                    while library.harness_outcome(harness) == _BUSY:
                        self._clock(_SLICE)
            outcome = library.harness_outcome(harness)
        finally:
            library.harness_abandon(harness)
        if outcome == _DEAD:
            raise DeviceFault(f"the {bus} bus left {what} unanswered for {self._patience} clocks")
        if outcome:
            raise DeviceFault(f"the {bus} bus answered {what} with an error")

    def stall_dram(self, seed: int | None) -> None:
        self._library.harness_stall(self._harness, 0 if seed is None else seed % 0xFFFF_FFFF + 1)

    def run(self, cycles: int) -> int:
        done = 0
        while done < cycles and not self.irq:
            done += self._clock(min(cycles - done, _SLICE))
            if self._trace_is_full():
                break
        return done

    def _clock(self, clocks: int) -> int:
        if self._trace_is_full():
            self._empty_buffers()
        run = partial(self._rtl.clock, self._library, self._harness)
        return self._camera.follow(run, clocks) if self._camera else run(clocks)

    def select_trace(self, channels: Collection[str], counted: Collection[str] = ()) -> None:
        for name in (*channels, *counted):
            if name not in self.trace_channels:
                known = ", ".join(self.trace_channels)
                raise ConfigError(f"unknown trace channel {name!r}; the chip has {known}")
        self._empty_buffers()
        if "trace_watch" in self._rtl.ports:
            self._rtl.ports["trace_watch"][0] = any(name.startswith("turn") for name in channels)
        self._taken = {name: self._taken.get(name, []) for name in (*channels, *counted)}
        self._buffers, table = {}, []
        for name in self._taken:
            words, ports = self.trace_channels[name] * (name in channels), self._rtl.ports
            capacity = self._trace_bytes // (4 * words) if words else _MOST_COUNTED
            rows = self._buffers[name] = np.empty((capacity, words), np.uint32)
            self._taken[name] = [part for part in self._taken[name] if part.shape[1] == words]
            arrays = (ports[f"trace_{name}_valid"], ports[f"trace_{name}"], rows)
            table.append([*(array.ctypes.data for array in arrays), words, len(rows), 0])
        self._channels = np.array(table, np.uint64).reshape(-1, 6)
        self._library.harness_trace(self._harness, self._channels.ctypes.data, len(table))

    def _trace_is_full(self) -> bool:
        return any(count == capacity for *_, capacity, count in self._channels.tolist())

    def _empty_buffers(self) -> None:
        for (name, rows), channel in zip(self._buffers.items(), self._channels, strict=True):
            self._taken[name].append(rows[: channel[-1]].copy())
            channel[-1] = 0
        self._library.harness_trace(self._harness, self._channels.ctypes.data, len(self._channels))

    def take_trace(self) -> dict[str, NDArray[np.uint32]]:
        self._empty_buffers()
        taken, self._taken = self._taken, {name: [] for name in self._taken}
        return {
            n: parts[0] if len(parts) == 1 else np.concatenate(parts) for n, parts in taken.items()
        }

    def record_vcd(self, waveform: Waveform | None) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.stop()
        if waveform:
            self._camera = Camera(self._rtl, waveform)
