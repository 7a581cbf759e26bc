"""What a job's owner could change, other than its size."""

from collections.abc import Iterator

from formulations.standing import Refusal, Role, Standing
from formulations.standing.times import HOUR
from instances.errors import quote
from instances.jobs import Demand, Job
from instances.selectors import Toleration
from optimizer.explain.explanation import Change
from optimizer.explain.remedies.edits import Ladder, Step, step
from optimizer.explain.words import duration, names, number

_CHECKPOINT_INTERVALS = (4 * HOUR, HOUR, 1800, 600, 60)
_DOUBLINGS = 16


def loosened(standing: Standing, job: Job) -> Iterator[Ladder]:
    """Without one of the rules on where it may go."""
    path, roles = ("jobs", job.name), standing.shapes[job.name].roles
    yield from _selectors(standing, job, path, "its")
    for role in job.roles:
        yield from _selectors(standing, role, (*path, "roles", role.name), f"role {quote(role.name)}'s")
    yield _tolerations(standing, job, roles)
    yield _gpu_types(standing, job)
    if not job.allow_spot and any(kind.node.spot for kind in standing.cluster.kinds):
        yield [step("Allow spot nodes.", (*path, "allow_spot"), False, True)]
    refusals = {standing.refusal(job, role, kind) for role in roles for kind in standing.cluster.kinds}
    if Refusal.INTERRUPTIONS in refusals:
        now = job.checkpoint_interval
        yield [
            step(f"Checkpoint every {duration(seconds)}.", (*path, "checkpoint_interval"), now, seconds)
            for seconds in _CHECKPOINT_INTERVALS
            if now is None or seconds < now
        ]
    for field in ("near", "apart", "spread"):
        yield list(_softened(job, field))


def promoted(standing: Standing, job: Job) -> Iterator[Ladder]:
    """With a stronger claim to the room."""
    path = ("jobs", job.name)
    if job.value:
        values = [job.value * 2**power for power in range(1, _DOUBLINGS)]
        yield [step(f"Raise its value to {number(value)}.", (*path, "value"), job.value, value) for value in values]
        yield [step("Drop its value, so that it is not optional.", (*path, "value"), job.value, None)]
        return
    others = {other.priority for other in standing.jobs.values() if other is not job}
    higher = sorted({each + lead for each in others for lead in (0, 1) if each + lead > job.priority})
    yield [step(f"Raise its priority to {each:,}.", (*path, "priority"), job.priority, each) for each in higher]
    if not job.may_preempt:
        yield [step("Let it preempt.", (*path, "may_preempt"), False, True)]
    if "waiting" not in standing.policy.ranking:
        weights = [standing.weight(job) * 2**power for power in range(1, _DOUBLINGS)]
        yield [step(f"Raise its weight to {number(each)}.", (*path, "weight"), job.weight, each) for each in weights]


def shortened(standing: Standing, job: Job) -> Ladder:
    """Short enough to end before the reservation starts."""
    if standing.reserved is None or standing.reserved.job is job or isinstance(job.runtime, dict) or job.running:
        return []
    stated = job.runtime if job.runtime is not None else standing.policy.runtime
    if job.runtime_upper is not None and not isinstance(stated, str):
        return _upper_cut(standing, job, stated)
    return [
        step(f"Cut its runtime to {duration(seconds)}.", ("jobs", job.name, "runtime"), job.runtime, seconds)
        for seconds in _in_time(standing, job)
        if isinstance(stated, str) or seconds < stated
    ]


def _upper_cut(standing: Standing, job: Job, likely: float) -> Ladder:
    """The upper time is the one that counts, and the likely one must come down only if it is too long as well."""
    steps = []
    for seconds in _in_time(standing, job):
        fields = ["runtime"] * (seconds < likely)
        fields += ["runtime_upper"] * (not isinstance(job.runtime_upper, float) or seconds < job.runtime_upper)
        if fields:
            changes = (Change(path=("jobs", job.name, f), before=getattr(job, f), after=seconds) for f in fields)
            steps.append(Step(f"Cut its {' and '.join(fields)} to {duration(seconds)}.", tuple(changes)))
    return steps


def _in_time(standing: Standing, job: Job) -> list[int]:
    """The run times that just end before the reservation on each of its GPU types, the longest first."""
    hours = standing.reserved.starts_in if standing.reserved else 0
    speeds = {standing.gpu_types[name].speed for name in standing.suitable(job)}
    return sorted({int(hours * HOUR * speed + 1e-6) for speed in speeds} - {0}, reverse=True)


def _selectors(standing: Standing, demand: Demand, path: tuple[str, ...], whose: str) -> Iterator[Ladder]:
    for key, value in demand.node_selector.items():
        yield [step(f"Drop {quote(key)} from {whose} node_selector.", (*path, "node_selector", key), value, None)]
    if demand.node_affinity:
        yield [step(f"Drop {whose} node_affinity.", (*path, "node_affinity"), demand.node_affinity, None)]
    if key := demand.within or "":
        levels = ["node", *reversed(standing.instance.topology)]
        wider = levels[levels.index(key) + 1 :] if key in levels else []
        ladder = [step(f"Widen {whose} `within` to {quote(each)}.", (*path, "within"), key, each) for each in wider]
        yield [*ladder, step(f"Drop {whose} `within`.", (*path, "within"), key, None)]


def _tolerations(standing: Standing, job: Job, roles: tuple[Role, ...]) -> Ladder:
    """For each kind of node in turn, what it would take to go there; then what it would take to go anywhere."""
    by_kind = {
        frozenset(
            taint.key
            for role in roles
            for taint in kind.node.taints
            if taint.forbids and not any(toleration.tolerates(taint) for toleration in role.tolerations)
        )
        for kind in standing.cluster.kinds
    }
    ladder = []
    for keys in sorted({tuple(sorted(each)) for each in (*by_kind, frozenset().union(*by_kind)) if each}, key=_by_size):
        added = [Toleration(key=key, operator="Exists") for key in keys]
        message = f"Tolerate the taint{'s' if len(keys) > 1 else ''} {names(keys)}."
        ladder.append(step(message, ("jobs", job.name, "tolerations"), job.tolerations, [*job.tolerations, *added]))
    return ladder


def _by_size(keys: tuple[str, ...]) -> tuple[int, tuple[str, ...]]:
    return len(keys), keys


def _gpu_types(standing: Standing, job: Job) -> Ladder:
    """Only types for which its run time is known."""
    present = {kind.node.gpu_type for kind in standing.cluster.kinds if kind.node.gpus and kind.node.gpu_type}
    if isinstance(job.runtime, dict):
        present &= set(job.runtime)
    others = sorted(name for name in present - set(job.gpu_types) if standing.gpu_types[name].kind == "gpu")
    if not job.gpu_types or not others:
        return []
    choices = [[name] for name in others] + [others] * (len(others) > 1)
    path = ("jobs", job.name, "gpu_types")
    return [step(f"Accept {names(more)} too.", path, job.gpu_types, [*job.gpu_types, *more]) for more in choices]


def _softened(job: Job, field: str) -> Iterator[Step]:
    rules, path = getattr(job, field), ("jobs", job.name, field)
    hard = [index for index, rule in enumerate(rules) if rule.weight is None]
    for index in hard:
        others = [*rules[:index], *rules[index + 1 :]]
        yield step(f"Drop its `{field}` rule in {quote(rules[index].in_)}.", path, rules, others or None)
    if len(hard) > 1:
        soft = [rule for rule in rules if rule.weight is not None]
        yield step(f"Drop its hard `{field}` rules.", path, rules, soft or None)
