"""Models and histories as plain data. Every figure is bounded on reading, so a damaged file cannot give a wild plan."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from instances.decoding import read_file
from instances.documents import read_as
from instances.errors import InputError, from_source, quote
from instances.fields import Model, Name, Version
from instances.limits import MAX_NUMBER
from instances.validation import validated
from optimizer.learn.runtimes.boosting import DEPTH, Forest
from optimizer.learn.runtimes.curves import LEVELS, Floats
from optimizer.learn.runtimes.features import FEATURES
from optimizer.learn.runtimes.fitting import DEFAULT_SECONDS, MOST_JOBS, QUANTILES, STRETCHES
from optimizer.learn.runtimes.model import BOOSTING, DEFAULT, RuntimeModel, Score
from optimizer.learn.runtimes.recent import COUNT, CURVE, LAST, WIDTH, Recent
from optimizer.learn.runtimes.speeds import Speeds

_MOST_TREES = 1000
_LONGEST_LOG = 50

_Method = Literal["default", "global", "user", "kind", "boosting"]
_Quantile = Annotated[float, Field(strict=True, ge=QUANTILES[0], le=QUANTILES[1])]
_Figure = Annotated[float, Field(strict=True, ge=0, le=MAX_NUMBER)]
_Loss = Annotated[float, Field(strict=True, ge=0, le=100)]
_Move = Annotated[float, Field(strict=True, ge=-100, le=100)]
_Whole = Annotated[int, Field(strict=True, ge=0, le=MAX_NUMBER)]
_Speeds = dict[str, Annotated[float, Field(strict=True, ge=0.001, le=MAX_NUMBER)]]
_Leaf = Annotated[list[_Move], Field(min_length=len(LEVELS), max_length=len(LEVELS))]
_Log = Annotated[float, Field(strict=True, ge=0, le=_LONGEST_LOG)]
_Curve = Annotated[list[_Log], Field(min_length=len(LEVELS), max_length=len(LEVELS))]


class _Tree(Model):
    asked: list[Annotated[int, Field(strict=True, ge=0, lt=FEATURES)]] = Field(min_length=DEPTH, max_length=DEPTH)
    thresholds: list[_Move] = Field(min_length=DEPTH, max_length=DEPTH)
    leaves: list[_Leaf] = Field(min_length=1 << DEPTH, max_length=1 << DEPTH)


class _SavedModel(Model):
    version: Version
    quantile: _Quantile
    jobs: _Whole
    notes: tuple[Name, ...]
    method: _Method
    checked: _Whole
    scores: dict[_Method, tuple[_Loss, _Loss, _Loss]]
    stretch: float = Field(strict=True, ge=STRETCHES[0], le=STRETCHES[1])
    speeds: _Speeds
    speeds_by_work: dict[str, _Speeds]
    seen: _Whole
    groups: dict[str, Annotated[list[_Figure], Field(min_length=WIDTH, max_length=WIDTH)]]
    trees: list[_Tree] = Field(max_length=_MOST_TREES)
    long_run: dict[str, _Curve] | None = None  # a group that is absent has had no runs but its recent ones

    @model_validator(mode="after")
    def _has_what_its_method_needs(self) -> Self:
        if bool(self.trees) != (self.method == BOOSTING):
            raise ValueError(f"must have trees if its method is {BOOSTING}, and only then")
        if self.method != DEFAULT and not self.groups.get("all", [0])[COUNT]:
            raise ValueError('lacks the jobs of the group "all"')
        return self


class SavedHistory(Model):
    """A row has the fields of a `Finished`, in order."""

    version: Version
    quantile: _Quantile = 0.9
    default: _Figure = DEFAULT_SECONDS
    capacity: int = Field(MOST_JOBS, strict=True, ge=1)
    history: list[tuple[str, str | None, str | None, str | None, int, float, str | None, float, float, float, bool]]


def load_model(path: str | Path) -> RuntimeModel:
    with from_source(path):
        return read_as(to_model, read_file(path))


def to_model(document: object) -> RuntimeModel:
    if not isinstance(document, dict) or not {"method", "groups", "trees"} & document.keys():
        raise InputError("is not a model of run times; `berth learn` makes one")
    saved = validated(_SavedModel, document)
    rows = np.array([*saved.groups.values(), [0.0] * WIDTH])
    if (rows[:, LAST:] > _LONGEST_LOG).any() or (np.diff(rows[:, CURVE]) < 0).any():
        raise InputError("groups: holds run times that are impossibly long, or quantiles that are out of order")
    recent = Recent({group: place for place, group in enumerate(saved.groups)}, rows, saved.seen)
    parts = zip(*((tree.asked, tree.thresholds, tree.leaves) for tree in saved.trees), strict=True)
    return RuntimeModel(
        **saved.model_dump(include={"quantile", "jobs", "notes", "method", "checked", "stretch"}),
        scores={method: Score(*figures) for method, figures in saved.scores.items()},
        speeds=Speeds(saved.speeds, saved.speeds_by_work),
        recent=recent.indexed(),
        forest=Forest(*map(np.array, parts)) if saved.trees else None,
        long_run=None if saved.long_run is None else _to_long_run(saved.long_run, recent),
    )


def _to_long_run(saved: dict[str, list[float]], recent: Recent) -> Floats:
    curves = recent.rows[:, CURVE].copy()
    for group, curve in saved.items():
        if group not in recent.places:
            raise InputError(f"long_run: names {quote(group)}, which is not among the groups")
        if curve != sorted(curve):
            raise InputError(f"long_run: the quantiles of {quote(group)} are out of order")
        curves[recent.places[group]] = curve
    return curves


def _of_long_run(curves: Floats, recent: Recent) -> dict[str, list[float]]:
    differs = (curves != recent.rows[:, CURVE]).any(axis=1)
    return {group: curves[place].tolist() for group, place in recent.places.items() if differs[place]}


def of_model(model: RuntimeModel) -> dict[str, Any]:
    trees = zip(*(part.tolist() for part in model.forest or ()), strict=True)
    return {
        "version": 1,
        "quantile": model.quantile,
        "jobs": model.jobs,
        "notes": list(model.notes),
        "method": model.method,
        "checked": model.checked,
        "scores": {method: list(score) for method, score in model.scores.items()},
        "stretch": model.stretch,
        "speeds": dict(model.speeds.everyone),
        "speeds_by_work": {work: dict(speeds) for work, speeds in model.speeds.by_work.items()},
        "seen": model.recent.seen,
        "groups": dict(zip(model.recent.places, model.recent.rows.tolist(), strict=False)),
        "trees": [dict(zip(Forest._fields, tree, strict=True)) for tree in trees],
        "long_run": None if model.long_run is None else _of_long_run(model.long_run, model.recent),
    }
