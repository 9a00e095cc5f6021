"""The exported Verilog under Verilator: proof of the export, and the baseline for speed.

Left to itself Verilator writes out every lane and every memory row, some 150 MB of C++ for `full`.
So it is told to share code between copies, and is spared the rows that start as zero anyway.
"""

import ctypes
import json
import re
import shutil
import sys
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import numpy as np

from warpfront_spec.errors import ConfigError, LaunchError

from ...host_compiler import LIBRARY_SUFFIX, load_library, run_tool, target_cpu, usable_cores
from ..waveform import VcdFilter
from .design import Design, Rtl

_OPTIONS = (
    *("--cc", "--exe", "--build", "-O3", "--x-assign", "fast", "--x-initial", "0"),
    "-fno-table",  # a table for each copy would keep the copies from sharing their code
    *("--noassert", "--no-timing", "-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--Mdir", ".", "-o", "built"),
    # Small functions keep the C++ compiler's time and memory in bounds.
    *("--output-split", "40000", "--output-split-cfuncs", "2000"),
)
_ENGINE_OPTIONS = (
    *("--top-module", "board", "--prefix", "Chip"),
    *("-CFLAGS", "-fPIC -fvisibility=hidden -w", "-LDFLAGS", "-shared"),
)
_FOR_SPEED = ("-MAKEFLAGS", "OPT_FAST=-O3 OPT_SLOW=-O0 OPT_GLOBAL=-O1")
_FOR_WAVEFORMS = (
    *("--trace", "--trace-max-width", "65536", "--output-split-ctrace", "2000"),
    *("-MAKEFLAGS", "OPT_FAST=-O1 OPT_SLOW=-O0 OPT_GLOBAL=-O1"),
)


class VerilatorRtl(Rtl):
    """Waveforms slow Verilator's code, so they have a build of their own, made on demand."""

    def __init__(self, design: Design) -> None:
        self._design = design
        layout = self._load(for_waveforms=False)
        self._words = np.zeros(max(stop for _, stop in layout.values()), np.uint32)
        self.ports = {name: self._words[start:stop] for name, (start, stop) in layout.items()}
        self._create()

    def _load(self, *, for_waveforms: bool) -> dict[str, list[int]]:
        verilator, version = find_verilator("the verilator engine", ", or use the native engine")

        def build(folder: Path) -> None:
            _build(verilator, self._design, folder, for_waveforms)

        with self._design.built("verilator", "verilog.py", build, version, for_waveforms) as folder:
            self._code, self._can_record = load_library(folder / "chip"), for_waveforms
            layout: dict[str, list[int]] = json.loads((folder / "ports.json").read_text())
        return layout

    def _create(self) -> None:
        self._code.model_create.restype = ctypes.c_void_p
        words = ctypes.c_void_p(self._words.ctypes.data)
        self._model, self._is_fresh = ctypes.c_void_p(self._code.model_create(words)), True
        weakref.finalize(self, self._code.model_destroy, self._model)

    def reset(self) -> None:
        self._code.model_reset(self._model)
        self._is_fresh = True

    def clock(self, library: Any, harness: Any, clocks: int) -> int:
        settle, step = self._code.model_settle, self._code.model_step
        self._is_fresh &= not clocks
        return int(library.harness_run(harness, settle, step, self._model, clocks))

    @contextmanager
    def recording(self, file: TextIO, units: Collection[str], first: int) -> Iterator[None]:
        if not self._can_record:
            if not self._is_fresh:
                raise LaunchError("the verilator engine's first waveform must be of a cold launch")
            self._load(for_waveforms=True)
            self._create()
        shown = VcdFilter(file, units, first, origin=0, ticks_per_ns=1, rename=_below_chip)
        errors: list[BaseException] = []

        def write(text: int, size: int) -> None:
            try:
                if not errors:
                    shown.write(ctypes.string_at(text, size).decode())
            except BaseException as error:  # it cannot pass through C++
                errors.append(error)

        writer = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)(write)
        self._code.model_record(self._model, writer)
        try:
            yield
        finally:
            self._code.model_record(self._model, None)
        if errors:
            raise errors[0]


