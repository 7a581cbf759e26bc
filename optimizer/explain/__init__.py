"""Why a plan does what it does with a job, and what would change that."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optimizer.explain.answer import explain
    from optimizer.explain.explanation import Explanation

__all__ = ["Explanation", "explain"]

# Imported on first use, since a solve needs only the reasons.
_HOMES = {"Explanation": "explanation", "explain": "answer"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
