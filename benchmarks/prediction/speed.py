"""How long it takes to predict for 10,000 jobs."""

import random
import string
import time
from functools import cache, partial

from benchmarks.rows import Finding, Run, Section, Target
from instances.jobs import Job
from optimizer.learn.history import of_job
from optimizer.learn.runtimes import RuntimeModel, fit

_JOBS, _TRIES, _LIMIT = 10_000, 5, 0.1
_CASES = {  # the kinds of job, and whether the model has seen them
    "repeated": (200, True, "of 200 kinds"),
    "new": (_JOBS, False, "each with a new name, user and image"),
    "distinct": (_JOBS, True, "each with its own name, user and image, all in the history"),
}


def _jobs(kinds: int, seed: int) -> list[Job]:
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(kinds)]
    return [
        Job(
            name=f"team/train-{word}-2031{at:04}-{rng.getrandbits(32):08x}",
            user=word,
            queue=f"queue{at % 8}",
            image=f"registry.example/{word}:{at % kinds}",
            gpus=2 ** (at % 4),
        )
        for at, word in enumerate(words * (_JOBS // kinds))
    ]


@cache
def _model(kinds: int, seed: int) -> RuntimeModel:
    rng, jobs = random.Random(seed), _jobs(kinds, seed)
    return fit(of_job(job, None, 100 * job.gpus * rng.lognormvariate(0, 1), 100 * at) for at, job in enumerate(jobs))


def _measure(running: bool, kinds: int, seen: bool, run: Run) -> Finding:
    model, jobs = _model(kinds, run.seed), _jobs(kinds, run.seed + (not seen))
    call = partial(model.remaining, jobs, [600.0] * _JOBS) if running else partial(model.predict, jobs)
    times = []
    for _ in range(_TRIES):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    middle = sorted(times)[_TRIES // 2]
    return Finding(f"by {model.method}; {min(times):.3f} to {max(times):.3f} s", middle < _LIMIT, middle)


SPEED = Section(
    "prediction-speed",
    Target.COLUMNS,
    [
        Target(f"{call}-{case}", f"in {_LIMIT} s, {_JOBS:,} jobs {words}", partial(_measure, running, kinds, seen))
        for case, (kinds, seen, words) in _CASES.items()
        for running, call in ((False, "predict"), (True, "remaining"))
    ],
)
