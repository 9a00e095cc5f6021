"""`warpfront synth`: area, and with `--route` the clock rate, from Yosys and nextpnr."""

from typing import Annotated, Any

import typer

from ..fpga import routing
from ..fpga.devices import DEVICES, require_device, shortages
from ..fpga.families import FAMILIES
from ..fpga.routing import Target
from ..fpga.synthesis import Job, synthesize
from . import options
from .fpga_report import NOT_ROUTED, print_figures
from .output import FAILED, note, print_json


def synth(
    arch: options.Arch = "gcn",
    preset: options.Preset = "full",
    settings: options.Settings = None,
    engine: options.AnyEngine = "native",
    family: Annotated[str, typer.Option(metavar="NAME", help=f"{' or '.join(FAMILIES)}.")] = "ecp5",
    unit: options.Unit = "chip",
    route: Annotated[bool, typer.Option("--route", help="Place and route too (ecp5).")] = False,
    device: Annotated[
        str, typer.Option(metavar="NAME", help=f"The size of ECP5: {', '.join(DEVICES)}.")
    ] = Target.device,
    mhz: Annotated[float, typer.Option(help="The clock rate that --route aims at.")] = Target.mhz,
    seed: options.RouteSeed = Target.seed,
    as_json: options.Json = False,
) -> None:
    """Synthesize for an FPGA, and print the area of each unit and the clock rate."""
    config = options.validate(arch, preset, settings, engine)
    job, target = Job(config, unit, family), Target(require_device(device), mhz, seed)
    if route:
        routing.require_routable(family)
    synthesis = synthesize(job, note)
    logs = [str(synthesis.folder)]
    result: dict[str, Any] = synthesis.area | NOT_ROUTED | {"tools": [synthesis.yosys.release]}
    lacking = shortages(result, target.device, config) if family == "ecp5" else []
    if route and not lacking:
        from ..fpga.pins import few_pins  # Amaranth is slow to import

        routed = routing.route(synthesis, few_pins(synthesis.design), target, note)
        result |= routed.timing | {"tools": routed.tools}
        logs.append(str(routed.folder))
    result["logs"] = logs

    if as_json:
        overrides = options.parse_settings(arch, preset, settings)
        setup = {"arch": arch, "preset": preset, "settings": overrides, "unit": unit}
        fit = {"device": target.device, "fits": not lacking, "shortages": lacking}
        print_json(setup | {"family": family} | (fit if family == "ecp5" else {}) | result)
    else:
        title = f"{unit} of {arch} {preset}, for {family}"
        print_figures(title, result, target.device if family == "ecp5" else None)
    for shortage in lacking:
        note(f"does not fit: {shortage}")
    if lacking and route:
        raise typer.Exit(FAILED)
