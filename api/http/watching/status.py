"""The service as it stands: one document, which the gauges repeat."""

from collections.abc import Callable, Iterator

from fastapi import FastAPI
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field

from api.http.keeper import StoreHealth


class LaneStatus(BaseModel):
    workers: int
    busy: int
    queued: int
    capacity: int = Field(description="Requests that may wait before the next gets 429.")


class Limits(BaseModel):
    body_bytes: int
    unpacked_bytes: int
    time_limit: float
    work_limit: float


class Tokens(BaseModel):
    required: bool
    current: bool = Field(description="False while their file is refused, and an earlier one holds.")


class Standing(BaseModel):
    version: str
    ready: bool
    lanes: dict[str, LaneStatus] = Field(description="The workers and the queue for each kind of work.")
    queued_bytes: int
    replaced: dict[str, int] = Field(description="Workers replaced since the service started, by cause.")
    hurried: int = Field(description="Solves ended early, to make room for another.")
    rescued: int = Field(description="Requests that lost their worker, and got its last plan or another try.")
    refused: int = Field(description="Requests that got 429.")
    store: StoreHealth
    tokens: Tokens
    limits: Limits


def standing_of(app: FastAPI) -> Standing:
    settings, tokens = app.state.settings, app.state.tokens
    if tokens:
        tokens.refresh()
    return Standing(
        version=app.version,
        store=app.state.keeper.health,
        tokens=Tokens(required=tokens is not None, current=tokens is None or tokens.fault is None),
        limits=Limits(
            body_bytes=settings.max_body_bytes,
            unpacked_bytes=settings.max_unpacked_bytes,
            time_limit=settings.max_time_limit,
            work_limit=settings.max_work_limit,
        ),
        **app.state.pool.status(),
    )


class Gauges(Collector):
    """Read when Prometheus asks, so they cost a request nothing."""

    def __init__(self, standing: Callable[[], Standing]) -> None:
        self._standing = standing

    def collect(self) -> Iterator[Metric]:
        now = self._standing()
        gauge, counter, store = GaugeMetricFamily, CounterMetricFamily, now.store
        yield _by(gauge("berth_build", "The version that runs.", labels=["version"]), {now.version: 1})
        yield gauge("berth_ready", "1 once solves run at full speed.", now.ready)
        for name, field, meaning in (
            ("berth_workers", "workers", "Worker processes."),
            ("berth_workers_busy", "busy", "Workers that have a task."),
            ("berth_queue_length", "queued", "Tasks that wait for a worker."),
            ("berth_queue_capacity", "capacity", "Tasks that may wait."),
        ):
            yield _by(gauge(name, meaning, labels=["lane"]), {k: getattr(lane, field) for k, lane in now.lanes.items()})
        yield gauge("berth_queue_bytes", "Bodies in hand.", now.queued_bytes)
        yield counter("berth_queue_refused", "Requests that got 429.", now.refused)
        yield _by(counter("berth_workers_replaced", "Workers replaced.", labels=["cause"]), now.replaced)
        yield counter("berth_tasks_hurried", "Solves ended early, to make room.", now.hurried)
        yield counter("berth_tasks_rescued", "Tasks that lost their worker.", now.rescued)
        yield gauge("berth_store_up", "1 while the store takes writes.", store.ok)
        writes = {"kept": store.kept, "not_kept": store.not_kept}
        yield _by(counter("berth_store_writes", "Writes to the store.", labels=["result"]), writes)
        yield gauge("berth_store_backlog", "Writes under way or waiting.", store.backlog)
        yield gauge("berth_store_bytes", "What retention counts.", store.bytes)
        yield gauge("berth_tokens_current", "0 while the tokens' file is refused.", now.tokens.current)


def _by(family: GaugeMetricFamily | CounterMetricFamily, values: dict[str, int]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
