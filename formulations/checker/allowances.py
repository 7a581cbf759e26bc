"""Caps that doing nothing always meets: queue maxima, limits on changes, budgets, and the reservation's spare room."""

from collections import Counter

from formulations.checker.faults import Faults
from formulations.checker.layout import Layout
from formulations.checker.placement import node_fault
from formulations.problem import Floats
from formulations.standing.queues import QUOTA_TOLERANCE, gpus_held
from instances.errors import Flaw, counted, quote


def quota_faults(layout: Layout) -> Faults:
    standing = layout.standing
    held = gpus_held(standing, layout.seats) if standing.quotas else {}
    for quotas in standing.quotas.values():
        for quota in quotas:
            if (gpus := held[quota.queue, quota.gpu_type]) > quota.cap + QUOTA_TOLERANCE:
                of_type = f" of type {quote(quota.gpu_type)}" if quota.gpu_type else ""
                cause = f"it would hold {gpus:.10g} GPUs{of_type}, and may hold {quota.cap:.10g}"
                yield Flaw(f"queue {quote(quota.queue)}", cause)


def change_faults(layout: Layout) -> Faults:
    standing, limits = layout.standing, layout.standing.policy.absolute_limits
    changes = {"evictions": len(layout.evicted), "moves": len(layout.leaving) - len(layout.evicted)}
    for name, count in changes.items():
        if count > limits.get(name, count):
            done = "evicts" if name == "evictions" else "moves or shrinks"
            yield Flaw(name, f"the plan {done} {counted(count, 'job')}, above the limit of {limits[name]:g}")
    for budget in standing.instance.budgets:
        count = sum(len(seats) for name, seats in layout.leaving.items() if budget.selects(standing.jobs[name].labels))
        if count > budget.max_disrupted:
            cause = f"the plan disrupts {counted(count, 'replica')}, above max_disrupted {budget.max_disrupted}"
            yield Flaw(f"budget {quote(budget.name)}", cause)


def reservation_faults(layout: Layout, finish: Floats) -> Faults:
    standing, reserved = layout.standing, layout.standing.reserved
    if reserved is None:
        return
    for node, spare in reserved.spare.items():
        bound = [
            seat
            for seat in layout.on(node)[1]
            if reserved.binds(seat.job, standing.rank(seat.job), layout.gang(seat.job.name).change)
            and reserved.ends_late(seat.job, finish[layout.tables.job_index[seat.job.name]])
        ]
        taken = sum((Counter(seat.role.demand) for seat in bound), Counter[str]())
        over = [quote(name) for name, amount in taken.items() if amount > spare.amounts.get(name, 0)]
        if over or sum(len(seat.devices) for seat in bound) > spare.devices:
            wanted = f"{over[0] if over else 'GPUs'} of node {quote(node)}"
            yield node_fault(
                layout, bound, f"it would still hold {wanted} that are reserved for {quote(reserved.job.name)}"
            )
