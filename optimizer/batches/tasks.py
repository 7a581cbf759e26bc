"""One call, as it travels to a worker and back."""

import hashlib
import pickle
import traceback
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from instances.errors import InputError

ROOT = Path(__file__).resolve().parents[2]
_DECIDING_PACKAGES = ("instances", "formulations", "solvers", "optimizer")

Function = Callable[[Any], Any]
Finish = Callable[[int, Any], None]  # takes an item's index and its result


class WorkerError(RuntimeError):
    """A worker was lost, or failed in a way that can't be passed on as it was."""


def attempt(function: bytes, item: bytes) -> bytes:
    """The pickled outcome. An exception is part of it, so that it keeps its type wherever the call ran."""
    try:
        return pickle.dumps((True, pickle.loads(function)(pickle.loads(item))))
    except Exception as error:
        trace = traceback.format_exc()
        error.add_note(f"In a worker:\n{trace}")
        try:
            pickle.loads(outcome := pickle.dumps((False, error)))
        except Exception:
            return pickle.dumps((False, WorkerError(trace)))
        return outcome


def result_of(outcome: bytes) -> Any:
    succeeded, value = pickle.loads(outcome)
    if not succeeded:
        raise value
    return value


def innermost(function: Function) -> Function:
    return innermost(function.func) if isinstance(function, partial) else function


def packed(function: Function) -> bytes | None:
    """None if no other process could import it: a lambda, or a function of a script or a notebook."""
    if getattr(innermost(function), "__module__", None) == "__main__":
        return None
    try:
        return pickle.dumps(function)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


@cache
def code_digest() -> str:
    """Names the source that decides results. A version number would stay the same through an edit."""
    whole = hashlib.sha256()
    for package in _DECIDING_PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            whole.update(path.read_bytes())
    return whole.hexdigest()


def attempt_with_code(digest: str, function: bytes, item: bytes) -> bytes:
    if digest != code_digest():
        refusal = InputError("ray: a node of the cluster has another version of Berth; install this one on every node")
        return pickle.dumps((False, refusal))
    return attempt(function, item)
