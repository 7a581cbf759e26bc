"""A relaxation proposes the cheapest mix that might do, and a real solve accepts it or rules it out.

Where that doesn't end soon, a mix that is surely enough is pared down, and the relaxation's bound says how far from
the cheapest the result may be.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from instances.errors import InputError
from instances.importers.prices import Offer
from instances.instance import Instance
from instances.plan import Plan
from optimizer.batches import Runner
from optimizer.report.words import counted
from optimizer.solving import check_amounts
from optimizer.whatif.buying import unknown_types
from optimizer.whatif.sizing.demand import Demand
from optimizer.whatif.sizing.relaxation import Relaxation
from optimizer.whatif.sizing.results import Attempt, Purchase, Sizing
from optimizer.whatif.sizing.shop import Mix, Shop
from optimizer.whatif.sizing.targets import NOTHING_WAITS, Target, first_few, more_never_hurts
from optimizer.whatif.trials import Effort, Trial, attempt

_FIRST_PROPOSALS = 4  # before any mix is known to be enough
_GROWTHS = (1.05, 1.2, 1.5, 2.0)
_BATCH = 4  # the same on any number of workers, or the answer would depend on it
_PLENTY_OF_NODES = 5000
_MOST_TRIMS = 2
_MOST_TOP_UPS = 4
_SAME_PRICE = 1e-6


class _Outcome(NamedTuple):
    plan: Plan
    shortfalls: tuple[str, ...]
    refuted: bool  # no plan meets the target on this mix


def size(
    instance: Instance,
    offers: Sequence[Offer],
    target: str | Sequence[str] = NOTHING_WAITS,
    *,
    most: int | None = None,
    labels: Mapping[str, str] | None = None,
    tries: int = 40,
    work_limit: float | None = None,
    seed: int = 0,
    runner: Runner | None = None,
) -> Sizing:
    """The mix of `offers`, with at most `most` of each, that meets every `target` for the least price an hour.

    A target is `nothing-waits`, `deadlines` or `OBJECTIVE<=NUMBER`. New nodes get `labels`. The search stops after
    about `tries` solves, each under `work_limit`.
    """
    check_amounts(None, work_limit=work_limit, most=most)
    if tries < 1:
        raise InputError(f"tries: must be at least 1, not {tries}")
    asked = (target,) if isinstance(target, str) else tuple(target)
    wanted, effort = Target.parse(asked), Effort(work_limit=work_limit, seed=seed)
    shop = Shop.stocked(wanted.imposed_on(instance), offers, labels or {})
    with runner or Runner() as runner:
        [before] = runner.map(attempt, [Trial(instance, effort)])
        search = _Search(shop, wanted, most, tries, effort, runner)
        search.run()
    return search.result(asked, before.plan)


def _trial(shop: Shop, target: Target, effort: Effort, call: tuple[Mix, Plan | None]) -> _Outcome:
    instance = shop.with_mix(call[0])
    solved = attempt(Trial(instance, effort, call[1]))
    return _Outcome(solved.plan, tuple(target.shortfalls(instance, solved.plan)), solved.impossible)


class _Search:
    def __init__(
        self, shop: Shop, target: Target, most: int | None, tries: int, effort: Effort, runner: Runner
    ) -> None:
        self._shop, self._most, self._tries, self._runner = shop, most, tries, runner
        self._solve = partial(_trial, shop, target, effort)
        self._demand = Demand(shop, target)
        self._target, self._may_wait = target, target.limits.get("waiting", math.inf)
        self._relaxation = Relaxation(shop, self._demand, self._may_wait, most)
        self._trials: dict[Mix, _Outcome] = {}
        self._why = first_few(self._demand.obstacles)
        self._bound = math.inf if self._why else 0.0
        self._monotone = more_never_hurts(shop.instance)
        self._proving = True  # every mix ruled out so far was proved too small
        self._proposed: Mix | None = None

    def run(self) -> None:
        self._propose(min(_FIRST_PROPOSALS, self._tries))
        if self._best() is None and self._bound < math.inf:
            self._top_up()
        if self._best() is None and self._bound < math.inf:
            self._overshoot()
        if self._best() is not None:
            self._pare()
            self._propose(self._tries - len(self._trials))

    def _propose(self, times: int) -> None:
        for _ in range(times):
            if self._settled():
                return
            mix, bound = self._relaxation.cheapest()
            if self._proving:
                self._bound = max(self._bound, bound)
            if mix is None or self._shop.price(mix) >= self._price() - _SAME_PRICE:
                return
            self._proposed = mix
            self._try([mix])
            if not self._trials[mix].shortfalls:
                return
            self._proving &= self._monotone and self._trials[mix].refuted
            self._relaxation.rule_out(mix)

    def _top_up(self) -> None:
        """To the last proposal, adds machines for just the jobs that its plan leaves out."""
        mix = self._proposed
        for _ in range(_MOST_TOP_UPS):
            if mix is None or self._best() is not None:
                return
            plan = self._trials[mix].plan
            rest = self._shop.for_waiting(plan)
            if not (more := Relaxation(rest, Demand(rest, self._target), self._may_wait, None).cheapest().mix):
                return
            mix = tuple(map(int.__add__, mix, more))
            if not any(more) or (self._most is not None and max(mix) > self._most):
                return
            self._try([mix], plan)

    def _overshoot(self) -> None:
        """More of the last proposal; and plenty of everything, from which the solver picks."""
        most = math.inf if self._most is None else self._most
        needed = [min(self._demand.replicas[index], most) for index in range(len(self._shop.offers))]
        last = self._proposed or (0,) * len(needed)
        share = _PLENTY_OF_NODES // len(needed)
        plenty = tuple(int(min(count, max(share, 2 * had))) for count, had in zip(needed, last, strict=True))
        self._try([*(tuple(int(min(math.ceil(n * growth), most)) for n in last) for growth in _GROWTHS), plenty])
        if self._best() is None:
            trial = self._trials[plenty]
            self._why = [f"With up to {counted(max(plenty), 'machine')} of every offer:", *trial.shortfalls]
            may_grow = any(job.elastic or job.value for job in self._shop.instance.jobs)
            if self._monotone and trial.refuted and list(plenty) == needed and not may_grow:
                self._bound = math.inf

    def _pare(self) -> None:
        while not self._settled() and len(self._trials) < self._tries and (best := self._best()) is not None:
            hopeful = (mix for mix in self._cheaper(best) if self._shop.price(mix) >= self._bound - _SAME_PRICE)
            if not (fresh := [mix for mix in hopeful if not self._failed_with_more(mix)]):
                return
            self._try(self._spread(fresh), self._trials[best].plan)

    def _spread(self, mixes: Sequence[Mix]) -> list[Mix]:
        """A batch of them, from the boldest saving to the smallest."""
        ordered = sorted(set(mixes), key=lambda mix: (self._shop.price(mix), mix))
        return [ordered[step * (len(ordered) - 1) // (_BATCH - 1)] for step in range(_BATCH)]

    def _cheaper(self, mix: Mix) -> Iterator[Mix]:
        """With a half, a quarter and so on of one offer's machines gone, or swapped for those of the next cheaper."""
        for index, count in enumerate(mix):
            for fewer in {count >> shift for shift in range(count.bit_length())}:
                less = (*mix[:index], count - fewer, *mix[index + 1 :])
                yield less
                useful = [other for other in range(index) if self._demand.replicas[other]]
                for other in useful[-2:]:
                    if self._most is None or less[other] + fewer <= self._most:
                        yield (*less[:other], less[other] + fewer, *less[other + 1 :])

    def _failed_with_more(self, mix: Mix) -> bool:
        failed = (tried for tried, trial in self._trials.items() if trial.shortfalls)
        return mix in self._trials or any(all(map(int.__le__, mix, tried)) for tried in failed)

    def _try(self, mixes: Sequence[Mix], start: Plan | None = None) -> None:
        """A mix that is enough is solved again without the machines that its plan leaves empty."""
        calls: dict[Mix, Plan | None] = {mix: start for mix in mixes if mix not in self._trials}
        for _ in range(_MOST_TRIMS + 1):
            if not calls:
                return
            trials = dict(zip(calls, self._runner.map(self._solve, calls.items()), strict=True))
            self._trials |= trials
            used = (self._shop.used(mix, trial.plan) for mix, trial in trials.items() if not trial.shortfalls)
            calls = {mix: plan for mix, plan in used if self._shop.price(mix) < self._price() and mix not in trials}

    def _best(self) -> Mix | None:
        enough = [mix for mix, trial in self._trials.items() if not trial.shortfalls]
        return min(enough, key=lambda mix: (self._shop.price(mix), sum(mix), mix), default=None)

    def _price(self) -> float:
        return math.inf if (best := self._best()) is None else self._shop.price(best)

    def _settled(self) -> bool:
        return self._bound >= self._price() * (1 - _SAME_PRICE)

    def result(self, target: tuple[str, ...], before: Plan) -> Sizing:
        shop, best = self._shop, self._best()
        attempts = tuple(
            Attempt(
                mix={offer.name: count for offer, count in zip(shop.offers, mix, strict=True) if count},
                price=shop.price(mix),
                met=not trial.shortfalls,
            )
            for mix, trial in self._trials.items()
        )
        if best is None:
            cap = "" if self._most is None else f" of at most {self._most:,} of each offer"
            cramped = [f"No mix{cap} has room for the jobs that must start.", *first_few(self._demand.confined)]
            return Sizing(
                target=target,
                status="unreachable" if self._settled() else "not_found",
                bound=None if self._settled() else self._bound,
                why=tuple(self._why or cramped),
                notes=tuple(unknown_types(shop.instance, shop.nodes)),
                attempts=attempts,
                before=before,
            )
        bought = [each for each in zip(shop.offers, shop.nodes, best, strict=True) if each[2]]
        return Sizing(
            target=target,
            status="optimal" if self._settled() else "best_found",
            mix=tuple(
                Purchase(offer=offer.name, count=count, gpus=node.gpus, gpu_type=node.gpu_type, price=offer.price)
                for offer, node, count in bought
            ),
            price=shop.price(best),
            bound=shop.price(best) if self._settled() else self._bound,
            notes=tuple(unknown_types(shop.instance, shop.nodes)),
            attempts=attempts,
            before=before,
            plan=self._trials[best].plan,
            instance=shop.with_mix(best).to_document(),
        )
