"""Finding room for a whole gang, by one taste in nodes."""

import numpy as np

from formulations.standing.times import HOUR
from optimizer.replay.baselines.ideas import Offers, Taste, deadline_of
from optimizer.replay.baselines.needs import Floats, Indices, Mask, Part, Request
from optimizer.replay.baselines.room import Room, Seat
from optimizer.replay.scene import NodeState, Scene


class Usher:
    def __init__(self, scene: Scene, taste: Taste) -> None:
        self._scene, self._taste = scene, taste
        nodes = scene.instance.nodes
        self._gpus = np.array([node.gpus for node in nodes], float)
        self._prices = np.array([node.price / HOUR for node in nodes], float)
        self._boots = np.array([node.boot_time for node in nodes], float)

    def finish(self, request: Request, nodes: Indices, *, upper: bool = False) -> Floats:
        scene = self._scene
        down = scene.state[nodes] == NodeState.DOWN
        ready = np.where(down, scene.now + self._boots[nodes], np.maximum(scene.ready_at[nodes], scene.now))
        return ready + request.run_on(nodes, upper=upper)

    def seats(self, room: Room, request: Request, allowed: Mask) -> list[Seat] | None:
        """For all replicas or none. A gang tries its groups in the order of their best nodes. `room` is unchanged."""
        need = request.need
        if request.state.job.replicas == 1:
            seat = self._best(room, request, need.parts[0], allowed)
            return [seat] if seat else None
        for part in need.parts:
            slots = np.bincount(need.groups, room.slots(part) * allowed)
            allowed = allowed & (slots >= part.role.replicas)[need.groups]
        for group in dict.fromkeys(need.groups[self._ranked(room, request, need.parts[0], allowed)].tolist()):
            if seats := self._gang(room.copy(), request, allowed & (need.groups == group)):
                return seats
        return None

    def _gang(self, room: Room, request: Request, allowed: Mask) -> list[Seat] | None:
        seats = []
        for part in request.need.parts:
            for _ in range(part.role.replicas):
                if (seat := self._best(room, request, part, allowed)) is None:
                    return None
                room.take(seat)
                seats.append(seat)
        return seats

    def _best(self, room: Room, request: Request, part: Part, allowed: Mask) -> Seat | None:
        ranked = self._ranked(room, request, part, allowed)
        return next(filter(None, (room.seat(part, int(node)) for node in ranked)), None)

    def _ranked(self, room: Room, request: Request, part: Part, allowed: Mask) -> Indices:
        nodes = np.flatnonzero(allowed & (room.slots(part) > 0))
        if len(nodes) <= 1:
            return nodes
        down = room.down[nodes]
        cost = self._prices[nodes] * (request.run_on(nodes) * part.share[nodes] + down * self._boots[nodes])
        finish, fullness = self.finish(request, nodes), room.fullness(nodes, self._gpus)
        latest = finish if request.state.job.runtime_upper is None else self.finish(request, nodes, upper=True)
        offers = Offers(down, fullness, finish, latest, cost.round(9), deadline_of(request))
        return nodes[np.lexsort(self._taste(offers)[::-1])]
