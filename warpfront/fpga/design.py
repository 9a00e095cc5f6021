"""A unit's Verilog: what `export` writes, and what synthesis starts from."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import warpfront_hdl
import warpfront_spec
import warpfront_testbenches
from warpfront_spec.config import Config
from warpfront_testbenches.build_cache import cached, fingerprint

from .units import make_unit, require_unit

TOP = "warpfront"

_SOURCES = (
    Path(warpfront_hdl.__file__).parent,
    Path(warpfront_spec.__file__).parent,
    Path(warpfront_testbenches.__file__).with_name("verilog.py"),
    *(Path(__file__).with_name(f"{name}.py") for name in ("buses", "design", "units")),
)


@dataclass(frozen=True)
class Port:
    width: int
    is_input: bool
    fields: dict[str, tuple[int, int]]  # of a packed structure: each one's lowest bit and width


@dataclass(frozen=True)
class Design:
    """The top module is TOP, and the others' names begin with it."""

    verilog: str
    ports: dict[str, Port]  # without the clock and the reset
    has_axi: bool

    @property
    def clocking(self) -> tuple[str, str]:
        return ("aclk", "aresetn") if self.has_axi else ("clk", "rst")

    def renamed(self, top: str) -> str:
        return re.sub(rf"\b{TOP}(?=[\s(._])", top, self.verilog)


def design_of(unit: str, config: Config) -> Design:
    require_unit(unit)
    # The testbench's DRAM is not hardware.
    config = replace(config, dram_latency=1)

    def build(folder: Path) -> None:
        from warpfront_testbenches.verilog import port_signals, to_verilog

        from .buses import axi_ports

        component = make_unit(unit, config)
        on_buses, layouts = axi_ports(component), _layouts(component)
        ports = {
            name: (len(signal), is_input, layouts.get(name, {}))
            for name, (signal, is_input) in (on_buses or port_signals(component)).items()
        }
        (folder / "design.v").write_text(to_verilog(component, TOP, axi_ports=on_buses))
        (folder / "ports.json").write_text(json.dumps([ports, bool(on_buses)]))

    key = fingerprint(_SOURCES, unit, config)
    folder = cached("verilog", key, f"Converting {unit} to Verilog", build)
    ports, has_axi = json.loads((folder / "ports.json").read_text())
    ports = {name: Port(*port) for name, port in ports.items()}
    return Design((folder / "design.v").read_text(), ports, has_axi)


def _layouts(component: Any) -> dict[str, dict[str, tuple[int, int]]]:
    from amaranth.lib import data

    def fields(layout: data.StructLayout, prefix: str, at: int) -> dict[str, tuple[int, int]]:
        found: dict[str, tuple[int, int]] = {}
        for name, field in layout:
            if isinstance(field.shape, data.StructLayout):
                found |= fields(field.shape, f"{prefix}{name}.", at + field.offset)
            elif field.width:
                found[f"{prefix}{name}"] = at + field.offset, field.width
        return found

    return {
        "_".join(map(str, path)): fields(member.shape, "", 0)
        for path, member, _ in component.signature.flatten(component)
        if isinstance(member.shape, data.StructLayout)
    }
