"""`warpfront verify`: random programs in lockstep, and random C kernels against the host."""

from pathlib import Path
from typing import Annotated

import typer

from warpfront_spec.config import configure
from warpfront_spec.errors import ConfigError
from warpfront_testbenches.engines.factory import ENGINES, require_engine

from ..files import prepare_file, prepare_folder
from ..verify import MOST_PROGRAMS, MOST_SEEDS
from . import options
from .output import FAILED, note


def verify(
    context: typer.Context,
    programs: Annotated[int, typer.Option(min=1, max=MOST_PROGRAMS, help="How many to run.")] = 200,
    seed: Annotated[int, typer.Option(min=0, max=MOST_SEEDS, help="Chooses the programs.")] = 0,
    c_kernels: Annotated[
        bool, typer.Option("--c-kernels", help="Test the compiler: C kernels against the host.")
    ] = False,
    configs: Annotated[
        int,
        typer.Option(min=0, max=1000, help="Use this many random configurations; each is a build."),
    ] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes. [default: one for each core]")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where a failure is saved.")] = Path(),
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run a saved failure again.")
    ] = None,
    vcd: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the replay's waveform.")
    ] = None,
    arch: options.Arch = "gcn",
    preset: options.Preset = "full",
    settings: options.Settings = None,
    engine: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(ENGINES)}. [default: native]"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run random programs, and shrink any that fails."""
    # Imported here, so that other commands do not wait for the generators.
    from ..verify import campaign, stored
    from ..verify.cases import MACHINE, C
    from .verify_session import Session

    if replay is not None:
        _refuse_choices(context)
        case, failed_on = stored.load(replay)
        engine, shares = engine or failed_on, [campaign.Share(case.config, 1, [[case]])]
    else:
        if vcd is not None:
            raise ConfigError("--vcd records one program, so it needs --replay")
        if configs > programs:
            raise ConfigError(f"{configs} configurations need at least as many --programs")
        if configs and c_kernels:
            raise ConfigError("--configs does not go with --c-kernels, which test the compiler")
        fixed = options.parse_settings(arch, preset, settings)
        base, generator = configure(arch, preset, **fixed), C if c_kernels else MACHINE
        shares = campaign.plan(generator, base, seed, programs, configs, fixed)
    require_engine(engine := "native" if engine is None else engine)
    if engine == "model" and vcd is not None:
        raise ConfigError("the model engine has no signals for --vcd; give --engine native")
    if engine == "model" and not c_kernels and replay is None:
        note("The model engine has no RTL, so this only tests the programs themselves.")
    if out != Path():
        prepare_folder(out)
    if vcd is not None:
        prepare_file(vcd)

    session = Session(engine, jobs, out, replay, vcd, as_json)
    if not session.passes(shares, gaps=not c_kernels and replay is None):
        raise typer.Exit(FAILED)


def _refuse_choices(context: typer.Context) -> None:
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        allowed = parameter.name in ("replay", "engine", "as_json", "jobs", "vcd")
        if not allowed and source is not None and source.name == "COMMANDLINE":
            raise ConfigError(f"{parameter.opts[0]} does not go with --replay, whose file decides")
