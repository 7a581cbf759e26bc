"""The pending jobs that could start now, the running ones that they could evict, and the nodes that they could use."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from formulations.problem import Ints
from optimizer.replay.planning.backlog import Backlog, Likeness
from optimizer.replay.planning.holding import Holding
from optimizer.replay.planning.needs import Need, Room
from optimizer.replay.scene import JobState, NodeState, Scene

_SPARE = 8  # jobs beyond those that could start, shared among the lines, so that the solver has a choice


class Shortlist(NamedTuple):
    jobs: list[JobState]  # in order of arrival
    victims: dict[str, JobState]
    needs: list[Need]
    starts: int  # no more of the jobs than this can start
    seats: Ints  # by node: at most this many of the jobs' replicas could go there or on nodes just like it


def shortlist(scene: Scene, backlog: Backlog, quota_left: Mapping[str, float], holding: Holding | None) -> Shortlist:
    """`quota_left` is in GPUs, for the queues that have a maximum."""
    open_nodes = scene.usable & (scene.state <= NodeState.UP)
    victims = _victims(scene, backlog)
    lowest = min((state.job.priority for state in victims.values()), default=None)
    room = Room(scene.free, scene.free_gpus, scene.device_free)
    rooms = {False: room, True: _emptied(scene, room, victims) if victims else room}
    known: dict[tuple[Need, tuple[int, ...], bool], tuple[Ints, int]] = {}
    fitting: list[tuple[Likeness, Ints, int]] = []
    for likeness in backlog.lines:
        need, evicts = likeness.need, lowest is not None and likeness.may_preempt and likeness.priority > lowest
        if not victims and need.shape.gpus_asked > quota_left.get(likeness.queue or "", np.inf) + 1e-9:
            continue
        if (key := (need, likeness.too_risky, evicts)) not in known:
            seats = need.seats(rooms[evicts]) * (open_nodes & need.admitted(likeness.too_risky))
            known[key] = seats, need.gangs(seats)
        if known[key][1]:
            fitting.append((likeness, *known[key]))

    jobs, needs, starts, wanted = list[JobState](), list[Need](), 0, np.zeros(len(open_nodes), np.int64)
    for likeness, seats, most in fitting:
        names = backlog.lines[likeness].foremost(most + _SPARE // len(fitting), scene.now)
        if holding and not (names := holding.undecided(names, seats)):
            continue
        needs.append(likeness.need)
        jobs += map(scene.pending.__getitem__, names)
        starts += min(len(names), most)
        wanted += (seats > 0) * (min(len(names), most) * likeness.need.replicas)
    jobs.sort(key=lambda state: state.order)
    victims = {name: state for name, state in victims.items() if wanted[list(state.nodes)].any()}
    if (least := min((need.shape.gpus_asked for need in needs), default=0)) and not any(need.shares for need in needs):
        starts = min(starts, int(rooms[True].free_gpus[wanted > 0].sum() // least))
    return Shortlist(jobs, victims, needs, starts, wanted)


def _victims(scene: Scene, backlog: Backlog) -> dict[str, JobState]:
    top = max((each.priority for each in backlog.lines if each.may_preempt), default=None)
    if top is None or not backlog.preemptible:
        return {}
    return {
        name: state
        for name, state in scene.running.items()
        if state.job.preemptible and state.job.priority < top and state.starts_at <= scene.now
    }


def _emptied(scene: Scene, room: Room, victims: Mapping[str, JobState]) -> Room:
    """With nothing on the victims' nodes, which is the most that evictions could free."""
    nodes = sorted({node for state in victims.values() for node in state.nodes})
    free, free_gpus, device_free = room.free.copy(), room.free_gpus.copy(), room.device_free.copy()
    free[nodes], free_gpus[nodes] = scene.capacity[nodes], [scene.instance.nodes[node].gpus for node in nodes]
    device_free[nodes] = np.arange(device_free.shape[1]) < free_gpus[nodes, None]
    return Room(free, free_gpus, device_free)
