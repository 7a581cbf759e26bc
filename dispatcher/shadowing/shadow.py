"""Follows another scheduler, plans on the state just before its decisions, and reports the difference."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from dispatcher.cluster.mirror import Mirror
from dispatcher.epoch import Bound, Epoch, Wait
from dispatcher.shadowing.bursts import Burst, Bursts
from dispatcher.shadowing.comparing import Aside, Contest, contest, verdict
from formulations.checker import evaluate
from instances.errors import counted
from instances.importers.kubernetes.objects import key_of
from instances.importers.kubernetes.reading import Reading
from instances.plan import Plan, Reason
from optimizer.explain.words import signed

if TYPE_CHECKING:
    from dispatcher.planning import Planner
    from dispatcher.telling.journal import Journal
    from dispatcher.telling.metrics import Metrics
    from instances.importers.kubernetes.reader import Reader

Outcome = Literal["same", "different", "forbidden", "not_compared", "skipped"]

_POLL, _WARN_EVERY = 0.05, 60.0  # seconds
_OUTCOMES = {
    "same": "as Berth would decide",
    "different": "that Berth would decide otherwise",
    "forbidden": "that Berth's rules forbid",
    "not_compared": "that could not be compared",
    "skipped": "skipped",
}
_TURNED_AWAY = Reason(code="unschedulable", message="The followed scheduler found no node for it.")

log = logging.getLogger(__name__)


class Shadow:
    """`reader` must have been made for `scheduler_name`, the scheduler that is followed."""

    def __init__(
        self,
        mirror: Mirror,
        reader: "Reader",
        planner: "Planner",
        scheduler_name: str,
        metrics: "Metrics | None" = None,
        journal: "Journal | None" = None,
    ) -> None:
        self.take_up_policy: Callable[[], str | None] = lambda: None  # before each study
        self._reader, self._planner, self._name = reader, planner, scheduler_name
        self._metrics, self._journal, self._lock = metrics, journal, threading.Lock()
        self.decisions, self.verdicts = Counter[str](), Counter[str]()
        self.differences = defaultdict[str, float](float)  # by objective: Berth's less theirs, over all comparisons
        self._skips_logged, self._quiet_until = 0, 0.0
        self._bursts = Bursts(mirror, scheduler_name, lambda: self._count("skipped"))

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            if burst := self._bursts.take():
                self._study(burst, stop)
            else:
                stop.wait(_POLL)
            self._log_skips()
        while burst := self._bursts.take(ripe_only=False):
            self._count("skipped", len(burst.nodes))

    def summary(self) -> str:
        if not (total := self.decisions.total()):
            return f"{self._name} made no decision while Berth followed it."
        outcomes = [f"{self.decisions[name]:,} {words}" for name, words in _OUTCOMES.items() if self.decisions[name]]
        lines = [f"{self._name} made {counted(total, 'decision')}: {', '.join(outcomes)}."]
        if compared := self.verdicts.total():
            tally = ", ".join(f"{name} in {self.verdicts[name]:,}" for name in ("better", "equal", "worse"))
            lines.append(f"Of {counted(compared, 'comparison')} by Berth's own policy, its plan was {tally}.")
        if changes := [f"{name} {signed(value)}" for name, value in self.differences.items() if abs(value) > 1e-6]:
            lines.append(f"Berth's figures less theirs, summed (below 0 favours Berth): {', '.join(changes)}.")
        return "\n".join(lines)

    def _log_skips(self) -> None:
        if (skips := self.decisions["skipped"]) > self._skips_logged and time.monotonic() >= self._quiet_until:
            log.warning(f"Could not keep up with {self._name}: {counted(skips, 'decision')} skipped so far.")
            self._skips_logged, self._quiet_until = skips, time.monotonic() + _WARN_EVERY

    def _study(self, burst: Burst, stop: threading.Event) -> None:
        policy = self.take_up_policy()
        try:
            reading = self._reader.read(burst.objects, burst.began)
            duel = contest(reading, burst.nodes)
            plan = self._planner.plan(duel.instance, stop=stop) if len(duel.aside) < len(burst.nodes) else None
            if stop.is_set():  # a search that was cut short is no measure of Berth
                self._count("skipped", len(burst.nodes))
                return
            headline = self._value(duel, plan) if plan else None
        except Exception as error:
            log.warning(f"{counted(len(burst.nodes), 'decision')} of {self._name} could not be compared: {error}")
            self._count("not_compared", len(burst.nodes))
            return
        self._report(burst, reading, duel, plan)
        if headline:
            log.info(f"For {counted(len(burst.nodes) - len(duel.aside), 'pod')}, {headline}")
        if self._journal:
            self._journal.save(replace(_as_epoch(burst, reading, duel, plan), policy=policy), "shadow")

    def _value(self, duel: Contest, plan: Plan) -> str:
        ours = evaluate(duel.instance, plan)
        word, grounds = verdict(duel.instance, ours, duel.figures)
        self.verdicts[word] += 1
        for name, value in ours.objectives.items():
            self.differences[name] += value - duel.figures.objectives[name]
        if self._metrics:
            self._metrics.shadow_comparisons.labels(word).inc()
            for name, value in self.differences.items():
                self._metrics.shadow_difference.labels(name).set(round(value, 6))
        return f"Berth's plan is {word}: {grounds}."

    def _report(self, burst: Burst, reading: Reading, duel: Contest, plan: Plan | None) -> None:
        nodes, reasons = _fates(reading, plan) if plan else ({}, {})
        for key, node in burst.nodes.items():
            done = f"{self._name} bound {key} to {node}" if node else f"{self._name} left {key} waiting"
            match duel.aside.get(key):
                case Aside("forbidden", cause):
                    self._count("forbidden")
                    log.warning(f"{done}, which Berth's rules forbid: {cause}")
                case Aside(_, cause):
                    self._count("not_compared")
                    log.info(f"{done}; not compared: {cause}")
                case None if nodes.get(key) == node:
                    self._count("same")
                    log.info(f"{done}, as Berth would.")
                case None:
                    self._count("different")
                    ours = f"bind it to {nodes[key]}." if key in nodes else f"leave it waiting. {reasons.get(key, '')}"
                    log.info(f"{done}; Berth would {ours}")

    def _count(self, outcome: Outcome, count: int = 1) -> None:
        with self._lock:
            self.decisions[outcome] += count
        if self._metrics:
            self._metrics.shadow_decisions.labels(outcome).inc(count)


def _fates(reading: Reading, plan: Plan) -> tuple[dict[str, str], dict[str, str]]:
    """By pod: the node that the plan gives it, or why it has none."""
    nodes = {
        key_of(pod): replica.node
        for entry in (*plan.placements, *plan.resizes)
        for pod, replica in zip(reading.pods[entry.job], entry.replicas, strict=False)
    }
    left = (*plan.waiting, *plan.unrepaired)
    return nodes, {key_of(pod): each.reason.message for each in left for pod in reading.pods[each.job]}


def _as_epoch(burst: Burst, reading: Reading, duel: Contest, plan: Plan | None) -> Epoch:
    """Berth's plan, and as what was really done, the other scheduler's decisions."""
    jobs = {key_of(pod): name for name, pods in reading.pods.items() for pod in pods}
    return Epoch(
        burst.began,
        Reading(duel.instance, reading.pods, reading.refused, predicted=reading.predicted),
        plan,
        bound=[Bound(burst.pods[key], node, jobs.get(key, key)) for key, node in burst.nodes.items() if node],
        waits=[Wait(burst.pods[key], _TURNED_AWAY, True) for key, node in burst.nodes.items() if not node],
    )
