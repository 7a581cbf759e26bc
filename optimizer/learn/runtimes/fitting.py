"""From history to a model."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from optimizer.learn.history import Finished
from optimizer.learn.runtimes.model import RuntimeModel

FEWEST_JOBS = 50


def fit(history: Iterable[Finished], *, quantile: float = 0.9) -> RuntimeModel:
    groups = defaultdict(list)
    for job in history:
        for key in {"", job.user or job.queue or ""}:
            groups[key].append(job.seconds * job.speed)
    if (count := len(groups[""])) < FEWEST_JOBS:
        return RuntimeModel(quantile, (f"Too little history: {count} of the {FEWEST_JOBS} jobs needed.",), count, {})
    times = {key: np.quantile(each, [0.5, quantile]).tolist() for key, each in groups.items() if len(each) >= 5}
    return RuntimeModel(quantile, (), count, times)
