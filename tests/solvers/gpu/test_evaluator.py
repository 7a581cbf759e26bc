import random
import sys
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from formulations import problem as p
from formulations.lowering import lower
from formulations.problem import DEVICE, NONE
from formulations.valuation import Replicas
from instances.generator import generate
from solvers import catalogue
from solvers.budget import Budget
from solvers.evolution.anchors import Bookkeeper
from solvers.evolution.evaluator import CpuEvaluator
from solvers.evolution.generation import Generation
from solvers.evolution.genome import INSIST, TRADE
from solvers.evolution.gpu import NoGpuError
from solvers.evolution.gpu.evaluator import GpuEvaluator, choose_evaluator
from solvers.evolution.gpu.layout import table_arguments
from solvers.evolution.tabulation import tabulate
from solvers.search.layout import lay_out
from tests.formulations.problems import assemble, option, part, random_case, template


class Case:
    def __init__(self, problem, plans, seed=0, objectives=None, **changes):
        self.problem, self.plans, self.random = problem, plans, np.random.default_rng(seed)
        costs = list(problem.measures.values())[:objectives]
        self.tables = tabulate(problem, lay_out(problem), costs, self.random.dirichlet(np.full(len(costs), 0.3), 8))
        self.tables = self.tables._replace(**changes)
        self.anchors = Bookkeeper(problem, self.tables, costs).anchors(plans)
        self.cpu = self.anchored(CpuEvaluator(self.tables))

    def anchored(self, evaluator):
        evaluator.anchor(self.anchors)
        return evaluator

    def genomes(self, count):
        return self.random.integers(256, size=(count, 1 + len(self.problem.template)), dtype=np.uint8)

    def compare(self, count):
        """Asserts that points and plans are the CPU's, and counts the primitives of the jobs that moved."""
        gpu, genomes, seen = self.anchored(GpuEvaluator(self.tables)), self.genomes(count), Counter()
        assert gpu.evaluate(genomes).tobytes() == self.cpu.evaluate(genomes).tobytes()
        for genome, plan, expected in zip(
            genomes, gpu.assignments(genomes), self.cpu.assignments(genomes), strict=True
        ):
            assert all(map(np.array_equal, plan, expected))
            seen.update(primitives_moved(self.problem, self.plans[int(genome[0]) % len(self.plans)], plan))
        return seen


def primitives_moved(problem, anchor, plan):
    options, parts, ties, tallies, sums = problem.options, problem.parts, problem.ties, problem.tallies, problem.sums
    moved = np.unique(np.repeat(np.arange(len(plan.option)), np.diff(problem.slot_start))[plan.node != anchor.node])
    replicas = Replicas(problem, plan)
    option, part = plan.option[moved], replicas.part[np.isin(replicas.job, moved)]
    tie, summed = p.ragged(parts.tie_start, part)[1], options.sum_index[p.ragged(options.sum_start, option)[1]]
    kind = tallies.kind[ties.tally[tie]]
    found = {
        "another option": option != anchor.option[moved],
        "gang": parts.replicas[part] > 1,
        "roles": np.diff(options.part_start)[option] > 1,
        "option's level": options.level[option] != NONE,
        "part's level": parts.level[part] != NONE,
        "whole device": parts.whole[part] > 0,
        "share": parts.share[part] > 0,
        "cap": np.isfinite(sums.cap[summed]),
        "group": sums.group[summed] != NONE,
        "limit": bool(problem.limits) and len(moved),
        "tally by device": tallies.level[ties.tally[tie]] == p.DEVICE_LEVEL,
        "excess": kind == p.EXCESS,
        **{f"hard {each}": (kind == each) & ties.hard[tie] for each in range(p.PER_OTHER)},
        **{f"soft {each}": (kind == each) & (ties.weight[tie] > 0) for each in range(p.EXCESS)},
    }
    return {name: int(np.any(where)) for name, where in found.items()}


def solved(problem, **arguments):
    return Case(problem, [catalogue.run("greedy", problem, Budget(work=0), 1e-4).assignment], **arguments)


