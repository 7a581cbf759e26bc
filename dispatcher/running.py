"""The dispatcher's loop: an epoch whenever one is due, for as long as it leads, is in sync and is not paused."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from dispatcher.active_policy import ActivePolicy
from dispatcher.cluster.api import Api
from dispatcher.cluster.lease import PAUSED, Lease
from dispatcher.cluster.mirror import Mirror
from dispatcher.cycle import Cycle
from dispatcher.epoch import Epoch
from dispatcher.pacing import Pace
from dispatcher.planning import Planner
from dispatcher.telling.journal import Journal
from dispatcher.telling.metrics import Metrics
from dispatcher.telling.notices import Notices
from dispatcher.telling.summaries import decisions, log_line
from instances.errors import InputError
from instances.importers.kubernetes.objects import DEVICE_CLAIM, POD, Kind, Object, key_of
from instances.importers.kubernetes.reader import Reader

if TYPE_CHECKING:
    from dispatcher.learning.student import Student

_TICK = 0.25
_STUCK_SECONDS = 300.0  # beyond the time limit, for one epoch
_MANY_BINDS = 200
_MOST_LOGGED = 20

log = logging.getLogger(__name__)


class Parts(NamedTuple):
    """A dry run has neither lease nor notices."""

    api: Api
    mirror: Mirror
    reader: Reader
    planner: Planner
    metrics: Metrics
    journal: Journal | None = None
    lease: Lease | None = None
    notices: Notices | None = None
    policy: ActivePolicy | None = None
    student: "Student | None" = None

    def take_up_policy(self) -> str | None:
        """Between epochs, so that none sees two, and likewise what has been learned. Returns its name."""
        if self.student:
            self.student.brief()
        self.planner.policy, self.reader.policy = (self.policy and self.policy.current) or (None, None)
        return self.planner.policy


class Loop:
    def __init__(self, parts: Parts, stop: threading.Event, show: Callable[[str], None]) -> None:
        self._parts, self._stop, self._show = parts, stop, show
        self._settings = parts.reader.settings
        self._pace = Pace(parts.mirror.changed, stop, self._settings.dispatch.interval)
        self._cycle = self._new_cycle()
        self._term = parts.lease.term if parts.lease else 0  # the mirror must not have been started before this term
        self._doubted: set[Kind] = set()
        self._last_doubt = float("-inf")
        self._began: float | None = None
        self._hindered = self._shown = ""
        self._waiting = 0
        self._closed: Mapping[str, str] = {}
        if lease := parts.lease:  # an epoch that slept through another's term must not go on where it left off
            parts.api.may_write = lambda: lease.is_held() and lease.term == self._term
        parts.api.on_doubt = self._doubt
        parts.mirror.subscribe(self._notice)

    def is_healthy(self) -> bool:
        began = self._began
        return began is None or time.monotonic() < began + _STUCK_SECONDS + self._settings.dispatch.time_limit

    def is_settled(self) -> bool:
        """Can no bind of ours still take effect?"""
        return self._began is None and time.monotonic() > self._last_doubt + self._parts.api.write_timeout

    def wake(self) -> None:
        self._pace.needed.set()
        self._parts.mirror.changed.set()

    def run(self) -> None:
        while not self._stop.is_set():
            if self._may_act() and self._pace.is_due(_TICK) and self._may_act():
                try:
                    self._follow_up(self._epoch())
                except Exception as error:
                    self._parts.metrics.epoch_failed()
                    log.error("The epoch failed; trying again in %g s", self._pace.failed(), exc_info=error)

    def once(self) -> None:
        """Waits out a lease whose holder has died, but not one that is being renewed."""
        lease = self._parts.lease
        give_up = time.monotonic() + 1.5 * self._settings.dispatch.lease_seconds
        while not self._may_act():
            if self._stop.is_set():
                return
            if lease and (lease.is_paused or (not lease.is_held() and time.monotonic() > give_up)):
                raise InputError(f"nothing was done. {self._hindered}")
            if fault := self._parts.mirror.fault:
                raise fault
        self._show(decisions(self._epoch(), self._parts.api.dry_run))

    def _may_act(self) -> bool:
        """If not, it first waits a moment."""
        mirror, lease = self._parts.mirror, self._parts.lease
        mirror.check_assumptions()
        while self._doubted:
            mirror.list_again(self._doubted.pop())
        leads = lease is None or lease.is_held()
        if lease and leads and lease.term != self._term:
            term = lease.term
            mirror.list_again()  # a watch may lag behind the last leader's writes, but a list cannot
            self._term, self._cycle = term, self._new_cycle()
        hindrance = self._hindrance(leads)
        self._report(hindrance, leads)
        if hindrance or not mirror.in_sync:
            self._pace.hurry()
            if hindrance:
                self._stop.wait(_TICK / 5)
            else:
                mirror.wait(_TICK)
            return False
        return not self._stop.is_set()

    def _hindrance(self, leads: bool) -> str:
        mirror, lease = self._parts.mirror, self._parts.lease
        if lease and lease.is_paused:
            return f"Paused: the lease {lease.key} has the annotation {PAUSED}"
        if self._hindered.startswith("Out of sync") and not mirror.in_sync:
            return self._hindered  # each kind fails in its own words, and one line is enough
        if fault := mirror.fault:
            return f"Out of sync: {fault}"
        if lease and not leads:
            if lease.fault or lease.holder in ("", lease.identity):
                return f"Not leading: {lease.fault or 'the lease was not renewed in time'}"
            return f"Standing by: {lease.holder} holds the lease {lease.key}"
        return ""

    def _report(self, hindrance: str, leads: bool) -> None:
        metrics, lease, notices = self._parts.metrics, self._parts.lease, self._parts.notices
        metrics.leader(leads)
        metrics.paused(bool(lease and lease.is_paused))
        if hindrance != self._hindered:
            self._hindered = hindrance
            level = logging.WARNING if hindrance and not hindrance.startswith("Standing by") else logging.INFO
            log.log(level, "%s", hindrance or "Dispatching")
            if notices and hindrance:
                notices.forget()

    def _new_cycle(self) -> Cycle:
        api, mirror, reader, planner, *_ = self._parts
        return Cycle(api, mirror, reader, planner, self._settings)

    def _epoch(self) -> Epoch:
        _, mirror, _, planner, metrics, journal, _, notices, _, student = self._parts
        self._pace.begin()
        policy = self._parts.take_up_policy()
        planner.leisure = mirror.changed if self._pace.at_leisure and not self._stop.is_set() else None
        self._began = time.monotonic()
        try:
            with notices.hushed() if notices else nullcontext(), student.hushed() if student else nullcontext():
                epoch = self._cycle.run(self._stop)
        finally:
            self._began = None
        epoch.policy = policy
        again_in = 0.0 if _may_unlock(epoch) else epoch.again_in
        self._pace.done(None if self._parts.api.dry_run else again_in, idle=epoch.plan is None and not epoch.waits)
        if notices:
            notices.tell(epoch)
        metrics.observe(epoch)
        if journal:
            journal.save(epoch)
        self._log_closed(epoch.reading.closed)
        return epoch

    def _follow_up(self, epoch: Epoch) -> None:
        if self._parts.api.dry_run:
            if (page := decisions(epoch, dry_run=True)) != self._shown:
                self._show(f"\n{page}" if self._shown else page)
                self._shown = page
            return
        for evicted in epoch.evicted:
            log.info("Evicted %s: %s", key_of(evicted.pod), evicted.cause)
        if epoch.bound or epoch.evicted or len(epoch.waits) != self._waiting:
            log.info("%s", log_line(epoch))
        self._waiting = len(epoch.waits)
        if len(epoch.bound) >= _MANY_BINDS:
            self._read_ahead()

    def _read_ahead(self) -> None:
        """Every pod just bound is a new object to the reader. The next pod to come should not have to wait for that."""
        mirror, latest = self._parts.mirror, time.monotonic() + 2
        while not mirror.is_confirmed and time.monotonic() < latest and not mirror.changed.wait(0.01):
            pass
        if not mirror.changed.is_set():
            self._parts.reader.read(mirror.snapshot(), time.time())

    def _log_closed(self, closed: Mapping[str, str]) -> None:
        news = [(node, why) for node, why in closed.items() if self._closed.get(node) != why]
        for node, why in news[:_MOST_LOGGED]:
            log.warning("Node %s takes no pods: %s", node, why)
        if len(news) > _MOST_LOGGED:
            log.warning("Nor do %d more nodes", len(news) - _MOST_LOGGED)
        self._closed = closed

    def _doubt(self, path: str) -> None:
        """The cycle sees to binds in doubt. Devices that may have been taken are listed before the next epoch."""
        if path.endswith("/binding"):
            self._last_doubt = time.monotonic()
        elif f"/{DEVICE_CLAIM.plural}/" in path:
            self._last_doubt = time.monotonic()
            self._doubted.add(DEVICE_CLAIM)

    def _notice(self, kind: Kind, old: Object | None, new: Object | None) -> None:
        pod = new or old if kind is POD and not self._pace.needed.is_set() else None
        if pod and pod["spec"].get("schedulerName") == self._parts.reader.scheduler_name:
            self._pace.needed.set()


def _may_unlock(epoch: Epoch) -> bool:
    """Our own binds are no news to the mirror, but a pod's rules may have been waiting for them."""
    specs = (wait.pod["spec"] for wait in epoch.waits) if epoch.bound else ()
    return any("podAffinity" in spec.get("affinity", ()) or "topologySpreadConstraints" in spec for spec in specs)
