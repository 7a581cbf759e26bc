"""Gangs that are short of members. Plans complete them; this gives up on those that stay short.

A binding carries the time at which it was made, and once a gang is whole some of its pods get a condition that says
so. From those two, a dispatcher that has just started knows as much as the one before it.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from dispatcher.acting.binding import UNCONFIRMED
from dispatcher.acting.evicting import Evictor
from dispatcher.acting.waits import with_sentence
from dispatcher.cluster.api import STRATEGIC_PATCH, Api
from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Epoch, Evicted
from instances.errors import counted
from instances.importers.kubernetes.gangs.census import (
    BOUND_AT,
    WHOLE,
    Census,
    pods_by_group,
    unix_time,
    whole_condition,
)
from instances.importers.kubernetes.gangs.conventions import Group, group_of, marked, terms_of
from instances.importers.kubernetes.gangs.gang import BEYOND_MINIMUM, LAUNCHER_DUE
from instances.importers.kubernetes.objects import POD, Object, Objects, key_of, timestamp
from instances.importers.kubernetes.pods import has_controller, is_left_alone
from instances.importers.kubernetes.reading import UnmodelledError
from instances.importers.kubernetes.settings import Settings

_WITNESSES = 8  # pods of a gang that carry the condition: enough to outlive a rack, and few writes however large it is
_SOON = 1.0

log = logging.getLogger(__name__)


class Mender:
    def __init__(
        self,
        api: Api,
        mirror: Mirror,
        settings: Settings,
        clock: Callable[[], float] = time.time,
        evictor: Evictor | None = None,
    ) -> None:
        """`evictor` is the epoch's own, so that one rate limit holds for all evictions."""
        self._api, self._mirror, self._settings, self._clock = api, mirror, settings.dispatch, clock
        self._evictor, self._shares_evictor = evictor or Evictor(api, mirror, settings.dispatch, clock), bool(evictor)

    def stamp(self, pods: Sequence[Object]) -> dict[str, str]:
        """The annotations for the bindings of one job's pods."""
        return {BOUND_AT: timestamp(self._clock())} if pods and group_of(pods[0]) else {}

    def mend(self, epoch: Epoch) -> None:
        """Call it once the epoch's binds are done and its waits are listed."""
        if not self._shares_evictor:
            self._evictor.begin_epoch()
        waits = _waits_by_gang(epoch)
        _wake_for_latecomers(epoch, waits)
        if not (gangs := _unsettled(epoch, waits)):
            return
        objects, reports = self._mirror.snapshot(), list[tuple[Object, str]]()
        for group, pods in pods_by_group(gangs, objects).items():
            census = Census.of(pods)
            if not (ours := _among(census.bound, epoch.reading.pods[str(group)])):
                continue
            whole = _is_whole(group, census, objects)
            if whole or census.has_been_whole:
                status = "False" if whole is False and census.pending else "True"
                reports += _reports(ours, status)
            if whole is False:
                self._attend(epoch, group, census, ours, waits.get(group, []))
        self._report(epoch, reports)

    def _attend(self, epoch: Epoch, group: Group, census: Census, ours: list[Object], indices: list[int]) -> None:
        since, timeout = self._short_since(census, ours)
        if timeout is None or since is None:
            return
        waits = [epoch.waits[index] for index in indices]
        if any(wait.nominated for wait in waits):  # room is on its way
            timeout *= 2
        left = since + timeout - self._clock()
        if (
            left > 0
            or any(wait.reason is UNCONFIRMED for wait in waits)
            or any(b.job == str(group) for b in epoch.bound)
        ):
            _wake(epoch, max(left, _SOON))
            news = f"Its gang is partly bound, and Berth gives up on it at {timestamp(since + timeout)}."
        else:
            news = self._give_up(epoch, group, ours, "repaired" if census.has_been_whole else "completed", timeout)
        for index, wait in zip(indices, waits, strict=True):
            epoch.waits[index] = wait._replace(reason=with_sentence(wait.reason, news))

    def _short_since(self, census: Census, ours: Sequence[Object]) -> tuple[float | None, float | None]:
        """And how long it may stay so. A gang that never started has no work to lose; one that did may have days."""
        if not census.has_been_whole:
            stamps = [unix_time(marked(pod, BOUND_AT)) for pod in ours]
            return max(stamps) if all(stamps) else None, self._settings.gang_timeout
        if not census.pending:  # nobody is replacing what has gone, which may well have finished
            return None, None
        conditions = [each for pod in ours if (each := whole_condition(pod)) and each.get("status") == "False"]
        times = [unix_time(each.get("lastTransitionTime")) for each in conditions]
        return min(filter(None, times), default=self._clock()), self._settings.repair_timeout

    def _give_up(self, epoch: Epoch, group: Group, ours: Sequence[Object], hoped: str, timeout: float) -> str:
        """Evicts the pods that will be made again, and says what came of it."""
        failure = f"could not be {hoped} within {timeout:g} s"
        victims = [pod for pod in ours if has_controller(pod) and not is_left_alone(pod)]
        news = [f"Its gang {failure}."]
        if any(pod["metadata"]["uid"] in self._evictor.spared for pod in victims):
            news.append("Evicting its bound pods was refused, and will be tried again.")
        elif victims:
            gone, refusal = self._evictor.evict(victims)
            epoch.evicted += (Evicted(pod, f"The gang {group} {failure}, so it starts again.") for pod in gone)
            news.append(f"Its bound pods can't be evicted yet. {refusal.message}" if refusal else "It starts again.")
        if kept := [pod for pod in ours if not has_controller(pod) or is_left_alone(pod)]:
            names = ", ".join(pod["metadata"]["name"] for pod in kept[:3]) + (" and others" if len(kept) > 3 else "")
            news.append(f"Berth never evicts a bare pod or one marked do-not-disrupt: delete {names} to free the room.")
        return " ".join(news)

    def _report(self, epoch: Epoch, reports: Sequence[tuple[Object, str]]) -> None:
        def patch(report: tuple[Object, str]) -> None:
            pod, status = report
            condition = {"type": WHOLE, "status": status, "lastTransitionTime": timestamp(self._clock())}
            body = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": {"conditions": [condition]}}
            path = self._api.path(POD, key_of(pod), "status")
            self._mirror.assume(POD, self._api.send("PATCH", path, body, content_type=STRATEGIC_PATCH))

        if self._api.dry_run or not reports:
            return
        if errors := [error for error in self._api.each(patch, reports) if error is not None]:
            log.warning("Could not set %s on %s: %s", WHOLE, counted(len(errors), "pod"), errors[0])
            _wake(epoch, self._settings.retry_after)


