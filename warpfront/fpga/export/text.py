"""Fills in the templates beside this file."""

import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from warpfront_spec import registers
from warpfront_spec.config import Config
from warpfront_spec.launch import FaultKind
from warpfront_spec.link import settings_of

from ..design import Design

_RAM_OUTPUT = re.compile(r"^(  reg (?:\[\d+:0\] )?_\d+_);$", re.M)
_CONSTANT_BLOCK = re.compile(r"^  always @\*\n(.* = \d+'[hd]\w+;\n)", re.M)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals["version"] = version("warpfront")
    templates.filters["hex"] = lambda value, digits=8: f"{value:0{digits}x}"
    # A user's name must not end its comment or string, nor be taken for a format or a pragma.
    templates.filters["harmless"] = lambda text: re.sub(r"[^A-Za-z0-9_.,:<>() -]", "?", text)
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.jinja").render(values)


def verilog_file(top: str, what: str, config: Config, design: Design, modules: str) -> str:
    """`modules` under a comment that describes the top one's ports."""
    settings = " ".join(f"{name}={value}".lower() for name, value in settings_of(config).items())
    return render(
        "design.v", top=top, what=what, settings=settings, design=design
    ) + _without_unknowns(modules)


def _without_unknowns(modules: str) -> str:
    """Mends the two places where Yosys's Verilog gives a simulator an X that hardware has not.

    A RAM's output register has no first value. And an `always @*` that reads nothing never runs:
    Yosys makes the module's other blocks read a dummy register for that reason, but not these.
    """
    modules = _RAM_OUTPUT.sub(r"\1 = 0;", modules)

    def mend(module: re.Match[str]) -> str:
        if dummy := re.search(r"^  reg (\S+dump_module\S+) ", module[0], re.M):
            opening = f"  always @* begin\n    if ({dummy[1]} ) begin end\n"
            return _CONSTANT_BLOCK.sub(lambda block: f"{opening}{block[1]}  end\n", module[0])
        return module[0]

    return re.sub(r"^module .*?^endmodule", mend, modules, flags=re.M | re.S)


def c_header(top: str, config: Config) -> str:
    return render(
        "registers.h",
        top=top,
        config=config,
        registers=registers,
        enumerations={"COMMAND": registers.Command, "STATUS": registers.Status, "FAULT": FaultKind},
    )
