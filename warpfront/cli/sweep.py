"""`warpfront sweep`: workloads, and synthesis, over a grid of settings."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from warpfront_spec.config import configure
from warpfront_spec.errors import ConfigError
from warpfront_testbenches.engines.factory import require_engine
from warpfront_testbenches.host_compiler import usable_cores

from ..files import prepare_file, write_whole
from ..fpga.families import FAMILIES
from ..fpga.routing import require_routable
from ..fpga.synthesis import Job
from ..sweep.grid import Grid, Point, Record, Setting, Task, spell
from ..sweep.store import Store
from ..sweep.table import Row, make_rows, to_csv
from ..sweep.workers import design_hash, on_dask, on_this_machine
from ..workloads.catalogue import require_workload
from . import options
from .output import FAILED, note, print_json, print_table


def sweep(
    workloads: Annotated[list[str], typer.Argument(metavar="WORKLOAD...", help="See `list`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the results. Resumes if it can.")],
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="An axis of the grid. Repeatable."),
    ] = None,
    arch: options.Arch = "gcn",
    preset: options.Preset = "full",
    settings: options.Settings = None,
    engine: options.EngineName = "native",
    check: options.Check = True,
    size: options.Size = None,
    seed: options.Seed = 0,
    language: options.Language = None,
    max_cycles: options.MaxCycles = 10**9,
    family: Annotated[
        str | None,
        typer.Option("--synth", metavar="FAMILY", help=f"Synthesize for {' or '.join(FAMILIES)}."),
    ] = None,
    unit: options.Unit = "chip",
    route: Annotated[bool, typer.Option("--route", help="Place and route too (ecp5).")] = False,
    again: Annotated[bool, typer.Option("--again", help="Replace the stored results.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Local processes. [default: one a core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run workloads over a grid of settings, and write a table and a plot."""
    require_engine(engine)
    if engine == "model":
        raise ConfigError("a sweep compares cycles, and the model engine counts none")
    if family:
        Job(configure(arch, preset), unit, family)
        if route:
            require_routable(family)
    elif route or unit != "chip":
        raise ConfigError("--route and --unit need --synth FAMILY")
    names = list(dict.fromkeys(require_workload(name).name for name in workloads))
    for name in names:
        require_workload(name).source(language or "opencl")
    run_options = {"engine": engine, "size": size, "seed": seed, "language": language}
    run_options["max-cycles"] = max_cycles
    fixed = options.convert_settings(arch, preset, settings)
    grid = Grid(
        arch=arch,
        preset=preset,
        fixed=fixed,
        axes=_parse_axes(arch, preset, vary or [], fixed),
        workloads=names,
        run_options=[f"--{key}={value}" for key, value in run_options.items() if value is not None]
        + ["--no-check"] * (not check),
        synth_options=[f"--family={family}", f"--unit={unit}"] + ["--route"] * route
        if family
        else None,
    )
    points = grid.points()

    table, picture = out / "sweep.csv", out / "sweep.png"
    prepare_file(table)
    prepare_file(picture)
    try:
        with FileLock(out / ".lock", blocking=False):
            records = _measure(points, Store(out), again, jobs or usable_cores(), scheduler)
            rows = make_rows(grid, points, records)
            write_whole(table, to_csv(rows))
            from ..sweep.plot import draw  # matplotlib takes a second to import

            write_whole(picture, draw(grid, rows))
    except Timeout:
        raise ConfigError(f"another sweep is running in {out}") from None

    failed = sum(bool(row["error"]) for row in rows)
    if as_json:
        print_json({"rows": rows, "failed": failed, "csv": str(table), "plot": str(picture)})
    else:
        _print_rows(grid, rows)
        print(f"wrote {table} and {picture}")
    if failed:
        note(f"{failed} of {len(rows)} rows failed; the same command tries them again")
        raise typer.Exit(FAILED)


def _parse_axes(
    arch: str, preset: str, texts: list[str], fixed: dict[str, Setting]
) -> dict[str, list[Setting]]:
    axes: dict[str, list[Setting]] = {}
    for text in texts:
        name, equals, values = (part.strip() for part in text.partition("="))
        if not equals:
            raise ConfigError(f"--vary needs KEY=A,B,..., not {text!r}")
        if name in axes or name in fixed:
            raise ConfigError(f"{name} is given twice; list all its values in one --vary")
        spelt = dict.fromkeys(f"{name}={value}" for value in values.split(","))
        converted = (options.convert_settings(arch, preset, [each])[name] for each in spelt)
        axes[name] = list(dict.fromkeys(converted))
    return axes


def _measure(
    points: list[Point], store: Store, again: bool, jobs: int, scheduler: str | None
) -> dict[Task, Record]:
    labels = {task: point.label for point in points for task in point.tasks}
    stored = {} if again else {task: store.load(task) for task in labels}
    records = {task: record for task, record in stored.items() if record and not record["error"]}
    if records:
        note(f"{len(records)} of {len(labels)} results are stored already")
    if others := sum(record["design"] != design_hash() for record in records.values()):
        note(f"{others} of them come from other sources than these; --again measures them anew")
    if missing := [task for task in labels if task not in records]:
        note(f"measuring {len(missing)}")
        outcomes = on_dask(missing, scheduler) if scheduler else on_this_machine(missing, jobs)
        with closing(outcomes):
            for task, outcome in outcomes:
                records[task] = store.save(task, outcome)
                what = task.arguments[1] if task.arguments[0] == "run" else "synthesis"
                verdict = (outcome["error"] or "done").partition("\n")[0]
                note(f"[{len(records)}/{len(labels)}] {what}, {labels[task]}: {verdict}")
    return records


def _print_rows(grid: Grid, rows: list[Row]) -> None:
    formats = {"cycles": ",", "luts": ",", "fmax_mhz": ".1f", "microseconds": ",.1f"}
    figures = [name for name in formats if any(row[name] for row in rows)]
    lines = [
        [
            row["workload"],
            *(spell((name, row[name])).partition("=")[2] for name in grid.axes),
            *(format(row[name], formats[name]) if row[name] else "-" for name in figures),
            row["error"] or ("on the Pareto front" if row["pareto"] else ""),
        ]
        for row in rows
    ]
    header = ["workload", *grid.axes, *figures, ""]
    print_table(lines, header, numeric=range(1, len(header) - 1))
