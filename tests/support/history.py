"""A history in which each user's jobs take about the same time."""

import random

HOURS = {"ada": 0.1, "bo": 9}


def history_csv(jobs=300):
    rng, rows = random.Random(0), ["name,user,arrives,true_runtime,gpus"]
    for index in range(jobs):
        user = rng.choice(list(HOURS))
        rows.append(f"job-{index},{user},{index * 3600},{round(HOURS[user] * 3600 * rng.lognormvariate(0, 0.2))},1")
    return "\n".join(rows)
