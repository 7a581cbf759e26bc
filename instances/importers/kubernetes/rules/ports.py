"""Host ports. A pod is labelled with those that it holds, and keeps apart from the holders of those that it needs."""

from collections.abc import Iterator

from instances.importers.kubernetes.objects import Object, Objects
from instances.importers.kubernetes.reading import Fields
from instances.importers.kubernetes.rules.marks import MARK, take

_EVERY_ADDRESS = "0.0.0.0"


class Ports:
    def refresh(self, objects: Objects) -> bool:
        return False

    def node(self, node: Object, fields: Fields) -> None:
        pass

    def pod(self, pod: Object, fields: Fields) -> None:
        held, clashing = [], []
        for port, address in _host_ports(pod["spec"]):
            held += [port, f"{port}@{address}"]
            clashing += [port] if address == _EVERY_ADDRESS else [f"{port}@{address}", f"{port}@{_EVERY_ADDRESS}"]
        if held:
            take(fields, held, clashing)


def _host_ports(spec: Object) -> Iterator[tuple[str, str]]:
    """An init container that is no sidecar has ended by the time the pod runs, so its ports don't count."""
    sidecars = [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]
    for container in (*sidecars, *(spec.get("containers") or ())):
        for port in container.get("ports") or ():
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")):
                yield f"{MARK}host-port/{port.get('protocol') or 'TCP'}/{number}", port.get("hostIP") or _EVERY_ADDRESS
