"""What the plan does to running jobs: evictions, moves and resizes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from formulations.standing import Standing
from instances.jobs import Job
from instances.plan import Eviction, Placement, Plan
from optimizer.report.jobs import asks, gpus_asked, held, node_names, size_class, where
from optimizer.report.layout import MAX_GROUPS, MAX_LISTED, grouped, left_out, section, table
from optimizer.report.words import duration, number, roughly, some


def evictions(standing: Standing, plan: Plan) -> RenderableType | None:
    if not plan.evictions:
        return None
    if len(plan.evictions) > MAX_LISTED:
        return _grouped_evictions(standing, plan.evictions)
    rows = []
    for eviction in plan.evictions:
        job = standing.jobs[eviction.job]
        why = why_evicted(eviction)
        rows.append((job.name, asks(job, len(held(job))), where(held(job)), duration(unsaved(job)), why))
    return section("Evictions", table(("job", "holds", "on", "work lost", "why"), rows, numeric=("work lost",)))


def why_evicted(eviction: Eviction) -> str:
    return f"makes room for {some(eviction.for_, 2)}" if eviction.for_ else "is not worth its room"


def _grouped_evictions(standing: Standing, all_evictions: Sequence[Eviction]) -> RenderableType:
    victims = [standing.jobs[eviction.job] for eviction in all_evictions]
    groups = sorted(grouped(victims, lambda job: (-job.priority, size_class(job))).items())
    rows = [
        (
            size,
            str(jobs[0].priority),
            number(len(jobs)),
            number(roughly(gpus_asked(standing, jobs))),
            duration(max(map(unsaved, jobs))),
            some([job.name for job in jobs], 1),
        )
        for (_, (_, size)), jobs in groups[:MAX_GROUPS]
    ]
    headings = ("size", "priority", "jobs", "GPUs", "most work lost", "which")
    hidden = sum(len(jobs) for _, jobs in groups[MAX_GROUPS:])
    return section("Evictions", table(headings, rows, numeric=headings[1:-1]), left_out(hidden))


def moves(standing: Standing, plan: Plan) -> RenderableType | None:
    if not plan.moves:
        return None
    successors, released = successors_of(plan), set(plan.releases)
    rows = []
    for move in _sample(plan.moves):
        job = standing.jobs[move.job]
        why = why_moved(standing, job, successors[job.name], released)
        rows.append((job.name, where(held(job)), where(move.replicas), duration(unsaved(job)), why))
    listing = table(("job", "from", "to", "work lost", "why"), rows, numeric=("work lost",))
    return section("Moves", listing, left_out(len(plan.moves) - len(rows)))


def why_moved(standing: Standing, job: Job, successors: Sequence[str], released: set[str]) -> str:
    left = [standing.instance.nodes_by_name[name] for name in dict.fromkeys(node_names(held(job)))]
    closing = [node.name for node in left if not node.takes_new_work]
    emptied = [node.name for node in left if node.name in released]
    facts = (("leaves a closing node:", closing), ("makes room for", successors), ("empties", emptied))
    return next((f"{fact} {some(names, 2)}" for fact, names in facts if names), "moves to lower the score")


def resizes(standing: Standing, plan: Plan) -> RenderableType | None:
    if not plan.resizes:
        return None
    successors = successors_of(plan)
    rows = [resize_row(standing.jobs[entry.job], entry, successors[entry.job]) for entry in _sample(plan.resizes)]
    listing = table(("job", "replicas", "now on", "why"), rows, numeric=("replicas",))
    return section("Resizes", listing, left_out(len(plan.resizes) - len(rows)))


def resize_row(job: Job, resize: Placement, successors: Sequence[str]) -> tuple[str, str, str, str]:
    before, after = len(node_names(held(job))), len(resize.replicas)
    if after < before:
        why = f"makes room for {some(successors, 2)}" if successors else "shrinks to lower the score"
    else:
        why = "replaces lost replicas" if job.damaged else "grows into spare room"
    return job.name, f"{before:,} → {after:,}", where(resize.replicas), why


def _sample(entries: Sequence[Placement]) -> Sequence[Placement]:
    return entries if len(entries) <= MAX_LISTED else entries[: MAX_LISTED // 2]


def successors_of(plan: Plan) -> Mapping[str, list[str]]:
    """For each job, those that wait for it to give up its room."""
    successors = defaultdict(list)
    for entry in (*plan.placements, *plan.moves, *plan.resizes):
        for name in entry.after:
            successors[name].append(entry.job)
    return successors


def unsaved(job: Job) -> float:
    return job.running.since_checkpoint if job.running else 0
