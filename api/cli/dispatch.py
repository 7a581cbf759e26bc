import logging
import re
import signal
import threading
import time
from collections.abc import Callable
from typing import Annotated

import typer

from api.cli.terminal import write_out
from instances.errors import InputError, printable, quote

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_ADDRESS = re.compile(r"(?:(?:\[(?P<v6>[0-9a-fA-F:]+)\]|(?P<host>[A-Za-z0-9.-]*)):)?(?P<port>[0-9]{1,5})")


def dispatch(
    kubeconfig: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Default: $KUBECONFIG, the pod's service account, or ~/.kube/config."),
    ] = None,
    scheduler_name: Annotated[
        str, typer.Option(metavar="NAME", help="Place the pods that have this schedulerName.")
    ] = "berth",
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Topology, prices, pools, queues, policy and time limits.")
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Ask this `berth serve` for plans, follow its active policy, and solve here if it fails.",
        ),
    ] = None,
    server_token_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="Holds a write token for the server. Default: $BERTH_TOKEN.")
    ] = None,
    server_ca: Annotated[
        str | None, typer.Option(metavar="FILE", help="Trust these certificates for the server, not the system's.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Run one epoch, print what it did, and exit.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what would be done, and write nothing to the cluster.")
    ] = False,
    shadow: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only watch this other scheduler, and report how Berth differs.")
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="DIR", help="Save every epoch here, for replay.")] = None,
    metrics: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Serve /metrics, /healthz and /readyz. The default host is loopback."),
    ] = None,
    lease_namespace: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where the leader's Lease is. Default: the pod's, or the kubeconfig's."),
    ] = None,
    predict: Annotated[
        bool, typer.Option("--predict", help="Learn run times from the pods that succeed, for those that state none.")
    ] = False,
    forecast: Annotated[
        bool, typer.Option("--forecast", help="Keep free room usable by the sizes of pod that have been arriving.")
    ] = False,
    learned: Annotated[
        str | None, typer.Option(metavar="FILE", help="As --predict, starting from this model of `berth learn`.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="FILE", help="Keep what is learned here, across restarts and leaders.")
    ] = None,
) -> None:
    """Schedule pods on Kubernetes, beside its default scheduler.

    \b
    Example:
      berth dispatch --dry-run --once
      berth dispatch --config berth.yaml --metrics 9090
    """
    _check_name("--scheduler-name", scheduler_name, rf"{_LABEL}(\.{_LABEL})*")
    _check_name("--shadow", shadow, rf"{_LABEL}(\.{_LABEL})*")
    _check_name("--lease-namespace", lease_namespace, _LABEL)
    if shadow is not None and once:
        raise InputError("--shadow cannot be given with --once: it follows a scheduler until it is stopped")
    if server is None and (server_token_file is not None or server_ca is not None):
        raise InputError("--server-token-file and --server-ca are of use only with --server")
    if "" in (learned, history):
        raise InputError(f"{'--learned' if learned == '' else '--history'}: needs the name of a file")
    address = None if metrics is None else _address(metrics)

    from instances.importers.kubernetes.settings import load_settings

    settings = load_settings(config)
    asked = {"predict": predict, "forecast": forecast, "model": learned, "history": history}
    if given := {name: value for name, value in asked.items() if value}:
        settings = settings.model_copy(update={"learning": settings.learning.model_copy(update=given)})

    from dispatcher.service import Options, Service

    _log_to_stderr()
    options = Options(
        kubeconfig,
        scheduler_name,
        server,
        once,
        dry_run,
        shadow,
        data,
        address,
        lease_namespace,
        server_token_file,
        server_ca,
    )
    service = Service(options, settings, lambda text: write_out(text.encode()))
    _stop_on_signals(service.stop)
    service.run()


def _check_name(flag: str, name: str | None, pattern: str) -> None:
    if name is not None and not (len(name) <= 253 and re.fullmatch(pattern, name)):
        raise InputError(f"{flag}: {quote(name)} is not a Kubernetes name: use lower-case letters, digits and hyphens")


def _address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text)
    if not found or int(found["port"]) > 65535:
        raise InputError(f"--metrics: {quote(text)} is not a port or an address, like 9090 or 0.0.0.0:9090")
    return found["v6"] or found["host"] or "127.0.0.1", int(found["port"])


class _Lines(logging.Formatter):
    """Messages hold what others wrote in the cluster, which must not pass for further lines or terminal escapes."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
        return f"{when}.{int(record.msecs):03}Z {record.levelname.lower():7} {printable(record.message)}"


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler])
    for name in ("berth", "dispatcher"):
        logging.getLogger(name).setLevel(logging.INFO)


def _stop_on_signals(stop: Callable[[], None]) -> None:
    """The first asks for a clean exit, and the second ends the process there and then."""
    signals = (signal.SIGTERM, signal.SIGINT)

    def announce_and_stop() -> None:
        logging.getLogger("berth").info("Stopping")
        stop()

    def handle(*_: object) -> None:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)
        threading.Thread(target=announce_and_stop).start()  # the interrupted code may hold a lock that this needs

    for each in signals:
        signal.signal(each, handle)
