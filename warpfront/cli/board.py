"""`warpfront board`: a bitstream for the ULX3S-85F, or a simulated board to try the link on."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from warpfront_spec.config import Config, configure
from warpfront_spec.errors import ConfigError
from warpfront_spec.link import BOARD_MEMORY_BYTES

from ..files import prepare_file, write_whole
from ..fpga import routing
from ..fpga.area import count_area
from ..fpga.board.settings import DEVICE, VCO_MHZ, chip_config, pll_divider
from ..fpga.devices import shortages
from ..fpga.families import FAMILIES, RESOURCES
from ..fpga.routing import Target
from ..fpga.synthesis import Job, synthesize
from . import options
from .fpga_report import NOT_ROUTED, print_figures
from .output import FAILED, note, print_json


def board(
    arch: options.Arch = "gcn",
    preset: options.Preset = "tiny",
    settings: options.Settings = None,
    engine: options.AnyEngine = "native",
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="[default: warpfront_ARCH_PRESET.bit]"),
    ] = None,
    mhz: Annotated[float, typer.Option(help="The chip's clock rate, at most.")] = Target.mhz,
    seed: options.RouteSeed = Target.seed,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Serve a simulated board on a pseudo-terminal.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Build a bitstream for the ULX3S-85F: the chip, its memory and a serial link."""
    options.validate(arch, preset, settings, engine)
    overrides = options.parse_settings(arch, preset, settings)
    config = configure(arch, preset, **({"memory_bytes": BOARD_MEMORY_BYTES} | overrides))
    setup = {"arch": arch, "preset": preset, "settings": overrides}
    if simulate:
        if out:
            raise ConfigError("--simulate writes no bitstream, so it takes no --out")
        _serve(config, setup, as_json)
        return

    path = out or Path(f"warpfront_{arch}_{preset}.bit")
    result, problems = _build(config, pll_divider(mhz), seed, path)
    if as_json:
        print_json(setup | result)
    else:
        print_figures(f"{arch} {preset} on the ULX3S-{DEVICE}", result, DEVICE)
        if result["bitstream"]:
            print(f"wrote {path}, for {result['mhz']:.4g} MHz")
    for problem in problems:
        note(problem)
    if problems:
        raise typer.Exit(FAILED)


def _build(config: Config, divider: int, seed: int, path: Path) -> tuple[dict[str, Any], list[str]]:
    """The figures, and why there is no bitstream."""
    from ..fpga.board.ulx3s import ulx3s_platform, ulx3s_shell  # Amaranth is slow to import

    job, target = Job(chip_config(config)), Target(DEVICE, VCO_MHZ / divider, seed)
    platform = ulx3s_platform()
    routing.require_routable(job.family)
    prepare_file(path)
    synthesis = synthesize(job, note)
    shell = ulx3s_shell(platform, config, synthesis.design, divider)
    netlist = routing.synthesize_shell(synthesis, shell, note)
    carrier = count_area(netlist, routing.SHELL, FAMILIES[job.family], synthesis.names)
    chip = synthesis.area
    result: dict[str, Any] = {
        "lanes": chip["lanes"],
        **{key: chip[key] + carrier[key] for key in RESOURCES},
        "units": chip["units"] | {"memory and link": {key: carrier[key] for key in RESOURCES}},
        **NOT_ROUTED,
        "mhz": target.mhz,
        "bitstream": None,
        "tools": [synthesis.yosys.release],
        "logs": [str(synthesis.folder)],
    }
    lacking = shortages(result, DEVICE, config, also=("memory_bytes",))
    result |= {"fits": not lacking, "shortages": lacking}
    if lacking:
        return result, [f"does not fit: {shortage}" for shortage in lacking]

    routed = routing.route(synthesis, shell, target, note)
    result |= routed.timing | {"tools": routed.tools, "logs": [*result["logs"], str(routed.folder)]}
    if result["fmax_mhz"] < target.mhz:
        return result, [
            f"no bitstream: the design reaches {result['fmax_mhz']:.1f} MHz, and its clock is "
            f"{target.mhz:.4g}; try another --seed, or a lower --mhz"
        ]
    write_whole(path, routed.bitstream)
    return result | {"bitstream": str(path)}, []


def _serve(config: Config, setup: dict[str, Any], as_json: bool) -> None:
    from ..fpga.board.simulator import simulated_board

    with simulated_board(config) as port:
        if as_json:
            print_json(setup | {"port": port})
        else:
            print(f"a simulated board with {setup['arch']} {setup['preset']} is on {port}")
        print(end="", flush=True)
        note("Ctrl-C stops it")
        try:
            while True:
                signal.pause()
        except KeyboardInterrupt:
            return
