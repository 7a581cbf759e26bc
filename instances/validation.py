"""Builds a model from plain data or, failing that, finds everything that is wrong with the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from instances.asides import without_asides
from instances.collector import collector_paused
from instances.errors import MAX_FLAWS, Flaw, InputError, Steps
from instances.instance import Instance
from instances.limits import MAX_GPUS
from instances.mending import mends
from instances.messages import entry_at, flaw_from, without_echoes

Built = TypeVar("Built", bound=BaseModel)

_TABLES = ("gpu_types", "datasets", "images", "queues")
_NOT_REFERRED_TO = {"version": 1, "topology": (), "slowdowns": {}, "budgets": (), "policy": {}, "replay": {}}
_MAX_ERRORS_READ = 500_000
_MOST_STAND_INS = 1000  # for one entry, so that a refusal is quick


def validated(model: type[Built], document: object, context: object = None) -> Built:
    with collector_paused():
        document = without_asides(document, model.model_fields)
        if not isinstance(outcome := _attempt(model, document, context), list):
            return outcome
        meant, causes = mends(outcome)
        if meant:
            document = _replaced(document, meant)
            if not isinstance(outcome := _attempt(model, document, context), list):
                return outcome
        flaws = [flaw_from(error, model, document) for error in without_echoes(outcome)[:MAX_FLAWS]]
        flaws = [replace(flaw, cause=causes.get(flaw.path, flaw.cause)) for flaw in flaws]
        if model is Instance and isinstance(document, dict) and len(flaws) < MAX_FLAWS:
            flaws += _inconsistencies_of_the_rest(document, flaws)
        raise InputError(flaws)


def _attempt(model: type[Built], document: object, context: object = None) -> Built | list[ErrorDetails]:
    """The model, or the faults of single fields. Faults between fields are raised."""
    try:
        return model.model_validate(document, context=context)
    except ValidationError as failure:
        if (count := failure.error_count()) > _MAX_ERRORS_READ:
            raise InputError(f"has {count:,} faults, too many to list") from None
        errors = failure.errors(include_url=False)
    if isinstance(inconsistent := errors[0].get("ctx", {}).get("error"), InputError):
        raise inconsistent from None
    return errors


def _inconsistencies_of_the_rest(document: Any, flaws: Sequence[Flaw]) -> Sequence[Flaw]:
    """With a harmless stand-in for each faulty entry, so that one reading finds the faults between entries too."""
    stand_ins: dict[Steps, Any] = {}
    for path in (flaw.path for flaw in flaws):
        if path and path[0] in _NOT_REFERRED_TO:
            stand_ins[path[:1]] = _NOT_REFERRED_TO[str(path[0])]
        elif len(path) >= 2 and path[0] in _TABLES:
            stand_ins[path[:2]] = {}
        elif len(path) >= 3 and path[0] in ("nodes", "jobs") and path[2] not in ("name", "count"):
            kept = {field: value for field, value in entry_at(document, path).items() if field in ("name", "count")}
            if path[0] == "jobs" and isinstance(kept.get("count"), int):
                kept["count"] = min(kept["count"], _MOST_STAND_INS)
            stand_ins.setdefault(path[:2], kept | {"gpus": MAX_GPUS} if path[0] == "nodes" else kept)
        elif len(path) >= 2 and path[0] == "jobs":
            stand_ins[path[:2]] = {"name": f"<job {path[1]}>"}
        else:
            return ()
    try:
        _attempt(Instance, _replaced(document, stand_ins))
    except InputError as error:
        return [flaw for flaw in error.flaws if len(flaw.path) > 1]  # stand-ins falsify the totals
    return ()


def _replaced(document: Any, values: Mapping[Steps, Any]) -> Any:
    """A copy with these values at these paths. It shares what is unchanged."""
    if () in values:
        return values[()]
    if not isinstance(document, dict | list | tuple):
        return document
    below: dict[Any, dict[Steps, Any]] = {}
    for path, value in values.items():
        below.setdefault(path[0], {})[path[1:]] = value
    if isinstance(document, dict):
        return {key: _replaced(part, below[key]) if key in below else part for key, part in document.items()}
    return [_replaced(part, below[index]) if index in below else part for index, part in enumerate(document)]
