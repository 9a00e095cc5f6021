"""A synthesized ECP5 netlist as Verilog that any simulator takes, under the RTL's own ports."""

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..synthesis import Synthesis
from ..tools import Note
from .text import render

# Event-driven simulators are slow on a vector whose bits have drivers of their own.
_SCRIPT = "read_json netlist.json; opt_clean -purge; splitnets; write_verilog -noattr netlist.v"


def netlist_verilog(synthesis: Synthesis, top: str, note: Note) -> str:
    with TemporaryDirectory(prefix="warpfront-") as name:
        folder = Path(name)
        (folder / "netlist.json").write_text(json.dumps(synthesis.netlist()))
        synthesis.yosys.run(folder, ["-p", _SCRIPT], note)
        netlist = replace(synthesis.design, verilog=(folder / "netlist.v").read_text())
    return render("ecp5_cells.v") + netlist.renamed(top)
