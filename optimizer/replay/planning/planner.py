"""Each epoch goes to the same lowering and solvers as in production, cut down to what is being decided."""

from formulations.lowering import lower
from instances.bulk import revised
from instances.instance import Instance
from instances.plan import Decisions
from instances.policy import Policy
from optimizer.errors import LimitError
from optimizer.replay.planning.backlog import Backlog, is_flexible
from optimizer.replay.planning.cases import Cases
from optimizer.replay.planning.excerpt import Excerpts
from optimizer.replay.planning.holding import Holding
from optimizer.replay.planning.queues import Accounts
from optimizer.replay.planning.shortlist import Shortlist, shortlist
from optimizer.replay.scene import Scene
from optimizer.solver_names import check_solver
from optimizer.solving import check_amounts, solve, warm_up
from solvers import catalogue
from solvers.budget import Budget
from solvers.exhaustive import best_of_all
from solvers.record import OPTIMAL_GAP

_NOTHING = Decisions()
# Without a work limit: very few starts are tried every way, a few get the greedy pass and its polish, more a search.
_VERY_FEW_STARTS, _FEW_STARTS = 3, 12
_WORK_PER_START, _MOST_WORK = 5e-4, 0.05


class Planner:
    """A `work_limit` is given to `solver` in every epoch. Without one, the work follows the size of the decision."""

    name = "berth"

    def __init__(self, solver: str = "auto", work_limit: float | None = None, seed: int = 0) -> None:
        check_solver(solver)
        check_amounts(None, work_limit=work_limit)
        self._solver, self._work_limit, self._seed = solver, work_limit, seed
        self._scene: Scene | None = None
        self._placed: list[str] = []

    def decide(self, scene: Scene) -> Decisions:
        if scene is not self._scene:
            self._begin(scene)
        self._backlog.update(self._placed)
        if (policy := self._cases.now()) is not self._policy:
            self._follow(scene, policy)
        decisions = self._decisions(scene)
        self._cases.look_again_after(decisions)
        self._placed = [placement.job for placement in decisions.placements]
        return decisions

    def _begin(self, scene: Scene) -> None:
        warm_up(evolution=self._solver in catalogue.EVOLUTIONARY)
        self._scene, policy = scene, scene.instance.policy
        self._cases, plain = Cases(scene, policy), policy.in_case(None)
        self._backlog, self._excerpts, self._placed = Backlog(scene, plain), Excerpts(scene), []
        self._follow(scene, plain)

    def _follow(self, scene: Scene, policy: Policy) -> None:
        """What was held back under another case is offered again."""
        queues, self._policy = scene.instance.queues.values(), policy
        self._ranks_vary = any(queue.guaranteed for queue in queues)
        spans_cluster = policy.reservations or policy.limits or policy.weights.balance
        self._indivisible = bool(spans_cluster or self._ranks_vary or any(queue.max_types for queue in queues))
        by_choice = "waiting" not in policy.ranking and not (self._indivisible or queues)
        self._holding = Holding(scene, self._excerpts.sort(frozenset())) if by_choice else None

    def _decisions(self, scene: Scene) -> Decisions:
        backlog, entangled = self._backlog, list(self._backlog.entangled())
        if any(is_flexible(state) or (state.job.roles and not state.replicas) for state in entangled):
            return self._whole(scene, len(scene.pending))
        if not scene.pending:
            return _NOTHING
        if self._ranks_vary and backlog.preemptible:
            return self._whole(scene, len(scene.pending))
        accounts = Accounts(scene, backlog)
        looks_ahead = bool(scene.instance.expected and self._policy.weights.stranding)  # which counts every node's room
        if holding := None if entangled or looks_ahead or backlog.preemptible else self._holding:
            holding.begin()
        short = shortlist(scene, backlog, {} if entangled else accounts.quota_left(), holding)
        if not short.jobs:
            return _NOTHING
        if entangled or looks_ahead or self._indivisible:
            decisions = self._whole(scene, short.starts)
        else:
            decisions = self._solved(self._excerpts.cut(short, self._policy, accounts), short.starts)
            placements = tuple(each for each in decisions.placements if each.job in scene.pending)
            used = {replica.node for each in placements for replica in each.replicas}
            launches = tuple(node for node in decisions.launches if node in used)
            decisions = revised(decisions, placements=placements, launches=launches)
        if holding:
            holding.note(decisions)
        self._set_alarm(scene, short, decisions)
        return decisions

    def _whole(self, scene: Scene, starts: int) -> Decisions:
        epoch = scene.epoch()
        if epoch.policy.when:
            epoch = epoch.model_copy(update={"policy": self._policy})
        return self._solved(epoch, starts)

    def _solved(self, instance: Instance, starts: int) -> Decisions:
        """No digest, figures or reasons are worked out: they would change no decision."""
        solver, work = self._solver, self._work_limit
        if scaled := work is None and solver == "auto":
            solver, work = "search", min(_WORK_PER_START * starts, _MOST_WORK) if starts > _FEW_STARTS else 0.0
        work = _MOST_WORK if work is None else work
        if instance.policy.limits or solver.startswith("milp:"):
            try:
                return solve(instance, solver=solver, work_limit=max(work, _WORK_PER_START), seed=self._seed)
            except LimitError as error:
                return error.plan
        lowered = lower(instance)
        best = best_of_all(lowered.problem) if scaled and starts <= _VERY_FEW_STARTS else None
        budget = Budget(work=work, seed=self._seed)
        return lowered.decisions(best or catalogue.run(solver, lowered.problem, budget, OPTIMAL_GAP).assignment)

    def _set_alarm(self, scene: Scene, short: Shortlist, decisions: Decisions) -> None:
        """Where waiting is only priced, a job may be held back by choice, and its deadline nears with no event."""
        if "waiting" not in self._policy.ranking:
            placed = {placement.job for placement in decisions.placements}
            due = (state.job.deadline for state in short.jobs if state.name not in placed)
            if any(deadline is not None and deadline > scene.now for deadline in due):
                # Without `sla` only `missed` changes with time, and it gives `policy.wait` of warning.
                pause = 0.0 if self._policy.weights.sla else self._policy.wait / 2
                scene.wake_at(scene.now + max(pause, scene.epoch_length))
