"""What the commands that replay jobs all take: an instance or a trace, policies and times."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli import files, traces
from api.cli.terminal import warn
from instances.errors import InputError, from_source

if TYPE_CHECKING:
    from instances.instance import Instance
    from instances.policy import Policy

MAX_SEEDS = 10_000
_TABLES = (".csv", ".tsv", ".psv")

Source = Annotated[
    str,
    typer.Argument(metavar="FILE", help="An instance whose jobs arrive over time, or a trace; - for standard input."),
]
Epoch = Annotated[str, typer.Option(metavar="TIME", help="Between decisions: seconds, or a form such as 5m.")]


def seconds_of(text: str, flag: str) -> float:
    from instances.quantities import seconds

    try:
        value = seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None
    if value <= 0:
        raise typer.BadParameter(f"must be more than 0 seconds, not {value:g}", param_hint=flag)
    return value


def read_policies(sources: Sequence[str]) -> dict[str, "Policy"]:
    from instances.policy_files import parse_policy
    from instances.presets import located

    policies = {}
    for source in dict.fromkeys(sources):
        with from_source(files.name_of(source)):
            policies[files.name_of(source)] = parse_policy(files.read_bytes(located(source)))
    return policies


def read_replayed(source: str, trace_flags: Mapping[str, str | None]) -> "Instance":
    """A file is read once, since it may be a pipe."""
    from instances.doubts import in_a_replay
    from instances.importers.traces.reading import is_saved, is_trace

    data = None if source != files.STREAM and is_saved(source) else files.read_bytes(source)
    is_table = Path(source.lower().removesuffix(".gz")).suffix in _TABLES
    if data is None or is_table or trace_flags["format"] or is_trace(source, data):
        instance = traces.read_trace_instance(source, **trace_flags, data=data)
        warn(in_a_replay(instance.warnings))
        return instance
    instance = files.parse_instance(data, source, replayed=True)
    if given := next((flag for flag, value in trace_flags.items() if value is not None), None):
        raise InputError(f"is an instance, and --{given} is only for a trace", files.name_of(source))
    return instance
