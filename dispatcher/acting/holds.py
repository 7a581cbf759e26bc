"""Room that is kept from one epoch to the next: while victims exit, nodes boot, or moved pods are made again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from dispatcher.acting.launching import arrivals
from dispatcher.acting.starts import MOVED, Leaver, Start, stand_in
from instances.cluster import Node
from instances.importers.kubernetes.objects import Object, uid_of
from instances.importers.kubernetes.reading import Reading
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Promise
from instances.plan import Replica

_Room = tuple[HeldReplica, ...]


@dataclass(frozen=True)
class _Hold:
    pods: tuple[str, ...]  # UIDs
    room: _Room


@dataclass(frozen=True)
class _Move:
    job: Job  # its stand-in
    owners: frozenset[str]  # the controllers that will make its pods again
    elders: frozenset[str]  # the pods that they had already
    room: _Room
    until: float


class Holds:
    def __init__(self) -> None:
        self._holds: dict[str, _Hold] = {}  # by job
        self._moves: dict[str, _Move] = {}  # by stand-in
        self._awaited: dict[str, Node] = {}  # the launchable nodes that are promised
        self._recovered = False

    @property
    def promises(self) -> Mapping[str, _Room]:
        return {name: hold.room for name, hold in self._holds.items()}

    @property
    def deadlines(self) -> list[float]:
        return [move.until for move in self._moves.values()]

    def stand_ins(self, instance: Instance) -> list[Job]:
        """Jobs with no pods, which hold the new room of those that were moved."""
        nodes = instance.nodes_by_name
        return [
            move.job.model_copy(update={"promised": Promise(replicas=move.room)})
            for move in self._moves.values()
            if all(replica.node in nodes for replica in move.room)
        ]

    def revise(self, reading: Reading, now: float) -> bool:
        """Brings the promises into line with a reading that was made with them. Must it be made again?"""
        before = self.promises
        self._holds = {name: hold for name, hold in self._holds.items() if _uids(reading.pods.get(name)) == hold.pods}
        if not self._recovered:
            self._recover(reading)
        self._moves = {name: move for name, move in self._moves.items() if move.until > now}
        self._hand_over(reading)
        promised = {each.node for hold in self._holds.values() for each in hold.room}
        awaited = [node for name, node in self._awaited.items() if name in promised]
        if awaited and (come := arrivals(awaited, reading.instance, promised)):
            self._holds = {name: replace(hold, room=_renamed(hold.room, come)) for name, hold in self._holds.items()}
        return self.promises != before

    def keep(self, starts: Sequence[Start], instance: Instance) -> None:
        """These, and no others. A repair can't be promised room, but it comes before new work in every plan."""
        rooms = {start.name: _room(start) for start in starts if not start.job.running}
        self._holds = {
            start.name: _Hold(_uids([pod for pod, _ in start.seats]), rooms[start.name])
            for start in starts
            if start.seats and start.name in rooms
        }
        self._moves = {name: replace(move, room=rooms[name]) for name, move in self._moves.items() if name in rooms}
        launches = {node for start in starts if start.name in self._holds for node in start.launches}
        self._awaited = {name: instance.nodes_by_name[name] for name in sorted(launches)}

    def await_return(self, leaver: Leaver, pods: Mapping[str, Object], until: float) -> None:
        """Of a job that was just evicted in order to move. `keep` says where its room is."""
        owners = _owners(leaver.pods)
        elders = frozenset(uid_of(pod) for pod in pods.values() if _owners([pod]) & owners)
        self._moves[leaver.job.name + MOVED] = _Move(stand_in(leaver.job), owners, elders, (), until)

    def _recover(self, reading: Reading) -> None:
        """An earlier dispatcher's holds are in the pods' `nominatedNodeName`."""
        self._recovered, nodes = True, reading.instance.nodes_by_name
        for job in reading.instance.jobs:
            pods = () if job.running else reading.pods[job.name]
            names = [pod.get("status", {}).get("nominatedNodeName") for pod in pods]
            if names and all(name in nodes for name in names):
                self._holds[job.name] = _Hold(_uids(pods), tuple(HeldReplica(node=name) for name in names))

    def _hand_over(self, reading: Reading) -> None:
        """A move's room goes to the first new job of its size that its controllers make."""
        for job in reading.instance.jobs if self._moves else ():
            if job.running or job.name in self._holds:
                continue
            pods = reading.pods[job.name]
            for name, move in self._moves.items():
                if len(pods) == len(move.room) and _owners(pods) == move.owners and move.elders.isdisjoint(_uids(pods)):
                    self._holds[job.name] = _Hold(_uids(pods), move.room)
                    del self._moves[name]
                    break


def _room(start: Start) -> _Room:
    """Only a claim's devices are Berth's to choose."""
    claimed = {id(replica) for pod, replica in start.seats if pod["spec"].get("resourceClaims")}

    def held(replica: Replica) -> HeldReplica:
        return HeldReplica(node=replica.node, gpus=replica.gpus if id(replica) in claimed else ())

    return tuple(map(held, start.replicas))


def _renamed(room: _Room, names: Mapping[str, str]) -> _Room:
    return tuple(HeldReplica(node=names[each.node]) if each.node in names else each for each in room)


def _uids(pods: Sequence[Object] | None) -> tuple[str, ...]:
    return tuple(map(uid_of, pods or ()))


def _owners(pods: Sequence[Object]) -> frozenset[str]:
    references = (reference for pod in pods for reference in pod["metadata"].get("ownerReferences") or ())
    return frozenset(reference["uid"] for reference in references if reference.get("controller"))
