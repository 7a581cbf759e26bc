"""Evicts all of a job's victims or none of them, within disruption budgets and a rate."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.mirror import Mirror
from instances.errors import counted
from instances.importers.kubernetes.budgets import disruptions_allowed, selector_of
from instances.importers.kubernetes.objects import BUDGET, POD, Object, key_of, timestamp, uid_of
from instances.importers.kubernetes.settings import Dispatch
from instances.plan import Reason

RATE_LIMITED = "eviction_rate"
_DEFAULT_GRACE = 30

log = logging.getLogger(__name__)


class Rate:
    """A token bucket that may go into debt, so that a set larger than the burst goes once the bucket is full."""

    def __init__(self, per_minute: float, burst: int) -> None:
        self._interval, self._burst = 60 / per_minute, burst
        self.full_at = 0.0

    def allows_at(self, count: int) -> float:
        return self.full_at - (self._burst - min(count, self._burst)) * self._interval

    def take(self, count: int, now: float) -> None:
        self.full_at = max(self.full_at, now) + count * self._interval


class Evictor:
    def __init__(self, api: Api, mirror: Mirror, settings: Dispatch, clock: Callable[[], float]) -> None:
        self._api, self._mirror, self._settings, self._clock = api, mirror, settings, clock
        self._rate = Rate(settings.evictions_per_minute, settings.eviction_burst)
        self._spared: dict[str, float] = {}  # by UID, until
        self._budgets: dict[str, list[Object]] = {}  # by namespace, as the server had them in this epoch
        self._spent = Counter[str]()
        self._next_turn: float | None = None

    @property
    def spared(self) -> Mapping[str, float]:
        """By UID: the pods that could not be evicted, and that plans should do without for now."""
        return self._spared

    @property
    def deadlines(self) -> list[float]:
        return [*self._spared.values(), *([] if self._next_turn is None else [self._next_turn])]

    def begin_epoch(self) -> None:
        now = self._clock()
        self._spared = {uid: until for uid, until in self._spared.items() if until > now}
        self._budgets, self._spent, self._next_turn = {}, Counter(), None
        if self._api.dry_run:
            self._rate.full_at = 0.0

    def evict(self, victims: Sequence[Object]) -> tuple[list[Object], Reason | None]:
        """Those evicted, and why the rest were not. Call it for the most deserving job first."""
        if reason := self._too_soon(len(victims)) or self._objection(victims):
            return [], reason
        errors = {} if self._api.dry_run else self._post(victims, "")
        gone = [pod for pod in victims if uid_of(pod) not in errors]
        self._rate.take(len(gone), self._clock())
        for pod in gone:
            self._spent.update(key_of(budget) for budget in self._covering(pod) if _counts(pod, budget))
            if not self._api.dry_run:
                self._mirror.assume(POD, _terminating(pod, self._clock()))
        return gone, self._refusal(victims, errors)

    def _too_soon(self, count: int) -> Reason | None:
        """Nobody passes a set that waits for its turn, or small ones would starve it."""
        if self._next_turn is None and (turn := self._rate.allows_at(count)) > self._clock():
            self._next_turn = turn
        if self._next_turn is None:
            return None
        rate = self._settings.evictions_per_minute
        message = f"It waits for its turn to evict {counted(count, 'pod')}: the limit is {rate:g} a minute."
        return Reason(code=RATE_LIMITED, message=message)

    def _objection(self, victims: Sequence[Object]) -> Reason | None:
        """Dry runs find what is wrong with each pod, but only counting shows that a budget can spare them all."""
        try:
            over = next(self._over_budget(victims), None)
        except ApiError as error:
            return Reason(code="eviction_refused", message=f"Its victims' budgets could not be read: {error.message}")
        return over or (None if self._api.dry_run else self._refusal(victims, self._post(victims, "?dryRun=All")))

    def _over_budget(self, victims: Sequence[Object]) -> Iterator[Reason]:
        under: dict[str, tuple[Object, list[Object]]] = {}
        for pod in victims:
            for budget in self._covering(pod):
                if _counts(pod, budget):
                    under.setdefault(key_of(budget), (budget, []))[1].append(pod)
        for key, (budget, pods) in under.items():
            if len(pods) > (left := max(0, disruptions_allowed(budget) - self._spent[key])):
                self._spare(pods[left:])
                message = f"It needs {counted(len(pods), 'pod')} under budget {key} evicted, which allows {left}."
                yield Reason(code="over_budget", message=message, details={"budget": key, "max_disrupted": left})

    def _covering(self, pod: Object) -> Iterator[Object]:
        namespace, labels = pod["metadata"]["namespace"], pod["metadata"].get("labels") or {}
        if namespace not in self._budgets:
            self._budgets[namespace] = self._api.get(self._api.path(BUDGET, f"{namespace}/"))["items"]
        for budget in self._budgets[namespace]:
            if (selector := budget["spec"].get("selector")) is not None and selector_of(selector).selects(labels):
                yield budget

    def _post(self, victims: Sequence[Object], query: str) -> dict[str, Exception]:
        """The errors, by UID."""

        def post(pod: Object) -> None:
            eviction = {
                "apiVersion": "policy/v1",
                "kind": "Eviction",
                "metadata": {name: pod["metadata"][name] for name in ("name", "namespace")},
                "deleteOptions": {"preconditions": {"uid": uid_of(pod)}},
            }
            try:
                self._api.send("POST", self._api.path(POD, key_of(pod), "eviction") + query, eviction)
            except ApiError as error:
                if error.status != 404:  # it has gone by itself
                    raise

        results = zip(victims, self._api.each(post, victims), strict=True)
        return {uid_of(pod): error for pod, error in results if error is not None}

    def _refusal(self, victims: Sequence[Object], errors: Mapping[str, Exception]) -> Reason | None:
        if not (refused := [pod for pod in victims if uid_of(pod) in errors]):
            return None
        self._spare([pod for pod in refused if getattr(errors[uid_of(pod)], "status", None) != 0])
        message = f"Evicting {key_of(refused[0])} failed: {errors[uid_of(refused[0])]}"
        log.warning("%s", message)
        return Reason(code="eviction_refused", message=message)

    def _spare(self, pods: Sequence[Object]) -> None:
        self._spared.update(dict.fromkeys(map(uid_of, pods), self._clock() + self._settings.retry_after))


def _counts(pod: Object, budget: Object) -> bool:
    """Would the server take this eviction out of the budget?"""
    status = pod.get("status", {})
    if status.get("phase") == "Pending":
        return False
    if any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions") or ()):
        return True
    healthy, wanted = (budget.get("status", {}).get(name, 0) for name in ("currentHealthy", "desiredHealthy"))
    return budget["spec"].get("unhealthyPodEvictionPolicy") != "AlwaysAllow" and not healthy >= wanted > 0


def _terminating(pod: Object, now: float) -> Object:
    grace = pod["spec"].get("terminationGracePeriodSeconds", _DEFAULT_GRACE)
    due = timestamp(now + min(grace, 10**9))
    return pod | {"metadata": pod["metadata"] | {"deletionTimestamp": due, "deletionGracePeriodSeconds": grace}}
