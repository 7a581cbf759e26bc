"""One gang: its job, the jobs of its pods beyond the minimum, and why the others wait."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from instances.errors import counted, quote
from instances.importers.kubernetes.gangs import topology
from instances.importers.kubernetes.gangs.census import Census, completion, created
from instances.importers.kubernetes.gangs.conventions import (
    INCOMPLETE,
    Group,
    Terms,
    job_name,
    leads,
    rank_key,
    terms_of,
)
from instances.importers.kubernetes.gangs.joining import joined, on_terms
from instances.importers.kubernetes.gangs.launchers import with_room_for_launcher
from instances.importers.kubernetes.gangs.seats import Seat
from instances.importers.kubernetes.objects import NODE, Object, Objects, key_of
from instances.importers.kubernetes.pods import UNTOUCHABLE
from instances.importers.kubernetes.reading import Member, UnmodelledError
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Job
from instances.plan import Reason

BEYOND_MINIMUM, LAUNCHER_DUE = "beyond_gang_minimum", "launcher_due"
_LAUNCHER_SECONDS = 3.0  # one that is made at the start comes just after its workers


class Assembly(NamedTuple):
    jobs: list[Job]
    pods: dict[str, tuple[Object, ...]]  # by job, in rank order
    refused: dict[str, Reason]  # by pod key


class Scene(NamedTuple):
    objects: Objects
    settings: Settings
    levels: Sequence[str]
    now: float


class Gang:
    def __init__(self, group: Group, members: Sequence[Member], census: Census, scene: Scene) -> None:
        self.group, self.census, self.scene = group, census, scene
        self.members = {key_of(member.pod): member for member in members}
        self.seats = {key: Seat(member.pod, member.job) for key, member in self.members.items() if member.job}
        self.live, self.ready = self._seated(census.bound), self._seated(census.pending)
        self.into = Assembly([], {}, {key: member.refusal for key, member in self.members.items() if member.refusal})

    def assemble(self) -> Assembly:
        terms, (objects, settings, *_) = Terms(), self.scene
        try:
            if (stated := terms_of(self.group, self.census.unfinished, objects)) is None:
                self._add_alone(self.live + self.ready)
                return self.into
            terms = stated
            self.live, self.ready = (on_terms(seats, terms, objects, settings) for seats in (self.live, self.ready))
            if core := self._core(terms):
                self._start(core, terms)
                return self.into
            self._add_extras(terms)
        except UnmodelledError as error:
            self._refuse(self.ready, error.code, f"The gang {self._name} waits: {error}.")
        self._add_running(terms)
        return self.into

    @property
    def _name(self) -> str:
        return quote(self.group.name)

    def _seated(self, pods: Iterable[Object]) -> list[Seat]:
        return [seat for pod in pods if (seat := self.seats.get(key_of(pod)))]

    def _core(self, terms: Terms) -> list[Seat]:
        """The pending pods that must be bound together; none if the gang is whole."""
        census, ready = self.census, [seat.pod for seat in self.ready]
        if not ready:
            return []
        least = census.least(terms)
        chosen, missing = completion(census.bound, ready, least, terms.by_task)
        if census.done and (census.bound or missing):
            chosen, missing = completion(census.bound + census.done, ready, least, terms.by_task)
        if missing and not census.has_been_whole:
            raise UnmodelledError(self._shortfall(terms, missing), INCOMPLETE)
        if least < terms.least and not census.bound and self.scene.now < max(map(created, ready)) + _LAUNCHER_SECONDS:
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

    def _start(self, core: list[Seat], terms: Terms) -> None:
        seats = sorted(self.live + core, key=lambda seat: rank_key(seat.pod)) if self.live else core
        self._add_joined(seats, terms)
        keys = {seat.job.name for seat in core}
        message = f"It is beyond the {terms.least} pods that the gang {self._name} needs, and is placed after them."
        self._refuse([seat for seat in self.ready if seat.job.name not in keys], BEYOND_MINIMUM, message)

    def _add_extras(self, terms: Terms) -> None:
        """Pods beyond the minimum come one by one, and only where there is room."""
        placeable = topology.beside(self.ready, self.live, terms, self.scene.objects[NODE])
        for pod, job in self.ready:
            if (pinned := placeable.get(job.name)) is None:
                message = f"It waits to learn which domain its part of the gang {self._name} is in."
                self._refuse([Seat(pod, job)], BEYOND_MINIMUM, message)
            else:
                self._add_alone([Seat(pod, pinned.model_copy(update={"may_preempt": job.may_preempt and leads(pod)}))])

    def _add_running(self, terms: Terms) -> None:
        if not self.live:
            return
        try:
            self._add_joined(self.live, terms)
        except UnmodelledError:  # they still take their room, but can't be evicted as one
            self._add_alone(Seat(pod, job.model_copy(update=UNTOUCHABLE)) for pod, job in self.live)

    def _add_joined(self, seats: Sequence[Seat], terms: Terms) -> None:
        if self.census.lacks_launcher(terms):
            seats = with_room_for_launcher(seats, terms, self.scene.now)
        job, pods = joined(job_name(self.group), seats, terms, self.scene.levels)
        if len(self.live) < len(self.census.bound):  # the rest are another scheduler's, and would stay
            job = job.model_copy(update=UNTOUCHABLE)
        self.into.jobs.append(job)
        self.into.pods[job.name] = pods

    def _add_alone(self, seats: Iterable[Seat]) -> None:
        for pod, job in seats:
            self.into.jobs.append(job)
            self.into.pods[job.name] = (pod,)

    def _refuse(self, seats: Iterable[Seat], code: str, message: str) -> None:
        reason = Reason(code=code, message=message, details={"gang": str(self.group)})
        self.into.refused.update((seat.job.name, reason) for seat in seats)


def unreadable(members: Iterable[Member], reason: Reason) -> Assembly:
    """For a gang that can't be read: its bound pods keep their room and stay, and the others wait."""
    assembly = Assembly([], {}, {})
    for pod, _, job, refusal in members:
        if job and job.running:
            assembly.jobs.append(job.model_copy(update=UNTOUCHABLE))
            assembly.pods[job.name] = (pod,)
        else:
            assembly.refused[key_of(pod)] = refusal or reason
    return assembly


def _some(pods: Sequence[Object]) -> str:
    return quote(pods[0]["metadata"]["name"]) + (f" and {len(pods) - 1} more" if len(pods) > 1 else "")
