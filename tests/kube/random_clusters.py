"""Seeded clusters with running pods, and pending pods that probe each rule of placement."""

import random

from tests.kube.objects import metadata, namespace, node, pod
from tests.kube.storage import DRIVER, attachment, claim, csi_node, mount, volume

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ZONE, HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
TOPOLOGY = (ZONE, "rack")  # rack names repeat from zone to zone
NODE_LABELS = {ZONE: "abc", "rack": "12", "node": "xy", "gpu": "pq", "generation": "345", "disk": "sh"}
POD_LABELS = {"app": ("web", "db", "cache"), "tier": ("front", "back"), "version": ("v1", "v2")}
NAMESPACES = {"red": {"team": "a"}, "green": {"team": "a", "paid": "yes"}, "blue": {"team": "b"}}
DOMAIN_KEYS = (ZONE, ZONE, HOSTNAME, HOSTNAME, "rack", "node", "gpu")
TAINTS = [
    {"key": "beta", "value": "one", "effect": "NoSchedule"},
    {"key": "beta", "value": "two", "effect": "NoExecute"},
    {"key": "slow", "effect": "PreferNoSchedule"},
]
TOLERATIONS = [
    {"key": "beta", "value": "one"},
    {"key": "beta", "operator": "Exists"},
    {"key": "beta", "operator": "Exists", "effect": "NoExecute"},
    {"operator": "Exists", "effect": "NoSchedule"},
]
RUNTIME_CLASS = {
    "apiVersion": "node.k8s.io/v1",
    "kind": "RuntimeClass",
    "metadata": metadata("sandbox"),
    "handler": "sandbox",
    "overhead": {"podFixed": {"cpu": "2500m"}},
    "scheduling": {"nodeSelector": {"os": "hardened"}, "tolerations": TOLERATIONS[:1]},
}


