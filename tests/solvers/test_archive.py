import pytest

from formulations.lowering import lower
from formulations.valuation import Valuation, goals
from solvers.fronts.archive import Archive, point_of
from solvers.record import Record
from tests.support.builders import decisions, evict, instance, job, node, put, running, truthful_plan


def both_evicted(objectives, kind=Archive):
    """An archive in which `urgent` waits, and an assignment that evicts two jobs for it where one would do."""
    low = [running(f"low-{gpu}", 1, ("only", gpu), preemptible=True) for gpu in range(2)]
    jobs = [*low, job("urgent", 1, priority=9)]
    epoch = instance([node("only", 2, price=1)], jobs, policy={"ranking": ["waiting"]})
    lowered = lower(epoch, objectives)
    names = [each["name"] for each in low]
    decided = decisions(put("urgent", ("only", 0), after=names), evictions=[evict(name, "urgent") for name in names])
    problem, wasteful = lowered.problem, lowered.assignment(truthful_plan(epoch, decided))
    return kind(Record(problem, problem.fallback(), goals(problem, problem.fallback())), objectives), lowered, wasteful


def victims(archive, lowered):
    return [len(lowered.decisions(member).evictions) for member in archive.members.assignments]


def test_a_victim_that_no_objective_counts_is_spared():
    archive, lowered, wasteful = both_evicted(("completion", "locality"))
    archive.offer(wasteful)
    assert victims(archive, lowered) == [1]


def test_so_is_one_that_the_decoder_left_and_the_point_is_put_right():
    archive, lowered, wasteful = both_evicted(("completion", "disruption"))
    valuation = Valuation(archive.problem, wasteful)
    archive.level = valuation.goals()[:-1]
    archive.keep([])
    point = point_of(archive.problem, valuation, archive.objectives)
    archive.offer_level(archive.level, point[None], lambda _: [wasteful])
    assert victims(archive, lowered) == [1]
    assert archive.points[0] == pytest.approx(point * [1, 0.5])


def test_other_threads_never_see_it_empty_when_a_better_level_turns_up():
    sizes = []

    class Watched(Archive):
        def __setattr__(self, name, value):
            if name == "members":
                sizes.append(len(value.assignments))
            super().__setattr__(name, value)

    archive, _, better = both_evicted(("completion", "locality"), Watched)
    level = archive.level
    sizes.clear()
    archive.offer(better)
    assert archive.level.sum() < level.sum()
    assert min(sizes) == 1
