"""Seeded instances that are small enough for brute force, and between them use every field."""

import random
from functools import cache

from instances.reading import to_instance
from tests.support.added_features import ADDITIONS
from tests.support.brute_force import candidate_count, valid_plans
from tests.support.core_features import CORE
from tests.support.draft import Draft

FEWEST_CANDIDATES, MOST_CANDIDATES = 12, 400


@cache
def tiny_document(seed, core=False):
    """The features take turns, each joined by a few others. With `core`, only those of the core are used."""
    rng = random.Random(f"{seed} {core}")
    pool = CORE if core else ADDITIONS
    while True:
        wanted = {pool[seed % len(pool)], *rng.sample(pool, rng.randint(1, 3)), *rng.sample(CORE, rng.randint(1, 3))}
        document = _document(Draft(rng), wanted)
        if FEWEST_CANDIDATES <= candidate_count(to_instance(document)) <= MOST_CANDIDATES:
            return document


def mixed_instance(seed):
    """Too large for brute force, with a third of all features at once."""
    rng, features = random.Random(seed), [*CORE, *ADDITIONS]
    return to_instance(_document(Draft(rng, scale=2), rng.sample(features, len(features) // 3)))


def _document(draft, wanted):
    for feature in (*CORE, *ADDITIONS):
        if feature in wanted:
            feature(draft)
    return draft.document()


@cache
def tiny_instance(seed, core=False):
    return to_instance(tiny_document(seed, core))


@cache
def tiny_plans(seed, core):
    """All valid decisions with their figures, the best first."""
    return valid_plans(tiny_instance(seed, core))


def tiny_cases(count=range):
    """A (seed, core) for each feature to lead in, or as many as `count` makes of that."""
    return [(seed, core) for core, pool in ((True, CORE), (False, ADDITIONS)) for seed in count(len(pool))]
