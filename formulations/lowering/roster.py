"""Which jobs the Problem has, and which of them are alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any

from formulations.standing import Standing
from instances.columns import converted
from instances.jobs import Job
from instances.selectors import JobSelector, Preference, Rule

_PLAIN_FIELDS = (
    *("priority", "weight", "value", "queue", "deadline", "sla_weight", "checkpoint_interval", "restart_time"),
    *("spread_slowdown", "profile", "datasets", "image", "traffic", "may_preempt"),
)


class Roster:
    """Each template is known by its first job, its *leader*."""

    def __init__(self, standing: Standing) -> None:
        self.jobs = list(standing.pending.values())
        numbers: dict[Hashable, int] = defaultdict(count().__next__)
        template = list(map(numbers.__getitem__, zip(*_traits(standing), strict=True)))
        self.template = dict(zip(standing.pending, template, strict=True))  # by job name, in the order of `jobs`
        firsts = dict(zip(reversed(template), reversed(standing.pending), strict=True))
        self.names = list(map(firsts.__getitem__, range(len(firsts))))  # of the leaders
        self.leaders = list(map(standing.jobs.__getitem__, self.names))
        self._standing, self._rows = standing, list(map(standing.index.__getitem__, self.names))
        self.evictable = self._evictable()
        self.left_out = dict(standing.running)
        self.include(job for name, job in standing.running.items() if name in self.evictable)
        self.include(standing.flexible.values())

    def include(self, running: Iterable[Job]) -> None:
        """Makes sure that these running jobs are in the Problem."""
        for job in running:
            if self.left_out.pop(job.name, None):
                self.template[job.name] = len(self.leaders)
                self.leaders.append(job)
                self.names.append(job.name)
                self._rows.append(self._standing.index[job.name])
                self.jobs.append(job)

    def column(self, field: str) -> list[Any]:
        """By template."""
        return list(map(self._standing.columns.column(field).__getitem__, self._rows))

    def having(self, *fields: str) -> list[int]:
        """The templates in which one of these fields, whose defaults are empty, is not."""
        given = [self.column(field) for field in fields if field in self._standing.columns.given]
        return sorted({template for column in given for template in compress(count(), column)})

    def _evictable(self) -> set[str]:
        """Optional jobs, and the preemptible ones that some job outranks."""
        standing = self._standing
        evictable = {name for name, job in standing.flexible.items() if job.value}
        preemptible = [job for _, job in standing.columns.having("preemptible") if job.name in standing.running]
        if not preemptible:
            return evictable
        fields, guaranteed, kept = ("name", "priority", "may_preempt", "value"), standing.guaranteed, standing.kept
        damaged = (attrgetter(*fields)(job) for job in standing.flexible.values() if job.damaged)
        ranks = {
            (name in guaranteed, priority)
            for name, priority, may_preempt, value in chain(zip(*map(self.column, fields), strict=True), damaged)
            if may_preempt and not value and name not in kept
        }
        if top := max(ranks, default=None):
            evictable.update(job.name for job in preemptible if standing.rank(job) < top)
        return evictable


def rules_of(job: Job) -> tuple[Rule, ...]:
    return (*job.near, *job.apart, *job.spread)


def selector_key(selector: JobSelector) -> Hashable:
    return frozenset(selector.labels.items()), selector.match


def wishes_key(wishes: Iterable[Preference]) -> Hashable:
    """Plain tuples, which compare far faster than the models that they stand for."""
    return tuple([(wish.weight, *[tuple(vars(each).values()) for each in wish.match]) for wish in wishes])


def _traits(standing: Standing) -> Iterator[Iterable[Hashable]]:
    """Columns by pending job, in all of which the jobs of one template agree."""
    columns, pending = standing.columns, standing.pending
    is_pending = list(map(pending.__contains__, standing.jobs))

    def column(field: str) -> list[Any]:
        return list(compress(columns.column(field), is_pending))

    yield compress(standing.shapes.values(), is_pending)
    yield from (column(field) for field in _PLAIN_FIELDS if field in columns.given)
    yield from (converted(column(field), key) for field, key in _KEYED_FIELDS.items() if field in columns.given)
    yield [tuple(each.values()) if isinstance(each, dict) else each for each in column("runtime")]
    if standing.policy.ageing:
        yield map(standing.age, pending.values())
    if standing.guaranteed:
        yield [standing.guaranteed.get(name, False) for name in pending]
    if unique := {*standing.kept, *([standing.reserved.job.name] if standing.reserved else [])}:
        yield [name in unique and name for name in pending]


def _rule_traits(rule: Rule) -> Hashable:
    return type(rule), *(selector_key(rule) if name == "labels" else value for name, value in vars(rule).items())


_KEYED_FIELDS: Mapping[str, Callable[[Any], Hashable]] = {
    "prefer": wishes_key,
    "runtime_upper": lambda upper: tuple(upper.items()) if isinstance(upper, dict) else upper,
    "labels": lambda labels: frozenset(labels.items()),
    "elastic": lambda elastic: tuple(elastic.speedup.items()),
    **dict.fromkeys(("near", "apart", "spread"), lambda rules: tuple(map(_rule_traits, rules))),
}
