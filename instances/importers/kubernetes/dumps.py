"""What `kubectl get -o json` or `-o yaml` printed, as an instance."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from instances.collector import collector_paused
from instances.decoding import decode_all
from instances.documents import located_in
from instances.errors import MAX_FLAWS, Fault, Flaw, InputError, Steps, counted, from_source, printable, quote
from instances.importers.kubernetes.annotations import moment
from instances.importers.kubernetes.faults import ODDITIES
from instances.importers.kubernetes.objects import KINDS, NODE, POD, Kind, Object, key_of
from instances.importers.kubernetes.pods import DEFAULT_SCHEDULER, has_finished
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.reading import Reading
from instances.importers.kubernetes.settings import Settings
from instances.instance import Instance

_EVERYONE = "*"
_OURS = "berth"
_LONGEST_NAME = 253
_NAMESPACED = {"Pod", "PersistentVolumeClaim", "PodDisruptionBudget", "ResourceClaim", "PodGroup", "Workload"}
_KINDS = {(kind.group, kind.name): kind for kind in KINDS}
_MAPS = ("metadata.labels", "metadata.annotations", "spec", "status")


class Imported(NamedTuple):
    instance: Instance
    notes: list[str]  # what is left out, as it should be
    warnings: list[str]  # what could not be read


class Dumps:
    """The objects of any number of files. Of two with the same name, the later counts."""

    def __init__(self) -> None:
        self.objects: dict[Kind, dict[str, Object]] = {kind: {} for kind in KINDS}
        self._ignored: Counter[str] = Counter()
        self._repeated = 0

    def add(self, data: bytes, source: str) -> None:
        with from_source(source), located_in(data, _numbered), collector_paused():
            documents, flaws = decode_all(data), []
            for index, document in enumerate(documents):
                for path, item in _items(document, ("documents", index) if len(documents) > 1 else ()):
                    if faults := list(_faults(item, path)):
                        flaws += faults
                    else:
                        self._add(item)
            if flaws:
                raise InputError(flaws[:MAX_FLAWS])

    def read(self, settings: Settings, scheduler_name: str | None = None, now: str | None = None) -> Imported:
        if not (self.objects[NODE] or settings.pools):
            others = f", but have the kinds {', '.join(map(quote, sorted(self._ignored)[:5]))}" if self._ignored else ""
            raise InputError(f"the dumps have no nodes{others}; add the output of `kubectl get nodes -o json`")
        if scheduler_name is None:
            scheduler_name = _OURS if _OURS in map(_scheduler, self.objects[POD].values()) else _EVERYONE
        try:
            unix_time = self._latest() if now is None else moment(now)
        except ValueError as error:
            raise InputError(f"--now: {error}") from None
        reading = Reader(settings, None if scheduler_name == _EVERYONE else scheduler_name).read(
            self.objects, unix_time
        )
        return Imported(reading.instance, list(self._notes(scheduler_name)), _warnings(reading))

    def _add(self, item: Object) -> None:
        if (kind := _kind(item)) is None:
            self._ignored[item["kind"]] += 1
            return
        if kind is POD and item.get("spec") is None:
            item = item | {"spec": {}}
        if kind.name in _NAMESPACED:
            item = item | {"metadata": item["metadata"] | {"namespace": item["metadata"].get("namespace") or "default"}}
        elif "namespace" in item["metadata"]:
            item = item | {"metadata": item["metadata"] | {"namespace": ""}}
        self._repeated += key_of(item) in self.objects[kind]
        self.objects[kind][key_of(item)] = item

    def _latest(self) -> float:
        """So that a dump gives the same instance whenever it is read."""
        moments = []
        for item in (*self.objects[NODE].values(), *self.objects[POD].values()):
            with suppress(*ODDITIES):
                moments += [moment(text) for text in _times(item) if text]
        return max(moments, default=time.time())

    def _notes(self, scheduler_name: str) -> Iterator[str]:
        if self._ignored:
            kinds = ", ".join(f"{printable(kind)} ({number:,})" for kind, number in sorted(self._ignored.items()))
            yield f"Ignored kinds that Berth doesn't read: {kinds}"
        if self._repeated:
            yield f"Took the later copy of {counted(self._repeated, 'repeated object')}"
        omitted = Counter(self._omission(pod, scheduler_name) for pod in self.objects[POD].values())
        for cause, number in omitted.items():
            if cause:
                yield f"Left out {counted(number, 'pod')} {cause}"

    def _omission(self, pod: Object, scheduler_name: str) -> str | None:
        spec = pod.get("spec") or {}
        if has_finished(pod):
            return "that finished"
        if spec.get("nodeName"):
            return None if str(spec["nodeName"]) in self.objects[NODE] else "on nodes that are not in the dumps"
        if pod["metadata"].get("deletionTimestamp"):
            return "deleted while pending"
        if scheduler_name not in (_EVERYONE, _scheduler(pod)):
            return f"pending with a scheduler other than {quote(scheduler_name)}; --scheduler-name '*' takes them all"
        return "with scheduling gates" if spec.get("schedulingGates") else None


def _numbered(documents: list[Any]) -> Any:
    return {"documents": documents} if len(documents) > 1 else documents[0]


def _items(document: Any, path: Steps, implied: Object | None = None) -> Iterator[tuple[Steps, Any]]:
    """What should be objects. The API's own lists, such as a PodList, give the kind once for all their items."""
    if isinstance(document, list):
        for index, item in enumerate(document):
            yield from _items(item, (*path, index), implied)
        return
    if not isinstance(document, dict):
        yield path, document
        return
    item = implied | document if implied else document
    kind = item.get("kind", "List" if "items" in item else None)
    if isinstance(kind, str) and kind.endswith("List"):
        shared = {"apiVersion": item.get("apiVersion"), "kind": kind.removesuffix("List")} if kind != "List" else None
        yield from _items(item.get("items") or [], (*path, "items"), shared)
    else:
        yield path, item


