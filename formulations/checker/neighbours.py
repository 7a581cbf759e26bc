"""`near`, `apart` and `spread`, and what shares of one device do to each other."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import permutations

from formulations.checker.faults import Faults
from formulations.checker.gangs import Gang
from formulations.checker.layout import Layout
from formulations.checker.placement import node_fault
from formulations.standing import Seat, Standing
from instances.errors import Flaw, quote
from instances.jobs import Job
from instances.selectors import NearRule, Rule, SpreadRule

_FIELDS = ("near", "apart", "spread")
_Presence = Mapping[Hashable, Mapping[str, int]]  # by domain, the replicas that each selected job has there


def domain_of(standing: Standing, seat: Seat, key: str) -> Hashable:
    """None outside every domain."""
    if key == "gpu":
        return (seat.node, seat.devices[0]) if seat.role.shares and seat.devices else None
    return standing.cluster.domains(key)[seat.node]


class Rules:
    """Judges each newcomer by its own rules and by the stayers' hard `apart` rules."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._standing = layout, layout.standing
        self._census = _Census(layout)
        self._least: dict[Hashable, int] = {}
        self.faults: list[Flaw] = []
        self.weight_missed = 0.0
        ruled = {job.name: job for field in _FIELDS for _, job in layout.standing.columns.having(field)}
        for job in ruled.values():
            if job.name in layout.listed:
                self._judge(layout.gang(job.name))
            for seat in layout.replicas_of(job)[0] if job.apart else ():
                self.faults += self._intruders(seat)

    def _judge(self, gang: Gang) -> None:
        job = gang.job
        for name in _FIELDS:
            for index, rule in enumerate(getattr(job, name)):
                presence = self._census.presence(rule)
                missing = [seat for seat in gang.new if not self._meets(seat, rule, presence)]
                if rule.weight is not None:
                    self.weight_missed += rule.weight * len(missing) / gang.size
                elif missing:
                    self.faults.append(gang.fault(f"on node {quote(missing[0].node)} it breaks its {name}[{index}]"))

    def _meets(self, seat: Seat, rule: Rule, presence: _Presence) -> bool:
        domain = domain_of(self._standing, seat, rule.in_)
        there = presence.get(domain, {})
        selected = seat.job.name in there
        if isinstance(rule, NearRule):
            return len(there) > selected or (rule.first and selected and len(presence) == 1)
        if isinstance(rule, SpreadRule):
            return (
                domain is not None
                and sum(there.values()) - self._least_count(seat.job, rule, presence) <= rule.max_skew
            )
        return len(there) == selected and there.get(seat.job.name, 0) <= 1

    def _least_count(self, job: Job, rule: Rule, presence: _Presence) -> int:
        if (key := (id(presence), *job.node_selector.items(), job.node_affinity)) not in self._least:
            eligible = self._standing.eligible_domains(job, rule.in_)
            self._least[key] = min((sum(presence.get(domain, {}).values()) for domain in eligible), default=0)
        return self._least[key]

    def _intruders(self, stayer: Seat) -> Faults:
        for rule in stayer.job.apart:
            if rule.weight is None:
                for name in self._census.presence(rule, newcomers_only=True).get(
                    domain_of(self._standing, stayer, rule.in_), ()
                ):
                    cause = f"it breaks an apart rule of {quote(stayer.job.name)}, on node {quote(stayer.node)}"
                    yield self._layout.gang(name).fault(cause)


class _Census:
    """Where the replicas that a rule selects are."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._found: dict[Hashable, _Presence] = {}

    def presence(self, rule: Rule, newcomers_only: bool = False) -> _Presence:
        if (key := (newcomers_only, rule.in_, rule.match, *rule.labels.items())) not in self._found:
            standing = self._layout.standing
            found: dict[Hashable, dict[str, int]] = {}
            lists = (self._by_label.get(label, ()) for label in rule.labels.items())
            for job in min(lists, key=len, default=standing.instance.jobs):
                if rule.selects(job.labels):
                    stayers, newcomers = self._layout.replicas_of(job)
                    for seat in newcomers if newcomers_only else (*stayers, *newcomers):
                        there = found.setdefault(domain_of(standing, seat, rule.in_), {})
                        there[job.name] = there.get(job.name, 0) + 1
            found.pop(None, None)
            self._found[key] = found
        return self._found[key]

    @cached_property
    def _by_label(self) -> Mapping[tuple[str, str], Sequence[Job]]:
        jobs = defaultdict(list)
        for _, job in self._layout.standing.columns.having("labels"):
            for label in job.labels.items():
                jobs[label].append(job)
        return jobs


def kept_apart(standing: Standing, these: Sequence[Seat], those: Sequence[Seat]) -> bool:
    """Would these replicas of one job, beside those of another, break a hard `apart` rule of either?"""

    def domains(seats: Iterable[Seat], key: str) -> set[Hashable]:
        return {domain_of(standing, seat, key) for seat in seats} - {None}

    return any(
        rule.weight is None and rule.selects(other[0].job.labels) and domains(own, rule.in_) & domains(other, rule.in_)
        for own, other in ((these, those), (those, these))
        for rule in own[0].job.apart
    )


def sharing_faults(layout: Layout) -> Faults:
    standing = layout.standing
    if not (standing.instance.slowdowns or any(entry.max_sharers for entry in standing.gpu_types.values())):
        return
    for gpu_type, old, new in _shared_devices(layout):
        device = f"GPU {new[0].devices[0]} of node {quote(new[0].node)}"
        if (most := standing.gpu_types[gpu_type].max_sharers) and len(old) + len(new) > most:
            yield node_fault(layout, new, f"{device} would have {len(old) + len(new)} shares, above max_sharers {most}")
        for slowed, other in _pairs(old, new):
            if math.isinf(standing.pair_slowdown(slowed, other, gpu_type)):
                yield node_fault(layout, new, f"{quote(slowed.name)} may never share {device} with {quote(other.name)}")
                break


def interference(layout: Layout) -> float:
    standing = layout.standing
    if not standing.instance.slowdowns and standing.policy.sharing_slowdown == 1:
        return 0.0
    total = 0.0
    for gpu_type, old, new in _shared_devices(layout):
        for job, other in _pairs(old, new):
            hours = standing.remaining(job) if job.running else standing.runtime(job, gpu_type)
            size = layout.gang(job.name).size if job.name in layout.listed else standing.size_now(job)
            total += (standing.pair_slowdown(job, other, gpu_type) - 1) * hours / size
    return total


def _shared_devices(layout: Layout) -> Iterator[tuple[str | None, Sequence[Seat], Sequence[Seat]]]:
    """For each device that gets a new share: its type, the shares that stay, and the new ones."""
    for index in dict.fromkeys(layout.new.node.tolist()):
        stayers, newcomers = layout.on(node := layout.tables.nodes[index].name)
        for device in dict.fromkeys(seat.devices[0] for seat in newcomers if seat.role.shares):
            old, new = (
                [seat for seat in seats if seat.role.shares and device in seat.devices]
                for seats in (stayers, newcomers)
            )
            yield layout.standing.cluster.nodes[node].gpu_type, old, new


def _pairs(old: Sequence[Seat], new: Sequence[Seat]) -> Iterator[tuple[Job, Job]]:
    """The ordered pairs with a newcomer in them."""
    yield from permutations([seat.job for seat in new], 2)
    for stayer in old:
        for newcomer in new:
            yield from ((stayer.job, newcomer.job), (newcomer.job, stayer.job))
