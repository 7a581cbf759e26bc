"""What every scheduler sees of a replay. The engine updates it in place; a scheduler only reads it.

Times are seconds from the start of the replay. Nodes are numbered as in `instance.nodes`.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from instances.bulk import revised
from instances.cluster import Node
from instances.fields import FOREVER
from instances.instance import Instance
from instances.jobs import HeldReplica, Job, Promise, Running
from instances.plan import Decisions

OVERRUN = 0.1  # a job past its stated time is expected to need this much more of what it has run


class NodeState(IntEnum):
    DOWN = 0  # launchable
    BOOTING = 1
    UP = 2
    OUT_OF_STOCK = 3  # down, and cannot be launched for now
    GONE = 4  # closed for good


@dataclass(slots=True, eq=False)
class JobState:
    """A job that has arrived. All progress is by its stated run times.

    `job` is as stated, with no `true_runtime`, `running` or `promised`; its `deadline` counts from the start. Where run
    times are predicted, it has the latest prediction as if it had stated that.
    """

    job: Job
    order: int  # of arrival
    arrived: float
    queued: float  # when it last began to wait
    replicas: tuple[HeldReplica | None, ...] = ()  # empty while it is pending; None is a lost one
    nodes: tuple[int, ...] = ()  # of its live replicas
    starts_at: float = math.inf  # when all its nodes are up
    works_from: float = math.inf  # when it has also fetched its data and restarted; `done` and `unsaved` date from here
    pace: float = math.inf  # seconds that the whole job takes where it is, with every slowdown
    done: float = 0.0  # the part of the job; above 1 once it overruns
    unsaved: float = 0.0  # seconds of work since the last checkpoint
    has_started: bool = False  # so its next start costs `restart_time`
    caution: float = 1.0  # its upper run time over its likely one, where it is

    @property
    def name(self) -> str:
        return self.job.name

    def left(self, now: float) -> float:
        """The part of the job still to do, which multiplies its stated run times."""
        done = self.done_by(now)
        return 1 - done if done < 1 else OVERRUN * done

    def left_upper(self, now: float, caution: float) -> float:
        """As `left`, were the whole job `caution` times as long."""
        return max(self.left(now), caution - self.done_by(now))

    def done_by(self, now: float) -> float:
        return self.done + (max(0.0, now - self.works_from) / self.pace if self.pace else 0.0)

    def remaining(self, now: float) -> float:
        """Seconds until it should end where it is: infinite if it is pending, damaged or endless."""
        return max(0.0, self.works_from - now) + self.left(now) * self.pace

    def remaining_upper(self, now: float) -> float:
        """As `remaining`, by its upper run time."""
        return max(0.0, self.works_from - now) + self.left_upper(now, self.caution) * self.pace

    def since_checkpoint(self, now: float) -> float:
        worked, interval = max(0.0, now - self.works_from), self.job.checkpoint_interval
        if interval is None or not worked:
            return self.unsaved + worked
        return (min(self.unsaved, interval) + worked) % interval if interval else 0.0

    def waited(self, now: float) -> float:
        return self.job.waited + now - self.arrived


class Scene:
    """`pending` is in order of joining it. `running` has every job that holds room, even on a node that still boots."""

    def __init__(self, instance: Instance, epoch_length: float = 60.0) -> None:
        settings = revised(instance.replay, stock_outs=())
        self.instance = instance.model_copy(update={"jobs": (), "replay": settings})  # nothing of the future
        self.now = 0.0
        self.epoch_length = epoch_length
        self.pending: dict[str, JobState] = {}
        self.running: dict[str, JobState] = {}
        self.ended: list[JobState] = []  # since the last decision
        self.changed_nodes: set[int] = set()  # in state or room, since the last decision
        self.alarm = math.inf

        nodes = self.instance.nodes
        self.node_index = {node.name: index for index, node in enumerate(nodes)}
        self.state = np.array([NodeState.DOWN if n.state == "launchable" else NodeState.UP for n in nodes], np.int8)
        self.usable = np.array([node.takes_new_work for node in nodes], bool)  # takes new work, if need be by launching
        self.ready_at = np.zeros(len(nodes))  # of a node that is booting or up
        self.release_at = np.full(len(nodes), math.inf)  # of a launched node that is idle
        self.residents: list[dict[str, JobState]] = [{} for _ in nodes]

        others = sorted({name for node in nodes for name in node.resources})
        self.resources = ("cpu", "memory", *others)  # the columns of `capacity` and `free`
        amounts = [(node.cpu, node.memory, *(node.resources.get(name, 0) for name in others)) for node in nodes]
        self.capacity = np.array(amounts, float).reshape(len(nodes), len(self.resources))
        self.free = self.capacity.copy()
        self.free_gpus = np.array([node.gpus for node in nodes], np.int64)  # whole devices with nothing on them
        present = np.arange(self.free_gpus.max(initial=0)) < self.free_gpus[:, None]
        self.device_free = present.astype(float)  # by node and device: the part that is free; 0 where there is none
        self.sharers = np.zeros(present.shape, np.int32)  # by node and device: the shares on it

    def wake_at(self, time: float) -> None:
        """Ask for a decision at the first epoch from `time` on, even if nothing changes. Each decision clears this."""
        self.alarm = min(self.alarm, time)

    def boot_left(self, node: int) -> float:
        """Seconds until work placed on it now could start."""
        if self.state[node] == NodeState.DOWN:
            return self.instance.nodes[node].boot_time
        return max(0.0, float(self.ready_at[node]) - self.now)

    def seconds_on(self, runtime: Any, gpu_type: str | None) -> float:
        """A run time in any of its forms, on one type."""
        if runtime == FOREVER:
            return math.inf
        if isinstance(runtime, dict):
            return float(runtime[gpu_type]) if gpu_type in runtime else self.seconds_on(None, gpu_type)
        known = self.instance.gpu_types.get(gpu_type or "")
        return float(self.instance.policy.runtime if runtime is None else runtime) / (known.speed if known else 1.0)

    def caution(self, job: Job, gpu_type: str | None) -> float:
        """Its upper run time over its likely one."""
        upper = job.runtime_upper
        if upper is None or upper == FOREVER or (isinstance(upper, dict) and gpu_type not in upper):
            return 1.0
        likely = self.seconds_on(job.runtime, gpu_type)
        return max(1.0, self.seconds_on(upper, gpu_type) / likely) if likely else 1.0

    def epoch(self) -> Instance:
        """This moment as a plain instance, without the nodes that are out of stock or gone."""
        nodes = tuple(map(self.node_now, np.flatnonzero(self.state <= NodeState.UP).tolist()))
        jobs = tuple(map(self.job_now, (*self.running.values(), *self.pending.values())))
        return self.instance.model_copy(update={"nodes": nodes, "jobs": jobs})

    def node_now(self, index: int) -> Node:
        """As an epoch states it. One that boots is launchable, with the rest of its boot time."""
        node = self.instance.nodes[index]
        if node.closes_in is not None:
            node = revised(node, closes_in=max(0.0, node.closes_in - self.now))
        if self.state[index] == NodeState.BOOTING:
            closed = {"closes_in": 0.0} if node.state == "cordoned" and node.closes_in is None else {}
            return revised(node, state="launchable", boot_time=self.boot_left(index), **closed)
        if self.state[index] == NodeState.UP and node.state == "launchable":
            return revised(node, state="ready")
        return node

    def job_now(self, state: JobState) -> Job:
        """As an epoch states it. One that waits for a boot is promised; one that waits again has its rest to run."""
        job, now = state.job, self.now
        changes: dict[str, Any] = {"arrives": 0.0, "waited": state.waited(now)}
        if job.deadline is not None:
            changes["deadline"] = job.deadline - now
        if state.replicas and state.starts_at <= now:
            changes["running"] = self._running(state)
            return revised(job, **changes)
        if state.replicas:
            changes["promised"] = Promise.model_construct(replicas=tuple(filter(None, state.replicas)))
        if state.done and not job.never_ends:
            stated: Any = self.instance.policy.runtime if job.runtime is None else job.runtime
            left = state.left(now)
            by_type = isinstance(stated, dict)
            changes["runtime"] = {name: time * left for name, time in stated.items()} if by_type else stated * left
            if job.runtime_upper is not None:
                changes["runtime_upper"] = self._upper_rest(state)
        return revised(job, **changes)

    def _upper_rest(self, state: JobState) -> float | dict[str, float]:
        job = state.job

        def on(gpu_type: str | None) -> float:
            return self.seconds_on(job.runtime, gpu_type) * state.left_upper(self.now, self.caution(job, gpu_type))

        types = next((each for each in (job.runtime, job.runtime_upper) if isinstance(each, dict)), None)
        return {name: on(name) for name in types} if types else on(None)

    def _running(self, state: JobState) -> Running:
        now = self.now
        remaining = state.remaining(now) if all(state.replicas) else state.left(now) * state.pace
        running = Running.model_construct(
            replicas=state.replicas,
            since_checkpoint=state.since_checkpoint(now),
            remaining=remaining if math.isfinite(remaining) else None,
        )
        if state.caution == 1 or running.remaining is None:
            return running
        more = (state.left_upper(now, state.caution) - state.left(now)) * state.pace
        return revised(running, remaining_upper=remaining + more)


class Scheduler(Protocol):
    """Asked once an epoch, if anything changed.

    A replica may leave `gpus` empty, and the engine picks the devices. Placing on a node that is down launches it, and
    so does naming it in `launches`. A job that waits for a boot keeps its room, and need not be placed again.
    """

    @property
    def name(self) -> str: ...

    def decide(self, scene: Scene) -> Decisions: ...
