"""`explain`: what a plan does with one job, why, and what else could be."""

import math
import threading

from formulations.checker import InvalidPlanError, evaluate
from formulations.standing import standing
from instances.errors import Flaw, InputError, quote, suggestion
from instances.instance import Instance
from instances.plan import Plan, Reason
from instances.policy import Policy
from instances.policy_files import with_policy
from optimizer.explain.alternatives import RunnerUp
from optimizer.explain.explanation import Explanation
from optimizer.explain.fates import nodes_by_job, outcome
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.diagnosis import Diagnosis
from optimizer.explain.reasons.scene import Scene
from optimizer.explain.remedies import Remedies
from optimizer.explain.summaries import summary, unmet_limits
from optimizer.explain.trials import Trials


def explain(
    instance: Instance,
    job: str,
    *,
    plan: Plan | None = None,
    time_limit: float = 10.0,
    work_limit: float | None = None,
    seed: int = 0,
    stop: threading.Event | None = None,
) -> Explanation:
    """Explains the job in `plan`, or else in a plan solved here.

    `time_limit` is for all the solves together. `work_limit` takes its place, is for each solve, and makes the answer
    repeatable. Setting `stop` returns what has been found so far.
    """
    if job not in instance.jobs_by_name:
        raise InputError([Flaw("job", f"{quote(job)} is not in the instance{_nearest(instance, job)}")])
    if not 0 <= time_limit < math.inf:
        raise InputError([Flaw("time_limit", f"must be a number of seconds, 0 or more, not {quote(time_limit)}")])
    trials = Trials(time_limit, work_limit, seed, stop)
    plan = plan or trials.first(instance)
    its_own = plan.instance == instance.digest
    if plan.ranking is not None:
        instance = with_policy(instance, Policy(ranking=plan.ranking))
    try:
        figures = evaluate(instance, plan)
    except InvalidPlanError as error:
        raise InputError(error.faults, "the plan") from None

    stand, subject, proved = standing(instance), instance.jobs_by_name[job], its_own and plan.status == "optimal"
    fate, nodes = outcome(subject, plan), nodes_by_job(instance, plan).get(job, ())
    reason, remedies, runner_up = None, [], None
    if fate in ("waiting", "unrepaired"):
        settled = proved or (its_own and _was_settled(plan, job))
        reason = Diagnosis(Scene(stand, plan), settled).reason(subject)
    elif fate == "placed" and job not in stand.kept:
        runner_up = RunnerUp(instance, plan, figures, subject, trials).elsewhere(proved=proved)
    elif fate in ("evicted", "moved", "resized") and not subject.damaged:
        runner_up = RunnerUp(instance, plan, figures, subject, trials).left_alone()
    if reason or fate == "evicted":
        search = Remedies(instance, plan, subject, trials)
        remedies = [] if proved else search.by_chance()
        remedies = remedies or (search.for_waiting(reason) if reason else search.for_evicted())
    return Explanation(
        job=job,
        outcome=fate,
        summary=summary(stand, plan, figures, subject, fate, nodes) + unmet_limits(figures),
        nodes=nodes,
        reason=reason,
        remedies=tuple(remedies),
        runner_up=runner_up,
        proved=proved,
        complete=trials.complete,
    )


def _was_settled(plan: Plan, job: str) -> bool:
    """Did the plan's own search give the job a reason other than time?"""
    stated: list[Reason] = [each.reason for each in (*plan.waiting, *plan.unrepaired) if each.job == job]
    return bool(stated) and stated[0].code != Code.OUT_OF_TIME


def _nearest(instance: Instance, job: str) -> str:
    first = f"{job}-0"  # of an entry with `count`
    return (
        f"; did you mean {quote(first)}?" if first in instance.jobs_by_name else suggestion(job, instance.jobs_by_name)
    )
