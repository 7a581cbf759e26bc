"""Each function adds one feature beyond the core to a draft. They apply in the order listed, after the core's."""

from instances.policy import OBJECTIVES
from tests.support.core_features import datasets, deadlines
from tests.support.draft import TYPES

ADDITIONS = []


def addition(feature):
    ADDITIONS.append(feature)
    return feature


def _unpinned(jobs):
    """Those whose replicas may still be reshaped."""
    return [job for job in jobs if not job.get("running", {"replicas": [{}]})["replicas"][0].get("gpus")]


@addition
def roles(draft):
    job = draft.pick(*_unpinned(draft.jobs), *draft.pending)
    worker = {field: job.pop(field) for field in ("cpu", "memory", "gpus", "gpu_memory", "resources") if field in job}
    options = {
        "node_selector": {"zone": draft.pick(*draft.nodes).get("labels", {}).get("zone", "a")},
        "node_affinity": [[draft.expression()], [draft.expression()]],
        "tolerations": [{"operator": "Exists"}],
        "memory": "1Gi",
        "resources": {"rdma": 1},
        **draft.pick({"gpus": 0.5}, {"gpu_memory": "4Gi"}),
    }
    extra = {field: value for field, value in options.items() if draft.chance(0.6)}
    for node in draft.nodes:
        node.update({"memory": "8Gi", "resources": {"rdma": 1}, **node})
    workers = {"name": "worker", "replicas": job.pop("replicas", 1), **worker}
    job["roles"] = [{"name": "head", "cpu": 1, **extra}, workers]
    if draft.chance(0.5):
        workers["within"] = draft.pick("node", "zone")
    if "running" in job:
        job["running"]["replicas"].insert(0, {**job["running"]["replicas"][0], "role": "head"})


@addition
def elastic(draft):
    running = draft.add_running(replicas=2)  # which can always shrink, so that some plan resizes
    for job in [running, *draft.some([job for job in draft.jobs if "roles" not in job and job is not running])[:1]]:
        size = job.get("replicas", 1)
        least, step = (1, 1) if job is running else draft.pick((1, 1), (size, 1), (size, 2))
        speedup = {"speedup": {1: 1, 2: draft.pick(1.2, 1.9), 4: 2.5}} if job is running or draft.chance(0.4) else {}
        job["elastic"] = {"min": least, "max": max(size + draft.pick(0, 1), least + step), "step": step, **speedup}
    draft.vary(draft.jobs, restart_time=[0, "10m"])


@addition
def damaged(draft):
    gangs = [job for job in draft.running if len(job["running"]["replicas"]) > 1]
    job = draft.pick(*gangs) if gangs else draft.add_running(replicas=2, priority=draft.pick(0, 2))
    job["running"]["replicas"][draft.pick(0, 1)] = None


@addition
def movable(draft):
    job = draft.a_running_job()
    job.update(movable=True, restart_time=draft.pick(0, "5m"))
    job["running"]["since_checkpoint"] = draft.pick(0, "20m")
    if draft.chance(0.5):
        host = next(filter(None, job["running"]["replicas"]))["node"]
        closing = draft.pick({"state": "cordoned"}, {"closes_in": "2m"}, {"closes_in": "2h"})
        next(node for node in draft.nodes if node["name"] == host).update(closing)


@addition
def releasable(draft):
    draft.nodes.append({"name": "rented", "cpu": 4, "gpus": 2, "gpu_type": "slow", "price": draft.pick(3, 30)})
    job = draft.add_running(replicas=1, cpu=1, **draft.pick({"movable": True}, {"value": 2}))
    job["gpus"], job["running"]["replicas"] = min(job["gpus"], 1), [{"node": "rented"}]


@addition
def optional(draft):
    draft.vary(draft.jobs, value=[0.5, 4, 30])


@addition
def polite(draft):
    draft.add_running(preemptible=True, priority=-1)
    draft.vary(draft.jobs, may_preempt=[False])


@addition
def endless(draft):
    draft.vary([job for job in draft.jobs if "deadline" not in job], runtime=["forever"])
    draft.policy["horizon"] = draft.pick("6h", "2d")


