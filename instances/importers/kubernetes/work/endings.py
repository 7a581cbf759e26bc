"""When a pod ran, and whether that was the whole of its work."""

from typing import NamedTuple

from instances.importers.kubernetes.gangs.census import unix_time
from instances.importers.kubernetes.objects import Object
from instances.importers.kubernetes.pods import has_finished


class Ending(NamedTuple):
    at: float  # Unix time
    whole: bool  # it ran once, undisturbed, to success, and says from when to when


def is_over(pod: Object) -> bool:
    return has_finished(pod) or "deletionTimestamp" in pod["metadata"]


def can_finish(pod: Object) -> bool:
    """One whose containers are always restarted is a service, and the past says nothing of when it will go."""
    return bool(pod["spec"].get("restartPolicy") != "Always")


def started(pod: Object) -> float:
    """When its node took it, which is before images are pulled and init containers run. 0 if none has."""
    return unix_time((pod.get("status") or {}).get("startTime"))


def ending_of(pod: Object, seen: float) -> Ending:
    """Of a pod that is over, or has gone. One that exits with 0 when told to stop is `Succeeded` too."""
    status = pod.get("status") or {}
    containers = status.get("containerStatuses") or ()
    ends = [unix_time(((each.get("state") or {}).get("terminated") or {}).get("finishedAt")) for each in containers]
    timed = bool(ends) and 0 < started(pod) <= min(ends)
    disturbed = (
        "deletionTimestamp" in pod["metadata"]
        or any(each.get("restartCount") for each in containers)
        or any(
            c.get("type") == "DisruptionTarget" and c.get("status") == "True" for c in status.get("conditions") or ()
        )
    )
    return Ending(max(ends) if timed else seen, timed and status.get("phase") == "Succeeded" and not disturbed)
