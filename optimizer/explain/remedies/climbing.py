"""The smallest changes that would run a job, each confirmed by solving again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from formulations.standing import standing
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan, Reason
from optimizer.explain.explanation import Remedy
from optimizer.explain.fates import nodes_by_job, outcome
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.scene import Scene
from optimizer.explain.remedies import cluster_changes, job_changes
from optimizer.explain.remedies.asking_less import AskingLess
from optimizer.explain.remedies.edits import Ladder, Step, edited, step, together
from optimizer.explain.trials import Trials

TRIAL_SHARE = 1 / 20  # of the time limit
SHORT_LADDER = 4  # Up to this length every step is tried: a job that asks for less also weighs less, and may lose.

_NEVER_FITS = (Code.NO_MATCHING_NODE, Code.REPLICA_TOO_LARGE, Code.GANG_TOO_LARGE)
_ITS_OWN_DOING = (Code.NO_ROOM, Code.PLACEMENT_RULE)


@dataclass
class _Climb:
    """Steps below `low` fail, and the one at `high` gives `remedy`."""

    ladder: Ladder
    low: int
    high: int
    remedy: Remedy


class Remedies:
    def __init__(self, instance: Instance, plan: Plan, job: Job, trials: Trials) -> None:
        self._instance, self._plan, self._job, self._trials = instance, plan, job, trials
        self._standing, self._nodes = standing(instance), nodes_by_job(instance, plan)

    def for_waiting(self, reason: Reason) -> list[Remedy]:
        stand, job = self._standing, self._job
        scene = Scene(stand, self._plan)
        need, now = scene.need(job), scene.now
        rivals = need.replicas + sum(each.replicas for name, each in stand.pending.items() if name not in self._nodes)
        own = [*self._asking_less(scene, reason), *job_changes.loosened(stand, job)]
        nodes = list(cluster_changes.more_nodes(stand, job, need, now, rivals))
        claims = [
            job_changes.shortened(stand, job),
            *job_changes.promoted(stand, job),
            *cluster_changes.quotas(stand, job, need, now),
            *cluster_changes.allowances(stand, need, now),
        ]
        others = list(cluster_changes.giving_way(stand, job, need, now))
        likeliest_first = [*own, *claims] if reason.code in _ITS_OWN_DOING else [*claims, *own]
        singles = [*own, *nodes] if reason.code in _NEVER_FITS else [*likeliest_first, *nodes, *others]
        return self._climb(singles) or self._combined([*own, *claims, *nodes, *others])

    def by_chance(self) -> list[Remedy]:
        """If a second search alone runs the job, it would seem to confirm any change."""
        return self._climb([[Step("Change nothing, and solve again or for longer.", ())]])

    def for_evicted(self) -> list[Remedy]:
        job = self._job
        moving = [] if job.movable else [step("Make it movable.", ("jobs", job.name, "movable"), False, True)]
        return self._climb([*job_changes.promoted(self._standing, job), moving])

    def _asking_less(self, scene: Scene, reason: Reason) -> Iterator[Ladder]:
        job, need = self._job, scene.need(self._job)
        rooms = [scene.now.room, scene.now.before_starts.room, scene.empty]
        short = reason.details.get("short") if reason.code == Code.OVER_QUOTA else None
        for demand, part in () if job.running else zip(job.demands, need.parts, strict=True):
            less = AskingLess(self._standing, job, demand, need, part, rooms)
            yield from less.ladders(short if isinstance(short, float) else 0)

    def _climb(self, ladders: Sequence[Ladder]) -> list[Remedy]:
        """First whether each ladder helps at all, and only then how little of it does."""
        climbs = [climb for ladder in ladders if ladder and (climb := self._foothold(ladder))]
        while self._trials.complete and (unsettled := [climb for climb in climbs if climb.low < climb.high]):
            for climb in unsettled:
                middle = (climb.low + climb.high) // 2
                if remedy := self._try(climb.ladder[middle]):
                    climb.high, climb.remedy = middle, remedy
                else:
                    climb.low = middle + 1
        return [climb.remedy for climb in climbs]

    def _foothold(self, ladder: Ladder) -> _Climb | None:
        low = 0
        for index in range(len(ladder)) if len(ladder) <= SHORT_LADDER else (0, len(ladder) - 1):
            if remedy := self._try(ladder[index]):
                return _Climb(ladder, low, index, remedy)
            low = index + 1
        return None

    def _combined(self, ladders: Sequence[Ladder]) -> list[Remedy]:
        """Makes every change at once, then takes back each that is not needed, starting with the cluster's."""
        usable = [ladder for ladder in ladders if ladder]
        steps = {index: ladder[-1] for index, ladder in enumerate(usable)}
        if len(steps) < 2 or not (remedy := self._try(together(list(steps.values())))):
            return []
        for index in reversed(range(len(usable))):
            rest = {other: each for other, each in steps.items() if other != index}
            if rest and (smaller := self._try(together(list(rest.values())))):
                steps, remedy = rest, smaller
        for index in list(steps):
            for lesser in usable[index][:-1][:SHORT_LADDER]:
                if smaller := self._try(together(list((steps | {index: lesser}).values()))):
                    steps[index], remedy = lesser, smaller
                    break
        return [remedy]

    def _try(self, change: Step) -> Remedy | None:
        if not self._trials.has_time():
            return None
        try:
            variant = edited(self._instance, change.changes)
        except ValueError:
            return None
        plan = self._trials.again(variant, self._plan, TRIAL_SHARE)
        newly_unmet = {each.name for each in plan.unmet_limits} - {each.name for each in self._plan.unmet_limits}
        if newly_unmet or outcome(self._job, plan) in ("waiting", "unrepaired", "evicted"):
            return None
        nodes = nodes_by_job(variant, plan)
        displaced = tuple(name for name in self._nodes if name not in nodes and name in variant.jobs_by_name)
        remedy = Remedy(
            message=change.message, changes=change.changes, nodes=nodes[self._job.name], displaces=displaced
        )
        if change.narrowed:
            needed = change.narrowed([each.job for each in plan.evictions] + [each.job for each in plan.moves])
            if len(needed.changes) < len(change.changes):
                return (self._try(needed) or remedy) if needed.changes else None
        return remedy
