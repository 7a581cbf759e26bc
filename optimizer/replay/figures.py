"""A replay's figures as one flat map, which is what sheets list and what means over seeds are taken of."""

from optimizer.replay.results import QueueResult, Replay


def figures_of(replay: Replay) -> dict[str, float]:
    return {
        "bill": replay.bill,
        **_service(replay),
        **{f"{part}_gpu_hours": hours for part, hours in replay.gpu_hours},
        "fairness": replay.fairness,
        **{f"{part}_cost": cost for part, cost in replay.costs},
        **dict(replay.counts),
        "seconds": replay.seconds,
    }


def queue_figures(queue: QueueResult) -> dict[str, float]:
    return {**_service(queue), "useful_gpu_hours": queue.useful_gpu_hours, "jobs": queue.jobs, "jobs_cost": queue.cost}


def _service(served: Replay | QueueResult) -> dict[str, float]:
    return {
        "deadlines_met": served.deadlines.met,
        "deadlines_missed": served.deadlines.missed,
        "hours_late": served.deadlines.hours_late,
        "waiting_mean": served.waiting.mean,
        "waiting_p95": served.waiting.p95,
        "completion_mean": served.completion.mean,
        "completion_p95": served.completion.p95,
    }
