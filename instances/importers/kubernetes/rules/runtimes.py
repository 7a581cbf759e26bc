"""Runtime classes. Admission merges a class into its pods, so this changes only pods that have not been through it."""

from collections.abc import Mapping

from instances.errors import quote
from instances.importers.kubernetes.objects import RUNTIME_CLASS, Object, Objects
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.requests import as_fields, requests_of
from instances.importers.kubernetes.rules.marks import is_stored
from instances.importers.kubernetes.selection import selection_fields


class Runtimes:
    def __init__(self) -> None:
        self._classes: Mapping[str, Object] = {}
        self._consulted = False

    def refresh(self, objects: Objects) -> bool:
        before, self._classes = self._classes, dict(objects[RUNTIME_CLASS])
        return self._consulted and self._classes != before

    def node(self, node: Object, fields: Fields) -> None:
        pass

    def pod(self, pod: Object, fields: Fields) -> None:
        if not (name := pod["spec"].get("runtimeClassName")) or is_stored(pod):
            return
        self._consulted = True
        if found := self._classes.get(name):
            _add_overhead(pod, fields, (found.get("overhead") or {}).get("podFixed"))
            if "running" not in fields:
                _add_selection(name, fields, selection_fields(found.get("scheduling") or {}))
        elif "running" not in fields:
            raise UnmodelledError(f"there is no runtime class {quote(name)}", "invalid")


def _add_overhead(pod: Object, fields: Fields, overhead: Object | None) -> None:
    if overhead and not pod["spec"].get("overhead"):
        asked = as_fields(requests_of({**pod, "spec": {**pod["spec"], "overhead": overhead}}))
        fields.update(asked, resources=fields["resources"] | asked["resources"])


def _add_selection(name: str, fields: Fields, added: Fields) -> None:
    selector = dict(fields.get("node_selector", {}))
    for key, value in added.get("node_selector", {}).items():
        if selector.setdefault(key, value) != value:
            cause = f"its nodeSelector and its runtime class {quote(name)} disagree on {quote(key)}"
            raise UnmodelledError(cause, "invalid")
    own = fields.get("tolerations", [])
    fields["node_selector"] = selector
    fields["tolerations"] = own + [each for each in added.get("tolerations", ()) if each not in own]
