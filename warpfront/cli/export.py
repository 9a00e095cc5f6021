"""`warpfront export`: Verilog that stands alone, its register map, and a testbench."""

from pathlib import Path
from typing import Annotated

import typer

from warpfront_spec.config import Config
from warpfront_spec.errors import ConfigError, WarpfrontError
from warpfront_testbenches.engines.factory import make_engine

from ..files import prepare_file, write_whole
from ..fpga.design import design_of
from ..fpga.export.recording import Recorder
from ..fpga.synthesis import Job, synthesize
from ..fpga.units import UNITS
from ..runtime.device import Device
from ..workloads.workload import Workload
from . import options
from .execution import Request
from .output import note, print_json
from .values import Arguments, Assignments
from .watching import Watching

# By a workload's dimensions. Other simulators may manage only hundreds of cycles a second.
_SMALL_SIZES = {1: 64, 2: 16}


def export(
    arch: options.Arch = "gcn",
    preset: options.Preset = "full",
    settings: options.Settings = None,
    engine: options.AnyEngine = "native",
    out: Annotated[
        str,
        typer.Option(
            "--out", "-o", metavar="PATH", help="A folder, or a .v file, beside which the rest go."
        ),
    ] = ".",
    unit: options.Unit = "chip",
    netlist: Annotated[
        bool, typer.Option("--netlist", help="Write what Yosys makes of it for an ECP5.")
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(
            "--kernel", metavar="KERNEL", help="Add a testbench for this workload or kernel file."
        ),
    ] = None,
    kernel_name: Annotated[
        str | None, typer.Option("--entry", metavar="NAME", help="Which of the file's kernels.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(min=1, help="The workload's size. [default: a small one]")
    ] = None,
    seed: options.Seed = 0,
    language: options.Language = None,
    grid: options.Grid = None,
    block: options.Block = None,
    arguments: Arguments = None,
    variables: Assignments = None,
    shared_bytes: options.SharedBytes = None,
    prefer: options.Prefer = None,
    max_cycles: options.MaxCycles = 10**9,
    defines: options.Defines = None,
    include_dirs: options.IncludeDirs = None,
    max_registers: options.MaxRegisters = None,
    optimize: options.Optimize = None,
    as_json: options.Json = False,
) -> None:
    """Write the chip or a unit as Verilog, with a C header and, for a kernel, a testbench."""
    from ..fpga.export import netlist as netlists  # Jinja2 is slow to import
    from ..fpga.export import testbench, text

    config = options.validate(arch, preset, settings, engine)
    job = Job(config, unit)
    launch: dict[str, object] = {"size": size, "language": language, "grid": grid, "block": block}
    launch |= {"arg": arguments, "variable": variables, "shared-bytes": shared_bytes}
    launch |= {"entry": kernel_name, "define": defines, "include": include_dirs}
    launch |= {"max-registers": max_registers, "optimize": optimize, "prefer": prefer}
    if source is None and (stray := [name for name in launch if launch[name] is not None]):
        raise ConfigError(f"--{stray[0]} describes a launch, and needs --kernel")
    if source is not None and unit != "chip":
        raise ConfigError(f"a kernel runs on the whole chip, so --kernel takes no --unit {unit}")

    top = f"warpfront_{arch}_{preset}" + f"_{unit}" * (unit != "chip")
    path = Path(out)
    if path.is_dir() or path.suffix.lower() not in (".v", ".sv") or out.endswith("/"):
        path /= f"{top}.v"
    prepare_file(path)

    recorder = None
    if source is not None:
        target = options.workload_or_file(source)
        if isinstance(target, Workload) and size is None:
            size = _SMALL_SIZES[target.dimensions]
        request = Request(
            target=target,
            seed=seed,
            max_cycles=max_cycles,
            prefer=prefer,
            size=size,
            language=language,
            grid=grid,
            block=block,
            arguments=arguments,
            variables=variables,
            shared_bytes=shared_bytes,
            kernel_name=kernel_name,
            defines=defines,
            include_dirs=include_dirs,
            max_registers=max_registers,
            optimize=optimize,
            kernel_option="--entry",
        )
        device = Device(arch, preset, **options.parse_settings(arch, preset, settings))
        recorder = _record(request, device, config)

    design, what = design_of(unit, config), UNITS[unit]
    if netlist:
        modules = netlists.netlist_verilog(synthesize(job, note), top, note)
        what += ", as an ECP5 netlist"
    else:
        modules = design.renamed(top)
    files = {path.name: text.verilog_file(top, what, config, design, modules)}
    if unit == "chip":
        files[f"{path.stem}.h"] = text.c_header(top, config)
    if recorder:
        files |= testbench.testbench_files(top, path.name, config, design, recorder)
    paths = [path.with_name(name) for name in files]
    for each in paths:
        prepare_file(each)
    for each in paths:
        write_whole(each, files[each.name].encode())

    lines = files[path.name].count("\n")
    if as_json:
        print_json({"file": str(path), "top": top, "lines": lines, "files": [*map(str, paths)]})
    else:
        print(f"wrote {path}: {lines:,} lines, top module {top}")
        for each in paths[1:]:
            print(f"wrote {each}")


def _record(request: Request, device: Device, config: Config) -> Recorder:
    """Runs in lockstep, so what the testbench expects is also what the model does."""
    recorder = Recorder(lambda: make_engine(config, "native"))
    device._target.launcher.engine = recorder
    if disagreement := request.execute(device, Watching()).disagreement:
        raise WarpfrontError(f"wrong result: {disagreement}")
    return recorder
