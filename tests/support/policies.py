"""An epoch whose one job goes to the slow node, unless the policy is HASTY."""

EPOCH = {
    "gpu_types": {"A100": {"speed": 2}},
    "nodes": [
        {"name": "slow", "gpus": 1, "gpu_type": "T4", "price": 1},
        {"name": "fast", "gpus": 1, "gpu_type": "A100", "price": 10},
    ],
    "jobs": [{"name": "job", "gpus": 1, "runtime": "2h"}],
}
HASTY = {"weights": {"completion": 100}}


def node_of(plan):
    return plan["placements"][0]["replicas"][0]["node"]