def wide_problem(seed):
    """More than a warp's worth of all that lanes stand for: nodes, devices, resources, replicas, cells, sums, jobs."""
    draw, count, width = random.Random(seed), 70, 40
    racks, marks = [node // 2 for node in range(count)], [int(node == count - 1) for node in range(count)]
    tallies = [(kind, 0, 0, marks) if kind in (p.SKEW, p.EXCESS) else (kind, 1, 1, []) for kind in range(6)]

    def starting(replicas, tied):
        ties = [(kind, 1.0, draw.random() * (kind != p.EXCESS), False) for kind in tied]
        uses = draw.choice(({"whole": 3}, {"share": DEVICE // 3}, {"share": DEVICE * 3 // 5}))
        demand, costs = [draw.randint(0, 2) for _ in range(width)], [draw.random() for _ in range(count)]
        costs[-1] -= 9 * (p.SKEW in tied)  # so that the least count, which is that node's, is not always 0
        sums = {draw.randrange(28, width): draw.random()} if tied else {}
        level = p.NODE_LEVEL if replicas == 2 and draw.random() < 0.5 else NONE
        return option(part(demand, replicas=replicas, costs=costs, ties=ties, level=level, **uses), sums=sums)

    shapes = [(35, [p.COMPANY]), *((draw.randint(1, 2), draw.sample(range(6), draw.randint(0, 2))) for _ in range(39))]
    prices = {name: np.array([draw.random() for _ in range(count)]) / 4 for name in ("node", "device")}
    problem = assemble(
        [[draw.randint(3, 9) for _ in range(width)] for _ in range(count)],
        [template(option(tiers={0: 1.0}), starting(*shape), starting(*shape)) for shape in shapes],
        fills=[[draw.randrange(DEVICE) * (draw.random() < 0.7) for _ in range(width)] for _ in range(count)],
        occupied=[True] * count,
        domains=[racks],
        tallies=tallies,
        sums=[(-draw.random(), 9.0, 0) for _ in range(width)],
        prices=prices | {"fill": -prices["device"] / 3, "tally": np.full(6, 0.3), "group": np.ones(width)},
    )
    halves = p.Views(np.arange(count, dtype=np.int32)[None] % 2, np.array([2]))
    return replace(problem, views=halves) if seed % 2 else problem


@pytest.fixture(scope="module")
def small():
    return solved(lower(generate(6, 0.7, 1)).problem, objectives=5)


def test_it_is_the_cpu_bit_for_bit_under_every_primitive(cupy):
    seen = Counter()
    for seed in range(150):
        problem, valid = random_case(seed)
        seen.update(Case(problem, [plan for plan, _ in valid[:: 1 + len(valid) // 8]], seed).compare(12))
    assert not [name for name, count in seen.items() if not count]


def test_and_where_one_lane_each_is_not_enough(cupy):
    """Its 141 hashed cells get a table so small that they collide."""
    seen = [solved(wide_problem(seed), seed=seed, hashed_cells=256).compare(4) for seed in range(4)]
    assert sum(seen, Counter()).keys() >= {"part's level", "share", "group", f"soft {p.SKEW}", f"soft {p.COMPANY}"}


@pytest.mark.parametrize(("nodes", "additions"), [(30, "all"), (100, "all"), (120, ())])
def test_and_on_generated_clusters(cupy, nodes, additions):
    problem = lower(generate(nodes, 0.8, nodes, additions=additions)).problem
    assert solved(problem, seed=nodes, objectives=6).compare(3)["share"]


def test_and_when_jobs_only_trade_seats(cupy):
    case = solved(lower(generate(60, 1.2, 2)).problem, objectives=6)
    case.genomes = lambda count, drawn=case.genomes: TRADE + drawn(count) % (INSIST - TRADE)
    seen = case.compare(4)
    assert seen["share"] and seen["whole device"]


def test_whole_generations_are_the_cpus_with_more_genomes_than_warps(cupy, small):
    gpu, genomes = small.anchored(GpuEvaluator(small.tables)), small.genomes(70)
    assert gpu.xp is cupy
    generations = Generation(gpu, genomes, 0), Generation(small.cpu, genomes, 0)
    for generation in generations * 2:
        generation.advance()
    assert all(map(np.array_equal, *(generation.best() for generation in generations)))
    assert np.array_equal(generations[0].genomes.get(), generations[1].genomes)


def test_a_population_too_big_for_the_card_stays_on_the_host_and_goes_in_batches(cupy, small, monkeypatch):
    fixed = sum(each.nbytes for each in table_arguments(small.tables))
    monkeypatch.setattr(cupy, "memory", fixed + 7 * (small.anchors.ints.nbytes + small.anchors.reals.nbytes))
    gpu, genomes, launches = small.anchored(GpuEvaluator(small.tables, 200)), small.genomes(200), cupy.launches
    assert gpu.xp is np
    assert np.array_equal(gpu.evaluate(genomes), small.cpu.evaluate(genomes))
    assert cupy.launches - launches > 1
    monkeypatch.setattr(cupy, "memory", fixed)
    with pytest.raises(NoGpuError, match="too little free memory"):
        GpuEvaluator(small.tables)


def test_genomes_may_be_few_or_strided_but_not_of_another_length(cupy, small):
    gpu, genomes = small.anchored(GpuEvaluator(small.tables)), np.asfortranarray(small.genomes(3))
    assert gpu.evaluate(genomes[:0]).shape == (0, small.tables.objectives)
    assert np.array_equal(gpu.evaluate(cupy.asarray(genomes)).get(), small.cpu.evaluate(genomes))
    with pytest.raises(ValueError, match="genomes: expected rows of"):
        gpu.evaluate(genomes[:, 1:])


def test_auto_takes_the_gpu_only_for_a_long_run_on_many_jobs(cupy, small):
    large = solved(assemble([[9]], [template(option(), option(part()), jobs=500)])).tables
    asked = [(large, "auto", 60), (large, "auto", 1), (small.tables, "auto", 60), (large, "cpu", 60), (large, "gpu", 1)]
    chosen = [choose_evaluator(tables, device, 1, seconds).name for tables, device, seconds in asked]
    assert chosen == ["gpu", "cpu", "cpu", "cpu", "gpu"]


def failing(message):
    def fail(*_, **__):
        raise RuntimeError(message)

    return fail


class Broken:
    def __init__(self, count):
        self.cuda = SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=count))
        self.RawModule = failing("Failed to find CUDA headers.\nMore advice.")


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (None, r"CuPy is not installed; install berth-optimizer\[cuda12\]"),
        (Broken(failing("cudaErrorInsufficientDriver")), "no driver or no device .cudaErrorInsufficientDriver"),
        (Broken(lambda: 0), "finds no device"),
        (Broken(lambda: 1), r"cannot start the kernel \(Failed to find CUDA headers.\)"),
    ],
)
def test_without_a_gpu_auto_takes_the_cpu_and_gpu_says_why(monkeypatch, module, cause):
    monkeypatch.setitem(sys.modules, "cupy", module)
    tables = solved(assemble([[9]], [template(option(), option(part()), jobs=500)])).tables
    assert choose_evaluator(tables, "auto", 1, 60).name == "cpu"
    with pytest.raises(NoGpuError, match=cause):
        choose_evaluator(tables, "gpu", 1, 60)
