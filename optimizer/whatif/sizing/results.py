"""What sizing found. Prices are for an hour."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from instances.instance import Instance
from instances.plan import Plan
from instances.reading import to_instance

Status = Literal["optimal", "best_found", "unreachable", "not_found"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Purchase(_Part):
    """`count` machines, each with these `gpus` and this `price`."""

    offer: str
    count: int
    gpus: int
    gpu_type: str | None
    price: float


class Attempt(_Part):
    """A mix that was solved."""

    mix: dict[str, int]
    price: float
    met: bool


class Sizing(_Part):
    """No mix under `bound` meets the target. `optimal` and `unreachable` are proved; the other statuses are not.

    `plan` solves `instance`, which has the mix among its nodes and the target among its limits. With no mix that
    meets the target there is neither, and `why` says what stands in the way.
    """

    version: int = 1
    target: tuple[str, ...]
    status: Status
    mix: tuple[Purchase, ...] = ()
    price: float | None = None
    bound: float | None = None
    why: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    before: Plan
    plan: Plan | None = None
    instance: dict[str, JsonValue] | None = None

    def to_instance(self) -> Instance | None:
        return None if self.instance is None else to_instance(self.instance)

    def to_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
