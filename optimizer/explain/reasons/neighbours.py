"""Bars that come from other replicas: sharing a device, `near`, `apart` and `spread`."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from formulations.problem import NONE, Flags, Floats
from formulations.standing import Standing
from instances.errors import quote
from instances.jobs import Job
from instances.selectors import NearRule, Rule, SpreadRule
from optimizer.explain.reasons.bars import Bar
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.layout import PLENTY, Layout
from optimizer.explain.reasons.needs import Need, allowing
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.words import counted, names

DEVICE = "gpu"  # the key whose domains are devices


def crowded_devices(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    for name, entry in standing.gpu_types.items() if need.shares else ():
        if entry.max_sharers:
            left = (entry.max_sharers - occupancy.sharers(occupancy.jobs)).clip(0)
            cap = np.where(need.layout.devices_of(name), left, PLENTY)
            subject = f"the limit of {counted(entry.max_sharers, 'sharer')} on a {quote(name)}"
            details = {"rule": "max_sharers", "gpu_type": name, "max_sharers": entry.max_sharers}
            yield Bar(Code.SHARING_RULE, subject, details, partial(Need.capped, devices=cap))


def forbidden_pairs(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    layout, roster = need.layout, occupancy.roster
    for name in standing.instance.slowdowns if job.profile and need.shares else ():
        clashing = roster.by_profile(partial(_never_together, standing, name, job))
        barred = layout.devices_of(name) & (occupancy.sharers(clashing) > 0)
        if barred.any():
            jobs, count = roster.named(
                clashing & occupancy.jobs & roster.on(need.nodes & (layout.per_node(barred) > 0))
            )
            subject, cap = f"a slowdown of `never` beside {names(jobs, count)}", allowing(~barred)
            details = {"rule": "never", "gpu_type": name, "jobs": jobs}
            yield Bar(Code.SHARING_RULE, subject, details, partial(Need.capped, devices=cap))
        if _never_together(standing, name, job, job):
            subject, cap = "a slowdown of `never` beside itself", np.where(layout.devices_of(name), 1, PLENTY)
            details = {"rule": "never", "gpu_type": name, "jobs": []}
            yield Bar(Code.SHARING_RULE, subject, details, partial(Need.capped, devices=cap))


def own_rules(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    for field in ("near", "apart", "spread"):
        for index, rule in enumerate(getattr(job, field)):
            if rule.weight is not None:
                continue
            if isinstance(rule, NearRule):
                narrow = partial(_near, occupancy, job, rule)
            elif isinstance(rule, SpreadRule):
                narrow = partial(_spread, standing, occupancy, job, rule)
            else:
                narrow = partial(_apart, occupancy, job, rule)
            details = {"rule": f"{field}[{index}]", "in": rule.in_}
            yield Bar(Code.PLACEMENT_RULE, f"its `{field}` rule in {quote(rule.in_)}", details, narrow)


def others_rules(standing: Standing, occupancy: Occupancy, job: Job, need: Need) -> Iterator[Bar]:
    roster = occupancy.roster
    for key, holders in roster.keeping_away(job).items():
        if (holders := holders & occupancy.jobs).any():
            jobs, count = roster.named(holders)
            narrow = partial(_only, key=key, allowed=_count(occupancy, key, holders) == 0, outside=True)
            details = {"rule": "apart", "in": key, "jobs": jobs}
            yield Bar(Code.PLACEMENT_RULE, f"the `apart` rule of {names(jobs, count)}", details, narrow)


def entangling(occupancy: Occupancy, job: Job, need: Need) -> list[str]:
    """The rules that the bars follow only in part, because they bind several newcomers at once."""
    roster, found = occupancy.roster, []
    if need.replicas > 1:
        fields = [field for field in ("near", "apart", "spread") if any(r.weight is None for r in getattr(job, field))]
        found += [f"its `{field}` rules" for field in fields]
    others, count = roster.named(
        occupancy.jobs & roster.where(lambda other: other is not job and _counts_on(other, job))
    )
    return [*found, f"the rules of {names(others, count)}"] if others else found


def _counts_on(job: Job, other: Job) -> bool:
    """Could a replica of `other` break a `spread` rule of the job, or end its being first?"""
    rules = (*job.spread, *(rule for rule in job.near if rule.first))
    return any(rule.weight is None and rule.selects(other.labels) for rule in rules)


def _near(occupancy: Occupancy, job: Job, rule: NearRule, need: Need) -> Need:
    roster = occupancy.roster
    count = _count(occupancy, rule.in_, roster.selected(rule) & roster.other_than(job))
    is_first = rule.first and rule.selects(job.labels) and not count.any()
    return _only(need, rule.in_, _inside(need.layout, rule.in_) if is_first else count > 0, outside=False)


def _apart(occupancy: Occupancy, job: Job, rule: Rule, need: Need) -> Need:
    need = _only(need, rule.in_, _count(occupancy, rule.in_, occupancy.roster.selected(rule)) == 0, outside=True)
    if not rule.selects(job.labels):
        return need
    return need.capped(devices=np.ones(len(need.layout.device_node))) if rule.in_ == DEVICE else need.one_per(rule.in_)


def _spread(standing: Standing, occupancy: Occupancy, job: Job, rule: SpreadRule, need: Need) -> Need:
    """The least count is taken as high as the job's other replicas could lift it."""
    count, own = _count(occupancy, rule.in_, occupancy.roster.selected(rule)), rule.selects(job.labels)
    eligible, level = standing.eligible_domains(job, rule.in_), standing.cluster.domains(rule.in_)
    counted_on = np.array([domain in eligible for domain in level.values()], bool)
    least = count[counted_on].min() + own * (need.replicas - 1) if counted_on.any() else 0
    allowed = _inside(need.layout, rule.in_) & (count + own - least <= rule.max_skew)
    if own and need.replicas > 1 and len(need.parts) == 1 and counted_on.any():
        allowed &= _can_spread(need, need.parts[0].seats(occupancy.room) * allowed, rule, count, counted_on)
    return _only(need, rule.in_, allowed, outside=False)


