"""A tiny instance in the making."""

TYPES = ("fast", "slow")


class Draft:
    """Two or three crowded nodes, with a few pending jobs and a few running ones, all times `scale`."""

    def __init__(self, rng, scale=1):
        self.rng, self.pick = rng, lambda *values: rng.choice(values)
        self.sections = {
            "version": 1,
            "gpu_types": {"fast": {"memory": "40Gi", "speed": 2}, "slow": {"memory": "16Gi"}},
        }
        self.policy = {}
        self.nodes = [self._node(f"n{index}") for index in range(scale * self.pick(2, 3, 3))]
        self.pending = [self._job(f"p{index}") for index in range(scale * self.pick(1, 2, 2, 3, 3))]
        self.running = []
        for _ in range(scale * self.pick(0, 1, 2, 2)):
            self.add_running()

    def _node(self, name):
        gpus, labels = self.pick(0, 1, 2, 2, 2, 3), {"zone": self.pick("a", "b"), "rack": self.pick("1", "2")}
        node = {"name": name, "cpu": self.pick(4, 6, 8), "price": self.pick(0, 1, 2.5, 7), "labels": labels}
        return {**node, "gpus": gpus, "gpu_type": self.pick(*TYPES)} if gpus else node

    def _job(self, name):
        return {
            "name": name,
            "replicas": self.pick(1, 1, 2),
            "cpu": self.pick("500m", 1, 2, 3),
            "gpus": self.pick(0, 1, 1, 1, 2),
            "runtime": self.pick("20m", "1h", "3h"),
            "priority": self.pick(0, 0, 1, 2),
        }

    def add_running(self, **fields):
        job = {**self._job(f"r{len(self.running)}"), "priority": self.pick(0, 0, 1), **fields}
        hosts = [node for node in self.nodes if node.get("state") != "launchable" and "count" not in node]
        job["gpus"] = min(job["gpus"], max(node.get("gpus", 0) for node in hosts))
        hosts = [node["name"] for node in hosts if node.get("gpus", 0) >= job["gpus"]]
        job["running"] = {"replicas": [{"node": self.pick(*hosts)} for _ in range(job["replicas"])]}
        job.setdefault("preemptible", self.chance(0.5))
        self.running.append(job)
        return job

    def a_running_job(self):
        return self.pick(*self.running) if self.running else self.add_running()

    @property
    def jobs(self):
        return self.pending + self.running

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, items):
        """At least one, if there is any."""
        return self.rng.sample(items, self.rng.randint(1, len(items))) if items else []

    def vary(self, items, **options):
        """Gives some of the items one of the options for each field."""
        for item in self.some(items):
            item.update({field: self.pick(*values) for field, values in options.items()})

    def expression(self, key="rack"):
        operator = self.pick("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
        values = {} if "Exist" in operator else {"values": [self.pick("1", "2")]}
        return {"key": key, "operator": operator, **values}

    def rule(self, *keys):
        for job in self.jobs:
            if "labels" not in job and self.chance(0.8):
                job["labels"] = {"app": self.pick("1", "1", "2")}
        soft = {"weight": self.pick(3, 40)} if self.chance(0.4) else {}
        return {"labels": self.pick({"app": "1"}, {"app": "1"}, {"app": "2"}, {}), "in": self.pick(*keys), **soft}

    def document(self):
        return {**self.sections, "nodes": self.nodes, "jobs": self.jobs, "policy": self.policy}
