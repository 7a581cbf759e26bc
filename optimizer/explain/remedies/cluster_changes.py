"""What the cluster's operators could change: quotas, limits, nodes, and what other jobs allow."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from formulations.standing import Refusal, Standing
from instances.errors import quote
from instances.instance import Instance
from instances.jobs import Job
from instances.policy import RatioLimit
from optimizer.explain.explanation import Change
from optimizer.explain.reasons.needs import Need, Part
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.remedies.edits import Ladder, Step, plain, step
from optimizer.explain.words import counted, duration, names, number

_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
_ENDS_TRIED = 32  # one by one; later ones in growing batches
_FACTORS = (1.05, 1.1, 1.25, 1.5, 2, 4, 10)


def quotas(standing: Standing, job: Job, need: Need, now: Occupancy) -> Iterator[Ladder]:
    if not job.queue or not need.uses_gpus:
        return
    queue, path, types = standing.instance.queues[job.queue], ("queues", job.queue), need.layout.types
    held, whose = now.queue_gpus(job.queue), f"queue {quote(job.queue)}"
    asked = min((need.gpus(name) for name in standing.suitable(job)), default=standing.shapes[job.name].gpus_asked)
    for quota in standing.quotas.get(job.queue, ()):
        used = sum(amount for name, amount in zip(types, held.tolist(), strict=True) if quota.counts(name))
        field = ("max_types", quota.gpu_type) if quota.gpu_type else ("max",)
        unit = f" of {quote(quota.gpu_type)}" if quota.gpu_type else ""
        yield [
            step(f"Raise the maximum of {whose} to {counted(most, 'GPU')}{unit}.", (*path, *field), quota.stated, most)
            for most in _above(quota.stated, [asked, used + asked])
        ]
    if job.name not in standing.guaranteed and not job.value:
        demand = sum(
            standing.shapes[name].gpus_asked for name, each in standing.jobs.items() if each.queue == job.queue
        )
        yield [
            step(f"Guarantee {counted(gpus, 'GPU')} to {whose}.", (*path, "guaranteed"), queue.guaranteed, gpus)
            for gpus in _above(queue.guaranteed, [asked, queue.guaranteed + asked, held.sum() + asked, demand])
            if queue.max is None or gpus <= queue.max
        ]


def _limit(instance: Instance, name: str, *, ratio: bool) -> tuple[tuple[str, ...], Any]:
    """Where a limit in force is written, and as what: in the case that applies, or else in the policy itself."""
    if instance.case is not None:
        case = instance.policy.when[instance.case]
        if isinstance(case.limits.get(name), RatioLimit) if ratio else name in case.absolute_limits:
            return ("policy", "when", str(instance.case), "limits", name), case.limits[name]
    return ("policy", "limits", name), instance.policy.limits[name]


def allowances(standing: Standing, need: Need, now: Occupancy) -> Iterator[Ladder]:
    instance = standing.instance
    for name, limit in standing.policy.absolute_limits.items():
        values = [limit + more for more in _COUNTS] if name in ("evictions", "moves") else [limit * f for f in _FACTORS]
        if name == "spend":
            price, in_use = need.layout.price, now.replicas(now.jobs) > 0
            extra = np.cumsum(np.sort(price[need.nodes & ~in_use]))[: need.replicas]
            values = [*(price[in_use].sum() + extra), price[in_use].sum() + price.max(initial=0) * need.replicas]
        path, written = _limit(instance, name, ratio=False)
        path += ("at_most",) * isinstance(written, RatioLimit)
        ladder = [step(f"Raise the limit on {name} to {number(v)}.", path, limit, v) for v in _above(limit, values)]
        yield [*ladder, step(f"Drop the limit on {name}.", path, limit, None)]
    # A ratio limit costs no tier, so it can keep a job out only where waiting is a matter of the score.
    for name in standing.policy.ratio_limits if "waiting" not in standing.policy.ranking else ():
        path, ratio = _limit(instance, name, ratio=True)
        yield [step(f"Drop the ratio limit on {name}.", path, ratio, ratio.at_most)]
    for budget in instance.budgets:
        path, most = ("budgets", budget.name, "max_disrupted"), budget.max_disrupted
        words = f"Let budget {quote(budget.name)} disrupt"
        yield [step(f"{words} {counted(most + more, 'replica')}.", path, most, most + more) for more in _COUNTS]
    for name, entry in instance.gpu_types.items() if need.shares else ():
        if sharers := entry.max_sharers:
            path, words = ("gpu_types", name, "max_sharers"), f"sharers on a {quote(name)}"
            yield [step(f"Allow {sharers + more:,} {words}.", path, sharers, sharers + more) for more in _COUNTS[:4]]
    if standing.reserved:
        yield [step("Turn reservations off.", ("policy", "reservations"), True, False)]


def more_nodes(standing: Standing, job: Job, need: Need, now: Occupancy, rivals: int) -> Iterator[Ladder]:
    """`rivals` is the number of replicas that wait, any of which might take a new node."""
    counts = [count for count, fewer in zip(_COUNTS, (0, *_COUNTS), strict=False) if fewer < rivals]
    for index in dict.fromkeys(_node_to_copy(need, part, now) for part in need.parts if part.node_cap.any()):
        node = standing.cluster.nodes[need.layout.names[index]]
        name = f"{node.name}-like"
        while any(other.startswith(name) for other in standing.cluster.nodes):
            name += "+"
        copy, words = plain(node) | {"name": name}, f"like {quote(node.name)}"
        yield [step(f"Add {counted(n, 'node')} {words}.", ("nodes", name), None, copy | {"count": n}) for n in counts]
    if closed := _cordoned(standing, job):
        yield [_uncordoning(closed[:count]) for count in sorted({min(count, len(closed)) for count in _COUNTS})]


def giving_way(standing: Standing, job: Job, need: Need, now: Occupancy) -> Iterator[Ladder]:
    """Changes to the jobs that run on the nodes that it could use."""
    roster = now.roster
    there = now.jobs & roster.running & roster.on(need.nodes) & roster.other_than(job)
    running = [roster.jobs[index] for index in np.flatnonzero(there)]
    if firm := [other.name for other in running if not other.preemptible and not other.value]:
        yield [_flagging("preemptible", firm, firm)]
    if fixed := [other.name for other in running if not other.movable]:
        yield [_flagging("movable", fixed, fixed)]
    ends = {each.name: each.running.remaining for each in running if each.running and not each.never_ends}
    known = {name: seconds for name, seconds in ends.items() if seconds is not None}
    if times := sorted(known.values()):
        soonest = {*times[:_ENDS_TRIED], *(times[min(count, len(times)) - 1] for count in _COUNTS)}
        yield [_waiting_for(known, seconds) for seconds in sorted(soonest)]


def _above(least: float, values: Sequence[float]) -> list[float]:
    """Rounded up to a thousandth."""
    return sorted({up for value in values if (up := float(np.ceil(value * 1000 - 1e-6)) / 1000) > least})


def _node_to_copy(need: Need, part: Part, now: Occupancy) -> int:
    """The cheapest suitable node of the GPU type and domain in which the part comes closest to fitting."""
    groups = need.layout.groups(part.role.uses_gpus, tuple(part.role.domain_keys))
    seats = np.bincount(groups, part.seats(now.room))[groups]
    suitable = np.flatnonzero(part.node_cap)
    return int(suitable[np.lexsort((need.layout.price[suitable], -seats[suitable]))[0]])


def _cordoned(standing: Standing, job: Job) -> list[str]:
    """The cordoned nodes that would otherwise admit one of its roles."""
    roles, found = standing.shapes[job.name].roles, []
    for kind in standing.cluster.kinds:
        if kind.node.state == "cordoned" and kind.node.closes_in is None:
            opened = replace(kind, takes_work=True)
            if any(standing.refusal(job, role, opened) in (None, Refusal.INTERRUPTIONS) for role in roles):
                found += [node.name for node in kind.nodes]
    return sorted(found, key=standing.held_at_start.__contains__)


def _uncordoning(nodes: Sequence[str]) -> Step:
    changes = (Change(path=("nodes", name, "state"), before="cordoned", after="ready") for name in nodes)
    return Step(f"Uncordon {names(nodes)}.", tuple(changes))


def _flagging(field: str, jobs: Sequence[str], among: Collection[str]) -> Step:
    wanted = set(among)
    jobs = [name for name in jobs if name in wanted]
    changes = tuple(Change(path=("jobs", name, field), before=False, after=True) for name in jobs)
    return Step(f"Make {names(jobs)} {field}.", changes, partial(_flagging, field, jobs))


def _waiting_for(remaining: dict[str, float], seconds: float) -> Step:
    ended = sorted((name for name, left in remaining.items() if left <= seconds), key=lambda name: -remaining[name])
    changes = tuple(Change(path=("jobs", name), before="running", after=None) for name in ended)
    return Step(f"Wait {duration(seconds)}, for {names(ended)} to end.", changes)
