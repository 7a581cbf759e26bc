"""A gang's pod, with the job that it would be alone."""

from typing import NamedTuple

from instances.importers.kubernetes.objects import Object
from instances.jobs import Job


class Seat(NamedTuple):
    pod: Object
    job: Job
