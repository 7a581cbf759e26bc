"""What Prometheus reads. Each service has a registry of its own."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from instances.store.records import Outcome

_SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_GAPS = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1)


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        route = ("method", "route")
        self._requests = Counter("berth_http_requests", "Requests answered.", (*route, "status"), registry=own)
        self._waits = Histogram("berth_http_request_seconds", "Time to answer.", route, buckets=_SECONDS, registry=own)
        self._phases = Histogram(
            "berth_phase_seconds", "Time in each phase of the work.", ("kind", "phase"), buckets=_SECONDS, registry=own
        )
        self._plans = Counter("berth_plans", "Plans made.", ("status",), registry=own)
        self._gaps = Histogram("berth_plan_gap", "Gaps that were proved; 0.01 is 1%.", buckets=_GAPS, registry=own)
        self._jobs = Gauge("berth_plan_jobs", "Jobs in the latest plan.", ("fate",), registry=own)

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._waits.labels(method, route).observe(seconds)

    def phases(self, kind: str, seconds: Mapping[str, float]) -> None:
        for phase, taken in seconds.items():
            self._phases.labels(kind, phase).observe(taken)

    def solved(self, outcome: Outcome, phases: Mapping[str, float] | None = None) -> None:
        self.phases("solve", phases or {})
        self._plans.labels(outcome.status).inc()
        if outcome.gap is not None:
            self._gaps.observe(outcome.gap)
        for fate in ("placed", "waiting", "evicted", "moved"):
            self._jobs.labels(fate).set(getattr(outcome, fate))