def _kind(item: Object) -> Kind | None:
    return _KINDS.get((str(item.get("apiVersion") or "").rpartition("/")[0], item["kind"]))


def _faults(item: Any, path: Steps) -> Iterator[Flaw]:
    if not isinstance(item, dict):
        yield Flaw.at(path, f"is not a Kubernetes object, but {quote(item)}; use kubectl's -o json or -o yaml")
    elif not isinstance(item.get("kind"), str):
        yield Flaw.at(path, "is not a Kubernetes object: it has no `kind`")
    elif _kind(item):
        yield from (Flaw.at((*path, *steps), cause) for steps, cause in _outline_faults(item))


def _outline_faults(item: Object) -> Iterator[Fault]:
    metadata = item.get("metadata")
    if not isinstance(metadata, dict) or not metadata.get("name"):
        yield ("metadata", "name"), "is missing"
        return
    for field in ("name", "namespace"):
        text = metadata.get(field) or ""
        if not (isinstance(text, str) and text.isprintable() and len(text) <= _LONGEST_NAME):
            yield ("metadata", field), f"must be printable text, {_LONGEST_NAME} long at most, not {quote(text)}"
        elif field == "name" and item["kind"] == NODE.name and ":" in text:
            yield ("metadata", "name"), "a node's name has no colon"
    for steps in (each.split(".") for each in _MAPS):
        value = (metadata if len(steps) > 1 else item).get(steps[-1])
        if not isinstance(value, dict | None):
            yield tuple(steps), f"must be a map, not {quote(value)}"


def _scheduler(pod: Object) -> str:
    return str((pod.get("spec") or {}).get("schedulerName") or DEFAULT_SCHEDULER)


def _times(item: Object) -> Iterator[str | None]:
    status = item.get("status") or {}
    yield from (item["metadata"].get("creationTimestamp"), status.get("startTime"))
    for condition in status.get("conditions") or ():
        yield from (condition.get("lastHeartbeatTime"), condition.get("lastTransitionTime"))


def _warnings(reading: Reading) -> list[str]:
    """A reason that many pods share is told once."""
    warnings = [f"node {quote(name)} takes nothing new: {cause}" for name, cause in reading.closed.items()]
    sharers: dict[str, list[str]] = {}
    for key, reason in reading.refused.items():
        sharers.setdefault(reason.message, []).append(key)
    for message, (first, *others) in sharers.items():
        who = f"pod {quote(first)} and {len(others):,} more are" if others else f"pod {quote(first)} is"
        warnings.append(f"{who} left out: {message}")
    return warnings
