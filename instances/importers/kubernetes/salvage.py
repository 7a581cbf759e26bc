"""Builds the instance, without any job that would make it invalid."""

import re
from collections.abc import Mapping, Sequence

from instances.cluster import Node
from instances.columns import Columns
from instances.errors import Flaw, InputError
from instances.importers.kubernetes.objects import Object, key_of
from instances.instance import InBulk, Instance
from instances.jobs import Job
from instances.plan import Reason
from instances.validation import validated


class Salvage:
    """A faulty job that is pending is refused. One that runs is left out, and its nodes take nothing new."""

    def __init__(
        self,
        nodes: Columns[Node],
        jobs: Sequence[Job],
        pods: Mapping[str, tuple[Object, ...]],
        refused: Mapping[str, Reason],
    ) -> None:
        self._nodes, self._jobs, self.pods, self.refused = nodes, tuple(jobs), pods, dict(refused)
        self.closed: dict[str, str] = {}

    def instance(self, rest: Mapping[str, object]) -> Instance:
        while True:
            document = {**rest, "nodes": self._nodes.rows, "jobs": self._jobs}
            try:
                return validated(Instance, document, InBulk(self._nodes))
            except InputError as error:
                if not (faults := self._by_job(error.flaws)):
                    raise
            self._leave_out(faults)

    def _by_job(self, flaws: Sequence[Flaw]) -> dict[int, Flaw]:
        """A total that is over its limit is laid at the door of the job that adds most to it."""
        faults = {}
        for flaw in flaws:
            if flaw.path[:1] == ("jobs",) and len(flaw.path) > 1:
                faults[int(flaw.path[1])] = flaw
            elif flaw.path == ("jobs",) and (largest := re.search(r"jobs\[(\d+)\] alone", flaw.cause)):
                faults[int(largest[1])] = flaw
        return faults

    def _leave_out(self, faults: Mapping[int, Flaw]) -> None:
        jobs: list[Job | None] = list(self._jobs)
        for index, flaw in faults.items():
            job = self._jobs[index]
            if "promised" in flaw.path:
                jobs[index] = job.model_copy(update={"promised": None})
            elif job.running and job.weight is not None and flaw.path == ("jobs",):
                jobs[index] = job.model_copy(update={"weight": None})  # an annotation must not close a node
            else:
                jobs[index] = None
                self._give_up_on(job, f"{flaw.path[2]}: {flaw.cause}" if len(flaw.path) > 2 else flaw.cause)
        self._jobs = tuple(filter(None, jobs))
        self.pods = {job.name: self.pods[job.name] for job in self._jobs if job.name in self.pods}
        if self.closed:
            closed = {"state": "cordoned"}
            rows = (node.model_copy(update=closed) if node.name in self.closed else node for node in self._nodes.rows)
            self._nodes = Columns(tuple(rows))

    def _give_up_on(self, job: Job, cause: str) -> None:
        for pod in self.pods.get(job.name, ()):
            if pod and not pod["spec"].get("nodeName") and not (job.running and len(self.pods[job.name]) == 1):
                self.refused[key_of(pod)] = Reason(code="invalid", message=f"it can't be read: {cause}")
        for replica in filter(None, job.running.replicas if job.running else ()):
            self.closed[replica.node] = f"its job {job.name}: {cause}"
