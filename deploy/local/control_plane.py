"""Real etcd, kube-apiserver and kube-controller-manager, on loopback."""

import base64
import contextlib
import json
import secrets
import socket
import subprocess
from pathlib import Path
from typing import Self

import urllib3

from deploy.local.chart import render
from deploy.local.client import Client, RefusedError, until
from deploy.local.programs import Process, Processes, program
from instances.importers.kubernetes.objects import Object

NAMESPACE = "berth"
CONTROLLERS = "job,disruption,garbagecollector,resourceclaim-controller"
GATES = "--feature-gates=DRAConsumableCapacity=true"
RIGHTS = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
SERVERS_OWN = (b"/kube-system/", b"/registry/ranges/", b"/registry/apiregistration.k8s.io/", b"/registry/ipaddresses/")


class ControlPlane:
    """`kubeconfig` is the chart's service account, and `shadow_kubeconfig` its read-only one."""

    def __init__(self) -> None:
        self.processes = Processes()
        self.folder = self.processes.folder
        self._etcd, self._peer, self._port = _free_ports(3)
        self.server = f"https://127.0.0.1:{self._port}"
        self.token = secrets.token_hex(16)
        self.authority = self.folder / "apiserver.crt"
        self.admin_kubeconfig = self._write_kubeconfig("admin", self.token, "default")

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.processes.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.processes.close()

    def client(self) -> Client:
        return Client(self.server, self.authority, self.token)

    def start_api_server(self) -> None:
        key = self.folder / "accounts.key"
        self._api_server = self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd}",
            f"--secure-port={self._port}",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.server}",
            "--authorization-mode=RBAC",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # Endpoints can't hold a loopback address
            "--service-cluster-ip-range=10.0.0.0/24",
            # These three wait on controllers that don't run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            GATES,
        )
        until(self._is_ready, 180, lambda: self._api_server.output[-2000:])

    def stop_api_server(self) -> None:
        self._api_server.end()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def restart_controllers(self) -> None:
        """This ends their back-offs: for a lost API server, and a Job's before it makes a failed pod again."""
        self._controllers.end()
        self._start_controllers()

    def start_scheduler(self, profile: Object | None = None, **more: object) -> Process:
        """The real kube-scheduler, as an administrator, with its client's rate limits out of the way."""
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.admin_kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": "default-scheduler"} | (profile or {})],
        }
        path = self.folder / "scheduler.json"
        path.write_text(json.dumps(config | more))
        return self._spawn("kube-scheduler", f"--config={path}", "--secure-port=0", GATES)

    def empty(self) -> None:
        """Removes all that was created since the start. It goes through etcd, where no finalizer can hold it up."""
        everything = {"key": _encoded(b"/registry/"), "range_end": _encoded(b"/registry0"), "keys_only": True}
        while True:
            found = self._ask_etcd("range", everything | {"min_create_revision": self._pristine + 1}).get("kvs", ())
            keys = [one["key"] for one in found if not any(own in base64.b64decode(one["key"]) for own in SERVERS_OWN)]
            if not keys:
                return
            self._ask_etcd("txn", {"success": [{"request_delete_range": {"key": key}} for key in keys]})

    def _start(self) -> None:
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        make_key = [program("openssl"), "genrsa", "-out", str(self.folder / "accounts.key"), "2048"]
        subprocess.run(make_key, check=True, capture_output=True)
        self._start_etcd()
        self.start_api_server()
        self._start_controllers()
        self.client().create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        self.kubeconfig = self._install_rights("berth")
        self.shadow_kubeconfig = self._install_rights("berth-shadow", "mode=shadow")
        self._pristine = int(self._ask_etcd("range", {"key": _encoded(b"/")})["header"]["revision"])

    def _start_controllers(self) -> None:
        self._controllers = self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.admin_kubeconfig}",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
            GATES,
        )

    def _start_etcd(self) -> None:
        clients, peers = f"http://127.0.0.1:{self._etcd}", f"http://127.0.0.1:{self._peer}"
        self._spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--max-txn-ops=100000",
            "--unsafe-no-fsync",
        )

    def _install_rights(self, release: str, *values: str) -> Path:
        client = self.client()
        for item in render(release, NAMESPACE, *values):
            if item["kind"] in RIGHTS:
                client.create(item)
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{release}/token"
        token = client.request("POST", path, {"spec": {"expirationSeconds": 30 * 86400}})["status"]["token"]
        return self._write_kubeconfig(release, token, NAMESPACE)

    def _write_kubeconfig(self, user: str, token: str, namespace: str) -> Path:
        cluster = {"server": self.server, "certificate-authority": str(self.authority)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user, "namespace": namespace}}],
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
        }
        path = self.folder / f"{user}.kubeconfig"
        path.write_text(json.dumps(config, indent=1))
        return path

    def _spawn(self, name: str, *flags: str) -> Process:
        return self.processes.start(name, [program(name), *flags])

    def _is_ready(self) -> bool:
        if self._api_server.poll() is not None:
            raise RuntimeError(f"kube-apiserver ended:\n{self._api_server.output[-2000:]}")
        try:
            client = self.client()
            return all(client.request("GET", path) is not None for path in ("/readyz", "/api/v1/namespaces/default"))
        except (OSError, RefusedError, urllib3.exceptions.HTTPError):
            return False

    def _ask_etcd(self, call: str, body: Object) -> Object:
        response = urllib3.request("POST", f"http://127.0.0.1:{self._etcd}/v3/kv/{call}", json=body, timeout=60)
        if response.status != 200:
            raise RefusedError(response.status, response.data.decode())
        return response.json()


def _encoded(key: bytes) -> str:
    return base64.b64encode(key).decode()


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