def _below_chip(scope: list[str]) -> list[str] | None:
    """The export wraps the chip, and each copy of a replicated unit, around an instance `core`."""
    if scope[:3] != ["TOP", "board", "chip"]:
        return None
    path = re.sub(r"(^|\.copy\d+)\.core\b", r"\1", "".join(f".{name}" for name in scope[3:]))
    return path.split(".")[1:]


def _build(verilator: str, design: Design, folder: Path, for_waveforms: bool) -> None:
    from ...verilog import port_signals, to_verilog

    chip = design.make()
    ports = {
        name: (len(signal), is_input) for name, (signal, is_input) in port_signals(chip).items()
    }
    layout, lines, start = {}, [], 0
    for name, (width, is_input) in ports.items():
        lines.append(f"{'INPUT' if is_input else 'OUTPUT'}({name}, {start})\n")
        layout[name] = start, (start := start - (-width // 32))
    (folder / "ports.json").write_text(json.dumps(layout))
    model = Path(__file__).with_name("verilator_model.cpp")
    files = {"ports.h": "".join(lines), model.name: model.read_text()}
    options = (*_ENGINE_OPTIONS, *(_FOR_WAVEFORMS if for_waveforms else _FOR_SPEED))
    with verilate(verilator, to_verilog(chip) + _board(ports), files, options) as built:
        shutil.move(built, folder / f"chip{LIBRARY_SUFFIX}")


def find_verilator(user: str, otherwise: str = "") -> tuple[str, str]:
    """Its path and its version."""
    verilator = shutil.which("verilator")
    if verilator is None:
        raise ConfigError(
            f"{user} needs Verilator, make and a C++ compiler on the PATH; "
            f"install Debian's or conda-forge's verilator package{otherwise}"
        )
    return verilator, run_tool([verilator, "--version"], Path(verilator).parent)


@contextmanager
def verilate(
    verilator: str, verilog: str, files: Mapping[str, str], options: Sequence[str]
) -> Iterator[Path]:
    """Yields what Verilator has linked from the design and the C++ among `files`."""
    # Not in the cache, whose path may have spaces that make cannot handle.
    with TemporaryDirectory(prefix="warpfront-") as name:
        work = Path(name)
        design = {"chip.vlt": _sharing_rules(verilog), "chip.v": _without_zero_rows(verilog)}
        for file, text in (design | dict(files)).items():
            (work / file).write_text(text)
        tuning = ["-CFLAGS", "-march=native"] if target_cpu() == "native" else []
        if (
            sys.platform == "linux"
            and (Path(verilator).resolve().parents[1] / "conda-meta").is_dir()
        ):
            # conda's C++ library may be newer than the one that Python has loaded.
            tuning += ["-LDFLAGS", "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"]
        sources = [*design, *(file for file in files if file.endswith(".cpp"))]
        jobs = ("-j", str(usable_cores()))
        run_tool([verilator, *_OPTIONS, *options, *tuning, *jobs, *sources], work)
        yield work / "built"


def _board(ports: dict[str, tuple[int, bool]]) -> str:
    """Ties reset low, as `native` does. As an input it would have most logic evaluated thrice."""
    declared = (
        f"{'in' if i else 'out'}put [{width - 1}:0] {name}" for name, (width, i) in ports.items()
    )
    connected = (f".{name}({name})" for name in ports)
    return (
        f"module board(input clk, {', '.join(declared)});\n"
        f"  warpfront chip(.clk(clk), .rst(1'b0), {', '.join(connected)});\nendmodule\n"
    )


def _without_zero_rows(verilog: str) -> str:
    def strip(block: re.Match[str]) -> str:
        return re.sub(r"^.* = \d+'h0+;\n", "", block[0], flags=re.M)

    return re.sub(r"^  initial begin\n.*?^  end$", strip, verilog, flags=re.M | re.S)


def _sharing_rules(verilog: str) -> str:
    """Copies compile alike if they are not inlined and their inputs are not optimised away."""
    rules = ["`verilator_config"]
    for unit in re.finditer(r"^module (warpfront_\w+)\(.*?^endmodule", verilog, re.M | re.S):
        rules.append(f'no_inline -module "{unit[1]}"')
        for port in re.findall(r"^  input (?:\[\d+:0\] )?\\?(\w+) ?;", unit[0], re.M):
            if port not in ("clk", "rst"):
                rules.append(f'public_flat_rd -module "{unit[1]}" -var "{port}"')
    return "\n".join(rules) + "\n"
