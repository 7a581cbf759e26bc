"""Where the API server is and who we are, as the `kubernetes` package makes them out."""

import logging
import os
import ssl
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dispatcher.cluster.wire import Endpoint
from instances.errors import InputError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CHECK_EVERY = 10.0  # seconds. The package renews a token five minutes before it expires
_RELOAD_EVERY = 1.0  # seconds at least, however many requests are turned away

log = logging.getLogger(__name__)


class Credentials:
    """From the file named; or else from $KUBECONFIG, the pod's service account or ~/.kube/config, in that order."""

    def __init__(self, kubeconfig: str | os.PathLike[str] | None) -> None:
        self._file = os.fspath(kubeconfig) if kubeconfig is not None else os.environ.get("KUBECONFIG") or None
        if self._file is None and "KUBERNETES_SERVICE_HOST" not in os.environ:
            self._file = str(Path("~/.kube/config").expanduser())
        self._lock = threading.Lock()
        self._reloaded = float("-inf")
        self._load()

    def authorization(self) -> str | None:
        if time.monotonic() > self._checked + _CHECK_EVERY:
            with self._lock:
                if time.monotonic() > self._checked + _CHECK_EVERY:
                    try:
                        self._read_token()
                    except Exception as error:  # whatever a plugin or a half-written file may raise
                        log.warning("Cannot renew the token: %s", error)
        return self._authorization

    def reload(self) -> None:
        """After a 401: a token file or a certificate may have been replaced, and a plugin may have a new token."""
        with self._lock:
            if time.monotonic() > self._reloaded + _RELOAD_EVERY:
                try:
                    self._load()
                except InputError as error:
                    log.warning("Cannot renew the credentials: %s", error)
                self._reloaded = time.monotonic()

    def _load(self) -> None:
        if self._file is not None and not any(Path(p).expanduser().exists() for p in self._file.split(os.pathsep)):
            raise InputError(f"{self._file}: there is no such kubeconfig; name one with --kubeconfig")
        try:
            configuration, self.namespace = _in_pod() if self._file is None else _from_file(self._file)
            self.endpoint = _endpoint(configuration)
            self._configuration = configuration
            self._read_token()
        except Exception as error:  # the package checks little, so a malformed file may raise anything
            source = self._file or "the pod's service account"
            raise InputError(f"{source}: not a usable kubeconfig: {_cause(error)}") from error

    def _read_token(self) -> None:
        self._checked = time.monotonic()
        token = next((each.get("value") for each in self._configuration.auth_settings().values()), None)
        self._authorization: str | None = token.strip() if token else None


def _cause(error: Exception) -> str:
    if mark := getattr(error, "problem_mark", None):  # YAML's own message quotes the line, which may hold a secret
        return f"line {mark.line + 1} is not YAML"
    return " ".join(str(error).split())


def _in_pod() -> tuple[Any, str]:
    from kubernetes import client, config

    configuration = client.Configuration()
    config.load_incluster_config(configuration)
    return configuration, _POD_NAMESPACE.read_text().strip()


def _from_file(file: str) -> tuple[Any, str]:
    from kubernetes import client, config

    configuration = client.Configuration()
    configuration.host = ""
    config.load_kube_config(file, client_configuration=configuration, persist_config=False)
    _, current = config.list_kube_config_contexts(file)
    return configuration, current["context"].get("namespace") or "default"


def _endpoint(configuration: Any) -> Endpoint:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]  # the stubs lack it

    url = urlsplit(configuration.host)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError(f"the cluster's server is {configuration.host!r}, which is no http or https address")
    if url.scheme == "http":
        return Endpoint(url)
    context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # many clusters' authorities would fail it, and kubectl takes them
    if not configuration.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    direct = url.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass_environment(url.netloc)
    proxy = urlsplit(configuration.proxy) if configuration.proxy and not direct else None
    if proxy is not None and proxy.scheme != "http":
        raise ValueError(f"only http proxies can be used, and this one is {proxy.scheme}")
    return Endpoint(url, context, configuration.tls_server_name, proxy)
