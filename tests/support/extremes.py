"""Tiny instances in which some figures are as large or as small as they may be, and the rest are ordinary."""

import copy
import random

from tests.support.tiny import tiny_document

YEAR = 365 * 86400
_MONEY = (1e-9, 1e-3, 1e6, 1e9, 1e12)
_TIMES = (0.001, 1, YEAR, 1000 * YEAR)
_OF_NODES = {"price": _MONEY, "boot_time": _TIMES, "interruptions_per_hour": (1e-12, 1e-6, 1e9)}
_OF_JOBS = {
    "weight": (0.001, 1e6, 1e9),
    "priority": (-(10**15), 10**15, 10**15 - 1),
    "runtime": _TIMES,
    "deadline": (-1000 * YEAR, 0.001, YEAR, 1000 * YEAR),
    "sla_weight": _MONEY,
    "traffic": (1, 10**15, 2**63 - 1),
    "checkpoint_interval": _TIMES,
    "restart_time": (0.001, 86400),
}
_OF_POLICIES = {"wait": _TIMES, "idle": _TIMES}
_WEIGHTS = dict.fromkeys(("cost", "completion", "sla", "locality", "affinity", "fragmentation"), _MONEY)


def extreme_document(seed, core=True):
    rng, document = random.Random(seed), copy.deepcopy(tiny_document(seed, core))
    policy = document["policy"] = document.get("policy") or {}
    share = rng.choice((0.1, 0.3))

    def stretch(entry, choices):
        entry.update({field: rng.choice(values) for field, values in choices.items() if rng.random() < share})

    for node in document["nodes"]:
        stretch(node, _OF_NODES)
    for job in document["jobs"]:
        if job.get("runtime") != "forever" and "runtime_upper" not in job:
            stretch(job, _OF_JOBS)
    for gpu_type in document.get("gpu_types", {}).values():
        stretch(gpu_type, {"speed": (0.001, 1e6)})
    for dataset in document.get("datasets", {}).values():
        stretch(dataset, {"size": (1, 2**63 - 1)})
    stretch(policy, _OF_POLICIES)
    stretch(policy.setdefault("weights", {}), _WEIGHTS)
    return document
