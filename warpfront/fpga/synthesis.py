"""From a configuration to a netlist and its area. Routing and the board reuse the netlist."""

import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from warpfront_spec.config import Config
from warpfront_testbenches.build_cache import cached, fingerprint

from .area import count_area, memory_kinds
from .design import TOP, Design, design_of
from .families import require_family
from .names import Names
from .tools import Note, Tool, find_tool
from .units import lanes_of, require_unit

_HERE = Path(__file__).parent
_RULES = "wide_selects.v"
_NETLIST = "netlist.json.gz"
_KEEP_COPIES = f"setattr -mod -set keep_hierarchy 1 {TOP}_* {TOP}_*.* %d; "


@dataclass(frozen=True)
class Job:
    config: Config
    unit: str = "chip"
    family: str = "ecp5"

    def __post_init__(self) -> None:
        require_unit(self.unit)
        require_family(self.family)


@dataclass(frozen=True)
class Synthesis:
    job: Job
    design: Design
    yosys: Tool
    folder: Path  # holds the netlist and Yosys's log

    def netlist(self) -> dict[str, Any]:
        """In Yosys's JSON form."""
        loaded: dict[str, Any] = json.loads(gzip.decompress((self.folder / _NETLIST).read_bytes()))
        return loaded

    @cached_property
    def names(self) -> Names:
        return Names(self.design.verilog, depth=2 if self.job.unit == "chip" else 1)

    @cached_property
    def area(self) -> dict[str, Any]:
        def build(folder: Path) -> None:
            area = count_area(self.netlist(), TOP, require_family(self.job.family), self.names)
            log = (self.folder / "yosys.log").read_text(errors="replace")
            area["memories"] = memory_kinds(log, self.names)
            (folder / "area.json").write_text(json.dumps(area))

        sources = (_HERE / f"{name}.py" for name in ("area", "families", "names", "synthesis"))
        folder = cached("area", fingerprint(sources, self.folder.name), "Counting cells", build)
        area: dict[str, Any] = json.loads((folder / "area.json").read_text())
        return {"lanes": lanes_of(self.job.unit, self.job.config), **area}


def synthesize(job: Job, note: Note) -> Synthesis:
    """The cache goes by the Verilog, so a change elsewhere in the RTL costs no new run."""
    yosys, family = find_tool("yosys"), require_family(job.family)
    design, rules = design_of(job.unit, job.config), (_HERE / _RULES).read_text()
    is_flat = (lanes_of("chip", job.config) or 0) <= family.flat_lanes
    script = (
        f"read_verilog design.v; hierarchy -top {TOP}; proc; {'' if is_flat else _KEEP_COPIES}"
        f"flatten; opt_clean -purge; {family.script.format(top=TOP)}; write_json netlist.json"
    )

    def build(folder: Path) -> None:
        (folder / "design.v").write_text(design.verilog)
        (folder / _RULES).write_text(rules)
        yosys.run(folder, ["-p", script], note)
        netlist = folder / "netlist.json"
        (folder / _NETLIST).write_bytes(gzip.compress(netlist.read_bytes(), compresslevel=1))
        for bulky in (netlist, folder / "design.v"):
            bulky.unlink()

    key = fingerprint((), design.verilog, script, rules, yosys.version)
    folder = cached("synth", key, f"Synthesizing {job.unit} for {job.family}", build)
    return Synthesis(job, design, yosys, folder)
