"""Jobs that differ only in name can trade places at no cost, and a search does so freely. This trades them back."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from math import isclose

from formulations.checker import InvalidPlanError, evaluate
from formulations.standing import standing
from instances.instance import Instance
from instances.plan import Placement, Plan, Waiting
from optimizer.explain.reasons import Backdrop, waiting_reasons

Places = Mapping[str, tuple[str, ...]]  # a job's nodes; none if it waits


def aligned(instance: Instance, plan: Plan, previous: Plan) -> Plan:
    """A plan with the same figures and proofs, in which twins fare as they did in `previous` as far as they can."""
    now, before = _places(plan), _places(previous)
    heirs: dict[str, str] = {}
    for twins in _twins(instance, plan):
        heirs |= _matched(instance, twins, now, before)
    if all(holder == heir for holder, heir in heirs.items()):
        return plan
    traded = _renamed(instance, plan, heirs)
    try:
        old, new = evaluate(instance, plan).goals, evaluate(instance, traded).goals
    except InvalidPlanError:  # a few rules go by the order of the file
        return plan
    if not all(isclose(a, b, rel_tol=1e-12, abs_tol=1e-12) for a, b in zip(old, new, strict=True)):
        return plan
    return with_reasons(instance, traded)


def _places(plan: Plan) -> Places:
    placed = {each.job: tuple(sorted(replica.node for replica in each.replicas)) for each in plan.placements}
    return dict.fromkeys((each.job for each in plan.waiting), ()) | placed


def _twins(instance: Instance, plan: Plan) -> Iterator[list[str]]:
    groups, guaranteed = defaultdict(list), standing(instance).guaranteed
    reserved = {each.job for each in plan.reservations}
    for job in instance.jobs:
        if not (job.running or job.promised or job.name in reserved):
            groups[job.model_dump_json(exclude={"name"}), job.name in guaranteed].append(job.name)
    return (names for names in groups.values() if len(names) > 1)


def _matched(instance: Instance, twins: Sequence[str], now: Places, before: Places) -> dict[str, str]:
    """Who takes each twin's place: by the same nodes, else by nodes as fast and as dear, else by starting at all."""

    def kinds(names: tuple[str, ...]) -> Hashable:
        nodes = filter(None, map(instance.nodes_by_name.get, names))
        return frozenset((node.gpu_type, node.price, node.state, node.interruptions_per_hour) for node in nodes)

    heirs: dict[str, str] = {}
    likenesses: tuple[Callable[[tuple[str, ...]], Hashable], ...] = (
        tuple,
        lambda each: (bool(each), kinds(each)),
        bool,
    )
    for likeness in likenesses:
        served = set(heirs.values())
        wanted = {name: likeness(before[name]) for name in twins if name in before and name not in served}
        heirs |= _paired({name: likeness(now[name]) for name in twins if name not in heirs}, wanted)
    served = set(heirs.values())
    left = dict.fromkeys(name for name in twins if name not in heirs)
    return heirs | _paired(left, dict.fromkeys(name for name in twins if name not in served))


def _paired(held: Mapping[str, Hashable], wanted: Mapping[str, Hashable]) -> dict[str, str]:
    """Holders to those who want what they hold. One that holds what it wants keeps it."""
    pairs = {name: name for name in held if name in wanted and held[name] == wanted[name]}
    queues = defaultdict(list)
    for name in reversed([name for name in wanted if name not in pairs]):
        queues[wanted[name]].append(name)
    for name, what in held.items():
        if name not in pairs and queues[what]:
            pairs[name] = queues[what].pop()
    return pairs


def _renamed(instance: Instance, plan: Plan, heirs: Mapping[str, str]) -> Plan:
    order = {job.name: index for index, job in enumerate(instance.jobs)}
    placements = [Placement(job=heirs.get(p.job, p.job), replicas=p.replicas, after=p.after) for p in plan.placements]
    evictions = [e.model_copy(update={"for_": tuple(heirs.get(name, name) for name in e.for_)}) for e in plan.evictions]
    placements.sort(key=lambda each: order[each.job])
    return plan.model_copy(update={"placements": tuple(placements), "evictions": tuple(evictions)})


def with_reasons(instance: Instance, plan: Plan) -> Plan:
    """For decisions that were changed. Reasons name other jobs, so all are worked out anew."""
    known = standing(instance)
    reasons = waiting_reasons(instance, plan, settled=plan.status == "optimal", backdrop=Backdrop(known))
    left = [Waiting(job=job, reason=reason) for job, reason in reasons.items()]
    waiting, unrepaired = (tuple(each for each in left if (each.job in known.pending) is p) for p in (True, False))
    return plan.model_copy(update={"waiting": waiting, "unrepaired": unrepaired})
