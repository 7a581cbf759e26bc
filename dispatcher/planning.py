"""Gets each epoch its plan, in a time that suits how much there is to decide."""

import logging
import threading
import time
from collections.abc import Callable

from dispatcher.remote import BusyError, Server, ServerError
from instances.importers.kubernetes.settings import Settings
from instances.instance import Instance
from instances.plan import Plan
from optimizer import solving

_LEAST_SECONDS = 0.2
_SECONDS_PER_ROOT = 0.045  # by the cube root of the changes: a burst needs some search, and a cold queue little more
_CHANGES_PER_NODE = 8
_FIRST_REST, _LONGEST_REST = 5.0, 120.0  # seconds for which a server that has failed is left alone

log = logging.getLogger(__name__)


class Planner:
    def __init__(
        self, server: Server | str | None, settings: Settings, on_fallback: Callable[[], None] = lambda: None
    ) -> None:
        self.leisure: threading.Event | None = None  # if given, a solve has the whole time limit or until this is set
        self.policy: str | None = None  # the named policy that instances come with, for the server's records
        self._server = Server(server) if isinstance(server, str) else server
        self._most_seconds = settings.dispatch.time_limit
        self._on_fallback = on_fallback
        self._last: Plan | None = None
        self._jobs: set[str] = set()
        self._nodes: set[str] = set()
        self._rest, self._rested = 0.0, 0.0

    def warm_up(self) -> None:
        solving.warm_up(lambda: log.info("Compiling the solvers. This is done once, and can take a minute or two"))

    def plan(self, instance: Instance, previous: Plan | None = None, stop: threading.Event | None = None) -> Plan:
        """Starts from its own last plan unless given another. If none meets `policy.limits`, gives the nearest."""
        previous = previous or self._last
        seconds = self._time_limit(instance)
        stop = self.leisure or stop or threading.Event()
        plan = self._ask(instance, previous, seconds, stop) or _solve(instance, previous, seconds, stop)
        if plan.unmet_limits and not (self._last and self._last.unmet_limits):
            log.warning("%s. The nearest plan is carried out", solving.unmet_words(plan, proved=False))
        self._last = plan
        return plan

    def _time_limit(self, instance: Instance) -> float:
        """Jobs that were already waiting have been thought about, and must not hold up one that has just come."""
        jobs, nodes = set(instance.jobs_by_name), set(instance.nodes_by_name)
        changes = len(jobs ^ self._jobs) + (_CHANGES_PER_NODE * len(nodes ^ self._nodes) if self._nodes else 0)
        self._jobs, self._nodes = jobs, nodes
        if self.leisure:
            return self._most_seconds
        return min(_LEAST_SECONDS + _SECONDS_PER_ROOT * max(changes - 1, 0) ** (1 / 3), self._most_seconds)

    def _ask(self, instance: Instance, previous: Plan | None, seconds: float, stop: threading.Event) -> Plan | None:
        if self._server is None:
            return None
        if time.monotonic() >= self._rested:
            try:
                plan = self._server.plan(instance, previous, seconds, stop, self.policy)
            except BusyError as error:  # it works, so the rest doesn't grow
                rest = min(error.seconds, _LONGEST_REST)
                self._rested = time.monotonic() + rest
                log.warning("Solving in process for %.0f s: %s is busy", rest, self._server.address)
            except ServerError as error:
                if stop.is_set():
                    return None
                self._rest = min(max(2 * self._rest, _FIRST_REST), _LONGEST_REST)
                self._rested = time.monotonic() + self._rest
                log.warning("Solving in process for %.0f s: %s failed: %s", self._rest, self._server.address, error)
            else:
                if self._rest:
                    log.info("Solving on %s again", self._server.address)
                self._rest = 0.0
                return plan
        self._on_fallback()
        return None


def _solve(instance: Instance, previous: Plan | None, seconds: float, stop: threading.Event) -> Plan:
    try:
        return solving.solve(instance, time_limit=seconds, previous=previous, stop=_Heeding(stop))
    except solving.LimitError as error:
        return error.plan


class _Heeding(threading.Event):
    """A solver sets its stop when it fails, which must not stop the dispatcher too."""

    def __init__(self, other: threading.Event) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or self._other.is_set()
