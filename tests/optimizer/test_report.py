import io
import re

import pytest
from rich.console import Console

from instances import samples
from instances.generator import generate
from instances.plan import Bounds
from instances.policy import OBJECTIVES
from instances.reading import load, parse
from optimizer import solve
from optimizer.report import words
from optimizer.report.figures import UNITS
from optimizer.report.summary import summary


def shown(instance, plan=None, width=160):
    console = Console(file=io.StringIO(), width=width)
    console.print(summary(instance, plan or solve(instance, work_limit=1)))
    return console.file.getvalue()


def lines(text):
    """With the gaps between columns as `|`."""
    return [re.sub(r"\s{2,}", " | ", line.strip()) for line in text.splitlines()]


CASES = {
    "a start, against the other nodes": (
        """
        gpu_types: {A100: {speed: 4}, T4: {}}
        nodes: [{name: fast, gpus: 1, gpu_type: A100, price: 40}, {name: slow, gpus: 2, gpu_type: T4, price: 2}]
        jobs:
          - {name: urgent, gpus: 1, runtime: 4h, deadline: 2h}
          - {name: overdue, gpus: 1, runtime: 1h, deadline: -30m}
        """,
        "2 of 2 pending jobs start, on 2 GPUs.",
        "urgent | 1 GPU | fast | 1h | 40.00 | meets deadline, fastest",
        "overdue | 1 GPU | slow | 1h | 1.00 | 1h30m late, cheapest",
        "sla | 1.5 | hours late, weighted | × 100 | 150.00",
        "all | 0 → 2 | 0 → 2 | 3 | 67% | 0.00 → 42.00",
    ),
    "an eviction": (
        """
        nodes: [{name: box, gpus: 2}]
        jobs:
          - {name: old, gpus: 2, preemptible: true, running: {replicas: [{node: box}], since_checkpoint: 6m}}
          - {name: new, gpus: 1, priority: 1}
        """,
        "1 of 1 pending job starts, on 1 GPU.",
        "1 job evicted.",
        "new | 1 GPU | box | 1h | after old",
        "old | 2 GPUs | box | 6m | makes room for new",
    ),
    "a move and a release": (
        """
        nodes: [{name: rented, gpus: 8, gpu_type: A100, price: 30}, {name: owned, gpus: 8, gpu_type: A100}]
        jobs: [{name: straggler, gpus: 1, movable: true, running: {replicas: [{node: rented}]}}]
        """,
        "No job is pending.",
        "1 job moved, 1 node released.",
        "straggler | rented | owned | 0s | empties rented",
        "rented | 8 × A100 | 30.00",
    ),
    "a move to a faster node": (
        """
        gpu_types: {A100: {speed: 4}}
        nodes: [{name: fast, gpus: 1, gpu_type: A100}, {name: slow, gpus: 1, gpu_type: T4}]
        jobs:
          - {name: long, gpus: 1, movable: true, running: {replicas: [{node: slow}], remaining: 100h}}
          - {name: large, gpus: 2}
        """,
        "0 of 1 pending job starts; 1 waits, for 2 GPUs.",
        "long | slow | fast | 0s | moves to lower the score",
    ),
    "a shrink": (
        """
        nodes: [{name: box, cpu: 2}]
        jobs:
          - {name: pool, cpu: 1, elastic: {min: 1, max: 2}, running: {replicas: [{node: box}, {node: box}]}}
          - {name: urgent, cpu: 1, priority: 1}
        """,
        "pool | 2 → 1 | box | makes room for urgent",
    ),
    "a repair and a launch": (
        """
        nodes:
          - {name: held, gpus: 8, gpu_type: A100}
          - {name: fresh, gpus: 8, gpu_type: A100, price: 9, spot: true, state: launchable, boot_time: 3m}
        jobs: [{name: train, replicas: 2, gpus: 8, running: {replicas: [{node: held}, null]}}]
        """,
        "train | 1 → 2 | held, fresh | replaces lost replicas",
        "fresh | 8 × A100, spot | 3m | 9.00",
    ),
    "waiting, with a reservation": (
        """
        nodes: [{name: box, gpus: 8}]
        jobs:
          - {name: ending, gpus: 4, running: {replicas: [{node: box}], remaining: 10m}}
          - {name: large, gpus: 8, priority: 1}
          - {name: long, count: 5, gpus: 2}
        policy: {reservations: true}
        """,
        "large (8 GPUs): no_room",
        "long-0, long-1 and 3 more (2 GPUs each): held_by_reservation",
        "Room is reserved for large on box, free in 10m.",
    ),
    "like jobs are grouped": (
        """
        nodes: [{name: box, count: 30, gpus: 2, gpu_type: T4}]
        jobs: [{name: whole, count: 40, gpus: 1}, {name: half, count: 40, gpus: 0.5}]
        """,
        "1 GPU | 40 | 40 | T4",
        "shares | 40 | 20 | T4",
        "Why there, and for how many jobs: packs a node (40), shares a GPU (40).",
    ),
    "names are not markup": (
        """
        nodes: [{name: "[red]box", cpu: 1}]
        jobs: [{name: "[/bold] :smile: \\u202e", cpu: 1}]
        """,
        "[/bold] :smile: \\u202e | 1 core | [red]box | 1h",
    ),
    "nothing at all": ("{}", "No job is pending."),
}