def _waits_by_gang(epoch: Epoch) -> dict[Group, list[int]]:
    indices = defaultdict(list)
    for index, wait in enumerate(epoch.waits):
        if group := group_of(wait.pod):
            indices[group].append(index)
    return indices


def _wake_for_latecomers(epoch: Epoch, waits: dict[Group, list[int]]) -> None:
    """No object need change for these pods' turn to come."""
    started = {group_of(bound.pod) for bound in epoch.bound} if waits else set()
    for group, indices in waits.items():
        codes = {epoch.waits[index].reason.code for index in indices}
        if LAUNCHER_DUE in codes or (BEYOND_MINIMUM in codes and group in started):
            _wake(epoch, _SOON)


def _unsettled(epoch: Epoch, waits: dict[Group, list[int]]) -> list[Group]:
    """The gangs with bound pods, but for those known to be whole with nothing pending, which is nearly all."""
    started, gangs = {bound.job for bound in epoch.bound}, []
    for name, pods in epoch.reading.pods.items():
        if ":" not in name or not pods or not (group := group_of(pods[0])) or name != str(group):
            continue
        holds_room = name in started or any(pod["spec"].get("nodeName") for pod in pods)
        may_be_short = len(pods) > 1 or marked(pods[0], BOUND_AT)
        if holds_room and (group in waits or (may_be_short and _reports(pods, "True"))):
            gangs.append(group)
    return gangs


def _among(bound: Sequence[Object], in_job: Sequence[Object]) -> list[Object]:
    """The bound pods that are this scheduler's."""
    schedulers = {pod["spec"].get("schedulerName") for pod in in_job}
    return [pod for pod in bound if pod["spec"].get("schedulerName") in schedulers]


def _is_whole(group: Group, census: Census, objects: Objects) -> bool | None:
    """None if there is no telling, as when its PodGroup has gone."""
    try:
        terms = terms_of(group, census.unfinished, objects)
    except UnmodelledError:
        return None
    return census.is_whole(terms) if terms else None


def _reports(pods: Sequence[Object], status: str) -> list[tuple[Object, str]]:
    """The conditions to write, so that enough pods have one and all of those agree."""
    conditions = [whole_condition(pod) for pod in pods]
    stale = [pod for pod, each in zip(pods, conditions, strict=True) if each and each.get("status") != status]
    blank = [pod for pod, each in zip(pods, conditions, strict=True) if not each]
    wanted = min(_WITNESSES - (len(pods) - len(blank)), len(blank))
    return [(pod, status) for pod in stale + ([blank[index * len(blank) // wanted] for index in range(wanted)])]


def _wake(epoch: Epoch, seconds: float) -> None:
    epoch.again_in = seconds if epoch.again_in is None else min(epoch.again_in, seconds)
