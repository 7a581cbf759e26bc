"""A plan on one screen or two: the outcome first, the proof last."""

from rich.console import Group, RenderableType
from rich.text import Text

from formulations.standing import Standing, standing
from instances.collector import collector_paused
from instances.instance import Instance, notes_of
from instances.plan import AppliedRatio, Plan
from optimizer.report import capacity, changes, figures, starts, waiting
from optimizer.report.jobs import gpus_asked, gpus_held
from optimizer.report.layout import MAX_GROUPS, MAX_LISTED, grouped, section, spaced, table, text
from optimizer.report.verdict import unmet_limit
from optimizer.report.words import counted, number, percent, proved_gap


def summary(instance: Instance, plan: Plan) -> RenderableType:
    sections = (
        _headline,
        _priorities,
        starts.starts,
        changes.evictions,
        changes.moves,
        changes.resizes,
        capacity.launches,
        capacity.releases,
        waiting.waiting,
        waiting.unrepaired,
        capacity.usage,
        figures.objectives,
        figures.proof,
    )
    with collector_paused():
        parts = [part for build in sections if (part := build(standing(instance), plan)) is not None]
    return spaced(parts)


def outcome(epoch: Standing, plan: Plan) -> list[str]:
    return [line for line in (_started(epoch, plan), _changed(plan)) if line]


def _headline(epoch: Standing, plan: Plan) -> RenderableType:
    unmet = (text(unmet_limit(limit), "red") for limit in plan.unmet_limits)
    ratios = map(ratio_limit, plan.ratio_limits)
    notes = (text(f"{note[0].upper()}{note[1:]}.") for note in notes_of(epoch.instance))
    return Group(
        *(text(line, "bold") for line in outcome(epoch, plan)),
        *unmet,
        *ratios,
        *notes,
        *map(text, case(plan)),
        status(plan),
    )


def case(plan: Plan) -> list[str]:
    if plan.when is None:
        return []
    which = "no case of policy.when" if plan.when.case is None else f"policy.when[{plan.when.case}]"
    return [f"At a load of {percent(plan.when.load)} and a queue of {percent(plan.when.queue)}, {which} applies."]


def ratio_limit(applied: AppliedRatio) -> Text:
    held = f"Limit on {applied.name}: {number(applied.limit)}, where the least found is {number(applied.least)}."
    return text(f"{held} It was loosened, as the ratio limits conflict.", "yellow") if applied.loosened else text(held)


def _started(epoch: Standing, plan: Plan) -> str:
    placed, pending = len(plan.placements), len(plan.placements) + len(plan.waiting)
    if not pending:
        return "No job is pending."
    gpus = sum(
        taken for entry in plan.placements for _, taken in gpus_held(epoch, epoch.jobs[entry.job], entry.replicas)
    )
    sentence = f"{placed:,} of {counted(pending, 'pending job')} start{'s' * (1 in (placed, pending))}"
    sentence += f", on {counted(gpus, 'GPU')}" if gpus else ""
    if left := len(plan.waiting):
        asked = gpus_asked(epoch, (epoch.jobs[entry.job] for entry in plan.waiting))
        sentence += f"; {left:,} wait{'s' * (left == 1)}" + (f", for {counted(asked, 'GPU')}" if asked else "")
    return f"{sentence}."


def _changed(plan: Plan) -> str:
    kinds = (
        (plan.evictions, "job", "evicted"),
        (plan.moves, "job", "moved"),
        (plan.resizes, "job", "resized"),
        (plan.launches, "node", "launched"),
        (plan.releases, "node", "released"),
    )
    clauses = [f"{counted(len(entries), noun)} {verb}" for entries, noun, verb in kinds if entries]
    return f"{', '.join(clauses)}." if clauses else ""


def status(plan: Plan) -> Text:
    found = f" Solver {plan.solver.name}, {plan.solver.seconds:.2f} s."
    if plan.unmet_limits:
        return Text.assemble("This is the nearest plan found.", text(found, "dim"))
    if plan.status == "optimal":
        return Text.assemble(text("Proved optimal.", "green"), text(found, "dim"))
    bound = plan.bounds.score
    gap = "" if bound is None or plan.waiting else f": score gap {proved_gap(plan.score, bound)}"
    return Text.assemble(f"Valid, not proved optimal{gap}.", text(found, "dim"))


def _priorities(epoch: Standing, plan: Plan) -> RenderableType | None:
    """Who wins and who loses, where there are too many jobs to see that from the lists."""
    outcomes = (plan.placements, plan.waiting, plan.evictions)
    by_priority = [grouped([epoch.jobs[entry.job] for entry in some], lambda job: job.priority) for some in outcomes]
    priorities = sorted(set().union(*by_priority), reverse=True)
    if sum(map(len, outcomes)) <= MAX_LISTED or not 1 < len(priorities) <= MAX_GROUPS or not any(outcomes[1:]):
        return None
    rows = [
        (str(priority), *(number(len(jobs.get(priority, ()))) if jobs else "" for jobs in by_priority))
        for priority in priorities
    ]
    headings = ("priority", "start", "wait", "evicted")
    return section("Jobs by priority", table(headings, rows, numeric=headings))
