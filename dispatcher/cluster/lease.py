"""Leader election on a Lease, which also carries the pause switch.

Times written in the Lease are never compared with ours: a lease has lapsed when we ourselves have seen it go
unrenewed for its whole duration. A leader stops writing halfway through that, and the server gives up each of its
writes before the end, so that none can land once another leads.
"""

import logging
import secrets
import socket
import threading
import time
from datetime import UTC, datetime

from dispatcher.cluster.api import Api, ApiError
from instances.importers.kubernetes.objects import PREFIX, Kind, Object

LEASE = Kind("coordination.k8s.io", "Lease", "leases")
PAUSED = f"{PREFIX}paused"

# As parts of the lease's duration.
_FENCE = 0.5
_WRITE_TIMEOUT = 0.4
_RENEW_EVERY = 1 / 8

log = logging.getLogger(__name__)


class Lease:
    """From its making on, `api` writes only while this is held."""

    def __init__(self, api: Api, namespace: str, name: str, seconds: int = 15) -> None:
        self.key = f"{namespace}/{name}"
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.holder = ""  # as last seen
        self.term = 0  # how many times we have begun to lead
        self.is_paused = False
        self.fault: ApiError | None = None
        self._api, self._seconds = api, seconds
        self._fence = self._lapses = float("-inf")
        self._renewal: tuple[str, str | None] | None = None
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="lease", daemon=True)
        api.may_write, api.write_timeout = self.is_held, _WRITE_TIMEOUT * seconds

    def is_held(self) -> bool:
        return time.monotonic() < self._fence

    def start(self) -> None:
        """Returns after the first attempt, so that a free lease is ours already."""
        self.attempt()
        self._thread.start()

    def close(self, release: bool = True) -> None:
        """Release it only if no write of ours can still be on its way. Another may then lead at once."""
        self._over.set()
        if self._thread.is_alive():
            self._thread.join(self._api.write_timeout)
        self._fence = float("-inf")
        if release and self.holder == self.identity:
            try:
                if (lease := self._api.find(LEASE, self.key)) and lease["spec"].get("holderIdentity") == self.identity:
                    self._write(lease, holderIdentity="", renewTime=_now())
                    log.info("Released the lease %s", self.key)
            except ApiError as error:
                log.warning("Could not release the lease %s, so it will lapse: %s", self.key, error)

    def attempt(self) -> None:
        """Takes the lease or renews it, if that can be done now."""
        try:
            self._take_or_renew()
            self.fault = None
        except ApiError as error:
            if error.status != 409:  # someone else wrote first, and the next attempt will show who
                self.fault = ApiError(error.status, error.reason, self._explained(error))

    def _keep(self) -> None:
        while not self._over.wait(_RENEW_EVERY * self._seconds / (1 if self.is_held() else 2)):
            try:
                self.attempt()
            except Exception:
                log.exception("The lease %s could not be renewed", self.key)

    def _take_or_renew(self) -> None:
        lease = self._api.find(LEASE, self.key)
        if lease is not None:
            self._observe(lease)
        if self.holder not in ("", self.identity):  # even if the Lease has been deleted: its holder may not know
            self._fence = float("-inf")
            if time.monotonic() < self._lapses:
                return
        lease = lease or self._blank()
        terms: Object = {"holderIdentity": self.identity, "leaseDurationSeconds": self._seconds, "renewTime": _now()}
        if lease["spec"].get("holderIdentity") != self.identity:
            self._fence = float("-inf")
            terms |= {"acquireTime": _now(), "leaseTransitions": lease["spec"].get("leaseTransitions", -1) + 1}
        sent = time.monotonic()
        self._write(lease, **terms)
        self.holder = self.identity
        if not self.is_held():
            self.term += 1
        if not self._over.is_set():
            self._fence = sent + _FENCE * self._seconds

    def _observe(self, lease: Object) -> None:
        spec = lease.setdefault("spec", {})
        switch = lease["metadata"].get("annotations", {}).get(PAUSED, "false")
        self.is_paused = switch.strip().lower() not in ("false", "no", "off", "0", "")
        self.holder = spec.get("holderIdentity") or ""
        if (renewal := (self.holder, spec.get("renewTime"))) != self._renewal:
            self._renewal = renewal
            self._lapses = time.monotonic() + spec.get("leaseDurationSeconds", self._seconds)

    def _blank(self) -> Object:
        namespace, _, name = self.key.partition("/")
        metadata = {"name": name, "namespace": namespace, "annotations": {PAUSED: "true"} if self.is_paused else {}}
        return {"apiVersion": f"{LEASE.group}/v1", "kind": LEASE.name, "metadata": metadata, "spec": {}}

    def _write(self, lease: Object, **terms: object) -> None:
        """The version in it makes this fail if anyone has written since we read."""
        stored = "resourceVersion" in lease["metadata"]
        path = self._api.path(LEASE, self.key if stored else f"{lease['metadata']['namespace']}/")
        self._api.send("PUT" if stored else "POST", path, lease | {"spec": lease["spec"] | terms}, fenced=False)

    def _explained(self, error: ApiError) -> str:
        if error.status == 403:
            return f"needs the right to get, create and update the lease {self.key} (see --lease-namespace): {error}"
        return f"cannot hold the lease {self.key}: {error}" if error.status not in (0, 401) else error.message


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
