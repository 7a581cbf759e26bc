"""The `berth` command. Commands import what they need when they run, so that `--help` answers at once."""

import atexit
import errno
import gc
import os
import sys
from typing import Annotated

import typer

from api.cli import (
    check,
    demo,
    dispatch,
    explain,
    export,
    generate,
    importing,
    learn,
    pareto,
    schema,
    serve,
    simulate,
    solve,
    studies,
    tune,
    whatif,
)
from api.cli.terminal import BAD_INPUT, BROKEN_PIPE, complain
from instances.collector import OBJECTS_PER_COLLECTION
from instances.errors import InputError

app = typer.Typer(
    name="berth",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    solve.solve,
    pareto.pareto,
    whatif.whatif,
    simulate.simulate,
    tune.tune,
    learn.learn,
    check.check,
    explain.explain,
    export.export,
    generate.generate,
    schema.schema,
    demo.demo,
    serve.serve,
    dispatch.dispatch,
):
    app.command(cls=studies.WithStudies if command is whatif.whatif else None)(command)
app.add_typer(importing.app, name="import")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"berth {version('berth-optimizer')}")
        raise typer.Exit


@app.callback()
def berth(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Place batch jobs on a GPU cluster, the whole queue at once.

    \b
    Example:
      berth demo
      berth solve epoch.yaml --output plan.json
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core, and we need none
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # or the interpreter scans every module several times on its way out
    try:
        app(prog_name="berth")
    except InputError as error:
        if isinstance(error.__cause__, BrokenPipeError):  # as in `| head`: the reader has all that it wants
            sys.exit(BROKEN_PIPE)
        complain("error", str(error))
        sys.exit(BAD_INPUT)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        complain("error", os.strerror(errno.ENOSPC))
        os._exit(BAD_INPUT)  # an ordinary exit would try to write the rest
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Typer makes it 1, which here says that a plan is invalid
            sys.exit(BROKEN_PIPE)
        raise
