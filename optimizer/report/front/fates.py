"""What becomes of each job at each point, in a form that stays small however many points repeat it."""

from collections.abc import Iterator, Sequence
from typing import Any

from formulations.checker import evaluate
from formulations.checker.job_terms import Terms
from formulations.standing.times import on_time
from instances.instance import Instance
from instances.jobs import Job
from instances.plan import Plan
from optimizer.report.words import tally

_Fate = tuple[str, float | None, float | None, bool]  # where it runs or that it doesn't, hours, cost, and if it is late
_Seat = tuple[str, ...] | str  # the nodes of its replicas, or why the plan lists none


def fates(instance: Instance, plans: Sequence[Plan]) -> dict[str, Any]:
    """Each job lists its distinct `fates`. For each point, `fate` is an index into those, and `on` into `nodes`."""
    changed = {entry.job for plan in plans for entry in (*plan.moves, *plan.resizes)}
    changed |= {eviction.job for plan in plans for eviction in plan.evictions}
    nodes: dict[str, int] = {}
    histories = [_History(instance, job, nodes) for job in instance.jobs if not job.running or job.name in changed]
    for plan in plans:
        terms, seats = evaluate(instance, plan).jobs, dict(_seats(plan))
        for history in histories:
            history.add(seats.get(history.name, history.unlisted), terms.get(history.name))
    return {"jobs": [history.to_document() for history in histories], "nodes": list(nodes)}


def _seats(plan: Plan) -> Iterator[tuple[str, _Seat]]:
    for entry in (*plan.placements, *plan.moves, *plan.resizes):
        yield entry.job, tuple([replica.node for replica in entry.replicas])
    for eviction in plan.evictions:
        yield eviction.job, "evicted"


class _History:
    """One job at each point in turn. Its time and cost follow from its own nodes, so each seat is worked out once."""

    def __init__(self, instance: Instance, job: Job, nodes: dict[str, int]) -> None:
        self.name, self.unlisted = job.name, "stays" if job.running else "waits"
        self._job, self._cluster, self._nodes = job, instance.nodes_by_name, nodes
        self._uses_gpus, self._ends = job.uses_gpus, not job.never_ends
        self._fates: dict[_Fate, int] = {}
        self._known: dict[_Seat, tuple[int, int]] = {}
        self._taken: list[tuple[int, int]] = []

    def add(self, seat: _Seat, terms: Terms | None) -> None:
        if seat not in self._known:
            fate = self._fates.setdefault(self._fate(seat, terms), len(self._fates))
            on = "" if isinstance(seat, str) else seat[0] if len(seat) == 1 else tally(seat, 2)
            self._known[seat] = fate, self._nodes.setdefault(on, len(self._nodes))
        self._taken.append(self._known[seat])

    def to_document(self) -> dict[str, Any]:
        fate, on = zip(*self._taken, strict=True)
        return {"name": self.name, "fates": list(self._fates), "fate": fate, "on": on}

    def _fate(self, seat: _Seat, terms: Terms | None) -> _Fate:
        where = seat if isinstance(seat, str) else self._hardware(seat)
        if terms is None or isinstance(seat, str):
            return where, None, None, False
        late = not on_time(self._job, terms.finish_upper)
        return where, round(terms.finish, 4) if self._ends else None, round(terms.cost, 4), late

    def _hardware(self, names: Sequence[str]) -> str:
        nodes = [self._cluster[name] for name in names]
        kind = next((node.gpu_type for node in nodes if node.gpu_type), "GPUs") if self._uses_gpus else "CPUs"
        return f"spot {kind}" if any(node.spot for node in nodes) else kind
