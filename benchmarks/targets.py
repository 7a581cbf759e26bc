"""The quality that `auto` must reach on each instance, and in what time."""

import math
import statistics
import time

from benchmarks.answers import Answer, is_level
from benchmarks.inputs import AbsentError
from benchmarks.rows import Finding, Run, Section, Target, timed
from benchmarks.service import serving
from formulations.checker import evaluate
from formulations.lowering import lower
from formulations.standing import standing
from optimizer.solving import warm_up
from solvers import catalogue
from solvers.budget import Budget
from solvers.cores import allowed_cores
from solvers.record import OPTIMAL_GAP

OPENB = ("openb-default", "openb-gpuspec33", "openb-multigpu50", "openb-cpu250")
PROVED_SHARE = 0.998
TIGHT_GOAL = "the top priority's tiers proved, and `waiting` within 1% of the weight placed of its bound"

_PACKINGS = (
    *("new-class1-60-3", "new-class2-40-5", "new-class3-60-3"),
    *("panigrahy-class1-60-3", "panigrahy-class2-40-3", "panigrahy-class3-40-5", "panigrahy-class6-60-3"),
    *("panigrahy-class6-120-3", "panigrahy-class7-60-3", "panigrahy-class8-60-3", "panigrahy-class9-60-3"),
    "triplet-classc-60-3",
)
_REQUESTS, _COMPARED = 200, 3
_SHORT_LIMIT = 0.15  # what a client asks for to have its answer in 0.2 s


def _openb(name: str) -> Target:
    def judge(run: Run, answer: Answer) -> tuple[str, bool]:
        share = answer.placed / run.inputs.reference[name]["placed_at_most"]
        measured = f"placed {answer.placed:,.1f}: {share:.3%}; proves {answer.proved_share:.3%}"
        return measured, share >= 0.999 and answer.proved_share >= PROVED_SHARE

    return timed(name, 2, "99.9% of the reference bound, and prove 99.8%", judge)


def _all_gpus(_: Run, answer: Answer) -> tuple[str, bool]:
    used = sum(len(replica.gpus) for entry in answer.plan.placements for replica in entry.replicas)
    return f"{used:,} GPUs", used == sum(node.gpus for node in answer.instance.nodes)


def _small(name: str) -> Target:
    def judge(run: Run, answer: Answer) -> tuple[str, bool]:
        known = run.inputs.reference[name]
        level = is_level(answer.figures.tiers, known["tiers"])
        best = level and math.isclose(answer.score, known["optimal_score"], rel_tol=OPTIMAL_GAP)
        proved = answer.plan.status == "optimal"
        measured = (
            f"{'best tiers' if level else answer.tiers}; score {answer.score:,.2f} ({known['optimal_score']:,.2f})"
        )
        return f"{measured}; {'proved' if proved else f'not proved, gap {answer.gap:.2%}'}", best and proved

    return timed(name, 2, "the optimum, proved", judge)


def _roomy(name: str, time_limit: float, most: float, gap: float) -> Target:
    def judge(_: Run, answer: Answer) -> tuple[str, bool]:
        return scored(answer), not any(answer.figures.tiers) and answer.score <= most and answer.gap <= gap

    return timed(name, time_limit, f"tiers 0, score at most {most:,}, proved within {gap:.0%}", judge)


def scored(answer: Answer) -> str:
    return f"{answer.tiers}; score {answer.score:,.1f}, proved within {answer.gap:.2%}"


def judge_tight(run: Run, answer: Answer) -> tuple[str, bool]:
    tiers = standing(answer.instance).tiers()
    top = answer.figures.tiers[: sum(tier.rank == tiers[0].rank for tier in tiers)]
    proved = not any(top) or _proved_again(run, answer, top)
    unproved = answer.unproved_waiting / answer.placed
    measured = f"top tiers ({', '.join(f'{tier:g}' for tier in top)}) {'proved' if proved else 'not proved'}"
    return f"{measured}; placed {answer.placed:,.1f}, within {unproved:.2%}", proved and unproved <= 0.01


