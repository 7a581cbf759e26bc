"""Berth and its peers on the same instances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.answers import is_level, pending_weight, tiers_in_words
from benchmarks.inputs import AbsentError
from benchmarks.peers import running
from benchmarks.peers.policies import POLICIES
from benchmarks.peers.running import Attempt
from benchmarks.rows import Cells, Point, Run, Section
from formulations.checker import InvalidPlanError, evaluate
from instances.instance import Instance
from instances.reading import parse

BERTH = "Berth"
PLAIN_MODELS = {"plain model, CP-SAT": "cpsat", "plain model, HiGHS": "highs"}
REBALANCERS = {"Rebalancer": False, "Rebalancer, tie-breaks": True}
_LONGEST = 10  # seconds, for everyone


@dataclass(frozen=True)
class _Contest:
    instance: str
    limits: Sequence[float]  # Berth's, besides the longest

    @property
    def name(self) -> str:
        return f"peers-{self.instance}"

    def lines(self, run: Run) -> Iterator[Cells]:
        try:
            body, reference = run.inputs.read(self.instance), run.inputs.reference[self.instance]
        except AbsentError as error:
            yield self.instance, "", "", "", f"skipped: {error}", ""
            return
        instance = parse(body)
        for method, limit, attempt in self._attempts(run, body, packing="placed_at_most" in reference):
            measured, off = self._judge(run, instance, method, attempt)
            times = f"{limit:g} s" if limit else "", "" if attempt.seconds is None else f"{attempt.seconds:.2f} s"
            yield self.instance, method, *times, "; ".join(filter(None, (measured, attempt.note))), off

    def _attempts(self, run: Run, body: bytes, *, packing: bool) -> Iterator[tuple[str, float | None, Attempt]]:
        for limit in (*self.limits, _LONGEST):
            answer = run.solve(self.name, body, limit)
            note = "proved" if answer.plan.status == "optimal" else ""
            yield BERTH, limit, Attempt(answer.plan, answer.reply.seconds, note)
        if packing and run.rebalancer and run.rebalancer.exists():
            for method, tie_breaks in REBALANCERS.items():
                for limit in (2, _LONGEST):
                    yield method, limit, running.rebalancer(body, run.rebalancer, limit, tie_breaks=tie_breaks)
        elif packing:
            yield "Rebalancer", None, Attempt(None, None, "skipped: it is not installed")
        for method, backend in PLAIN_MODELS.items():
            yield method, _LONGEST, running.plain(body, backend, _LONGEST)
        for policy in POLICIES:
            yield policy, None, running.greedy(body, policy)

    def _judge(self, run: Run, instance: Instance, method: str, attempt: Attempt) -> tuple[str, str]:
        """The plan's figures, and how far they are from the reference. Scores compare only between level plans."""
        if attempt.decisions is None or attempt.seconds is None:
            return "" if attempt.seconds is None else "no plan", ""
        try:
            figures = evaluate(instance, attempt.decisions)
        except InvalidPlanError as error:
            return f"invalid plan: {error.faults[0]}", ""
        reference, waiting = run.inputs.reference[self.instance], figures.objectives["waiting"]
        if most := reference.get("placed_at_most"):
            placed = pending_weight(instance) - waiting
            measure, off = "weight placed, below its bound", 1 - placed / most
            measured, level = f"placed {placed:,.1f}", True
        else:
            least = reference.get("optimal_score") or reference["score_at_least"]
            level = is_level(figures.tiers, reference.get("tiers", [0] * len(figures.tiers)))
            measure, off = "score, above its bound", figures.score / least - 1
            measured = f"{tiers_in_words(figures.tiers)}; score {figures.score:,.1f}"
        if "optimal_score" not in reference and attempt.decisions.placements:
            run.points.append(Point(self.instance, measure, method, attempt.seconds, off, level))
        return measured, f"{max(off, 0):.2%}" if level else "worse tiers"


SECTION = Section(
    "peers",
    ("instance", "method", "limit", "took", "plan", "from the reference"),
    [
        _Contest("openb-default", (0.5, 1, 2)),
        _Contest("openb-whole", (0.5, 2)),
        _Contest("cloud-small-2", ()),
        _Contest("cloud-small-4", (2,)),
        _Contest("cloud-medium-roomy", (0.1, 0.3, 1)),
        _Contest("cloud-large-roomy", (0.5, 1, 2, 5)),
    ],
)
