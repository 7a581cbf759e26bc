"""An administrator's client. It shares no code with the dispatcher, whose work it is used to judge."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import urllib3

from instances.importers.kubernetes.objects import Kind, Object, key_of

T = TypeVar("T")
Named = Object | Kind | str  # an object; or a kind, or its plural, which a key then follows
MERGE = "application/merge-patch+json"


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def until(predicate: Callable[[], T], timeout: float = 60, describe: Callable[[], str] = str) -> T:
    """The first true value that `predicate` gives."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {timeout:g} s\n{describe()}")
        time.sleep(0.05)
    return value


class Client:
    def __init__(self, server: str, authority: Path, token: str) -> None:
        self._server = server
        self._token = token
        self._pool = urllib3.PoolManager(maxsize=16, ca_certs=str(authority), retries=False)
        self._served: list[tuple[Kind, str, bool]] = []  # with its version, and whether it is namespaced

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Object:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body)
        response = self._pool.request(method, self._server + path, body=data, headers=headers, timeout=120)
        if response.status >= 400:
            raise RefusedError(response.status, f"{method} {path}: {response.data.decode(errors='replace')}")
        return json.loads(response.data) if response.data.startswith(b"{") else {}

    def create(self, item: Object) -> Object:
        """Creates an object, with its status if it has one."""
        created = self.request("POST", self.path(item).rpartition("/")[0], item)
        if item.get("status") and item["kind"] != "Node":
            return self.patch(created, {"status": item["status"]}, subresource="status")
        return created

    def get(self, what: Named, key: str | None = None) -> Object | None:
        try:
            return self.request("GET", self.path(what, key))
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    def patch(self, what: Named, *key_and_patch: Any, subresource: str = "") -> Object:
        """A merge patch: `patch(pod, {...})` or `patch("pods", "name", {...})`."""
        *key, patch = key_and_patch
        subresource = subresource or ("status" if set(patch) == {"status"} else "")
        return self.request("PATCH", f"{self.path(what, *key)}/{subresource}".rstrip("/"), patch, MERGE)

    def delete(self, what: Named, key: str | None = None, grace: int = 0) -> None:
        """At once, unless given `grace`. It is no fault if the object has already gone."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        try:
            self.request("DELETE", self.path(what, key), options)
        except RefusedError as error:
            if error.status != 404:
                raise

    def listing(self, what: Named) -> Object:
        """The server's answer to a list of all namespaces, with each item's kind filled in."""
        answer = self.request("GET", self.path(what))
        header = {"apiVersion": answer["apiVersion"], "kind": answer["kind"].removesuffix("List")}
        return answer | {"items": [header | item for item in answer["items"]]}

    def watch(self, what: Named, version: str, seconds: int = 600) -> Iterator[Object]:
        """The events after `version`, until the server ends the stream."""
        url = f"{self._server}{self.path(what)}?watch=1&resourceVersion={version}&timeoutSeconds={seconds}"
        headers = {"Authorization": f"Bearer {self._token}"}
        response = self._pool.request("GET", url, headers=headers, preload_content=False)
        if response.status >= 400:
            raise RefusedError(response.status, f"watch of {what}")
        rest = b""
        try:
            for chunk in response.stream():
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(json.loads, lines)
        finally:
            response.close()

    def path(self, what: Named, key: str | None = None) -> str:
        kind, version, namespaced = self._resolve(what)
        root = f"/apis/{kind.group}/{version}" if kind.group else f"/api/{version}"
        if isinstance(what, dict):
            key = key_of({"metadata": {"name": ""} | what["metadata"]})
        if key is None:
            return f"{root}/{kind.plural}"
        namespace, _, name = key.rpartition("/")
        return root + (f"/namespaces/{namespace or 'default'}" if namespaced else "") + f"/{kind.plural}/{name}"

    def _resolve(self, what: Named) -> tuple[Kind, str, bool]:
        def look() -> tuple[Kind, str, bool] | None:
            found = next((entry for entry in self._served if _names(what, entry[0], entry[1])), None)
            if not found:
                self._served = list(self._discover())  # a custom resource is served a moment after its definition
            return found

        found = until(look, 20, lambda: f"the server has no {what}")
        assert found
        return found

    def _discover(self) -> Iterator[tuple[Kind, str, bool]]:
        accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
        headers = {"Authorization": f"Bearer {self._token}", "Accept": accept}
        for root in ("/api", "/apis"):
            for group in self._pool.request("GET", self._server + root, headers=headers).json()["items"]:
                for version in group["versions"]:
                    for entry in version.get("resources", ()):
                        name = (entry.get("responseKind") or {}).get("kind", "")
                        kind = Kind(group["metadata"].get("name", ""), name, entry["resource"])
                        yield kind, version["version"], entry["scope"] == "Namespaced"

    def list(self, what: Named) -> "list[Object]":
        return self.listing(what)["items"]


def _names(what: Named, kind: Kind, version: str) -> bool:
    if isinstance(what, dict):
        return (what["apiVersion"], what["kind"]) == (f"{kind.group}/{version}".lstrip("/"), kind.name)
    if isinstance(what, Kind):
        return (what.group, what.plural) == (kind.group, kind.plural)
    return what in (kind.plural, kind.name)
