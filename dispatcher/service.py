"""One dispatcher from start to exit: its parts put together, started in the quickest order, and shut down."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from dispatcher.active_policy import ActivePolicy
from dispatcher.cluster.api import Api, ApiError
from dispatcher.cluster.lease import Lease
from dispatcher.cluster.mirror import Mirror
from dispatcher.planning import Planner
from dispatcher.remote import Server
from dispatcher.running import Loop, Parts
from dispatcher.telling.journal import Journal
from dispatcher.telling.metrics import Metrics
from dispatcher.telling.notices import Notices
from instances.errors import InputError, counted
from instances.importers.kubernetes.objects import NODE, POD
from instances.importers.kubernetes.reader import Reader
from instances.importers.kubernetes.settings import Settings

# Seconds for which a fault at the start is put up with. A server that is just starting refuses everyone for a moment.
_PATIENCE = {401: 3.0, 403: 3.0, 404: 0.0}
_USUAL_PATIENCE = 30.0
_FLUSH_SECONDS = 3.0
_FLUSH_SECONDS_ONCE = 60.0
_FIT_SECONDS_ONCE = 120.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    kubeconfig: str | None = None
    scheduler_name: str = "berth"
    server: str | None = None
    once: bool = False
    dry_run: bool = False
    shadow: str | None = None
    data: str | None = None
    metrics: tuple[str, int] | None = None
    lease_namespace: str | None = None
    server_token_file: str | None = None
    server_ca: str | None = None


class Service:
    def __init__(self, options: Options, settings: Settings, show: Callable[[str], None]) -> None:
        self._options, self._settings, self._show = options, settings, show
        self._stop, self._warm = threading.Event(), threading.Event()
        self._loop: Loop | None = None

    def stop(self) -> None:
        """From another thread. The gangs that are being bound are finished first."""
        self._stop.set()
        if self._loop:
            self._loop.wake()

    def run(self) -> None:
        try:
            with ExitStack() as exits:
                self._run(self._assemble(exits), exits)
        except ApiError as error:
            refused = "the API server does not accept the credentials: " if error.status == 401 else ""
            raise InputError(f"{refused}{error}") from error

    def _assemble(self, exits: ExitStack) -> Parts:
        options, metrics = self._options, Metrics()
        exits.callback(metrics.close)
        server = (
            None if options.server is None else Server(options.server, options.server_token_file, options.server_ca)
        )
        planner = Planner(server, self._settings, metrics.fell_back)
        api = Api(options.kubeconfig, dry_run=options.dry_run or options.shadow is not None)
        api.on_error = metrics.api_error
        mirror = Mirror(api)
        exits.callback(mirror.stop)
        kept = self._settings.dispatch.journal_age, self._settings.dispatch.journal_size
        journal = None if options.data is None else Journal(options.data, *kept, metrics, options.dry_run)
        reader = Reader(self._settings, options.shadow or options.scheduler_name)
        parts = Parts(api, mirror, reader, planner, metrics, journal, policy=ActivePolicy(server) if server else None)
        if self._settings.learning.is_on:
            parts = self._with_student(parts)
        if options.metrics:
            self._serve(parts, *options.metrics)
        if api.dry_run:
            return parts
        namespace = options.lease_namespace or api.namespace
        lease = Lease(api, namespace, options.scheduler_name, self._settings.dispatch.lease_seconds)
        exits.callback(lambda: lease.close(release=self._loop is None or self._loop.is_settled()))
        if parts.student:
            parts.student.may_save = lease.is_held
        return parts._replace(lease=lease, notices=Notices(api, mirror, options.scheduler_name, metrics))

    def _with_student(self, parts: Parts) -> Parts:
        from dispatcher.learning.student import Student

        followed = self._options.shadow or self._options.scheduler_name
        student = Student(parts.mirror, self._settings, followed, parts.metrics.learning())
        student.may_save = lambda: not self._options.dry_run  # it may have been given a live dispatcher's file
        return parts._replace(reader=student.reader, student=student)

    def _run(self, parts: Parts, exits: ExitStack) -> None:
        exits.callback(self._flush, parts)
        if parts.lease:
            parts.lease.start()  # before the first list, which then need not be made again
        if self._options.shadow is None:
            self._loop = Loop(parts, self._stop, self._show)
        parts.mirror.start()
        if parts.student:
            exits.callback(parts.student.close)
            if not self._options.once:
                parts.student.start()
        threading.Thread(target=self._warm_up, args=[parts.planner], name="warm-up", daemon=True).start()
        if parts.policy:
            exits.callback(parts.policy.close)
            parts.policy.start(self._loop.wake if self._loop else lambda: None)
        if not self._await_start(parts):
            return
        gc.freeze()  # or each full collection scans every module, in the middle of some epoch
        log.info("%s", self._greeting(parts))
        if parts.student and self._options.once:
            parts.student.study(wait=_FIT_SECONDS_ONCE)
        if self._loop is None:
            self._follow(parts)
        elif self._options.once:
            self._loop.once()
        else:
            self._loop.run()

    def _serve(self, parts: Parts, host: str, port: int) -> None:
        def is_healthy() -> bool:
            return self._loop is None or self._loop.is_healthy()

        def is_ready() -> bool:
            return parts.mirror.in_sync and self._warm.is_set() and not self._stop.is_set()

        try:
            port = parts.metrics.serve(host, port, is_healthy, is_ready)
        except OSError as error:
            raise InputError(f"--metrics: cannot listen on {host}:{port}: {error.strerror or error}") from error
        log.info("Metrics and probes are on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    def _warm_up(self, planner: Planner) -> None:
        try:
            planner.warm_up()
        finally:
            self._warm.set()  # if it failed, so will each epoch, aloud

    def _await_start(self, parts: Parts) -> bool:
        """A fault that is there from the start is most likely a mistake, so it is fatal. Later ones never are."""
        since, told = time.monotonic(), False
        while not self._stop.is_set():
            fault = parts.mirror.fault or (parts.lease.fault if parts.lease else None)
            if fault is None:
                if parts.mirror.wait(0.1) and self._warm.wait(0.1):
                    return True
                continue
            if self._options.once or time.monotonic() > since + _PATIENCE.get(fault.status, _USUAL_PATIENCE):
                raise fault
            if not told and fault.status not in _PATIENCE:
                log.warning("Trying again for %.0f s: %s", _USUAL_PATIENCE, fault)
                told = True
            self._stop.wait(0.1)
        return False

    def _greeting(self, parts: Parts) -> str:
        options, objects = self._options, parts.mirror.snapshot()
        role = "Shadowing" if options.shadow else "Dry run of" if options.dry_run else "Running as"
        size = f"{counted(len(objects[NODE]), 'node')} and {counted(len(objects[POD]), 'pod')}"
        return f"{role} the scheduler {parts.reader.scheduler_name} on {parts.api.address}, which has {size}"

    def _follow(self, parts: Parts) -> None:
        from dispatcher.shadowing.shadow import Shadow

        followed = self._options.shadow or ""
        shadow = Shadow(parts.mirror, parts.reader, parts.planner, followed, parts.metrics, parts.journal)
        shadow.take_up_policy = parts.take_up_policy
        shadow.run(self._stop)
        self._show(f"{shadow.summary().rstrip()}\n")

    def _flush(self, parts: Parts) -> None:
        seconds = _FLUSH_SECONDS if self._stop.is_set() else _FLUSH_SECONDS_ONCE
        for writer in (parts.notices, parts.journal):
            if writer:
                writer.flush(seconds)
                writer.close()