@addition
def remaining(draft):
    draft.a_running_job()
    draft.vary([job["running"] for job in draft.running], remaining=[0, "10m", "5h"])


@addition
def exiting(draft):
    draft.add_running()["running"]["exiting"] = True


@addition
def promised(draft):
    for job in draft.some([job for job in draft.pending if "count" not in job]):
        size = sum(role.get("replicas", 1) for role in job["roles"]) if "roles" in job else job["replicas"]
        hosts = [node["name"] for node in draft.nodes if "count" not in node]
        job["promised"] = {"replicas": [{"node": draft.pick(*hosts)} for _ in range(size)]}


def _queues(draft):
    for job in draft.jobs:
        if "queue" not in job and draft.chance(0.85):
            job["queue"] = draft.pick("a", "b")
    return list(draft.sections.setdefault("queues", {"a": {}, "b": {}}).values())


@addition
def guarantees(draft):
    draft.add_running(preemptible=True, priority=2)
    for queue in draft.some(_queues(draft)):
        typed = {"guaranteed_types": {draft.pick(*TYPES): 1}}
        queue.update(draft.pick({"guaranteed": 2}, typed, {"guaranteed": 2, **typed}))


@addition
def maxima(draft):
    for queue in draft.some(_queues(draft)):
        most = max(queue.get("guaranteed", 1), draft.pick(1, 1.5, 2))
        queue.update(draft.pick({"max": most}, {"max_types": {draft.pick(*TYPES): 1}}))


@addition
def fair_share(draft):
    draft.vary(_queues(draft), weight=[0, 0.5, 3])


@addition
def ageing(draft):
    draft.policy["ageing"] = "1h"
    draft.vary(draft.pending, waited=["30m", "1h", "5h"], priority=[0])


@addition
def reservation(draft):
    draft.policy["reservations"] = True
    draft.nodes.append({"name": "big", "cpu": 8, "gpus": draft.pick(4, 5), "gpu_type": "slow"})
    draft.add_running(replicas=1, preemptible=False).update(gpus=2, running={"replicas": [{"node": "big"}]})
    for job in draft.running:
        job["running"]["remaining"] = draft.pick("15m", "45m", "2h")
    size = draft.pick({"gpus": 4, "cpu": 6}, {"gpus": 4, "cpu": 8}, {"gpus": 2, "replicas": 2, "within": "node"})
    draft.pending.append({"name": "large", "priority": draft.pick(1, 2), **size})


@addition
def limits(draft):
    names = ("spend", "spend", "cost", "completion", "waiting", "fragmentation", "disruption", "evictions", "moves")
    chosen = draft.rng.sample(names, 2)
    draft.policy["limits"] = {name: 0 if name in names[-2:] else draft.pick(0, 1, 3, 8) for name in chosen}


@addition
def budgets(draft):
    draft.add_running(preemptible=True, priority=-1, movable=draft.chance(0.3))
    selectors = [{"labels": draft.rule("node")["labels"]}, {"match": [draft.expression("app")]}]
    draft.sections["budgets"] = [
        {"name": f"b{index}", "max_disrupted": draft.pick(0, 1, 2), **each} for index, each in enumerate(selectors)
    ]


def _sharers(draft):
    draft.add_running(gpus=0.25, replicas=1, cpu=1)
    draft.vary([job for job in draft.pending if "roles" not in job], gpus=[0.25, 0.3, 0.5], cpu=[1])


@addition
def max_sharers(draft):
    _sharers(draft)
    draft.vary(list(draft.sections["gpu_types"].values()), max_sharers=[1, 2, 2])


@addition
def interference(draft):
    _sharers(draft)
    draft.policy["sharing_slowdown"] = draft.pick(1.3, 2)
    draft.vary(draft.jobs, profile=["x", "y"])
    draft.sections["slowdowns"] = {
        name: {"x": {"x": draft.pick(1, 1.5, "never"), "y": draft.pick(1.1, "never")}, "y": {"x": 3}}
        for name in draft.some(TYPES)
    }