@pytest.mark.parametrize("case", CASES)
def test_the_summary_says(case):
    epoch, *expected = CASES[case]
    found = lines(shown(parse(epoch.encode())))
    assert [line for line in expected if line not in found] == [], "\n".join(found)


@pytest.mark.parametrize(
    ("bounds", "claims"),
    [
        (Bounds(), ["No bound on how much must wait.", "No bound on the score."]),
        (
            Bounds(waiting=0.5, score=1.5),
            [
                "No plan at least as good has waiting below 0.5: a gap of 0.5, 50% of the weight started.",
                "No plan with the same tiers scores below 1.50: a gap of 50%.",
            ],
        ),
        (
            Bounds(waiting=0.66667, score=2.009),
            [
                "No plan at least as good has waiting below 0.66: a gap of 0.34, 33.34% of the weight started.",
                "No plan with the same tiers scores below 2.00: a gap of 33.04%.",
            ],
        ),
    ],
)
def test_no_more_is_claimed_than_the_plan_proves(bounds, claims):
    instance = parse(b"{nodes: [{name: box, gpus: 1}], jobs: [{name: job, count: 2, gpus: 1}]}")
    text = shown(instance, solve(instance).model_copy(update={"status": "feasible", "bounds": bounds}))
    assert "not proved optimal" in text
    assert lines(text)[-2:] == claims


@pytest.mark.parametrize(("bound", "spelled"), [(93, "7%"), (96.879, "3.13%"), (99.999, "0.01%"), (99.999994, "0%")])
def test_a_gap_is_rounded_up_unless_it_is_only_the_allowance_for_rounding(bound, spelled):
    assert words.proved_gap(100, bound) == spelled


@pytest.mark.parametrize(
    ("bound", "down", "up"), [(1.239, 1.23, 1.24), (-1.231, -1.24, -1.23), (0.29, 0.29, 0.29), (15.99999975, 16, 16)]
)
def test_a_bound_is_rounded_to_its_safe_side(bound, down, up):
    assert (words.rounded_down(bound), words.rounded_up(bound)) == (down, up)


@pytest.mark.parametrize("name", samples.names())
def test_each_job_of_a_sample_is_named_whole_in_80_columns(name):
    instance = load(samples.path(name))
    plan = solve(instance, solver="greedy")
    text = shown(instance, plan, width=80)
    assert all(entry.job in text for entry in (*plan.placements, *plan.evictions, *plan.moves, *plan.resizes))
    assert "…" not in text


def test_a_large_plan_with_every_feature_stays_short():
    instance = generate(nodes=300, load=2, additions="all")
    plan = solve(instance, work_limit=0.1)
    assert len(plan.placements) > 200
    assert len(shown(instance, plan, width=120).splitlines()) < 150


def test_every_objective_has_a_unit():
    assert set(UNITS) == set(OBJECTIVES)


@pytest.mark.parametrize(
    ("seconds", "spelled"),
    [(0, "0s"), (59.7, "1m"), (90, "1m30s"), (3599.9, "1h"), (5400, "1h30m"), (86390, "1d"), (180000, "2d2h")],
)
def test_durations(seconds, spelled):
    assert words.duration(seconds) == spelled


@pytest.mark.parametrize(
    ("value", "spelled"), [(0, "0"), (-1e-12, "0"), (0.004, "0.004"), (100, "100"), (1234.5, "1,234.5")]
)
def test_numbers(value, spelled):
    assert words.number(value) == spelled
