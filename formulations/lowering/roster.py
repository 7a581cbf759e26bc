"""Which jobs the Problem has, and which of them are alike."""

from collections.abc import Hashable, Iterable
from operator import itemgetter

from formulations.standing import Standing
from instances.jobs import Job
from instances.selectors import JobSelector, Rule

_PLAIN_FIELDS = itemgetter(
    *("priority", "weight", "value", "queue", "deadline", "sla_weight", "checkpoint_interval", "restart_time"),
    *("spread_slowdown", "profile", "datasets", "image", "traffic", "may_preempt"),
)
_RARE_FIELDS = itemgetter("prefer", "labels", "near", "apart", "spread", "elastic", "waited", "queue")


class Roster:
    """Each template is known by its first job, its *leader*."""

    def __init__(self, standing: Standing) -> None:
        self.jobs: list[Job] = []
        self.leaders: list[Job] = []
        self.template: dict[str, int] = {}  # by job name, in the order of `jobs`
        self._pool(standing)
        self.evictable = _evictable(standing, self.leaders)
        self.left_out = dict(standing.running)
        self.include(job for name, job in standing.running.items() if name in self.evictable)
        self.include(standing.flexible.values())

    def include(self, running: Iterable[Job]) -> None:
        """Makes sure that these running jobs are in the Problem."""
        for job in running:
            if self.left_out.pop(job.name, None):
                self.template[job.name] = len(self.leaders)
                self.leaders.append(job)
                self.jobs.append(job)

    def _pool(self, standing: Standing) -> None:
        unique = {*standing.kept, *([standing.reserved.job.name] if standing.reserved else [])}
        pooled: dict[Hashable, int] = {}
        for name, job in standing.pending.items():
            template = pooled.setdefault(name if name in unique else _traits(standing, job), len(pooled))
            if template == len(self.leaders):
                self.leaders.append(job)
            self.template[name] = template
            self.jobs.append(job)


def rules_of(job: Job) -> tuple[Rule, ...]:
    return (*job.near, *job.apart, *job.spread)


def selector_key(selector: JobSelector) -> Hashable:
    return frozenset(selector.labels.items()), selector.match


def wishes_key(job: Job) -> Hashable:
    """Plain tuples, which compare far faster than the models that they stand for."""
    return tuple([(wish.weight, *[tuple(vars(each).values()) for each in wish.match]) for wish in job.prefer])


def _traits(standing: Standing, job: Job) -> Hashable:
    fields = vars(job)
    runtime = fields["runtime"]
    return (
        standing.shapes[fields["name"]],
        _PLAIN_FIELDS(fields),
        tuple(runtime.values()) if isinstance(runtime, dict) else runtime,
        any(_RARE_FIELDS(fields)) and _rare_traits(standing, job),
    )


def _rare_traits(standing: Standing, job: Job) -> Hashable:
    traits = (
        wishes_key(job),
        frozenset(job.labels.items()),
        tuple([_rule_traits(rule) for rule in rules_of(job)]),
        job.elastic and tuple(job.elastic.speedup.items()),
        standing.age(job),
        job.queue and (job.name in standing.guaranteed, standing.guaranteed.get(job.name)),
    )
    return any(traits) and traits


def _rule_traits(rule: Rule) -> Hashable:
    return type(rule), *(selector_key(rule) if name == "labels" else value for name, value in vars(rule).items())


def _evictable(standing: Standing, pending: Iterable[Job]) -> set[str]:
    """Optional jobs, and the preemptible ones that some job outranks."""
    evictable = {name for name, job in standing.flexible.items() if job.value}
    if preemptible := [job for job in standing.running.values() if job.preemptible]:
        damaged = (job for job in standing.flexible.values() if job.damaged)
        evictors = (job for job in (*pending, *damaged) if job.may_preempt and not job.value)
        ranks = {(job.name in standing.guaranteed, job.priority) for job in evictors if job.name not in standing.kept}
        if ranks:
            top = max(ranks)
            evictable.update(job.name for job in preemptible if standing.rank(job) < top)
    return evictable
