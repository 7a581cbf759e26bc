"""The config file: what a cluster's objects don't say, and how the dispatcher behaves."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from instances.cluster import Dataset, GpuType
from instances.decoding import read_file, to_text
from instances.documents import read_as
from instances.errors import from_source, quote
from instances.fields import EMPTY, Amount, Count, Duration, Labels, Model, Name, NonNegative, Positive
from instances.importers.kubernetes.devices.cards import SORTS
from instances.instance import Instance, Slowdowns
from instances.limits import MAX_GPUS, MAX_NODES
from instances.policy import Policy
from instances.quotas import Queue
from instances.selectors import Taint
from instances.validation import validated

_MAX_POOL_SIZE = 10_000
_ONLY_COMMENTS = re.compile(r"(?:\s|#[^\n]*+)*+")
_POLICY_DEFAULTS = {"ageing": 3600.0, "reservations": True}
_AS_IN_AN_INSTANCE = ("gpu_types", "datasets", "slowdowns", "queues", "policy")


class NodeFacts(Model):
    """Figures for the nodes that meet all of `instance_type`, `labels` and `spot`."""

    instance_type: Name | None = None
    labels: Labels = EMPTY
    spot: bool | None = None
    price: NonNegative | None = None
    interruptions_per_hour: NonNegative | None = None
    power: NonNegative | None = None
    cpu_speed: Positive | None = None


class Pool(Model):
    """Like nodes that an autoscaler can add. `selector` tells the ones that it has already; by default `labels` do."""

    max: Annotated[Count, Field(le=_MAX_POOL_SIZE)]
    allocatable: Annotated[dict[Name, Amount], Field(min_length=1)]
    labels: Labels = EMPTY
    selector: Labels = EMPTY
    taints: tuple[Taint, ...] = ()
    boot_time: Duration = 180.0

    @model_validator(mode="after")
    def _can_be_recognised(self) -> Self:
        if not (self.selector or self.labels):
            raise ValueError("needs `labels` or a `selector`, to tell which of the cluster's nodes are its own")
        for key, value in self.selector.items():
            if self.labels.get(key, value) != value:
                raise ValueError(f"`selector` and `labels` disagree on {quote(key)}")
        return self

    @field_validator("allocatable")
    @classmethod
    def _is_as_on_a_node(cls, allocatable: dict[str, float]) -> dict[str, float]:
        if not allocatable.keys().isdisjoint(("gpu", "gpus")):
            raise ValueError("name accelerators as a node does, such as nvidia.com/gpu")
        for name in SORTS.keys() & allocatable.keys():
            if allocatable[name] % 1 or allocatable[name] > MAX_GPUS:
                raise ValueError(f"{name} must be a whole number of at most {MAX_GPUS:,}")
        return allocatable


class Dispatch(Model):
    time_limit: Annotated[Duration, Field(gt=0)] = 5.0
    interval: Annotated[Duration, Field(gt=0)] = 30.0  # between epochs, when nothing changes
    lease_seconds: Annotated[int, Field(strict=True, ge=2, le=3600)] = 15
    moves: bool = False
    gang_timeout: Duration = 300.0  # for completing a gang that has never been whole
    repair_timeout: Duration | None = None  # for one that has
    preempt_bare_pods: bool = True
    journal_age: Annotated[Duration, Field(gt=0)] = 7 * 86400.0
    journal_size: Amount = 2**30
    evictions_per_minute: Positive = 60.0  # pods
    eviction_burst: Annotated[int, Field(strict=True, ge=1)] = 64
    exit_timeout: Duration = 120.0  # for a pod to go after its grace period, and for a moved one to come back
    retry_after: Annotated[Duration, Field(gt=0)] = 30.0  # a refused bind or eviction
    launch_timeout: Annotated[Duration, Field(gt=0)] = 900.0
    pool_backoff: Duration = 1800.0  # how long a pool is left out after a launch has timed out


class Learning(Model):
    predict: bool = False
    forecast: bool = False
    model: Name | None = None  # a file, as is `history`
    history: Name | None = None
    quantile: Annotated[float, Field(strict=True, ge=0.5, le=0.99)] = 0.9

    @property
    def predicts(self) -> bool:
        return self.predict or self.model is not None

    @property
    def is_on(self) -> bool:
        return self.predicts or self.forecast or self.history is not None


class Settings(Model):
    topology: tuple[Name, ...] | None = None  # None: the usual labels, as far as the nodes have them
    gpu_types: dict[Name, GpuType] = EMPTY
    nodes: tuple[NodeFacts, ...] = ()
    pools: dict[Annotated[Name, Field(max_length=63)], Pool] = EMPTY
    datasets: dict[Name, Dataset] = EMPTY
    slowdowns: Slowdowns = EMPTY
    queues: dict[Name, Queue] = EMPTY
    policy: Policy = Policy().model_copy(update=_POLICY_DEFAULTS)
    dispatch: Dispatch = Dispatch()
    learning: Learning = Learning()

    @field_validator("policy")
    @classmethod
    def _with_defaults(cls, policy: Policy) -> Policy:
        unset = {name: value for name, value in _POLICY_DEFAULTS.items() if name not in policy.model_fields_set}
        return policy.model_copy(update=unset)

    @field_validator("pools")
    @classmethod
    def _fit_an_instance(cls, pools: dict[str, Pool]) -> dict[str, Pool]:
        if (total := sum(pool.max for pool in pools.values())) > MAX_NODES:
            raise ValueError(f"their `max` add up to {total:,} nodes, over the limit of {MAX_NODES:,}")
        return pools

    @model_validator(mode="after")
    def _suits_an_instance(self) -> Self:
        validated(Instance, {"topology": self.topology or ()})
        return self

    def instance_fields(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _AS_IN_AN_INSTANCE}


def load_settings(path: str | Path | None) -> Settings:
    """From a JSON or YAML file. With no path, the defaults."""
    if path is None:
        return Settings()
    with from_source(path):
        data = read_file(path)
        return Settings() if _ONLY_COMMENTS.fullmatch(to_text(data)) else read_as(partial(validated, Settings), data)
