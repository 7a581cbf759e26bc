"""Reasons that would hold even on an empty cluster."""

from collections import defaultdict
from typing import Any

from formulations.standing import Refusal, Role, Standing
from instances.errors import quote
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.needs import Need, Part
from optimizer.explain.reasons.room import Room
from optimizer.explain.words import amount_of, counted, joined

GANG = "gang"  # not a rule of admission: the node doesn't go with the gang's other replicas

SIZES = {Refusal.GPU_MEMORY, Refusal.GPUS, Refusal.CPU, Refusal.MEMORY, Refusal.RESOURCES}
_RULES: dict[str, str] = {
    **{rule.value: rule.why_not for rule in Refusal},
    GANG: "not of a GPU type or a domain that the rest of its gang can share",
}


def ruled_out(standing: Standing, job: Job, part: Part, need: Need) -> dict[str, int]:
    """How many nodes each rule removes. A node counts for the first rule that it fails."""
    counts: dict[str, int] = defaultdict(int)
    for kind, count in need.layout.kinds_among(part.node_cap == 0):
        counts[standing.refusal(job, part.role, kind) or GANG] += count
    return {rule: counts[rule] for rule in _RULES if rule in counts}


def never_fits(standing: Standing, job: Job, need: Need, empty: Room) -> Reason | None:
    if homeless := [part for part in need.parts if not part.node_cap.max(initial=0)]:
        counts = [ruled_out(standing, job, part, need) for part in homeless]
        part, removed = min(zip(homeless, counts, strict=True), key=lambda pair: GANG in pair[1])
        return _no_node(standing, job, empty, part.role, removed)
    if need.may_fit(empty):
        return None
    message = "Even the empty cluster is too small for its roles together"
    details: dict[str, Any] = {}
    for part, most in zip(need.parts, need.room_for(empty), strict=True):
        if most < part.replicas:
            message = f"Even the empty cluster holds only {most:,} of {replicas_of(part)}"
            details = {"role": part.role.name, "replicas": part.replicas, "room_for": most}
            details["ruled_out"] = ruled_out(standing, job, part, need)
            break
    return Code.GANG_TOO_LARGE.because(f"{message}{together(need)}.", nodes=len(need.layout.names), **details)


def replicas_of(part: Part) -> str:
    role = f" of role {quote(part.role.name)}" if part.role.name else ""
    return f"its {counted(part.replicas, 'replica')}{role}"


def together(need: Need) -> str:
    """What binds a gang's replicas, as the end of a sentence."""
    keys = dict.fromkeys(filter(None, (need.within, *(part.role.within for part in need.parts))))
    bonds = [f"within one {'node' if key == 'node' else quote(key)}" for key in keys]
    if need.uses_gpus and need.layout.mixed_types:
        bonds.append("on one GPU type")
    return f" {joined(bonds)}" if bonds else ""


def _no_node(standing: Standing, job: Job, empty: Room, role: Role, removed: dict[str, int]) -> Reason:
    layout = empty.layout
    whose = f"its role {quote(role.name)}" if role.name else "it"
    details = {"role": role.name, "nodes": len(layout.names), "ruled_out": removed}
    listed = f"Ruled out: {'; '.join(f'{count:,} {_RULES[rule]}' for rule, count in removed.items())}."
    if not layout.names:
        return Code.NO_MATCHING_NODE.because("The cluster has no nodes.", **details)
    furthest = list(removed)[-1]
    if furthest not in SIZES:
        return Code.NO_MATCHING_NODE.because(f"No node suits {whose}. {listed}", **details)
    if furthest == Refusal.GPU_MEMORY:
        kinds = [kind for kind in layout.kinds if standing.refusal(job, role, kind) == furthest]
        memory, best = max((standing.gpu_types[kind.node.gpu_type].memory or 0, -kind.index) for kind in kinds)
        node, short = layout.kinds[-best].node.name, {"gpu_memory": role.gpu_memory / 1000 - memory}
    else:
        kinds = [kind for kind in layout.kinds if standing.refusal(job, role, kind) in SIZES - {Refusal.GPU_MEMORY}]
        index, short, _ = empty.nearest(role, layout.cap_of(tuple(kinds)) > 0)
        node = layout.names[index]
    message = f"No node is big enough for {whose}: {nearest_words(node, short)}. {listed}"
    return Code.REPLICA_TOO_LARGE.because(message, **details, nearest={"node": node, "short": short})


def nearest_words(node: str, short: dict[str, float]) -> str:
    return f"the nearest, {quote(node)}, is short by {joined(amount_of(*item) for item in short.items())}"
