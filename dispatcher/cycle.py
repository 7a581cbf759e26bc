"""One epoch: read a snapshot, plan, bind what fits now, evict for what doesn't, and hold its room."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from dispatcher.acting.amending import amended, exit_due, with_jobs
from dispatcher.acting.binding import UNCONFIRMED, Binder
from dispatcher.acting.claims import Claims
from dispatcher.acting.evicting import Evictor
from dispatcher.acting.holds import Holds
from dispatcher.acting.launching import Launches
from dispatcher.acting.mending import Mender
from dispatcher.acting.preempting import Preemption
from dispatcher.acting.recheck import Recheck
from dispatcher.acting.starts import Start
from dispatcher.acting.waits import held_up, outdated, waits_of
from dispatcher.cluster.api import Api
from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Bound, Epoch, Wait
from dispatcher.planning import Planner
from instances.importers.kubernetes.objects import POD, Objects, uid_of
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.reading import Reading
from instances.importers.kubernetes.settings import Settings
from instances.jobs import HeldReplica
from instances.plan import Plan, Reason

_SOON = 1.0  # seconds until what went wrong is tried again
_SETBACKS = ("plan_outdated", "bind_failed", "claim_failed", "eviction_refused", "over_budget")

Reasons = dict[str, Reason]  # by job


class Cycle:
    def __init__(
        self,
        api: Api,
        mirror: Mirror,
        reader: Reader,
        planner: Planner,
        settings: Settings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._api, self._mirror, self._reader, self._planner = api, mirror, reader, planner
        self._settings, self._clock = settings, clock
        self._claims = Claims(api, mirror, reader)
        self._binder = Binder(api, mirror, self._claims, settings.dispatch.retry_after, clock)
        self._evictor = Evictor(api, mirror, settings.dispatch, clock)
        self._mender = Mender(api, mirror, settings, clock, self._evictor)
        self._launches = Launches(settings.dispatch)
        self._holds = Holds()
        self._stop = threading.Event()

    def run(self, stop: threading.Event | None = None) -> Epoch:
        """Once `stop` is set, the gangs that have begun are finished, and nothing else is bound or evicted."""
        self._stop, began, seconds = stop or threading.Event(), self._clock(), dict[str, float]()
        reasons, held, promised = Reasons(), list[Start](), list[Start]()
        with _timed(seconds, "read"):
            self._settle(began)
            objects = self._binder.snapshot()
            epoch = Epoch(began, self._read_with_holds(objects, began), seconds=seconds)
        with _timed(seconds, "plan"):
            plan = epoch.plan = self._plan(epoch.reading)
        if plan:
            with _timed(seconds, "bind"):
                recheck = self._recheck(plan, epoch, objects)
                self._launches.note(recheck.ready, epoch.reading.instance, began)
                self._bind(epoch, plan, recheck, reasons)
            with _timed(seconds, "evict"):
                held, promised = self._make_room(epoch, recheck, reasons)
        else:
            self._launches.note((), epoch.reading.instance, began)
        with _timed(seconds, "hold"):
            self._holds.keep(promised, epoch.reading.instance)
            self._explain(epoch, objects, reasons, held, promised)
        with _timed(seconds, "mend"):
            if not self._halted():
                self._mender.mend(epoch)
        self._set_alarm(epoch, held, unsettled=any(each.code in _SETBACKS for each in reasons.values()))
        return epoch

    def _halted(self) -> bool:
        """A mirror that is out of sync would pass any plan."""
        return self._stop.is_set() or not self._mirror.in_sync or not (self._api.dry_run or self._api.may_write())

    def _settle(self, now: float) -> None:
        self._binder.settle()
        self._evictor.begin_epoch()
        self._launches.expire(now)
        if self._api.dry_run:
            self._holds = Holds()
        elif not self._binder.unconfirmed:  # such a pod looks unbound, and may need its devices
            self._claims.sweep()

    def _read(self, objects: Objects, now: float, promises: Mapping[str, Sequence[HeldReplica]]) -> Reading:
        reading = self._reader.read(objects, now, holds=promises, without_nodes=self._launches.left_out)
        spared = {*self._evictor.spared, *map(uid_of, self._binder.unconfirmed)}
        return amended(reading, self._settings.dispatch, now, spared, self._binder.refused)

    def _read_with_holds(self, objects: Objects, now: float) -> Reading:
        reading = self._read(objects, now, self._holds.promises)
        if self._holds.revise(reading, now):
            reading = self._read(objects, now, self._holds.promises)
        return with_jobs(reading, self._holds.stand_ins(reading.instance))

    def _plan(self, reading: Reading) -> Plan | None:
        jobs = reading.instance.jobs
        if not any(job.running is None or job.movable or job.elastic or job.damaged for job in jobs):
            return None
        return self._planner.plan(reading.instance, stop=self._stop)

    def _recheck(self, plan: Plan, epoch: Epoch, objects: Objects) -> Recheck:
        # A hold of no job promises nothing, but keeps the names of the launchable nodes as their pools fill.
        launches = {"": [HeldReplica(node=name) for name in plan.launches]}
        return Recheck(plan, epoch.reading, objects, lambda newest: self._read(newest, epoch.began, launches))

    def _bind(self, epoch: Epoch, plan: Plan, recheck: Recheck, reasons: Reasons) -> None:
        if refused := self._binder.refused:  # only a repair still gets this far with such a pod
            seats = ((start.name, uid_of(pod)) for start in recheck.ready for pod, _ in start.seats)
            reasons.update((name, refused[uid]) for name, uid in seats if uid in refused)
            recheck.withdraw(reasons)
        self._bind_in_waves(epoch, recheck, reasons)
        reserved = {replica.node for reservation in plan.reservations for replica in reservation.replicas}
        if not self._halted() and recheck.take_shortcuts(reserved):
            self._bind_in_waves(epoch, recheck, reasons)
        if self._api.dry_run:
            would = ((start, *seat) for start in recheck.ready for seat in start.seats)
            epoch.bound += (Bound(pod, replica.node, start.name) for start, pod, replica in would)

    def _bind_in_waves(self, epoch: Epoch, recheck: Recheck, reasons: Reasons) -> None:
        recheck.refresh(self._binder.snapshot())
        while not (self._api.dry_run or self._halted()) and (wave := recheck.next_wave()):
            outcome = self._binder.bind(wave, self._mender.stamp, self._halted)
            epoch.bound += outcome.bound
            reasons.update(outcome.failed)
            if outcome.failed:
                recheck.doubt()
            recheck.refresh(self._binder.snapshot(), partly=True)

    def _make_room(self, epoch: Epoch, recheck: Recheck, reasons: Reasons) -> tuple[list[Start], list[Start]]:
        """The starts that wait, and those of them whose room is promised."""
        preemption = Preemption(recheck, self._evictor, self._binder.snapshot, self._halted)
        epoch.evicted += preemption.carry_out()
        for leaver in preemption.moved:
            grace = max(pod["spec"].get("terminationGracePeriodSeconds", 0) for pod in leaver.pods)
            until = self._clock() + grace + self._settings.dispatch.exit_timeout
            self._holds.await_return(leaver, self._mirror.snapshot()[POD], until)
        instance = epoch.reading.instance
        reasons.update((name, outdated(cause)) for name, cause in recheck.dropped.items())
        reasons.update((each.name, held_up(each, instance, recheck.hindrances.get(each.name))) for each in recheck.held)
        reasons.update(preemption.refusals)
        held = [start for start in recheck.held if start.name not in preemption.refusals]
        # A job that has no real room yet is planned anew each epoch, so that it takes whichever comes first.
        promised = [
            start
            for start in held
            if preemption.has_room(start) and any(replica.node not in start.launches for replica in start.replicas)
        ]
        unbound = [] if self._api.dry_run else recheck.ready
        reasons.update((start.name, outdated("the epoch ended before its turn")) for start in unbound)
        return held, [*promised, *(start for start in unbound if start.job.promised or start.after)]

    def _explain(
        self, epoch: Epoch, objects: Objects, reasons: Reasons, held: Sequence[Start], promised: Sequence[Start]
    ) -> None:
        names, has_pools = {start.name for start in promised}, bool(self._settings.pools)
        found = waits_of(epoch, objects[POD], reasons, held, names, has_pools, self._launches.left_out)
        waits = {uid_of(wait.pod): wait for wait in found}
        waits.update((uid_of(pod), Wait(pod, UNCONFIRMED)) for pod in self._binder.unconfirmed)
        epoch.waits += waits.values()

    def _set_alarm(self, epoch: Epoch, held: Sequence[Start], unsettled: bool) -> None:
        """For the first thing that will be different though no object has changed."""
        now, pods, settings = self._clock(), epoch.reading.pods, self._settings.dispatch
        parts = (self._binder, self._evictor, self._launches, self._holds)
        times = [deadline for part in parts for deadline in part.deadlines]
        times += (exit_due(pods[name], settings) for start in held for name in start.after if name in pods)
        delays = [max(each - now, _SOON / 10) if each > epoch.began else _SOON for each in times if each < math.inf]
        if unsettled or (epoch.evicted and not self._api.dry_run):
            delays.append(_SOON)
        if epoch.bound and not self._api.dry_run and any(wait.reason.code == "placement_rule" for wait in epoch.waits):
            delays.append(0.0)  # affinity is met only by bound pods, and our own binds wake no epoch
        if epoch.again_in is not None:
            delays.append(epoch.again_in)
        epoch.again_in = min(delays, default=None)


@contextmanager
def _timed(seconds: dict[str, float], step: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds[step] = time.perf_counter() - began
