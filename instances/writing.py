"""Instances, plans and fronts to bytes and to files. A file is written whole or not at all."""

import gzip
import json
import os
import secrets
import shutil
import sys
from pathlib import Path
from typing import Any, Protocol

from instances.errors import InputError
from instances.front import Front
from instances.plan import Plan

_DESCRIPTOR_FOLDERS = (Path("/dev/fd"), Path("/proc/self/fd"))
_STANDARD_STREAMS = {Path("/dev/stdout"): 1, Path("/dev/stderr"): 2}


class Writable(Protocol):
    """An instance, a plan, a front, a policy or a learned model."""

    def to_document(self) -> dict[str, Any]: ...


def save(path: str | Path, content: Writable) -> None:
    """Write YAML if the name ends in `.yaml` or `.yml` and JSON otherwise, gzipped if `.gz` follows."""
    as_yaml = Path(path).name.lower().removesuffix(".gz").endswith((".yaml", ".yml"))
    write_atomically(path, to_yaml(content) if as_yaml else to_json(content))


def to_json(content: Writable) -> bytes:
    if isinstance(content, Plan | Front):
        return content.model_dump_json().encode() + b"\n"
    return json.dumps(content.to_document(), ensure_ascii=False).encode() + b"\n"


def to_yaml(content: Writable) -> bytes:
    import yaml  # slow to import, and seldom needed

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    options: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True, "width": 120}
    return yaml.dump(content.to_document(), Dumper=dumper, **options).encode()


def write_atomically(path: str | Path, data: bytes) -> None:
    """Replace a file's content in one step, gzipped if its name ends in `.gz`. A pipe or device is just written to."""
    target = Path(path)
    if target.suffix.lower() == ".gz":
        data = gzip.compress(data, compresslevel=6, mtime=0)
    try:
        if (descriptor := _descriptor(target)) is not None:
            _write_to_descriptor(descriptor, data)
        elif target.exists() and not target.is_file():
            target.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(target)), data)  # through a link, not over it
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from error


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening it anew would empty a redirected log."""
    if path.parent in _DESCRIPTOR_FOLDERS and path.name.isdecimal():
        return int(path.name)
    return _STANDARD_STREAMS.get(path)


def _write_to_descriptor(descriptor: int, data: bytes) -> None:
    sys.stdout.flush()
    with os.fdopen(descriptor, "wb", closefd=False) as stream:
        stream.write(data)


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