class RandomCluster:
    """Each method named in FEATURES gives a pod one kind of requirement."""

    FEATURES = (
        *("selector", "node_affinity", "tolerations", "cores", "gpus", "runtime_class", "affinity", "anti_affinity"),
        *("spread", "ports", "volume_affinity", "volume_zone", "attachments", "sole_user", "unready_claim", "disk"),
    )

    def __init__(self, seed, nodes=14, running=40, probes=150):
        self.random = random.Random(seed)
        self.nodes = [f"n{index}" for index in range(nodes)]
        self.scenery = [RUNTIME_CLASS, *(namespace(*each) for each in NAMESPACES.items()), *map(self._node, self.nodes)]
        self.scenery += [csi_node(name, self.random.randint(1, 3)) for name in self._some(self.nodes, 0.7)]
        for name in self._some(self.nodes, 0.3):
            self.scenery += [volume(f"left-on-{name}"), attachment(f"left-on-{name}", name)]
        for space in NAMESPACES:
            self.scenery += [volume(f"sole-{space}", mode="ReadWriteOncePod", driver="other.example.com")]
            self.scenery += [claim("sole", f"sole-{space}", space, "ReadWriteOncePod"), claim("unbound", None, space)]
        self.running = [self._running(f"running-{index}") for index in range(running)]
        self.running.append(self._pod("sole-user", ["sole_user"], "red", node=self.nodes[0]))
        self.features, self.probes = {}, []
        for index in range(probes):
            extra = self.random.sample(self.FEATURES[:-3], self.random.choice((0, 0, 1, 2)))
            turn = (*self.FEATURES, "affinity", "spread", "spread", "spread")
            self.features[name := f"probe-{index}"] = list(dict.fromkeys([turn[index % len(turn)], *extra]))
            self.probes.append(self._pod(name, self.features[name]))

    def _some(self, items, chance):
        return [item for item in items if self._chance(chance)]

    def _chance(self, chance):
        return self.random.random() < chance

    def _labels(self, table, chance):
        return {key: self.random.choice(table[key]) for key in self._some(table, chance)}

    def _node(self, name):
        labels = self._labels(NODE_LABELS | {"os": ["hardened"]}, 0.85) | self._labels({OLD_ZONE: "abc"}, 0.15)
        sizes = {"gpus": self.random.choice((0, 2, 4, 8)), "cpu": self.random.choice((4, 6, 8, "7500m"))}
        return node(name, **sizes, labels=labels, taints=self._some(TAINTS, 0.1), unschedulable=name == "n1")

    def _running(self, name):
        chances = {"anti_affinity": 0.08, "ports": 0.3, "attachments": 0.15, "disk": 0.15, "affinity": 0.1}
        features = [feature for feature, chance in chances.items() if self._chance(chance)]
        static = {"kubernetes.io/config.mirror": name} if self._chance(0.2) else None
        made = self._pod(name, features, node=self.random.choice(self.nodes), annotations=static)
        made["spec"]["schedulerName"] = self.random.choice(("default-scheduler", "another"))
        return made | {"status": {"phase": "Succeeded"} if self._chance(0.1) else {}}

    def _pod(self, name, features, space=None, **fields):
        space, labels = space or self.random.choice(list(NAMESPACES)), self._labels(POD_LABELS, 0.8)
        cpu = self.random.choice(("100m", "500m", 1))
        made = pod(name, 0, cpu=cpu, namespace=space, labels=labels, scheduler="default-scheduler", **fields)
        for feature in features:
            getattr(self, feature)(made["spec"], made["metadata"])
        return made

    def _expression(self, table, operators=("In", "In", "NotIn", "Exists", "DoesNotExist")):
        key, operator = self.random.choice(list(table)), self.random.choice(operators)
        count = {"In": self.random.randint(1, 2), "NotIn": 1, "Gt": 1, "Lt": 1}.get(operator, 0)
        return {"key": key, "operator": operator, "values": self.random.sample(table[key], count)}

    def _node_terms(self):
        terms = [{"matchExpressions": [self._expression(NODE_LABELS)]} for _ in range(self.random.randint(1, 2))]
        if self._chance(0.3):
            terms[0]["matchExpressions"].append(self._expression({"generation": "345"}, ("Gt", "Lt")))
        return terms

    def _pod_selector(self, empty=0.08):
        """With the term's other fields on labels."""
        if self._chance(2 * empty):
            return self.random.choice(({}, {"labelSelector": {}}))
        selector = {"matchLabels": {"app": self.random.choice(POD_LABELS["app"])}} if self._chance(0.6) else {}
        if not selector or self._chance(0.2):
            selector["matchExpressions"] = [self._expression({key: POD_LABELS[key] for key in ("app", "tier")})]
        return {"labelSelector": selector} | ({"matchLabelKeys": ["version"]} if self._chance(0.2) else {})

    def _term(self, empty=0.08, operators=("In", "NotIn", "Exists", "DoesNotExist")):
        term = self._pod_selector(empty) | {"topologyKey": self.random.choice(DOMAIN_KEYS)}
        if "labelSelector" in term and "matchLabelKeys" not in term and self._chance(0.1):
            term["mismatchLabelKeys"] = ["version"]
        if self._chance(0.3):
            term["namespaces"] = self.random.sample(list(NAMESPACES), self.random.randint(1, 2))
        if self._chance(0.3):
            chosen = {"matchExpressions": [self._expression({"team": "ab", "paid": ("yes", "no")}, operators)]}
            term["namespaceSelector"] = self.random.choice(({}, chosen, chosen))
        return term

    def selector(self, spec, about):
        spec["nodeSelector"] = self._labels(dict(self.random.sample(list(NODE_LABELS.items()), 1)), 1)

    def node_affinity(self, spec, about):
        terms = self._node_terms()
        if self._chance(0.3):
            name = {"key": "metadata.name", "operator": self.random.choice(("In", "NotIn"))}
            terms.append({"matchFields": [name | {"values": [self.random.choice(self.nodes)]}]})
        spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}

    def tolerations(self, spec, about):
        spec["tolerations"] = self._some(TOLERATIONS, 0.4)

    def cores(self, spec, about):
        for index in range(self.random.randint(1, 3)):
            amounts = {self.random.choice(("requests", "limits")): {"cpu": f"{self.random.randint(1, 8) * 400}m"}}
            container = {"name": f"init-{index}", "image": "setup", "resources": amounts}
            spec.setdefault("initContainers", []).append(container | self._labels({"restartPolicy": ["Always"]}, 0.5))

    def gpus(self, spec, about):
        spec["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": self.random.choice("1248")}

    def runtime_class(self, spec, about):
        spec["runtimeClassName"] = "sandbox"

    def affinity(self, spec, about):
        # kube-scheduler 1.34 lets a negative namespaceSelector pick all namespaces, and Berth holds to its meaning.
        terms = [self._term(operators=("In", "Exists")) for _ in range(self.random.choice((1, 1, 2)))]
        if self._chance(0.25):  # the first of its kind
            about.setdefault("labels", {})["ring"] = about["name"]
            terms = [term | {"labelSelector": {"matchLabels": {"ring": about["name"]}}} for term in terms]
        spec.setdefault("affinity", {})["podAffinity"] = {REQUIRED: terms}

    def anti_affinity(self, spec, about):
        terms = [self._term(0.02 if "nodeName" in spec else 0.08) for _ in range(self.random.choice((1, 1, 2)))]
        spec.setdefault("affinity", {})["podAntiAffinity"] = {REQUIRED: terms}

    def spread(self, spec, about):
        options = {"nodeAffinityPolicy": ("Honor", "Ignore"), "nodeTaintsPolicy": ("Honor", "Ignore")}
        spec["topologySpreadConstraints"] = [
            {"topologyKey": key, "maxSkew": self.random.choice((1, 1, 2)), **self._pod_selector()}
            | self._labels(options, 0.5)
            | {"whenUnsatisfiable": "DoNotSchedule" if (hard := self._chance(0.85)) else "ScheduleAnyway"}
            | self._labels({"minDomains": (2, 3, 4)}, 0.3 * hard)
            for key in dict.fromkeys(self.random.choices(DOMAIN_KEYS, k=self.random.choice((1, 1, 2))))
        ]

    def ports(self, spec, about):
        number, on_host = self.random.choice((80, 80, 443)), self._chance(0.2)
        port = {"containerPort": number} | ({} if on_host else {"hostPort": number})
        port |= self._labels({"protocol": ("TCP", "UDP"), "hostIP": ("0.0.0.0", "10.0.0.1", "10.0.0.2")}, 0.5)
        container = {"name": "listener", "image": "listener", "ports": [port]}
        spec["hostNetwork"] = on_host
        if self._chance(0.6):
            spec["containers"].append(container)
        else:
            spec.setdefault("initContainers", []).append(container | self._labels({"restartPolicy": ["Always"]}, 0.6))

    def _mount(self, spec, about, driver="other.example.com", **fields):
        name = f"volume-{len(self.scenery)}"
        self.scenery += [volume(name, driver=driver, **fields), claim(name, name, about["namespace"])]
        if driver == DRIVER and "nodeName" in spec:
            self.scenery.append(attachment(name, spec["nodeName"]))
        spec.setdefault("volumes", []).append(mount(name))

    def volume_affinity(self, spec, about):
        self._mount(spec, about, terms=self._node_terms())

    def volume_zone(self, spec, about):
        self._mount(spec, about, labels={self.random.choice((ZONE, OLD_ZONE)): self.random.choice(("a", "b__c"))})

    def attachments(self, spec, about):
        for _ in range(self.random.randint(1, 2)):
            self._mount(spec, about, DRIVER)

    def sole_user(self, spec, about):
        spec.setdefault("volumes", []).append(mount("sole"))

    def unready_claim(self, spec, about):
        spec.setdefault("volumes", []).append(mount(self.random.choice(("unbound", "missing"))))

    def disk(self, spec, about):
        source = {"targetPortal": "10.0.0.9", "iqn": "iqn.2020-01.com.example:disk", "lun": 0}
        spec.setdefault("volumes", []).append({"name": "disk", "iscsi": source | {"readOnly": self._chance(0.5)}})
