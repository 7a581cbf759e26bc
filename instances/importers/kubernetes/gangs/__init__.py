"""Pods that must start together, as one job."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from instances.errors import counted, quote
from instances.importers.kubernetes.gangs import topology
from instances.importers.kubernetes.gangs.census import Census, censuses, completion, created
from instances.importers.kubernetes.gangs.conventions import Group, Terms, group_of, job_name, leads, rank_key, terms_of
from instances.importers.kubernetes.gangs.joining import joined, on_terms
from instances.importers.kubernetes.gangs.launchers import with_room_for_launcher
from instances.importers.kubernetes.gangs.seats import Seat
from instances.importers.kubernetes.objects import NODE, Object, Objects, key_of
from instances.importers.kubernetes.reading import Member, UnmodelledError
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Job
from instances.plan import Reason

INCOMPLETE, BEYOND_MINIMUM, LAUNCHER_DUE = "gang_incomplete", "beyond_gang_minimum", "launcher_due"
_LAUNCHER_SECONDS = 3.0  # one that is made at the start comes just after its workers
_FIXED = {"preemptible": False, "movable": False, "value": None}


class Assembly(NamedTuple):
    jobs: list[Job]
    pods: dict[str, tuple[Object, ...]]  # by job, in rank order
    refused: dict[str, Reason]  # by pod key


def assemble(members: Iterable[Member], objects: Objects, settings: Settings, now: float) -> Assembly:
    assembly = jobs, pods, refused = Assembly([], {}, {})
    gangs: dict[Group, dict[str, Member]] = defaultdict(dict)
    for member in members:
        pod, ours, job, refusal = member
        if ours and (group := group_of(pod)) and not pod["metadata"].get("deletionTimestamp"):
            gangs[group][key_of(pod)] = member
        elif job is not None:
            jobs.append(job)
            pods[job.name] = (pod,)
        elif refusal is not None:
            refused[key_of(pod)] = refusal
    for group, census in censuses(gangs, objects).items():
        _Gang(group, gangs[group], census, objects, settings, assembly).add(now)
    return assembly


class _Gang:
    def __init__(
        self,
        group: Group,
        members: Mapping[str, Member],
        census: Census,
        objects: Objects,
        settings: Settings,
        into: Assembly,
    ) -> None:
        self.group, self.members, self.objects, self.settings, self.into = group, members, objects, settings, into
        self.census = census
        self.seats = {key: Seat(member.pod, member.job) for key, member in members.items() if member.job}
        self.live, self.ready = self._seated(self.census.bound), self._seated(self.census.pending)
        into.refused.update({key: member.refusal for key, member in members.items() if member.refusal})

    def add(self, now: float) -> None:
        terms = Terms()
        try:
            if (stated := terms_of(self.group, self.census.unfinished, self.objects)) is None:
                self._add_alone(self.live + self.ready)
                return
            terms = stated
            self.live, self.ready = (on_terms(s, terms, self.objects, self.settings) for s in (self.live, self.ready))
            if core := self._core(terms, now):
                self._start(core, terms, now)
                return
            self._add_extras(terms)
        except UnmodelledError as error:
            self._refuse(self.ready, error.code, f"The gang {self._name} waits: {error}.")
        self._add_running(terms, now)

    @property
    def _name(self) -> str:
        return quote(self.group.name)

    def _seated(self, pods: Iterable[Object]) -> list[Seat]:
        return [seat for pod in pods if (seat := self.seats.get(key_of(pod)))]

    def _core(self, terms: Terms, now: float) -> list[Seat]:
        """The pending pods that must be bound together; none if the gang is whole."""
        census, ready = self.census, [seat.pod for seat in self.ready]
        least = census.least(terms)
        chosen, missing = completion(census.bound, ready, least, terms.by_task)
        if census.done and (census.bound or missing):
            chosen, missing = completion(census.bound + census.done, ready, least, terms.by_task)
        if missing and not census.has_been_whole:
            raise UnmodelledError(self._shortfall(terms, missing), INCOMPLETE)
        if least < terms.least and not census.bound and now < max(map(created, ready), default=0) + _LAUNCHER_SECONDS:
            raise UnmodelledError("its launcher may be about to be created", LAUNCHER_DUE)
        keys = set(map(key_of, chosen))
        return [seat for seat in self.ready if seat.job.name in keys]

    def _shortfall(self, terms: Terms, missing: Mapping[str, int]) -> str:
        census = self.census
        tasks = ", ".join(f"{count} of the task {quote(task)}" for task, count in missing.items() if task)
        parts = [f"it needs {counted(terms.least, 'pod')} and is short of {sum(missing.values())}"]
        parts[0] += f" ({tasks})" if tasks else ""
        if census.gated:
            parts.append(f"scheduling gates hold back {_some(census.gated)}")
        unready = [pod for pod in census.pending if key_of(pod) not in self.seats]
        if refused := [pod for pod in unready if key_of(pod) in self.into.refused]:
            parts.append(
                f"{_some(refused)} can't be placed ({self.into.refused[key_of(refused[0])].message.rstrip('.')})"
            )
        if foreign := [pod for pod in unready if key_of(pod) not in self.members]:
            parts.append(f"another scheduler is named by {_some(foreign)}")
        if (absent := terms.least - len(census.unfinished) - len(census.done)) > 0:
            parts.append(f"{counted(absent, 'pod')} {'has' if absent == 1 else 'have'} not been created")
        return "; ".join(parts)

    def _start(self, core: list[Seat], terms: Terms, now: float) -> None:
        seats = sorted(self.live + core, key=lambda seat: rank_key(seat.pod)) if self.live else core
        self._add_joined(seats, terms, now)
        keys = {seat.job.name for seat in core}
        message = f"It is beyond the {terms.least} pods that the gang {self._name} needs, and is placed after them."
        self._refuse([seat for seat in self.ready if seat.job.name not in keys], BEYOND_MINIMUM, message)

    def _add_extras(self, terms: Terms) -> None:
        """Pods beyond the minimum come one by one, and only where there is room."""
        placeable = topology.beside(self.ready, self.live, terms, self.objects[NODE])
        for pod, job in self.ready:
            if (pinned := placeable.get(job.name)) is None:
                message = f"It waits to learn which domain its part of the gang {self._name} is in."
                self._refuse([Seat(pod, job)], BEYOND_MINIMUM, message)
            else:
                self._add_alone([Seat(pod, pinned.model_copy(update={"may_preempt": job.may_preempt and leads(pod)}))])

    def _add_running(self, terms: Terms, now: float) -> None:
        if not self.live:
            return
        try:
            self._add_joined(self.live, terms, now)
        except UnmodelledError:  # they still take their room, but can't be evicted as one
            self._add_alone(Seat(pod, job.model_copy(update=_FIXED)) for pod, job in self.live)

    def _add_joined(self, seats: Sequence[Seat], terms: Terms, now: float) -> None:
        if self.census.lacks_launcher(terms):
            seats = with_room_for_launcher(seats, terms, now)
        job, pods = joined(job_name(self.group), seats, terms, self.settings.topology or ())
        if len(self.live) < len(self.census.bound):  # the rest are another scheduler's, and would stay
            job = job.model_copy(update=_FIXED)
        self.into.jobs.append(job)
        self.into.pods[job.name] = pods

    def _add_alone(self, seats: Iterable[Seat]) -> None:
        for pod, job in seats:
            self.into.jobs.append(job)
            self.into.pods[job.name] = (pod,)

    def _refuse(self, seats: Iterable[Seat], code: str, message: str) -> None:
        reason = Reason(code=code, message=message, details={"gang": str(self.group)})
        self.into.refused.update((seat.job.name, reason) for seat in seats)


def _some(pods: Sequence[Object]) -> str:
    return quote(pods[0]["metadata"]["name"]) + (f" and {len(pods) - 1} more" if len(pods) > 1 else "")
