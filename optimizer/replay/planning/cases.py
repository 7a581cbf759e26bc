"""Which case of `policy.when` applies. It goes by the whole scene, of which a solver may see only an excerpt."""

import numpy as np

from instances.plan import Decisions
from instances.policy import Policy
from instances.pressure import Gauge, Pressure
from optimizer.replay.scene import JobState, NodeState, Scene


class Cases:
    def __init__(self, scene: Scene, policy: Policy) -> None:
        self._scene, self._policy, self._gauge = scene, policy, Gauge(scene.instance.gpu_types)
        self._in_force = {case: policy.in_case(case) for case in (None, *range(len(policy.when)))}
        self._gpus = np.array([node.gpus for node in scene.instance.nodes], np.int64)
        self._counted: dict[str, tuple[object, int]] = {}  # by job: its replicas when it was counted, and its GPUs
        self._held = self._asked = self._total = 0

    def now(self) -> Policy:
        """One object for each case. Call it once for each decision."""
        if not self._policy.when:
            return self._policy
        scene = self._scene
        for state in scene.ended:
            self._counted.pop(state.name, None)
        self._held, self._asked = (sum(map(self._count, jobs.values())) for jobs in (scene.running, scene.pending))
        self._total = int(self._gpus[scene.state <= NodeState.UP].sum())
        return self._in_force[self._case(0)]

    def look_again_after(self, decisions: Decisions) -> None:
        """Starts may bring in another case, under which the jobs that are left would go too."""
        scene = self._scene
        if self._policy.when and 0 < len(decisions.placements) < len(scene.pending):
            started = sum(
                self._count(scene.pending[each.job]) for each in decisions.placements if each.job in scene.pending
            )
            if self._case(started) != self._case(0):
                scene.wake_at(scene.now + scene.epoch_length)

    def _case(self, started: int) -> int | None:
        return self._policy.case_at(*Pressure.of(self._held + started, self._asked - started, self._total))

    def _count(self, state: JobState) -> int:
        job, replicas = state.job, state.replicas
        known = self._counted.get(job.name)
        if known is None or known[0] is not replicas:
            gpus = self._gauge.held(job, replicas) if replicas else self._gauge.asked(job)
            known = self._counted[job.name] = replicas, gpus
        return known[1]
