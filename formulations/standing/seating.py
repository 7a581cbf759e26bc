"""Where the running jobs' replicas are, as arrays: thousands of them are in every epoch, and most never change."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.standing.cluster import Cluster
from formulations.standing.shapes import Role, Shape
from instances.columns import Columns
from instances.jobs import Job

Indices = NDArray[np.int64]


class Seating(NamedTuple):
    """A row for each replica, job by job and in rank order."""

    roles: Sequence[Role]
    job: Indices  # in the instance
    role: Indices  # in `roles`
    node: Indices
    take: NDArray[np.float64]  # devices' worth, on that node's GPU type
    device_count: Indices
    devices: Indices  # of all rows, end to end, numbered within their nodes

    def where(self, kept: NDArray[np.bool_]) -> "Seating":
        job, role, node, count = (column[kept] for column in (self.job, self.role, self.node, self.device_count))
        devices = self.devices[np.repeat(kept, self.device_count)]
        return Seating(self.roles, job, role, node, self.take[kept], count, devices)


def seating(jobs: Columns[Job], shapes: Mapping[str, Shape], cluster: Cluster) -> Seating:
    """The live replicas of the jobs that run and are not exiting."""
    runs = jobs.inner("running")
    replicas, run, _ = runs.models.inner("replicas")
    run_of = np.array(run, np.int64)
    job, held = np.array(runs.owner, np.int64)[run_of], replicas.column("gpus")
    numbers: dict[tuple[Shape, str | None], int] = defaultdict(count().__next__)
    named = zip(map(list(shapes.values()).__getitem__, job.tolist()), replicas.column("role"), strict=True)
    role = np.fromiter(map(numbers.__getitem__, named), np.int64)
    roles = [next(each for each in shape.roles if each.name == name) for shape, name in numbers]
    node = np.fromiter(map(cluster.index.__getitem__, replicas.column("node")), np.int64)
    types = [kind.node.gpu_type for kind in cluster.kinds]
    distinct = {name: number for number, name in enumerate(dict.fromkeys(types))}
    takes = np.array([[each.take[name] for name in distinct] for each in roles], float)
    gpu_type = np.array([distinct[name] for name in types], np.int64)[cluster.kind_index[node]]
    take = takes.reshape(len(roles), len(distinct))[role, gpu_type]
    devices = np.fromiter(chain.from_iterable(held), np.int64)
    everyone = Seating(roles, job, role, node, take, np.fromiter(map(len, held), np.int64), devices)
    exiting = runs.models.column("exiting")
    return everyone.where(~np.array(exiting)[run_of]) if any(exiting) else everyone