def _can_spread(need: Need, seats: Floats, rule: SpreadRule, count: Floats, counted_on: Flags) -> bool:
    """A gang lifts only the domains where its one GPU type has seats; the rest hold the least count down."""
    layout, role = need.layout, need.parts[0].role
    domain, groups = layout.domains(rule.in_) + 1, layout.groups(role.uses_gpus, tuple(role.domain_keys))
    there = np.zeros(domain.max() + 1)
    there[domain] = count
    for group in np.flatnonzero(np.bincount(groups, seats) >= need.replicas):
        room = np.bincount(domain, seats * (groups == group))
        ceiling = (there + room)[domain[counted_on]].min() + rule.max_skew
        if (ceiling - there).clip(0, room).sum() >= need.replicas:
            return True
    return False


def _only(need: Need, key: str, allowed: Flags, *, outside: bool) -> Need:
    """`outside` says whether the rule holds for replicas that are on no shared device."""
    if key != DEVICE:
        return need.capped(allowing(allowed))
    if outside or all(part.role.shares for part in need.parts):
        return need.capped(devices=allowing(allowed))
    return need.capped(np.zeros(len(need.layout.names)))


def _count(occupancy: Occupancy, key: str, jobs: Flags) -> Floats:
    """Their replicas in each node's domain, which is 0 outside every domain; or their shares on each device."""
    if key == DEVICE:
        return occupancy.sharers(jobs)
    domain = occupancy.layout.domains(key)
    return np.bincount(domain + 1, occupancy.replicas(jobs))[domain + 1] * (domain != NONE)


def _inside(layout: Layout, key: str) -> Flags:
    return np.ones(len(layout.device_node), bool) if key == DEVICE else layout.domains(key) != NONE


def _never_together(standing: Standing, gpu_type: str, job: Job, other: Job) -> bool:
    return math.inf in (standing.pair_slowdown(job, other, gpu_type), standing.pair_slowdown(other, job, gpu_type))
