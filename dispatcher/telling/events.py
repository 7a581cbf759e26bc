"""The events that Berth records on pods, which `kubectl describe pod` lists."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

from dispatcher.epoch import Epoch
from dispatcher.telling.conditions import shortened
from dispatcher.telling.grounds import Grounds
from formulations.checker import InvalidPlanError
from instances.importers.kubernetes.objects import Object, key_of, timestamp

SCHEDULED, WAITING, EVICTED = "Scheduled", "FailedScheduling", "Evicted"


class Event(NamedTuple):
    about: Object  # a reference to the pod
    reason: str
    message: str
    time: float

    @classmethod
    def on(cls, pod: Object, reason: str, message: str, time: float) -> "Event":
        identity = {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
        return cls({"apiVersion": "v1", "kind": "Pod", **identity}, reason, message, time)

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.about['namespace']}/events"

    def document(self, scheduler_name: str) -> Object:
        return {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{self.about['name'][:230].rstrip('.-')}.{secrets.token_hex(8)}"},
            "involvedObject": self.about,
            "type": "Normal" if self.reason == SCHEDULED else "Warning",
            "reason": self.reason,
            "message": shortened(self.message),
            "source": {"component": scheduler_name},
            "reportingComponent": scheduler_name,
            "count": 1,
            **dict.fromkeys(("firstTimestamp", "lastTimestamp"), timestamp(self.time)),
        }


def placements(epoch: Epoch) -> Iterator[Event]:
    reading = epoch.reading
    try:
        grounds = Grounds(reading.instance, epoch.plan, reading.predicted) if epoch.plan and epoch.bound else None
    except InvalidPlanError:
        grounds = None
    ended = epoch.began + sum(epoch.seconds.values())
    for pod, node, job in epoch.bound:
        text = f"Successfully assigned {key_of(pod)} to {node}. {grounds.of(job, node) if grounds else ''}"
        yield Event.on(pod, SCHEDULED, text.rstrip(), ended)
