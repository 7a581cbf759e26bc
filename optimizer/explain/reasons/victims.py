"""Why a job that would fit if others were evicted did not evict them."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from formulations.problem import Flags
from formulations.standing import Standing
from instances.errors import quote
from instances.plan import Decisions, Reason
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.roster import Roster
from optimizer.explain.words import counted

_ONLY_BY_EVICTING = "It would fit only by evicting"


class Allowances:
    """What the plan leaves of the disruption budgets and of the limit on evictions."""

    def __init__(self, standing: Standing, decisions: Decisions, roster: Roster) -> None:
        self._roster, self._budgets = roster, standing.instance.budgets
        self._limit, self._evictions = standing.policy.absolute_limits.get("evictions"), len(decisions.evictions)
        self._live = np.bincount(roster.job, minlength=len(roster.jobs))
        self._disrupted = Counter[str]()
        for name in [eviction.job for eviction in decisions.evictions] + [move.job for move in decisions.moves]:
            self._disrupted[name] = len(standing.seats(standing.jobs[name]))
        for resize in decisions.resizes:
            self._disrupted[resize.job] = max(0, standing.size_now(standing.jobs[resize.job]) - len(resize.replicas))
        self._used = [
            sum(count for name, count in self._disrupted.items() if budget.selects(standing.jobs[name].labels))
            for budget in self._budgets
        ]

    def forbidding(self, victims: Flags, enough: Callable[[Flags], bool]) -> Reason | None:
        """If no eviction is left, or a budget shields victims so that the others are not `enough`."""
        if self._limit is not None and self._evictions + 1 > self._limit:
            return self.too_few_evictions()
        for index, budget in enumerate(self._budgets):
            shielded = self._roster.selected(budget) & (self._live > budget.max_disrupted - self._used[index])
            untouched = self._roster.where(lambda job: not self._disrupted[job.name]) if self._disrupted else True
            if not enough(victims := victims & ~(shielded & untouched)):
                return self._over_budget(index)
        return None

    def budget_needed(self, victims: Flags, enough: Callable[[Flags], bool]) -> Reason | None:
        """If the victims that are under no budget are not `enough`."""
        for index, budget in enumerate(self._budgets):
            if not enough(victims := victims & ~self._roster.selected(budget)):
                return self._over_budget(index)
        return None

    def too_few_evictions(self) -> Reason | None:
        if self._limit is None:
            return None
        message = f"{_ONLY_BY_EVICTING}, and the limit is {counted(self._limit, 'eviction')}"
        message += f", of which this plan makes {self._evictions:,}." if self._evictions else "."
        return Code.OVER_LIMIT.because(message, limits={"evictions": self._limit}, used=self._evictions)

    def _over_budget(self, index: int) -> Reason:
        budget, used = self._budgets[index], self._used[index]
        message = f"{_ONLY_BY_EVICTING} jobs under budget {quote(budget.name)}"
        message += f", which allows {counted(budget.max_disrupted, 'replica')} to be disrupted"
        message += f"; this plan disrupts {used:,}." if used else "."
        return Code.OVER_BUDGET.because(message, budget=budget.name, max_disrupted=budget.max_disrupted, used=used)
