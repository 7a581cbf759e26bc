"""Many independent solves or replays: on the local cores or a Ray cluster, and resumed after an interruption."""

from optimizer.batches.runner import Runner
from optimizer.batches.tasks import WorkerError

__all__ = ["Runner", "WorkerError"]
