"""Binds pods by UID, and keeps track of the binds that were refused or never answered."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dispatcher.acting.claims import Claims
from dispatcher.acting.starts import Start
from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Bound
from instances.importers.kubernetes.objects import POD, Object, Objects, key_of, node_of, uid_of
from instances.plan import Reason

_MARGIN = 5.0  # seconds, beyond the time after which the server gives a write up
_PASSING = (0, 404, 409, 429)  # nothing is wrong with the pod, or the mirror is about to say what is

UNCONFIRMED = Reason(code="bind_unconfirmed", message="Its bind got no clear answer. Its room is held until one comes.")

log = logging.getLogger(__name__)

Stamp = Callable[[Sequence[Object]], Mapping[str, str]]


class _Bind(NamedTuple):
    pod: Object
    node: str
    job: str
    annotations: Mapping[str, str]

    def done(self) -> Object:
        """The pod, as the bind leaves it."""
        metadata = self.pod["metadata"]
        if self.annotations:
            metadata = metadata | {"annotations": {**metadata.get("annotations", {}), **self.annotations}}
        return self.pod | {"metadata": metadata, "spec": self.pod["spec"] | {"nodeName": self.node}}


class _Doubt(NamedTuple):
    pod: Object  # as if bound
    until: float  # from then on the bind can no longer land


@dataclass
class Outcome:
    bound: list[Bound] = field(default_factory=list)
    failed: dict[str, Reason] = field(default_factory=dict)  # by job


class Binder:
    def __init__(
        self, api: Api, mirror: Mirror, claims: Claims, retry_after: float, clock: Callable[[], float]
    ) -> None:
        self._api, self._mirror, self._claims = api, mirror, claims
        self._retry_after, self._clock = retry_after, clock
        self._doubts: dict[str, _Doubt] = {}  # by key
        self._refusals: dict[str, tuple[float, Reason]] = {}  # by UID, with the time to try again

    @property
    def refused(self) -> Mapping[str, Reason]:
        """By UID: the pods that are not to be tried just now."""
        return {uid: reason for uid, (_, reason) in self._refusals.items()}

    @property
    def unconfirmed(self) -> list[Object]:
        """As the mirror has them."""
        return [pod for key in self._doubts if (pod := self._still_unbound(key, self._mirror.get(POD, key)))]

    @property
    def deadlines(self) -> list[float]:
        return [*(doubt.until for doubt in self._doubts.values()), *(until for until, _ in self._refusals.values())]

    def snapshot(self) -> Objects:
        """The mirror's, in which a bind that may have landed has."""
        objects = self._mirror.snapshot()
        pods = objects[POD]
        assumed = {key: doubt.pod for key, doubt in self._doubts.items() if self._still_unbound(key, pods.get(key))}
        return {**objects, POD: {**pods, **assumed}} if assumed else objects

    def settle(self) -> None:
        """That a pod is unbound proves nothing while its bind may still be on its way."""
        now = self._clock()
        self._refusals = {uid: entry for uid, entry in self._refusals.items() if entry[0] > now}
        for key in list(self._doubts):
            if not self._still_unbound(key, self._mirror.get(POD, key)):
                del self._doubts[key]
        due = [doubt.pod for doubt in self._doubts.values() if doubt.until <= now]
        for pod, node in zip(due, self._api.each(self._look_up, due), strict=True):
            if not isinstance(node, Exception):
                del self._doubts[key_of(pod)]
                if node is None:
                    self._claims.release(pod)

    def bind(self, starts: Sequence[Start], stamp: Stamp, halted: Callable[[], bool]) -> Outcome:
        """One pod of each gang goes first. If it is refused the gang stays whole, and if not the rest must follow."""
        outcome = Outcome()
        gangs = [self._binds(start, stamp) for start in self._reserve(starts, outcome)]
        begun = self._api.each(lambda gang: not halted() and self._try(gang[0], outcome), gangs)
        rest, unsent = list[_Bind](), list[_Bind]()
        for gang, has_begun in zip(gangs, _raising(begun), strict=True):
            if has_begun:
                rest += gang[1:]
            else:
                unsent += gang
        followed = _raising(self._api.each(lambda bind: self._try(bind, outcome), rest))
        unsent += (bind for bind, landed in zip(rest, followed, strict=True) if not landed)
        self._api.each(self._claims.release, [bind.pod for bind in unsent])
        return outcome

    def _binds(self, start: Start, stamp: Stamp) -> list[_Bind]:
        annotations = stamp([pod for pod, _ in start.seats])
        return [_Bind(pod, replica.node, start.name, annotations) for pod, replica in start.seats]

    def _reserve(self, starts: Sequence[Start], outcome: Outcome) -> list[Start]:
        """The starts that have all their devices."""
        seats = [(start, *seat) for start in starts for seat in start.seats if seat[0]["spec"].get("resourceClaims")]
        errors = self._api.each(lambda seat: self._claims.reserve(seat[1], seat[2]), seats)
        for (start, pod, _), error in zip(seats, errors, strict=True):
            if error is not None:
                reason = Reason(code="claim_failed", message=f"Devices for {key_of(pod)} were not reserved: {error}")
                outcome.failed[start.name] = self._refuse(pod, reason, min(self._retry_after, _MARGIN))
        self._api.each(self._claims.release, [pod for start, pod, _ in seats if start.name in outcome.failed])
        return [start for start in starts if start.name not in outcome.failed]

    def _try(self, bind: _Bind, outcome: Outcome) -> bool:
        """Is it bound there, or may it be?"""
        key = key_of(bind.pod)
        try:
            self._send(bind)
        except ApiError as error:
            log.warning("Binding %s to %s: %s", key, bind.node, error.message)
            reason = Reason(code="bind_failed", message=f"Binding {key} to {bind.node} failed: {error.message}")
            outcome.failed[bind.job] = reason
            if error.in_doubt:
                self._doubts[key] = _Doubt(bind.done(), self._clock() + self._api.write_timeout + _MARGIN)
            if error.status not in _PASSING:
                self._refuse(bind.pod, reason, self._retry_after)
            return error.in_doubt
        self._mirror.assume(POD, bind.done())
        outcome.bound.append(Bound(bind.pod, bind.node, bind.job))
        return True

    def _send(self, bind: _Bind) -> None:
        metadata = {"name": bind.pod["metadata"]["name"], "uid": uid_of(bind.pod), "annotations": bind.annotations}
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": bind.node}}
        try:
            self._api.send("POST", self._api.path(POD, key_of(bind.pod), "binding"), binding)
        except ApiError as error:
            if error.status != 409 or not self._is_there(bind):
                raise

    def _is_there(self, bind: _Bind) -> bool:
        """A second bind is a conflict even if it names the same node."""
        try:
            return self._look_up(bind.pod) == bind.node
        except ApiError:
            return False

    def _look_up(self, pod: Object) -> str | None:
        """Its node, from the server itself. The mirror hears of it too."""
        found = self._api.find(POD, key_of(pod))
        if found is None or uid_of(found) != uid_of(pod) or not node_of(found):
            return None
        self._mirror.assume(POD, found)
        return node_of(found)

    def _refuse(self, pod: Object, reason: Reason, seconds: float) -> Reason:
        self._refusals[uid_of(pod)] = self._clock() + seconds, reason
        return reason

    def _still_unbound(self, key: str, shown: Object | None) -> Object | None:
        return shown if shown and uid_of(shown) == uid_of(self._doubts[key].pod) and not node_of(shown) else None


def _raising(results: Sequence[bool | Exception]) -> list[bool]:
    for result in results:
        if isinstance(result, Exception):
            raise result
    return list(map(bool, results))
