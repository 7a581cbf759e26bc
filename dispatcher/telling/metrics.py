"""Prometheus metrics, and the probes that are served beside them."""

import collections
import math
import socket
import threading
import time
from collections.abc import Callable, Mapping
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    MetricsHandler,
    ProcessCollector,
    disable_created_metrics,
)

from dispatcher.epoch import Epoch
from dispatcher.telling.demand import demand
from optimizer.report.words import score_gap

ZERO_KEPT = 3600  # seconds for which a series that no longer applies still reads 0
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class _Census:
    """A gauge whose series are all set together. One that is left out falls to 0, or its readers would not notice."""

    def __init__(self, gauge: Gauge) -> None:
        self._gauge, self._seen, self._lock = gauge, dict[tuple[str, ...], float](), threading.Lock()

    def set(self, values: Mapping[tuple[str, ...], float]) -> None:
        with self._lock:
            now = time.monotonic()
            self._seen |= dict.fromkeys(values, now)
            for labels, seen in list(self._seen.items()):
                self._gauge.labels(*labels).set(round(values.get(labels, 0), 6))
                if now - seen > ZERO_KEPT:
                    self._gauge.remove(*labels)
                    del self._seen[labels]


class LearningMetrics:
    """Only a dispatcher that learns has these."""

    def __init__(self, counter: Callable[..., Counter], gauge: Callable[..., Gauge]) -> None:
        self.predicting = gauge("predicting", "1 if a model of run times is in use.")
        self.jobs_predicted = gauge("jobs_predicted", "Jobs of the last epoch whose run times were predicted.")
        self.checked = counter("predictions_checked", "Runs that ended, against their upper run time.", "result")
        self.coverage = gauge("prediction_coverage_ratio", "The share of recent runs within their upper run time.")
        self.error = gauge("prediction_error_factor", "By what factor recent predictions were typically out.")
        self.runs = counter("runs_seen", "Pods and gangs that have ended.", "result")
        self.history_runs = gauge("history_runs", "Runs in the history.")
        self.refits = counter("refits", "Fits of the model of run times.", "result")
        self.saves = counter("history_saves", "Attempts to write the history.", "result")
        self.expected_shapes = gauge("expected_shapes", "Shapes of pod in the forecast; 0 with no forecast.")
        self.coverage.set(math.nan)
        self.error.set(math.nan)
        for result in ("covered", "overran"):
            self.checked.labels(result)
        for each in (self.refits, self.saves):
            each.labels("failed")


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # they would double the series
        self.registry = CollectorRegistry()
        self._server: ThreadingHTTPServer | None = None
        self._learning: LearningMetrics | None = None
        ProcessCollector(registry=self.registry)
        counter, gauge = self._counter, self._gauge
        self._epochs = counter("epochs", "Epochs run.")
        self._failures = counter("epoch_failures", "Epochs that ended in an error.")
        self._last_epoch = gauge("last_epoch_timestamp_seconds", "When the last epoch began.")
        self._steps = Histogram(
            "berth_step_seconds", "Time of each step of an epoch.", ["step"], registry=self.registry, buckets=_SECONDS
        )
        self._optimal = gauge("plan_optimal", "1 if the last plan is proved optimal.")
        self._score_gap = gauge("plan_score_gap_ratio", "How far the last plan's score is above its bound, at most.")
        self._waiting_gap = gauge("plan_waiting_gap", "The weight left waiting by the last plan, less its bound.")
        self._bound = counter("pods_bound", "Pods bound.")
        self._evicted = counter("pods_evicted", "Pods evicted.")
        self._waiting = _Census(gauge("pods_waiting", "Pods that wait.", "reason"))
        self._demand = (
            _Census(gauge("gpus_waited_for", "GPUs to add, each under its best type.", "gpu_type", "queue")),
            _Census(gauge("gpus_usable", "The same GPUs, under every type that would do.", "gpu_type", "queue")),
            _Census(gauge("gpus_held_back", "GPUs of waiting pods that ask for no new node.", "queue", "reason")),
        )
        self._leader = gauge("leader", "1 if this dispatcher leads.")
        self._paused = gauge("paused", "1 if dispatching is paused.")
        self._fallbacks = counter("solve_fallbacks", "Epochs solved in process because the server gave no plan.")
        self._api_errors = counter("api_errors", "Failed calls to the API server; status 0 is no answer.", "status")
        self.notices = counter("notices", "Conditions and events for pods.", "kind", "result")
        self.journal_epochs = counter("journal_epochs", "Epochs handed to the journal.", "result")
        self.journal_bytes = gauge("journal_bytes", "What the journal takes on disk.")
        self.shadow_decisions = counter("shadow_decisions", "The followed scheduler's decisions on pods.", "outcome")
        self.shadow_comparisons = counter("shadow_comparisons", "How Berth's plans compare with them.", "verdict")
        self.shadow_difference = gauge("shadow_difference", "Berth's figure less theirs, summed.", "objective")
        self._score_gap.set(math.nan)
        self._waiting_gap.set(math.nan)

    def learning(self) -> LearningMetrics:
        self._learning = self._learning or LearningMetrics(self._counter, self._gauge)
        return self._learning

    def observe(self, epoch: Epoch) -> None:
        if self._learning:
            self._learning.jobs_predicted.set(len(epoch.reading.predicted))
        self._epochs.inc()
        self._last_epoch.set(epoch.began)
        for step, seconds in epoch.seconds.items():
            self._steps.labels(step).observe(seconds)
        self._bound.inc(len(epoch.bound))
        self._evicted.inc(len(epoch.evicted))
        self._waiting.set(collections.Counter((wait.reason.code,) for wait in epoch.waits))
        for census, values in zip(self._demand, demand(epoch), strict=True):
            census.set(values)
        if plan := epoch.plan:
            score, waiting = plan.bounds.score, plan.bounds.waiting
            self._optimal.set(plan.status == "optimal")
            self._score_gap.set(math.nan if score is None else score_gap(plan.score, score))
            self._waiting_gap.set(math.nan if waiting is None else max(plan.objectives["waiting"] - waiting, 0))

    def leader(self, leads: bool) -> None:
        """One that does not lead reports nothing waiting, so that a sum over all dispatchers is right."""
        self._leader.set(leads)
        if not leads:
            for census in (self._waiting, *self._demand):
                census.set({})

    def paused(self, paused: bool) -> None:
        self._paused.set(paused)

    def fell_back(self) -> None:
        self._fallbacks.inc()

    def api_error(self, status: int) -> None:
        self._api_errors.labels(status).inc()

    def epoch_failed(self) -> None:
        self._failures.inc()

    def serve(
        self, host: str, port: int, healthy: Callable[[], bool] = lambda: True, ready: Callable[[], bool] = lambda: True
    ) -> int:
        """Answers /metrics, /healthz and /readyz in the background. Returns the port, which 0 leaves to the system."""
        probes = {"/healthz": healthy, "/readyz": ready}

        class Handler(MetricsHandler):
            registry, timeout = self.registry, 10

            def do_GET(self) -> None:
                if (path := self.path.partition("?")[0]) == "/metrics":
                    super().do_GET()
                    return
                status = 404 if path not in probes else 200 if probes[path]() else 503
                self.send_response(status)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(f"{self.responses[status][0]}\n".encode())

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

            def handle_error(self, request: Any, client_address: Any) -> None:
                """A prober that hangs up is no news."""

        self._server = Server((host, port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name="metrics", daemon=True).start()
        return self._server.server_port

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"berth_{name}", description, labels, registry=self.registry)

    def _gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(f"berth_{name}", description, labels, registry=self.registry)