@addition
def device_rules(draft):
    _sharers(draft)
    for job in draft.some(draft.jobs):
        job.setdefault(draft.pick("near", "apart"), []).append(draft.rule("gpu"))


@addition
def first_of_its_kind(draft):
    for job in draft.some(draft.pending):
        job["near"] = [{**draft.rule("node", "zone", "gpu"), "first": True}]


@addition
def spread(draft):
    for job in draft.some(draft.jobs):
        job["spread"] = [{**draft.rule("node", "zone", "rack"), "max_skew": draft.pick(1, 1, 2)}]


@addition
def rule_expressions(draft):
    for job in draft.some(draft.jobs):
        rule = {**draft.rule("node", "zone"), "labels": {}, "match": [draft.expression("app")]}
        job.setdefault(draft.pick("near", "apart", "spread"), []).append(rule)


@addition
def spread_slowdown(draft):
    draft.sections.setdefault("topology", ["zone"])
    draft.policy["spread_slowdown"] = draft.pick([1, 1.5], [1.1, 1.2, 3])
    draft.vary(draft.jobs, spread_slowdown=[[1, 2], [], None])


@addition
def transfer(draft):
    datasets(draft)
    draft.sections["images"] = {"torch": {"size": "90G", "at": {"zone": "b"}}}
    draft.vary(draft.nodes, images=[["torch"], []])
    draft.vary(draft.jobs, image=["torch"])
    draft.policy["transfer"] = [draft.pick({"bandwidth": "1G"}, {"price": 0.001}), {"bandwidth": "100M", "price": 0.01}]


@addition
def cpu_speed(draft):
    draft.vary(draft.nodes, cpu_speed=[0.5, 2])
    if draft.chance(0.5):
        draft.add_running(gpus=0, replicas=1, movable=True)
    draft.pending.append({"name": "build", "cpu": 2, "runtime": "2h"})


@addition
def energy(draft):
    draft.vary(draft.nodes, power=[300, 2000])
    draft.policy.setdefault("weights", {})["energy"] = draft.pick(0.3, 5)


@addition
def balance(draft):
    draft.policy["balance_in"] = draft.pick("node", "zone", "rack")
    draft.policy.setdefault("weights", {})["balance"] = draft.pick(1, 30)


@addition
def upper_times(draft):
    deadlines(draft)
    for job in draft.jobs:
        if job.get("runtime") == "forever":
            job.pop("deadline", None)
        by_type = [{"fast": "3h", "slow": "200m"}, {"slow": "5h"}] if job.get("gpus") else []
        job["runtime_upper"] = draft.pick(None, "30m", "90m", "4h", *by_type)
    running = draft.a_running_job()["running"]
    running.update(remaining=running.get("remaining", "10m"), remaining_upper=draft.pick("20m", "3h"))


@addition
def expected(draft):
    shapes = [
        {"gpus": draft.pick(0.25, 0.5, 0.7), "cpu": draft.pick(0, 0.5, 3), "count": 3},
        {"gpus": 1, "cpu": draft.pick(1, 2.5), "memory": draft.pick(0, "3Gi"), "gpu_types": [draft.pick(*TYPES)]},
        {"gpus": draft.pick(1, 2, 4), "cpu": draft.pick(0, 2, 7), "count": 0.5},
    ]
    draft.vary(draft.nodes, memory=["4Gi", "9Gi"])
    draft.sections["expected"] = shapes[draft.pick(0, 0, 1) :]
    draft.policy.setdefault("weights", {})["stranding"] = draft.pick(1, 100)


@addition
def more_weights(draft):
    draft.policy.setdefault("weights", {}).update({name: draft.pick(0, 0.2, 9) for name in OBJECTIVES[9:]})


@addition
def cases(draft):
    draft.a_running_job()
    full = {"load": draft.pick(0.1, 0.3), "queue": 0.1, "ranking": ["disruption", "missed"], "wait": "10m", "idle": 0}
    queued = {"queue": draft.pick(0.2, 0.6), "weights": {"completion": 20}, "limits": {"evictions": 0}}
    draft.policy["when"] = [full | {"weights": {"waiting": 3}}, queued]
