import random
from functools import cache
from itertools import product

import pytest

from formulations.checker import check
from instances.errors import InputError
from instances.importers.prices import Offer
from instances.reading import to_instance
from optimizer import Runner, gpu_worth, size
from optimizer.report.studies import sizing, worth


def offer(name, gpus, price, gpu_type="T4", terms="on-demand", cpu=8):
    return Offer(name, name, "here", terms, price, cpu, 2**30, gpus, gpu_type)


ONE, FOUR, EIGHT = offer("one", 1, 1.2), offer("four", 4, 3), offer("eight", 8, 5)
FAST = offer("fast", 1, 4, "A100")
SPEEDS = {"T4": {}, "A100": {"speed": 4}}


def sized(jobs, offers=(ONE, FOUR, EIGHT), target="nothing-waits", nodes=(), extra=None, **settings):
    instance = to_instance({"gpu_types": SPEEDS, "nodes": list(nodes), "jobs": jobs, **(extra or {})})
    result = size(instance, offers, target, runner=Runner(1), work_limit=0.3, **settings)
    assert result.plan is None or check(result.to_instance(), result.plan).valid
    return result


def answer(result):
    return result.status, {each.offer: each.count for each in result.mix}


def test_five_gpus_are_a_four_and_a_one():
    result = sized([{"name": "job", "count": 5, "gpus": 1}])
    assert answer(result) == ("optimal", {"four": 1, "one": 1})
    assert result.price == result.bound == pytest.approx(4.2)
    assert (len(result.before.waiting), len(result.plan.waiting)) == (5, 0)


def test_room_that_is_free_counts_and_room_that_is_held_does_not():
    own = [{"name": "four", "count": 1, "gpus": 4, "gpu_type": "T4"}]
    held = {"name": "old", "gpus": 3, "running": {"replicas": [{"node": "four-0"}]}}
    assert answer(sized([{"name": "job", "count": 4, "gpus": 1}], nodes=own)) == ("optimal", {})
    assert answer(sized([held, {"name": "job", "count": 4, "gpus": 1}], nodes=own)) == ("optimal", {"four": 1})


def test_a_rule_that_the_relaxation_ignores_is_learnt_from_solves():
    job = {"name": "web", "replicas": 3, "gpus": 1, "labels": {"app": "web"}}
    job["apart"] = [{"labels": {"app": "web"}, "in": "node"}]
    result = sized([job])
    assert answer(result) == ("optimal", {"one": 3})
    assert (result.attempts[0].mix, result.attempts[0].met) == ({"four": 1}, False)
    hurried = sized([job], tries=1)
    assert hurried.status == "best_found"
    assert hurried.bound == pytest.approx(3)
    assert not hurried.plan.waiting
    assert "No mix under 2.99 does" in next(sizing.blocks(hurried.model_copy(update={"bound": 2.999}))).lines[1]


def test_only_the_job_that_may_use_spot_gets_it():
    jobs = [{"name": "calm", "gpus": 1}, {"name": "touchy", "gpus": 1, "allow_spot": False}]
    assert answer(sized(jobs, [ONE, offer("spot", 1, 0.4, terms="spot")])) == ("optimal", {"one": 1, "spot": 1})


def test_a_gang_within_a_rack_fits_on_new_nodes():
    job = {"name": "gang", "replicas": 2, "gpus": 8, "within": "rack"}
    assert answer(sized([job], extra={"topology": ["zone", "rack"]})) == ("optimal", {"eight": 2})


def test_a_deadline_needs_the_fast_type_and_other_jobs_may_wait():
    jobs = [{"name": "due", "gpus": 1, "runtime": "4h", "deadline": "2h"}, {"name": "idle", "gpus": 1}]
    assert answer(sized(jobs, [ONE, FAST], "deadlines")) == ("optimal", {"fast": 1})
    assert answer(sized(jobs, [ONE, FAST], ["deadlines", "nothing-waits"])) == ("optimal", {"fast": 1, "one": 1})


def test_a_limit_on_an_objective():
    jobs = [{"name": "job", "count": 2, "gpus": 1, "runtime": "4h"}]  # 4 hours on a T4, and 1 on an A100
    assert answer(sized(jobs, [ONE, FAST], ["completion<=5", "nothing-waits"])) == ("optimal", {"fast": 1, "one": 1})
    assert answer(sized(jobs, [ONE, FAST], "waiting<=1")) == ("optimal", {"one": 1})


