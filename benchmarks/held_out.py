"""The same targets on other inputs. These have no reference, so each plan is judged by its own proof."""

from collections.abc import Callable

from benchmarks.answers import Answer
from benchmarks.inputs import generated
from benchmarks.rows import Run, Section, Target, timed
from benchmarks.targets import OPENB, PROVED_SHARE, TIGHT_GOAL, judge_tight, scored

_FIRST_SEED = 9000
_ROOMY, _TIGHT = 0.7, 2.5


def _resampled(name: str) -> Target:
    def judge(_: Run, answer: Answer) -> tuple[str, bool]:
        return f"placed {answer.placed:,.1f}; proves {answer.proved_share:.3%}", answer.proved_share >= PROVED_SHARE

    return timed(
        f"resampled-{name}", 2, "prove 99.8%", judge, lambda run: run.inputs.resampled(name, _FIRST_SEED + run.seed)
    )


def _cloud(nodes: int, load: float) -> Callable[[Run], bytes]:
    return lambda run: generated(nodes, load, _FIRST_SEED + run.seed)


def _optimal(_: Run, answer: Answer) -> tuple[str, bool]:
    return f"{scored(answer)}; {answer.plan.status}", answer.plan.status == "optimal"


def _roomy(size: str, nodes: int, time_limit: float, gap: float) -> Target:
    def judge(_: Run, answer: Answer) -> tuple[str, bool]:
        return scored(answer), answer.unproved_waiting < 1e-6 and answer.gap <= gap

    goal = f"`waiting` at its bound, score proved within {gap:.0%}"
    return timed(f"generated-{size}-roomy", time_limit, goal, judge, _cloud(nodes, _ROOMY))


SECTION = Section(
    "held-out",
    Target.COLUMNS,
    [
        *map(_resampled, OPENB),
        timed("generated-small-roomy", 2, "the optimum, proved", _optimal, _cloud(12, _ROOMY)),
        timed("generated-small-tight", 2, "the optimum, proved", _optimal, _cloud(12, _TIGHT)),
        _roomy("medium", 200, 1, 0.03),
        _roomy("large", 2000, 5, 0.04),
        timed("generated-medium-tight", 5, TIGHT_GOAL, judge_tight, _cloud(200, _TIGHT)),
        timed("generated-large-tight", 5, TIGHT_GOAL, judge_tight, _cloud(2000, _TIGHT)),
    ],
)
