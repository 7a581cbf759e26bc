"""Solvers take like jobs together, and labels such as a pod's index would make each job one of a kind."""

from collections.abc import Sequence

from instances.bulk import revised
from instances.jobs import Job


def without_idle_labels(jobs: Sequence[Job]) -> Sequence[Job]:
    """Pending jobs keep the labels that some rule asks about, and Berth's own, which have a colon."""
    rules = [
        rule for job in jobs if job.near or job.apart or job.spread for rule in (*job.near, *job.apart, *job.spread)
    ]
    asked = set().union(*(rule.labels for rule in rules), (each.key for rule in rules for each in rule.match))

    def trimmed(job: Job) -> Job:
        labels = {key: value for key, value in job.labels.items() if key in asked or ":" in key}
        return job if len(labels) == len(job.labels) else revised(job, labels=labels)

    return [job if job.running else trimmed(job) for job in jobs]
