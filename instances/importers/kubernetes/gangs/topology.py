"""How close together a gang's pods must be, or would like to be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from instances.errors import quote
from instances.importers.kubernetes.gangs.conventions import NAME, Terms, marked, task_of
from instances.importers.kubernetes.gangs.seats import Seat
from instances.importers.kubernetes.objects import PREFIX, Object
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.rules.marks import GANG
from instances.importers.kubernetes.selection import HOSTNAME
from instances.jobs import Job
from instances.selectors import Expression, NearRule

WITHIN, PREFERABLY_WITHIN = PREFIX + "gang-within", PREFIX + "gang-preferably-within"
_REQUIRED, _PREFERRED = "kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology"
_SLICES = "kueue.x-k8s.io/podset-slice-required-topology"
_PREFERENCE_WEIGHT = 100.0  # far above a preferred term's 1, since a scattered gang is slow for its whole run


class PodSet(NamedTuple):
    """Pods that must be in one domain of `level`."""

    name: str
    level: str


def pod_set_of(pod: Object) -> PodSet | None:
    level = marked(pod, _REQUIRED)
    return PodSet(marked(pod, "kueue.x-k8s.io/podset-group-name") or task_of(pod), level) if level else None


def required(
    roles: Sequence[Sequence[Seat]], terms: Terms, levels: Sequence[str]
) -> tuple[str | None, list[str | None]]:
    """The job's `within`, and each role's. A pod set that is not one role binds the whole gang instead."""
    seats = [seat for role in roles for seat in role]
    _refuse_slices(seats)
    wanted = _whole_gang_levels(seats, terms)
    sets: dict[PodSet, list[int]] = defaultdict(list)
    for index, role in enumerate(roles):
        if pod_set := pod_set_of(role[0].pod):
            sets[pod_set].append(index)
    by_role: list[str | None] = [None] * len(roles)
    for (_, level), indices in sets.items():
        if _is_settled([seat for index in indices for seat in roles[index]], level):
            continue
        if len(indices) == 1 < len(roles):
            by_role[indices[0]] = _domain_key(level)
        else:
            wanted.add(level)
    return _finest(set(map(_domain_key, wanted)), levels), by_role


def preferred(name: str, seats: Sequence[Seat], terms: Terms) -> Fields:
    """A soft rule to be near its own kind, which the gang meets exactly when it is all in one domain."""
    wished = {marked(seat.pod, PREFERABLY_WITHIN, _PREFERRED) for seat in seats} | {terms.preferably_within or ""}
    keys = sorted(_domain_key(level) for level in wished if level)
    if not keys or all(seat.job.running for seat in seats):
        return {}
    own = {GANG: name}
    rules = tuple(NearRule(labels=own, in_=key, first=True, weight=_PREFERENCE_WEIGHT) for key in keys)
    return {"labels": seats[0].job.labels | own, "near": seats[0].job.near + rules}


def beside(extras: Sequence[Seat], live: Sequence[Seat], terms: Terms, nodes: Mapping[str, Object]) -> dict[str, Job]:
    """Latecomers' jobs, held to the domains that their gang is in. Where there is none yet, one goes first."""
    _refuse_slices(extras)
    whole_gang = [PodSet("", level) for level in sorted(_whole_gang_levels([*live, *extras], terms))]
    anchors: dict[PodSet | None, Seat | None] = {pod_set_of(seat.pod): seat for seat in reversed(live)}
    anchors |= dict.fromkeys(whole_gang, live[0]) if live else {}
    jobs = {}
    for seat in extras:
        own = pod_set_of(seat.pod)
        pod_sets = whole_gang + ([own] if own and HOSTNAME not in seat.job.node_selector else [])
        pins = [_pin(each.level, anchors[each], nodes) if each in anchors else _any(each.level) for each in pod_sets]
        anchors = dict.fromkeys(pod_sets) | anchors if pod_sets else anchors
        if all(pins):
            affinity = tuple((*term, *pins) for term in seat.job.node_affinity or ((),))
            jobs[seat.job.name] = seat.job.model_copy(update={"node_affinity": affinity}) if pins else seat.job
    return jobs


def _pin(level: str, anchor: Seat | None, nodes: Mapping[str, Object]) -> Expression | None:
    node = nodes.get(anchor.pod["spec"]["nodeName"]) if anchor else None
    key = _label_key(level)
    value = (node["metadata"].get("labels") or {}).get(key) if node else None
    return None if value is None else Expression(key=key, operator="In", values=(value,))


def _any(level: str) -> Expression:
    return Expression(key=_label_key(level), operator="Exists")


def _whole_gang_levels(seats: Iterable[Seat], terms: Terms) -> set[str]:
    return ({marked(seat.pod, WITHIN) for seat in seats} | {terms.within or ""}) - {""}


def _is_settled(seats: Sequence[Seat], level: str) -> bool:
    """Has Kueue chosen the domain already? It says so in the pods' node selectors."""
    selectors = [seat.pod["spec"].get("nodeSelector") or {} for seat in seats]
    domains = {selector.get(level) for selector in selectors}
    return all(HOSTNAME in selector for selector in selectors) or (len(domains) == 1 and None not in domains)


def _refuse_slices(seats: Iterable[Seat]) -> None:
    for pod, job in seats:
        if (
            not job.running
            and (level := marked(pod, _SLICES))
            and job.node_selector.keys().isdisjoint((level, HOSTNAME))
        ):
            raise UnmodelledError(f"Berth can't model {_SLICES}, unless Kueue has chosen the domains")


def _domain_key(level: str) -> str:
    if not NAME.fullmatch(level) or level == "gpu":
        raise UnmodelledError(f"the topology level {quote(level)} is not the key of a node label", "invalid")
    return "node" if level == HOSTNAME else level


def _label_key(level: str) -> str:
    return HOSTNAME if _domain_key(level) == "node" else level


def _finest(keys: set[str], levels: Sequence[str]) -> str | None:
    order = [*levels, "node"]
    if len(keys) > 1 and not keys <= set(order):
        listed = " and ".join(map(quote, sorted(keys)))
        raise UnmodelledError(
            f"it must be within {listed}, and `topology` in the config file doesn't say which is finer"
        )
    return max(keys, key=order.index) if len(keys) > 1 else next(iter(keys), None)
