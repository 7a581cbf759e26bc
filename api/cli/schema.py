import json
from typing import Annotated

import typer

from api.cli import files


def schema(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="instance, policy, scenario, plan or front.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Default: standard output.", show_default=False)
    ] = files.STREAM,
) -> None:
    """Print a file's JSON Schema, for an editor.

    With it, an editor completes field names, shows what they mean and marks mistakes.

    \b
    Example:
      berth schema instance --output instance.schema.json
    """
    target = files.writable(output)

    from instances.schemas import schema
    from instances.writing import write_atomically

    write_atomically(target, f"{json.dumps(schema(kind), indent=2, ensure_ascii=False)}\n".encode())
