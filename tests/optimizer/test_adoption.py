from itertools import combinations

import numpy as np
import pytest

from formulations.checker import check
from instances.front import Front, remaining_ranking
from instances.plan import Plan
from instances.policy import DEFAULT_RANKING, Policy, RatioLimit
from instances.policy_files import load_policy, parse_policy, save_policy, to_policy, with_policy
from instances.reading import parse
from optimizer import InputError, adopt, solve
from optimizer.fronts.adoption import adopted, in_words
from solvers.fronts.archive import undominated
from tests.support.brute_force import valid_plans
from tests.support.builders import instance, job, node, seeds
from tests.support.tiny import tiny_instance

NAMES = ("cost", "completion", "sla", "locality", "affinity", "fragmentation")


def front_of(points, names=NAMES, complete=True, ranking=DEFAULT_RANKING, **others):
    names = names[: len(points[0])]
    plans = [Plan(objectives=dict(zip(names, point, strict=True)) | others, score=0) for point in points]
    return Front(objectives=names, ranking=ranking, complete=complete, plans=plans)


def chosen(policy, front):
    """The index of each point that has the least score within the limits."""
    points, names = np.array(front.points), front.objectives
    caps = [
        policy.limits[name].limit(least) + 1e-6 if name in policy.limits else np.inf
        for name, least in zip(names, points.min(axis=0), strict=True)
    ]
    scores = np.where((points <= caps).all(axis=1), points @ [getattr(policy.weights, name) for name in names], np.inf)
    return np.flatnonzero(scores <= scores.min() * (1 + 1e-12)).tolist()


def test_a_point_on_the_hull_needs_only_weights():
    front = front_of([(100, 30), (110, 20), (150, 10)])  # an hour is worth between 1 and 4
    assert in_words(Policy(), front, 1) == "An hour of completion is worth 2.1 of cost."
    assert [chosen(adopted(Policy(), front, index), front) for index in range(3)] == [[0], [1], [2]]


def test_a_point_off_the_hull_gets_one_limit_rounded_up():
    front = front_of([(100, 30), (107.3, 29), (150, 10)])
    policy = adopted(Policy(), front, 1)
    assert (policy.limits, chosen(policy, front)) == ({"cost": RatioLimit(times_least=1.08)}, [1])
    assert in_words(Policy(), front, 1).endswith(" of cost; cost at most 1.08 times the least.")


def test_a_limit_has_more_digits_where_a_rival_is_near():
    front = front_of([(100, 30), (107.3, 29), (107.6, 28.95), (150, 10)])
    assert chosen(adopted(Policy(), front, 1), front) == [1]
    assert adopted(Policy(), front, 1).limits["cost"].times_least == 1.073


def test_a_least_of_zero_is_added_to():
    front = front_of([(0, 10), (6.04, 6.04), (10, 0)])
    assert in_words(Policy(), front, 1).endswith("; cost at most 6.1 above the least.")


def test_a_hair_off_the_hull_is_noise_unless_the_front_is_complete():
    points = [(100, 200), (150, 150.5), (200, 100)]
    assert adopted(Policy(), front_of(points), 1).limits
    assert not adopted(Policy(), front_of(points, complete=False), 1).limits
    assert adopted(Policy(), front_of([(100, 200), (150, 160), (200, 100)], complete=False), 1).limits


def test_other_weights_stay_only_where_the_point_has_none_of_their_objective():
    base = to_policy({"weights": {"cost": 2}, "limits": {"moves": 1, "sla": {"plus": 1, "at_most": 5}}, "wait": 60})
    front = front_of([(100, 30), (110, 20), (150, 10)], locality=4, fragmentation=2, sla=0, waiting=3)
    policy = adopted(base, front, 1)
    weights = policy.weights
    assert (weights.cost, weights.locality, weights.fragmentation, weights.sla) == (2, 0, 0, 100)
    assert (policy.limits, policy.wait) == ({"moves": 1, "sla": 5}, 60)
    assert in_words(base, front, 1).endswith(". Locality and fragmentation no longer count.")


def test_without_cost_the_first_weighed_objective_keeps_its_weight():
    front = front_of([(1, 30), (2, 20), (6, 10)], ("energy", "sla"))
    assert adopted(Policy(), front, "knee").weights.sla == 100


def test_a_front_of_one_point_gives_every_objective_a_weight():
    policy = adopted(Policy(), front_of([(10, 5, 0)]), 0)
    assert (policy.weights.completion, policy.weights.sla, policy.limits) == (2, 10, {})


@pytest.mark.parametrize("size", range(2, 7))
def test_every_point_of_a_ragged_front_is_singled_out(size):
    rng = np.random.default_rng(size)
    points = rng.dirichlet(np.ones(size), 40) * rng.uniform(1, 1.3, (40, 1)) * 10.0 ** rng.integers(0, 4, size)
    points = (points + rng.integers(0, 2, size) * points.max(axis=0)).round(6)
    front = front_of(points[undominated(points)].tolist())
    policies = [adopted(Policy(), front, index) for index in range(len(front.plans))]
    assert [chosen(policy, front) for policy in policies] == [[index] for index in range(len(policies))]
    assert 0 < max(len(policy.limits) for policy in policies) < size


