"""Places and routes a synthesized unit on an ECP5, inside a shell that gives it pins."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpfront_spec.errors import ConfigError
from warpfront_testbenches.build_cache import cached, fingerprint

from .design import TOP, Design
from .devices import require_device
from .families import FAMILIES
from .synthesis import Synthesis
from .timing import read_timing
from .tools import Note, find_tool

SHELL = "shell"
INSTANCE = "unit"  # of TOP, in the shell

_MOST_MHZ = 1000


@dataclass(frozen=True)
class Target:
    """What to place and route for."""

    device: str = "85F"
    mhz: float = 50
    seed: int = 1

    def __post_init__(self) -> None:
        require_device(self.device)
        if not (math.isfinite(self.mhz) and 1 <= self.mhz <= _MOST_MHZ):
            raise ConfigError(f"--mhz must be from 1 to {_MOST_MHZ}, not {self.mhz:g}")


@dataclass(frozen=True)
class Shell:
    """A module SHELL, in RTLIL. With pin constraints it is a board's, and gives a bitstream."""

    rtlil: str
    constraints: str | None = None


@dataclass(frozen=True)
class Routing:
    timing: dict[str, Any]
    tools: list[str]
    folder: Path  # holds nextpnr's log

    @property
    def bitstream(self) -> bytes:
        return (self.folder / "shell.bit").read_bytes()


def require_routable(family: str) -> None:
    if family != "ecp5":
        raise ConfigError(f"only ecp5 can be placed and routed, not {family}")
    find_tool("nextpnr-ecp5")


def synthesize_shell(synthesis: Synthesis, shell: Shell, note: Note) -> dict[str, Any]:
    """The shell's netlist, in which the unit is a black box."""
    script = "read_verilog unit.v; read_rtlil shell.il; "
    script += f"{FAMILIES['ecp5'].script.format(top=SHELL)}; write_json shell.json"
    stub = _black_box(synthesis.design)

    def build(folder: Path) -> None:
        (folder / "unit.v").write_text(stub)
        (folder / "shell.il").write_text(shell.rtlil)
        synthesis.yosys.run(folder, ["-p", script], note)

    key = fingerprint((), shell.rtlil, stub, script, synthesis.yosys.version)
    folder = cached("shell", key, "Synthesizing what surrounds it", build)
    netlist: dict[str, Any] = json.loads((folder / "shell.json").read_text())
    return netlist


def route(synthesis: Synthesis, shell: Shell, target: Target, note: Note) -> Routing:
    names: Sequence[str] = ("nextpnr-ecp5", "ecppack") if shell.constraints else ("nextpnr-ecp5",)
    nextpnr, *packers = tools = [find_tool(name) for name in names]
    size = target.device.upper().replace("F", "k")
    arguments = [f"--{size}", "--package", "CABGA381", "--json", "netlist.json"]
    arguments += ["--freq", str(target.mhz), "--timing-allow-fail", "--seed", str(target.seed)]
    # The default placer leaves a well-filled device too congested to route.
    arguments += ["--placer", "static", "--report", "report.json"]
    if shell.constraints:
        arguments += ["--lpf", "shell.lpf", "--textcfg", "shell.config"]
    else:
        arguments.append("--lpf-allow-unconstrained")

    def build(folder: Path) -> None:
        netlist, inner = synthesize_shell(synthesis, shell, note), synthesis.netlist()["modules"]
        del inner[TOP]["attributes"]["top"]
        netlist["modules"] |= inner
        (folder / "netlist.json").write_text(json.dumps(netlist))
        (folder / "shell.lpf").write_text(shell.constraints or "")
        del netlist, inner  # a gigabyte that nextpnr may need
        nextpnr.run(folder, arguments, note)
        for packer in packers:
            packer.run(folder, ["--compress", "shell.config", "shell.bit"], note, logs=False)
        for bulky in ("netlist.json", "shell.config"):
            (folder / bulky).unlink(missing_ok=True)

    versions = [tool.version for tool in tools]
    key = fingerprint((), synthesis.folder.name, shell, arguments, versions)
    folder = cached("route", key, f"Placing and routing for {target.mhz:g} MHz", build)

    def source_name(name: str) -> str:
        if inside := re.fullmatch(rf"(?:board\.)?{INSTANCE}\.(.*)", name):
            return synthesis.names.signal(inside[1])
        return synthesis.names.plain(name) if name.startswith("board.") else ""

    timing = read_timing(json.loads((folder / "report.json").read_text()), source_name)
    return Routing(timing, [tool.release for tool in (synthesis.yosys, nextpnr)], folder)


def _black_box(design: Design) -> str:
    declared = [f"input {name}" for name in design.clocking]
    for name, port in design.ports.items():
        declared.append(f"{'in' if port.is_input else 'out'}put [{port.width - 1}:0] \\{name} ")
    return f"(* blackbox *) module {TOP}({', '.join(declared)});\nendmodule\n"
