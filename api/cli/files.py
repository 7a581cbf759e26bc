"""The files that commands read and write. `-` is standard input or output."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from api.cli.terminal import STDOUT, tell, warn, write_out
from instances.errors import InputError, counted, from_source
from instances.limits import MAX_BYTES

if TYPE_CHECKING:
    from pydantic import BaseModel

    from instances.front import Front
    from instances.instance import Instance
    from instances.plan import Plan
    from optimizer.learn.runtimes import RuntimeModel

STREAM = "-"


def read_bytes(source: str) -> bytes:
    from instances.decoding import read_file

    return sys.stdin.buffer.read(MAX_BYTES + 1) if source == STREAM else read_file(source)


def parse_instance(
    data: bytes, source: str, policy: str | None = None, learned: str | None = None, *, replayed: bool = False
) -> "Instance":
    from instances.doubts import in_a_replay
    from instances.instance import notes_of
    from instances.reading import parse, parse_file

    with from_source(name_of(source)):
        instance = parse(data) if source == STREAM or not Path(source).exists() else parse_file(data, source)
    notes = notes_of(instance)  # a copy would lose them
    if policy is not None:
        from instances.policy_files import parse_policy, with_policy
        from instances.presets import located

        with from_source(name_of(policy)):
            instance = with_policy(instance, parse_policy(read_bytes(located(policy))))
    if learned is not None:
        from optimizer.learn.filling import with_predictions

        instance = with_predictions(instance, read_model(learned))
    warnings = tuple(dict.fromkeys((*notes, *instance.warnings)))
    warn(in_a_replay(warnings) if replayed else warnings)
    return instance


def read_instance(source: str, policy: str | None = None, learned: str | None = None) -> "Instance":
    return parse_instance(read_bytes(source), source, policy, learned)


def read_model(source: str) -> "RuntimeModel":
    from instances.documents import read_as
    from optimizer.learn.runtimes import to_model

    with from_source(name_of(source)):
        return read_as(to_model, read_bytes(source))


def read_plan(source: str) -> "Plan":
    from instances.reading import parse_plan

    with from_source(name_of(source)):
        return parse_plan(read_bytes(source))


def read_plan_or_front(source: str) -> "Plan | Front":
    from instances.collector import collector_paused
    from instances.documents import read_as
    from instances.reading import to_plan_or_front

    with from_source(name_of(source)), collector_paused():
        return read_as(to_plan_or_front, read_bytes(source))


def require_one_stdin(*sources: str | None) -> None:
    if sources.count(STREAM) > 1:
        raise InputError("only one file can come from standard input")


def writable(output: str, *inputs: str | None) -> str:
    """The path to write to. Asked before any work is done, so that a typing error doesn't cost a long solve."""
    if output in (STREAM, STDOUT):
        return STDOUT
    target = Path(output)
    try:
        if target.is_dir() or output.endswith(os.sep):
            raise InputError("cannot be written: it is a folder", output)
        if target.is_file() and any(name and Path(name).exists() and target.samefile(name) for name in inputs):
            raise InputError("is also the input, which would be lost", output)
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError("cannot be written: Permission denied", output)
        if not (target.exists() and output.startswith("/dev/")):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(target)).parent).close()
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", output) from error
    return output


def write_instance(instance: "Instance", target: str) -> None:
    from instances.doubts import in_a_replay
    from instances.writing import save

    warn(in_a_replay(instance.warnings))  # one that is written with arrivals is meant for a replay
    save(target, instance)
    if target != STDOUT:
        tell(f"Wrote {counted(len(instance.nodes), 'node')} and {counted(len(instance.jobs), 'job')} to {target}")


def print_json(document: "BaseModel") -> None:
    write_out(document.model_dump_json().encode() + b"\n")


def name_of(source: str) -> str:
    return "standard input" if source == STREAM else source
