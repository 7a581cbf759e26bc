"""Each function adds one feature of the core to a draft. They apply in the order listed."""

from instances.policy import OBJECTIVES
from tests.support.draft import TYPES

CORE = []


def core(feature):
    CORE.append(feature)
    return feature


def on_gpus(jobs):
    return [job for job in jobs if job.get("gpus") or job.get("gpu_memory")]


@core
def topology(draft):
    draft.sections["topology"] = draft.pick(["zone", "rack"], ["zone"])
    draft.vary(draft.pending, replicas=[2], traffic=["400G", 0, "2T"])
    if draft.chance(0.3):
        del draft.pick(*draft.nodes)["labels"]["rack"]


@core
def within(draft):
    draft.vary(draft.pending, replicas=[2], within=["node", "zone", "rack"])


@core
def other_resources(draft):
    draft.vary(draft.nodes, memory=["8Gi", "12G"], resources=[{"rdma": 1}, {"rdma": 2}])
    draft.vary(draft.jobs, memory=["4Gi", "6G"])
    draft.vary(draft.jobs, resources=[{"rdma": 1}])


@core
def shares(draft):
    draft.vary(on_gpus(draft.jobs) or draft.pending, gpus=[0.25, 0.5, 0.5, 0.7])


@core
def gpu_memory(draft):
    for job in draft.some(on_gpus(draft.jobs)):
        job.update(gpu_memory=draft.pick("8Gi", "10Gi", "20Gi"), gpus=draft.pick(0, 0.25, job["gpus"]))


@core
def gpu_types(draft):
    for job in draft.some(on_gpus(draft.jobs)):
        runtimes = draft.pick({"fast": "30m", "slow": "4h"}, {"slow": "2h"})
        job.update(draft.pick({"gpu_types": draft.some(TYPES)}, {"runtime": runtimes}))
    if draft.chance(0.3):
        draft.sections["gpu_types"]["fast"]["kind"] = "tpu"


@core
def spot(draft):
    draft.vary(draft.nodes, spot=[True], interruptions_per_hour=[0.1, 0.8, 2])
    draft.vary(draft.jobs, checkpoint_interval=["10m", "1h"], restart_time=["2m", "15m"])
    draft.vary(draft.pending, allow_spot=[True, False])


@core
def node_states(draft):
    held = {replica["node"] for job in draft.running for replica in job["running"]["replicas"]}
    draft.vary([node for node in draft.nodes[1:] if node["name"] not in held], state=["launchable"], boot_time=["30m"])
    if draft.chance(0.4):
        draft.nodes[0]["state"] = "cordoned"


@core
def deadlines(draft):
    draft.vary(draft.jobs, deadline=["-1h", "40m", "1h", "100m", "4h"], sla_weight=[0, 0.1, 1, 1])


@core
def weights(draft):
    draft.vary(draft.jobs, weight=[0.5, 1, 3])
    draft.policy["weights"] = {name: draft.pick(0, 0.5, 20) for name in draft.some(OBJECTIVES[:9])}


@core
def selectors(draft):
    draft.vary(draft.jobs, node_selector=[{"zone": "a"}, {}])
    draft.vary(draft.jobs, node_affinity=[[[draft.expression()], [draft.expression(), draft.expression("zone")]]])


@core
def taints(draft):
    effects = ("NoSchedule", "NoExecute", "PreferNoSchedule")
    draft.pick(*draft.nodes)["taints"] = [{"key": "pool", "value": "x", "effect": draft.pick(*effects)}]
    exact = {"key": "pool", "value": draft.pick("x", "y"), "effect": "NoSchedule", "tolerationSeconds": 5}
    draft.vary(draft.jobs, tolerations=[[{"operator": "Exists"}], [exact]])


@core
def preferences(draft):
    for job in draft.some(draft.jobs):
        job["prefer"] = [{"weight": draft.pick(5, 60), "match": [draft.expression()]} for _ in range(draft.pick(1, 2))]


@core
def datasets(draft):
    draft.sections.setdefault("topology", ["zone"])
    draft.sections["datasets"] = {"logs": {"size": "200G", "at": {"zone": "a"}}, "video": {"size": "900G"}}
    draft.vary(draft.nodes, datasets=[["logs"], ["video"]])
    draft.vary(draft.jobs, datasets=[["logs"], ["video"], ["logs", "video"]])


@core
def near(draft):
    for job in draft.some(draft.jobs):
        job["near"] = [draft.rule("node", "zone", "rack")]


@core
def apart(draft):
    for job in draft.some(draft.jobs):
        job["apart"] = [draft.rule("node", "zone", "rack")]


@core
def preemption(draft):
    draft.add_running(preemptible=True, priority=draft.pick(-1, 0), gpus=2)
    for job in draft.running:
        job["running"]["since_checkpoint"] = draft.pick(0, "30m", "5h")


@core
def overfilled(draft):
    """A job runs where it could never start."""
    host = draft.pick(*(node for node in draft.nodes if node.get("state") != "launchable"))
    job = draft.add_running(replicas=1)
    job.update(gpus=draft.pick(0.5, 2, 4), cpu=draft.pick(1, 9), running={"replicas": [{"node": host["name"]}]})


@core
def given_devices(draft):
    for job in draft.some(on_gpus([draft.add_running(gpus=draft.pick(0.5, 1), replicas=1)])):
        host = next(node for node in draft.nodes if node["name"] == job["running"]["replicas"][0]["node"])
        job["running"]["replicas"][0]["gpus"] = [draft.rng.randrange(host["gpus"])]


@core
def policy(draft):
    draft.policy["ranking"] = [step for step in ("disruption", "missed", "waiting") if draft.chance(0.5)]
    draft.policy.update(runtime="2h", wait=draft.pick(0, "3h"), idle=draft.pick(0, "20m", "10h"))
    del draft.pick(*draft.pending)["runtime"]


@core
def counts(draft):
    draft.nodes.append({"name": "twin", "count": 2, "cpu": 2, "gpus": 1, "gpu_type": "slow", "price": 1})
    draft.pending[1:] = [{"name": "like", "count": 2, "cpu": 1, "gpus": draft.pick(0.5, 1)}]
