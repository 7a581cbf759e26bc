"""What a waiting pod's status should say, and whether it says so already. The pod itself is the memory."""

import re
from datetime import datetime

from dispatcher.epoch import Wait
from instances.importers.kubernetes.objects import Object, timestamp
from optimizer.explain.reasons.codes import Code

UNSCHEDULABLE = "Unschedulable"
REMIND_AFTER = 45 * 60  # `kubectl describe` shows the message only as an event, and those are kept for an hour
MAX_MESSAGE = 1024

_PLAN_CODES = frozenset(code.value for code in Code)
_FIGURES = re.compile(r"(?:\d[\d,.]*(?:ms|[dhms]\b|[dhms](?=\d))?)+|s\b")  # with their units and plurals


def scheduled_condition(pod: Object) -> Object:
    conditions = pod.get("status", {}).get("conditions") or ()
    return next((each for each in conditions if each["type"] == "PodScheduled"), {})


def nomination(pod: Object) -> str | None:
    return pod.get("status", {}).get("nominatedNodeName") or None


def message(wait: Wait) -> str:
    return shortened(f"{wait.reason.code}: {wait.reason.message}")


def shortened(text: str) -> str:
    data = text.encode(errors="replace")
    return data.decode() if len(data) <= MAX_MESSAGE else data[: MAX_MESSAGE - 3].decode(errors="ignore") + "..."


def is_told(pod: Object, wait: Wait, now: float) -> bool:
    """Does its condition give this cause, and recently enough for the event to be there still?"""
    told = scheduled_condition(pod)
    if (told.get("status"), told.get("reason")) != ("False", _reason(wait)) or not told.get("lastProbeTime"):
        return False
    recent = now - datetime.fromisoformat(told["lastProbeTime"]).timestamp() < REMIND_AFTER
    return recent and _cause(told.get("message", "")) == _cause(message(wait))


def status_patch(pod: Object, wait: Wait, now: float) -> Object:
    """With the version that was seen, or else a late patch would mark a bound pod as waiting."""
    told = scheduled_condition(pod)
    condition = {
        "type": "PodScheduled",
        "status": "False",
        "reason": _reason(wait),
        "message": message(wait),
        "lastProbeTime": timestamp(now),
        "lastTransitionTime": (told.get("status") == "False" and told.get("lastTransitionTime")) or timestamp(now),
    }
    return {
        "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
        "status": {"conditions": [condition], "nominatedNodeName": wait.nominated},
    }


def _reason(wait: Wait) -> str:
    """Autoscalers add a node for every pod that is `Unschedulable`."""
    if wait.wants_node:
        return UNSCHEDULABLE
    reason = wait.reason.code.title().replace("_", "")
    return "Waiting" if reason == UNSCHEDULABLE else reason


def _cause(text: str) -> str:
    """A plan's reasons name whichever nodes and jobs are nearest just now, so only their code counts."""
    code = text.partition(":")[0]
    return code if code in _PLAN_CODES else _FIGURES.sub("", text)
