"""The property tests are only as good as their instances."""

from collections import defaultdict
from typing import get_args

from pydantic import BaseModel

from instances.instance import Instance
from instances.policy import OBJECTIVES, RatioLimit
from tests.support.tiny import tiny_cases, tiny_document, tiny_instance, tiny_plans

REPLAY_ONLY = {"Instance.replay", "Node.fixed_price", "Job.arrives", "Job.true_runtime", "Job.user"}


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {annotation}.union(*(models_in(field.annotation) for field in annotation.model_fields.values()))
    return set().union(*map(models_in, get_args(annotation)))


def note_fields(value, given):
    if isinstance(value, BaseModel):
        given[type(value)] |= value.model_fields_set
        value = [getattr(value, field) for field in value.model_fields_set]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            note_fields(item, given)


def test_every_field_occurs():
    given = defaultdict(set)
    for case in tiny_cases():
        note_fields(tiny_instance(*case), given)
    unused = {
        f"{model.__name__}.{field}"
        for model in models_in(Instance) - {RatioLimit}  # which change the goals, and have their own brute force
        for field in model.model_fields.keys() - given[model]
    }
    assert unused == {name for name in unused if name.startswith(("ReplaySettings.", "StockOut."))} | REPLAY_ONLY


def test_every_objective_and_every_kind_of_decision_occurs():
    unseen = {*OBJECTIVES, "placements", "evictions", "launches", "moves", "resizes", "releases", "reservations"}
    for case in tiny_cases():
        for decided, figures in tiny_plans(*case):
            unseen -= {name for name, value in (*decided, *figures.objectives.items()) if value}
    assert unseen == set()


def test_a_seed_gives_the_same_instance_again():
    assert tiny_document.__wrapped__(7) == tiny_document(7) != tiny_document(8)