def _proved_again(run: Run, answer: Answer, top: tuple[float, ...]) -> bool:
    """A plan does not say which tiers are proved, so the solve is repeated here, where its proofs can be read."""
    warm_up(workers=True)
    deadline = time.monotonic() + answer.reply.time_limit
    budget = Budget(deadline=deadline, threads=allowed_cores(), seed=run.seed)
    lowered = lower(answer.instance)
    record = catalogue.run("auto", lowered.problem, budget, OPTIMAL_GAP)
    again = evaluate(answer.instance, lowered.decisions(record.assignment)).tiers[: len(top)]
    rank = standing(answer.instance).tiers()[0].rank
    return again == top and record.settled() > sum(tier.rank == rank for tier in lowered.tiers)


def _huge(run: Run) -> Finding:
    body = run.inputs.read(name := "cloud-huge-roomy")
    with serving() as service:  # a new one, whose peak is this request's
        reply = service.solve(body, 15, seed=run.seed)
        gigabytes = service.peak_memory() / 1e9
    run.replies.append((name, reply._replace(plan=b"")))
    answer = Answer(body, reply)
    met = not any(answer.figures.tiers) and answer.gap <= 0.06 and gigabytes < 2 and reply.in_time
    return Finding(f"{scored(answer)}; {gigabytes:.2f} GB{'' if reply.in_time else '; late'}", met, reply.seconds)


_PACKING_ROWS = [
    timed(f"packing-{name}", 10, "nothing waits", lambda _, answer: (f"{answer.waiting:g} waiting", not answer.waiting))
    for name in _PACKINGS
]


def _packings(run: Run) -> Finding:
    results = [row.finding(run).met for row in _PACKING_ROWS]
    if None in results:
        raise AbsentError("some of them are absent")
    return Finding(f"{results.count(True)} of {len(results)}", results.count(True) >= 10)


def _new_jobs(run: Run) -> Finding:
    def sample(index: int) -> bytes:
        return run.inputs.with_few_pending("cloud-large-roomy", 50, _REQUESTS * run.seed + index)

    replies = [run.ask("new-jobs", sample(index), _SHORT_LIMIT) for index in range(_REQUESTS)]
    seconds = sorted(reply.seconds for reply in replies)
    p99 = seconds[math.ceil(0.99 * len(seconds)) - 1]
    pairs = [(Answer(sample(n), replies[n]), run.solve("new-jobs", sample(n), 10)) for n in range(_COMPARED)]
    excess = max(quick.score / long.score - 1 for quick, long in pairs)
    level = all(quick.figures.tiers <= long.figures.tiers for quick, long in pairs)
    times = f"median {statistics.median(seconds):.3f} s, p99 {p99:.3f} s, worst {seconds[-1]:.3f} s"
    quality = f"tiers {'no worse' if level else 'worse'}, score {excess:+.2%} at worst"
    return Finding(f"{times}; {quality}", p99 <= 0.2 and level and excess <= 0.01, p99)


SECTION = Section(
    "targets",
    Target.COLUMNS,
    [
        *map(_openb, OPENB),
        timed("openb-whole", 0.5, "all 6,212 GPUs", _all_gpus),
        *(_small(f"cloud-small-{number}") for number in (1, 2, 3, 4)),
        _roomy("cloud-medium-roomy", 1, 2_680, 0.03),
        _roomy("cloud-large-roomy", 5, 19_150, 0.04),
        *(timed(f"cloud-{size}-tight", 5, TIGHT_GOAL, judge_tight) for size in ("medium", "large")),
        Target("cloud-huge-roomy", "in 15 s, tiers 0, proved within 6%, under 2 GB", _huge),
        *_PACKING_ROWS,
        Target("packing-together", "at least 10 of the 12 above", _packings),
        Target("new-jobs", "50 on the large cluster: p99 at most 0.2 s, within 1% of what 10 s finds", _new_jobs),
    ],
)