@pytest.mark.parametrize(
    ("job", "settings", "why"),
    [
        ({"gpus": 16}, {}, "job suits no node and no machine on offer: gpus rules out 3"),
        ({"gpus": 1, "runtime": "4h", "deadline": "1h"}, {"target": "deadlines"}, "due in 1h, but takes 4h"),
        ({"gpus": 8, "replicas": 2}, {"most": 1}, "at most 1 of each"),
        ({"gpus": 1, "runtime": "4h"}, {"target": "completion<=3"}, "completion is 4, over 3"),
        (
            {"gpus": 1, "count": 2, "node_selector": {"zone": "a"}},
            {"nodes": [{"name": "own", "gpus": 1, "labels": {"zone": "a"}}]},
            "job-1 suits no machine on offer: node_selector rules out 3",
        ),
        ({"gpus": 4, "queue": "lab"}, {"extra": {"queues": {"lab": {"max": 2}}}}, "lab"),
    ],
)
def test_a_target_out_of_reach_says_why(job, settings, why):
    result = sized([{"name": "job", **job}], **settings)
    assert (result.status, result.plan) == ("not_found" if "queue" in job else "unreachable", None)
    assert why in " ".join(result.why)


@pytest.mark.parametrize("target", ["nothing", "speed<=1", "cost<=nan", "cost<=-1", "deadlines", []])
def test_a_bad_target_is_refused(target):
    with pytest.raises(InputError, match="target: "):
        sized([{"name": "job", "gpus": 1}], target=target)


@pytest.mark.parametrize("seed", range(8))
def test_the_price_is_that_of_trying_every_packing(seed):
    draw = random.Random(seed)
    offers = [
        offer(f"m{n}", gpus, draw.randint(10, 20) * gpus / 10, cpu=draw.choice((6, 10)))
        for n, gpus in enumerate((2, 5, 8))
    ]
    asks = [(draw.randint(1, 5), draw.randint(1, 6)) for _ in range(6)]

    @cache
    def cheapest(left):
        prices = []
        for taken in product((True, False), repeat=len(left) - 1) if left else ():
            gpus, cpu = map(
                sum, zip(left[0], *(ask for ask, on in zip(left[1:], taken, strict=True) if on), strict=True)
            )
            rest = tuple(ask for ask, on in zip(left[1:], taken, strict=True) if not on)
            prices += [each.price + cheapest(rest) for each in offers if gpus <= each.gpus and cpu <= each.cpu]
        return min(prices, default=0)

    result = sized([{"name": f"j{n}", "gpus": gpus, "cpu": cpu} for n, (gpus, cpu) in enumerate(asks)], offers)
    assert result.status == "optimal"
    assert result.price == pytest.approx(cheapest(tuple(asks)))


def test_a_gpu_is_worth_the_waiting_that_it_ends():
    epoch = {
        "gpu_types": SPEEDS,
        "nodes": [
            {"name": "pair", "gpus": 2, "gpu_type": "T4", "price": 2},
            {"name": "fast", "gpus": 1, "gpu_type": "A100", "price": 4},
        ],
        "jobs": [{"name": "job", "count": 2, "gpus": 2, "runtime": "3h"}],
    }
    result = gpu_worth(to_instance(epoch), runner=Runner(1))
    # The second job starts: 2 of weight at 100 and an hour of waiting at 1, for two GPUs. Its charge counted already.
    found = [(each.gpu_type, each.gpus, each.price, each.worth, each.more_started) for each in result.additions]
    assert found == [("A100", 1, 4, 0, 0), ("T4", 1, 1, 0, 0), ("T4", 2, 1, pytest.approx(100.5), 1)]
    assert {each.certainty for each in result.additions} == {"proved"}


def test_a_type_from_the_catalogue_is_worth_the_time_and_money_that_it_saves():
    nodes = [{"name": "slow", "gpus": 1, "gpu_type": "T4", "price": 2}]
    epoch = to_instance({"gpu_types": SPEEDS, "nodes": nodes, "jobs": [{"name": "job", "gpus": 1, "runtime": "4h"}]})
    fast, slow = gpu_worth(epoch, [FAST], runner=Runner(1)).additions
    assert (fast.like, fast.worth, slow.worth) == ("fast", pytest.approx((8 + 4) - (4 + 1)), 0)
    assert fast.low <= fast.worth <= fast.high


def test_the_printed_range_of_a_worth_holds_the_proved_one():
    epoch = to_instance({"nodes": [{"name": "box", "gpus": 1}], "jobs": [{"name": "job", "gpus": 1}]})
    result = gpu_worth(epoch, runner=Runner(1))
    bounded = result.additions[0].model_copy(update={"certainty": "bounded", "low": 1.009, "high": 2.001})
    _, table, *_ = worth.blocks(result.model_copy(update={"additions": (bounded,)}))
    assert "1.00 to 2.01" in table.rows[0]


def test_worth_is_an_estimate_where_nothing_is_proved():
    draw = random.Random(0)
    nodes = [{"name": "box", "count": 12, "gpus": 8, "cpu": 50, "price": 8}]
    jobs = [
        {"name": f"j{n}", "gpus": draw.randint(1, 5), "cpu": draw.randint(1, 30), "priority": n % 3} for n in range(70)
    ]
    result = gpu_worth(to_instance({"nodes": nodes, "jobs": jobs}), work_limit=0, runner=Runner(1))
    assert {(each.certainty, each.low) for each in result.additions} == {("estimate", None)}
