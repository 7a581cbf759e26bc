"""The fronts' targets, each beside what the seeds and the local search reach without evolution."""

import json
import time
from collections.abc import Callable, Sequence
from functools import cached_property

import moocore
import numpy as np

from benchmarks.rows import Finding, Run, Section, Target
from benchmarks.service import Service, serving
from formulations.checker import InvalidPlanError, check_front, evaluate
from formulations.lowering import lower
from formulations.problem import Floats
from instances.reading import parse, parse_front
from optimizer.fronts.finding import for_trading
from optimizer.solving import warm_up
from solvers.budget import Budget
from solvers.cores import allowed_cores
from solvers.evolution.eras import era, nsga2_generation
from solvers.evolution.evaluator import Evaluator
from solvers.evolution.genome import Genomes
from solvers.evolution.nsga2 import nursery_for
from solvers.fronts import catalogue
from solvers.fronts.archive import Archive
from solvers.fronts.volume import volume_order
from solvers.fronts.weights import spread_directions, weights_of

TWO = ("cost", "completion")
FIVE = (*TWO, "sla", "locality", "affinity")
_SEARCHING = 0.7  # of a time limit; the rest goes to writing plans
_SWEEPS = (11, 30)  # solves that share the time
_RATE_SECONDS = 2


class Asked:
    """A front from the service, checked again here."""

    def __init__(
        self, run: Run, name: str, objectives: Sequence[str], solver: str, limit: float, service: Service | None = None
    ) -> None:
        self._run, self.objectives, self.body = run, objectives, run.inputs.read(name)
        settings = {"objectives": ",".join(objectives), "solver": solver, "device": "cpu"}
        self.reply = (service or run.service).pareto(self.body, limit, seed=run.seed, **settings)
        self.instance, self.front = parse(self.body), parse_front(self.reply.plan)
        if faults := check_front(self.instance, self.front).faults:
            raise InvalidPlanError(faults)
        self.points = np.array(self.front.points)
        self.tiers = evaluate(self.instance, self.front.plans[0], self.front.ranking).tiers

    @cached_property
    def unevolved(self) -> Floats:
        """From the same time to search, and as many points at most."""
        points = _seeded(self._run, self.body, self.objectives, _SEARCHING * self.reply.time_limit).points
        return points[volume_order(points, len(self.points))]

    def finding(self, measured: str, good: bool) -> Finding:
        late = "" if self.reply.in_time else "; late"
        return Finding(measured + late, good and not late, self.reply.seconds)


def _seeded(run: Run, body: bytes, objectives: Sequence[str], seconds: float) -> Archive:
    warm_up(evolution=True)
    problem = lower(for_trading(parse(body), objectives), objectives).problem
    budget = Budget(deadline=time.monotonic() + seconds, threads=allowed_cores(), seed=run.seed)
    return catalogue.run("nsga2", problem, objectives, budget, device=None)


def _volume_within(frame: Floats) -> Callable[[Floats], float]:
    """With each objective scaled so that `frame` runs from 0 to 1, and the reference point at 1.1."""
    least, span = frame.min(axis=0), np.maximum(np.ptp(frame, axis=0), 1e-9)
    return lambda points: float(moocore.hypervolume((points - least) / span, ref=np.full(len(span), 1.1)))


def _exact(name: str) -> Target:
    def measure(run: Run) -> Finding:
        known = run.inputs.reference.get(name) or {}
        asked = Asked(run, name, known.get("objectives", TWO), "exact", 60)
        wanted, found = set(map(tuple, known["front"])), set(map(tuple, asked.points.round(6).tolist()))
        complete = asked.front.complete
        measured = f"{len(found & wanted)} of {len(wanted)} points, {'complete' if complete else 'not complete'}"
        return asked.finding(measured, found == wanted and complete)

    return Target(name, "`exact`, in 60 s: every point, and `complete`", measure)


def _evolved(name: str, least: float) -> Target:
    def measure(run: Run) -> Finding:
        known = run.inputs.reference.get(name) or {}
        asked, exact = Asked(run, name, known.get("objectives", TWO), "nsga2", 5), np.array(known["front"], float)
        volume = _volume_within(exact)
        share, without = (volume(points) / volume(exact) for points in (asked.points, asked.unevolved))
        return asked.finding(f"{share:.2%}, {len(asked.points)} plans; without evolution {without:.2%}", share >= least)

    return Target(name, f"`nsga2`, in 5 s: {least:.1%} of the exact hypervolume", measure)


def _roomy(run: Run) -> Finding:
    asked = Asked(run, name := "cloud-medium-roomy", TWO, "auto", 10)
    outer = run.inputs.reference[name]["outer_front"]
    share, without = (
        moocore.hypervolume(points, ref=outer["reference_point"]) / outer["hypervolume"]
        for points in (asked.points, asked.unevolved)
    )
    gap = "no gap proved" if asked.front.gap is None else f"proved within {asked.front.gap:.1%}"
    tiers = "tiers above 0" if any(asked.tiers) else "tiers 0"
    measured = f"{share:.1%}, {len(asked.points)} plans, {tiers}, {gap}; without evolution {without:.1%}"
    return asked.finding(measured, share >= 0.92 and not any(asked.tiers))


