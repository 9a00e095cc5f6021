"""The `warpfront` command. Exit status: 0 good, 1 the run failed, 2 bad usage or input."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from warpfront_spec.errors import CompileError, ConfigError, LaunchError, WarpfrontError

from . import (
    bench,
    board,
    compare,
    disasm,
    export,
    listing,
    microbench,
    mutate,
    occupancy,
    prove,
    run,
    sweep,
    synth,
    testbench,
    verify,
)
from .output import (
    BAD_INPUT,
    FAILED,
    INTERRUPTED,
    drop_unwritable_output,
    escape_what_cannot_be_printed,
    hide_unfinished_designs,
    print_error,
)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("compare")(compare.compare)
app.command("list")(listing.list_all)
app.command("disasm")(disasm.disasm)
app.command("occupancy")(occupancy.show_occupancy)
app.command("testbench")(testbench.testbench)
app.command("verify")(verify.verify)
app.command("prove")(prove.prove)
app.command("export")(export.export)
app.command("synth")(synth.synth)
app.command("board")(board.board)
app.command("sweep")(sweep.sweep)
app.command("bench")(bench.bench)
app.command("microbench")(microbench.microbench)
app.command("mutate")(mutate.mutate)

for _command in app.registered_commands:  # the list of commands would cut these lines short
    _command.short_help = (_command.callback.__doc__ or "").partition("\n")[0]


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Run OpenCL and CUDA kernels on a GPU core's RTL, cycle by cycle."""
    if show_version:
        print(f"warpfront {version('warpfront')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(BAD_INPUT)


def execute(arguments: list[str]) -> int:
    """Runs one command line, and returns its exit status."""
    as_json = "--json" in arguments
    escape_what_cannot_be_printed()
    try:
        status = app(arguments, prog_name="warpfront", standalone_mode=False) or 0
        print(end="", flush=True)  # so that a result that cannot be written is an error
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return FAILED
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
        print_error("UsageError", f"{message}\nTry 'warpfront COMMAND --help'.", as_json)
        return BAD_INPUT
    except WarpfrontError as error:
        kind = next(c for c in type(error).__mro__ if c.__module__ == WarpfrontError.__module__)
        details = {
            key: getattr(error, key) for key in ("wave", "pc", "printed") if hasattr(error, key)
        }
        print_error(kind.__name__, str(error), as_json, **details)
        return BAD_INPUT if isinstance(error, ConfigError | CompileError | LaunchError) else FAILED
    except OSError as error:
        cause = error.strerror or str(error)
        print_error("FileError", f"{error.filename}: {cause}" if error.filename else cause, as_json)
        return BAD_INPUT
    except MemoryError:
        print_error("MemoryError", "this computer has too little memory for the run", as_json)
        return FAILED
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        print_error("Interrupted", "stopped by Ctrl-C", as_json)
    return int(status)


def main() -> None:
    hide_unfinished_designs()
    status = execute(sys.argv[1:])
    drop_unwritable_output()
    sys.exit(status)