def brute_front(epoch, names):
    ranking = remaining_ranking(epoch.policy_in_force.ranking, names)
    plans = [figures for _, figures in valid_plans(with_policy(epoch, Policy(ranking=ranking)))]
    level = [each for each in plans if each.goals[:-1] == plans[0].goals[:-1] and not each.unmet_limits]
    rows = (
        undominated(np.array([[each.objectives[name] for name in names] for each in level]).round(6)) if level else []
    )
    kept = [Plan(objectives=level[row].objectives, score=0) for row in rows]
    return Front(objectives=names, ranking=ranking, complete=True, plans=kept) if kept else None


def limits_of_returning_to_each_point(epoch, names):
    counts = []
    front = brute_front(epoch, names)
    for index, point in enumerate(front.points if front else ()):
        later = with_policy(epoch, adopt(epoch, front, index))
        plan = solve(later, work_limit=2)
        assert check(later, plan).faults == ()
        assert [plan.objectives[name] for name in names] == pytest.approx(point, abs=2e-6)
        counts.append(len(plan.ratio_limits))
    return counts


@pytest.mark.parametrize("seed", seeds(12))
def test_solving_with_an_adopted_policy_returns_the_point(seed):
    traded = [(*pair, "waiting")[: 2 + seed % 2] for pair in combinations(("cost", "completion", "fragmentation"), 2)]
    limits_of_returning_to_each_point(tiny_instance(seed, seed % 4 == 0), traded[seed % 3])


@pytest.mark.parametrize(("names", "most"), [(("cost", "completion"), 1), (("cost", "completion", "energy"), 2)])
def test_that_holds_off_the_hull_too(names, most):
    kinds = [(1, 1, 900), (1.5, 2.6, 700), (2, 3.7, 2500), (3, 7.5, 2000), (6, 16, 9000)]  # speed, price, watts
    types = {f"t{at}": {"speed": speed} for at, (speed, _, _) in enumerate(kinds)}
    nodes = [
        node(name, 1, gpu_type=name, price=kind[1], power=kind[2]) for name, kind in zip(types, kinds, strict=True)
    ]
    epoch = instance(nodes, [job("long", 1, runtime="12h"), job("short", 1, runtime="7h")], gpu_types=types)
    counts = limits_of_returning_to_each_point(epoch, names)
    assert 0 in counts
    assert 1 <= max(counts) <= most


def test_a_front_of_another_instance_or_a_missing_plan_is_refused():
    front, epoch = front_of([(1, 2), (2, 1)]), parse(b"{}")
    with pytest.raises(InputError, match="made for another instance"):
        adopt(epoch, front.model_copy(update={"instance": "sha256:0"}), 0)
    with pytest.raises(InputError, match="there is no plan 2"):
        adopt(epoch, front, 2)


@pytest.mark.parametrize("name", ["trade.yaml", "trade.json"])
def test_a_saved_policy_carries_the_trade_and_leaves_the_rest_to_the_epoch(tmp_path, name):
    policy = adopted(to_policy({"wait": 60, "limits": {"cost": 900}}), front_of([(100, 30), (107.3, 29), (150, 10)]), 1)
    save_policy(tmp_path / name, policy)
    later = parse(b"policy: {wait: 5, weights: {sla: 7}, limits: {cost: 500, moves: 2, sla: {plus: 1}}}")
    laid = with_policy(later, load_policy(tmp_path / name)).policy
    assert (laid.weights, laid.wait) == (policy.weights, 5)
    assert laid.limits == {"cost": RatioLimit(times_least=1.08, at_most=500), "moves": 2}


@pytest.mark.parametrize("text", [b"weights: {cost: 3}", b"version: 1\npolicy: {weights: {cost: 3}}"])
def test_a_policy_changes_only_what_it_names(text):
    own = b"policy: {ranking: [waiting], weights: {sla: 7%s}, limits: {sla: {plus: 1}}}"
    assert with_policy(parse(own % b""), parse_policy(text)).digest == parse(own % b", cost: 3").digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"weights: {cots: 1}", 'weights.cots: unknown field; did you mean "cost"?'),
        (b"policy: {limits: {cost: {times_least: 0}}}", "policy.limits.cost.times_least: must be 1 or more, not 0"),
        (b"nodes: []\npolicy: {}", "is an instance, not a policy"),
        (b"plans: []", "is a front, not a policy"),
        (b"[1]", "the document must be a map, not a list"),
    ],
)
def test_a_bad_policy_file_is_refused(tmp_path, text, message):
    (path := tmp_path / "policy.yaml").write_bytes(text)
    with pytest.raises(InputError) as error:
        load_policy(path)
    assert str(error.value) == f"{path}: {message}"