def _tight(run: Run) -> Finding:
    asked = Asked(run, name := "cloud-medium-tight", TWO, "auto", 10)
    solved = run.solve(name, asked.body, 2).figures.tiers
    ours, theirs = next((pair for pair in zip(asked.tiers, solved, strict=True) if pair[0] != pair[1]), (0, 0))
    tiers = f"the first tier that differs is {ours:g} against {theirs:g}" if ours != theirs else "level in every tier"
    measured = f"{len(asked.points)} plans; {tiers}; without evolution {len(asked.unevolved)} plans"
    return asked.finding(measured, len(asked.points) >= 30 and ours <= theirs)


def _large(run: Run) -> Finding:
    run.inputs.path(name := "cloud-large-roomy")
    with serving() as service:  # a new one, whose peak is this request's
        asked = Asked(run, name, FIVE, "auto", 30, service)
        gigabytes = service.peak_memory() / 1e9
    sweeps = [_sweep(run, asked, count) for count in _SWEEPS]
    volume = _volume_within(np.vstack([asked.points, asked.unevolved, *sweeps]))
    best = max(map(volume, sweeps))
    ours, without = volume(asked.points) / best, volume(asked.unevolved) / best
    measured = (
        f"{len(asked.points)} plans, {ours:.3f} times the sweep's, {gigabytes:.2f} GB; without evolution {without:.3f}"
    )
    return asked.finding(measured, len(asked.points) >= 100 and ours > 1 and gigabytes < 2)


def _sweep(run: Run, asked: Asked, count: int) -> Floats:
    """`solve` under that many weightings. It is told each objective's span, which a real sweep would have to find."""
    document, points = json.loads(asked.body), []
    nothing = dict.fromkeys(dict(asked.instance.policy.weights), 0.0)
    for weights in weights_of(spread_directions(len(FIVE), count, np.random.default_rng(run.seed)), asked.points):
        policy = {"ranking": asked.front.ranking, "weights": nothing | dict(zip(FIVE, 1000 * weights, strict=True))}
        body = json.dumps(document | {"policy": document.get("policy", {}) | policy}).encode()
        plan = json.loads(run.service.solve(body, asked.reply.time_limit / count, seed=run.seed).plan)
        if not any(plan["objectives"][name] for name in asked.front.ranking):
            points.append([plan["objectives"][name] for name in FIVE])
    return np.array(points).reshape(-1, len(FIVE))


class _Stopwatch:
    """Stands in for an evaluator, and times it."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.xp, self.name, self.anchor, self._evaluator = evaluator.xp, evaluator.name, evaluator.anchor, evaluator
        self.evaluated, self.seconds = 0, 0.0

    def evaluate(self, genomes: Genomes) -> Floats:
        began, points = time.perf_counter(), self._evaluator.evaluate(genomes)
        self.evaluated, self.seconds = self.evaluated + len(genomes), self.seconds + time.perf_counter() - began
        return points

    def rate(self, work: Callable[[], object]) -> float:
        self.evaluated, self.seconds = 0, 0.0
        while self.seconds < _RATE_SECONDS:
            work()
        return self.evaluated / self.seconds


def _rate(run: Run) -> Finding:
    archive, random = _seeded(run, run.inputs.read("cloud-medium-roomy"), TWO, 1), np.random.default_rng(run.seed)
    nursery = nursery_for(archive, Budget(threads=min(allowed_cores(), 2)), "cpu")
    nursery.evaluator = watch = _Stopwatch(nursery.evaluator)
    ancestors = archive.members.assignments[: nursery.most_anchors]
    bred = watch.rate(lambda: era(nursery, nsga2_generation, ancestors, Budget(), random))
    drawn = watch.rate(lambda: watch.evaluate(random.integers(256, size=(256, nursery.genes), dtype=np.uint8)))
    return Finding(f"{bred:,.0f} in NSGA-II's generations; {drawn:,.0f} of uniformly random genomes", bred >= 18_000)


SECTION = Section(
    "fronts",
    Target.COLUMNS,
    [
        *map(_exact, ("knapsack-2d-100", "knapsack-3d-20")),
        _evolved("knapsack-2d-200", 0.995),
        _evolved("knapsack-3d-50", 0.99),
        Target("front-medium-roomy", "cost and completion, in 10 s: 92% of the outer hypervolume, tiers 0", _roomy),
        Target(
            "front-medium-tight", "cost and completion, in 10 s: 30 plans, tiers no worse than `solve`'s in 2 s", _tight
        ),
        Target(
            "front-large-roomy",
            "five objectives, in 30 s: 100 plans, more hypervolume than a sweep, under 2 GB",
            _large,
        ),
        Target("evaluations", "18,000 a second on `cloud-medium-roomy`, on 2 cores", _rate),
    ],
)
