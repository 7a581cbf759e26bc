"""Labels and rules belong to a pod in Kubernetes, and to a whole job in Berth."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from instances.importers.kubernetes.rules.marks import GANG
from instances.jobs import Job
from instances.selectors import JobSelector, Rule


def joined(job: Job, parts: Sequence[Job]) -> dict[str, Any]:
    """The gang has the labels that its pods share, and the rules of each of them."""
    shared = dict(set.intersection(*(set(part.labels.items()) for part in parts)))
    of_pods = set().union(*(part.labels for part in parts))
    own = {key: value for key, value in job.labels.items() if key not in of_pods}
    changes: dict[str, Any] = {"labels": dict(sorted({**own, **shared, GANG: job.name}.items()))}
    for kind in ("near", "apart"):
        rules = list(getattr(job, kind))
        for part in parts:
            rules += [rule for rule in getattr(part, kind) if rule not in rules]
        changes[kind] = tuple(rules)
    return changes


def harmless_within(rule: Rule, parts: Sequence[Job]) -> bool:
    """It is one pod's rule, and picks none of that pod's fellows."""
    holders = [part.name for part in parts if rule in part.apart]
    picked = {part.name for part in parts if rule.selects(part.labels)}
    return bool(holders) and all(picked <= {holder} for holder in holders)


class Mixed:
    """The gangs whose pods differ in their labels, which a selector may therefore misjudge."""

    def __init__(self, jobs: Mapping[str, Job], parts: Mapping[str, Sequence[Job]]) -> None:
        self._gangs = {
            name: (jobs[name].labels, [part.labels | {GANG: name} for part in own])
            for name, own in parts.items()
            if any(part.labels != own[0].labels for part in own)
        }
        self._misjudged: dict[Any, list[tuple[str, bool, bool]]] = {}

    def missed(self, selector: JobSelector) -> list[str]:
        """Those that it passes over, though it selects one of their pods."""
        return [name for name, as_job, some in self._of(selector) if some and not as_job]

    def overrated(self, selector: JobSelector) -> list[str]:
        """Those that it selects, though not each of their pods."""
        return [name for name, as_job, _ in self._of(selector) if as_job]

    def _of(self, selector: JobSelector) -> list[tuple[str, bool, bool]]:
        if (key := identity(selector)) not in self._misjudged:
            self._misjudged[key] = list(self._judge(selector))
        return self._misjudged[key]

    def _judge(self, selector: JobSelector) -> Iterator[tuple[str, bool, bool]]:
        for name, (labels, of_pods) in self._gangs.items():
            as_job, verdicts = selector.selects(labels), set(map(selector.selects, of_pods))
            if verdicts != {as_job}:
                yield name, as_job, True in verdicts


def identity(selector: JobSelector) -> tuple[Any, ...]:
    return (selector.match, *selector.labels.items())
