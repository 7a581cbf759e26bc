"""What commands print. Results go to standard output; warnings, errors and progress to standard error."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from instances.errors import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

INVALID_PLAN = 1
BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141

STDOUT = "/dev/stdout"
MAX_WARNINGS_SHOWN = 20
_IN_ASCII = str.maketrans("×→", "x>")
_COLOURS = {"error": "red", "warning": "yellow"}


def write_out(data: bytes) -> None:
    from instances.writing import write_atomically

    write_atomically(STDOUT, data)


def show(renderable: "RenderableType") -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    with console.capture() as captured:
        console.print(renderable)
    lines = "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())  # tables pad their lines
    if not console.encoding.startswith("utf"):
        lines = lines.translate(_IN_ASCII)
    write_out(lines.encode(console.encoding, errors="replace"))


def tell(message: str) -> None:
    typer.echo(message, err=True)


def complain(kind: str, message: str) -> None:
    label = f"{kind}:" if os.environ.get("NO_COLOR") else typer.style(f"{kind}:", fg=_COLOURS[kind], bold=True)
    for line in message.splitlines():
        tell(f"{label} {printable(line)}")


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings[:MAX_WARNINGS_SHOWN]:
        complain("warning", warning)
    if len(warnings) > MAX_WARNINGS_SHOWN:
        complain("warning", f"... and {len(warnings) - MAX_WARNINGS_SHOWN:,} more")
