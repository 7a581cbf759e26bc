import pytest

from instances import samples
from instances.errors import InputError
from instances.reading import load
from optimizer import pareto, solve

AS_COMMENTED = {
    "quickstart": {
        "placed": {"train": "a100", "finetune": "a100", "embed": "spot", "notebook-0": "t4", "notebook-1": "t4"},
        "evictions": ["sweep"],
        "waiting": ["ablation"],
    },
    "edge": {"placed": {"inspect": "factory", "retrain": "cloud"}},
    "queues": {"placed": {"transcriber": "box"}, "evictions": ["segmenter"], "waiting": ["synthesiser"]},
    "reshuffle": {"placed": {"pretrain": "box", "evaluate": "box"}, "moves": ["tune"], "resizes": ["search"]},
}


@pytest.mark.parametrize("name", [name for name in samples.names() if name != "tradeoff"])
def test_a_sample_does_what_its_comments_say(name):
    instance = load(samples.path(name))
    plan = solve(instance, solver="milp", time_limit=60)
    outcome = {key: [each.job for each in getattr(plan, key)] for key in ("evictions", "moves", "resizes", "waiting")}
    outcome["placed"] = {each.job: each.replicas[0].node.split("-")[0] for each in plan.placements}
    assert {key: jobs for key, jobs in outcome.items() if jobs} == AS_COMMENTED[name]
    assert not instance.warnings


def test_the_tradeoff_sample_has_room_for_everything_and_a_front():
    instance = load(samples.path("tradeoff"))
    front = pareto(instance, "cost,completion", solver="exact", time_limit=60)
    assert front.complete and len(front.plans) > 5
    assert not instance.warnings and not any(plan.waiting for plan in front.plans)


def test_samples_by_name():
    assert samples.names()[0] == "quickstart"
    with pytest.raises(InputError, match='did you mean "quickstart"'):
        samples.path("quickstrat")
