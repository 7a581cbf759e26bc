"""What a scenario says. It is plain data: whatever it takes from other files is put into it when it is read."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from instances.cluster import Node
from instances.errors import suggestion
from instances.fields import EMPTY, Amount, Count, DeviceCount, Labels, Model, Name, NonNegative, Positive
from instances.policy import Policy
from instances.scenarios.phrases import VERBS, fields_of, from_phrase, phrases_in, to_phrase

_MAX_NAME = 200


class _Given(Model):
    """A field that is left out differs from one set to its default, so only those given are written."""

    @model_serializer(mode="wrap")
    def _only_given(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]  # keeps the schema
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


class Selecting(_Given):
    """A change to the nodes or jobs that match all of `where`, which gathers every key that is no field."""

    where: Labels = EMPTY

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(where := given.get("where", {}), dict):
            return given
        where = where | {key: value for key, value in given.items() if key not in cls.model_fields}
        own = {key: value for key, value in given.items() if key in cls.model_fields}
        return own | {"where": {key: _as_label(value) for key, value in where.items()}} if where else own

    def _misspelt(self) -> str:
        return next(filter(None, (suggestion(key, type(self).model_fields, 0.75) for key in self.where)), "")


def _as_label(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int) else value


class Add(_Given, Node):
    """Nodes `like` one that there is, or a catalogue's `machine`, or neither; any field of a node goes on top."""

    name: Name | None = None  # type: ignore[assignment]
    like: Name | None = None
    catalogue: Name | None = None
    machine: Name | None = None
    region: Name | None = None
    gpu_speed: Positive | None = None
    gpu_memory: Amount | None = None

    @property
    def is_read(self) -> bool:
        """It has what it takes from its catalogue."""
        return self.model_fields_set.issuperset(("machine", "price", "cpu", "memory"))

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if self.like is None and not (self.cpu or self.memory or self.gpus or self.resources or self.catalogue):
            raise ValueError("needs `like` a node, a `catalogue` and its `machine`, or a capacity such as `gpus`")
        if self.catalogue is None and (self.machine or self.region):
            raise ValueError("`machine` and `region` need a `catalogue`; a label is written labels.region")
        return self


class Remove(Selecting):
    """Nodes that go, idle ones first. A job that ran on one goes back to the queue, or keeps its other replicas."""

    count: Count | None = None
    jobs: Literal["requeue", "damage"] = "requeue"

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if not self.where and self.count is None:
            raise ValueError("needs to say which nodes: a name, or a label such as zone=a")
        return self


class Rate(Selecting):
    """A node's figure times a `factor`, or set to a `value`."""

    factor: NonNegative | None = None
    value: NonNegative | None = None

    def _ways(self) -> dict[str, object]:
        return {"factor": self.factor, "value": self.value}

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in self._ways().values()) != 1:
            raise ValueError(f"needs exactly one of {', '.join(self._ways())}{self._misspelt()}")
        return self


class Listed(Model):
    """A machine's hourly prices in a catalogue."""

    machine: Name
    gpu_type: Name | None = None
    gpus: DeviceCount = 0
    cpu: Amount = 0
    memory: Amount = 0
    price: NonNegative | None = None
    spot_price: NonNegative | None = None


class Price(Rate):
    catalogue: Name | None = None
    listed: tuple[Listed, ...] = ()

    def _ways(self) -> dict[str, object]:
        return super()._ways() | {"catalogue": self.catalogue}


class Demand(Selecting):
    factor: NonNegative


class Quota(_Given):
    """Fields of a queue. Quotas by type are changed type by type."""

    queue: Name
    guaranteed: Amount = 0
    guaranteed_types: dict[Name, Amount] = EMPTY
    max: Amount | None = None
    max_types: dict[Name, Amount | None] = EMPTY
    weight: NonNegative = 1.0

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if self.model_fields_set == {"queue"}:
            raise ValueError("needs something to change, such as max=16 or guaranteed=8")
        return self


class PolicyChange(_Given, Policy):
    """Fields of a policy, to lay over the instance's. Reading replaces `use`, a preset or a file, with its fields."""

    use: Name | None = None

    @model_serializer(mode="wrap")
    def _only_given(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        given = {key: value for key, value in dump(self).items() if key in self.model_fields_set}
        return given | ({"weights": self.weights.model_dump(exclude_unset=True)} if "weights" in given else {})

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("needs a preset, a file, or something to change, such as weights.cost=2")
        return self


class Change(_Given):
    """Exactly one of these. It may be written as a phrase, and `str` gives one."""

    add: Add | None = None
    remove: Remove | None = None
    lose: Remove | None = None
    price: Price | None = None
    risk: Rate | None = None
    demand: Demand | None = None
    quota: Quota | None = None
    policy: PolicyChange | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, given: Any) -> Any:
        return from_phrase(given) if isinstance(given, str) else given

    @field_validator(*VERBS, mode="before")
    @classmethod
    def _from_short_form(cls, given: Any, info: ValidationInfo) -> Any:
        """`{add: 8 big}` as `{add: {count: 8, like: big}}`."""
        return fields_of(str(info.field_name), str(given)) if type(given) in (str, int, float) else given

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if sum(getattr(self, verb) is not None for verb in VERBS) != 1:
            raise ValueError(f"must be exactly one of {', '.join(VERBS)}; list each change by itself")
        return self

    @property
    def verb(self) -> str:
        return next(verb for verb in VERBS if getattr(self, verb) is not None)

    def __str__(self) -> str:
        fields = getattr(self, self.verb).model_dump(mode="json", exclude={"listed"})
        return to_phrase(self.verb, fields)


class Scenario(Model):
    """Changes, made in order. With no name, it is called by them."""

    name: Name
    changes: Annotated[tuple[Change, ...], Field(max_length=1000)]

    @field_validator("changes")
    @classmethod
    def _has_some(cls, changes: tuple[Change, ...]) -> tuple[Change, ...]:
        """Unlike `min_length`, it doesn't also fail a list whose only entry is faulty."""
        if not changes:
            raise ValueError("must not be empty")
        return changes

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, given: Any) -> Any:
        given = {"changes": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        if isinstance(given.get("changes"), str):
            given = given | {"changes": phrases_in(given["changes"])}
        if type(given.get("name")) in (int, float):
            return given | {"name": str(given["name"])}
        return given if given.get("name") is not None else given | {"name": _name_for(given.get("changes"))}

    def to_document(self) -> dict[str, Any]:
        """Plain data that reads back as an equal scenario."""
        return self.model_dump(mode="json")


def _name_for(changes: Any) -> str:
    try:
        name = "; ".join(each if isinstance(each, str) else str(Change.model_validate(each)) for each in changes)
    except (TypeError, ValueError):  # which the changes' own validation then reports
        name = ""
    name = "".join(filter(str.isprintable, " ".join(name.split()))) or "scenario"
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 3]}..."
