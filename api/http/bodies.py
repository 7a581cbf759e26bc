"""Request bodies: JSON or YAML, gzipped or not, whatever the content type says."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar, cast

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from api.http.pool.errors import BusyError
from api.http.scenarios import Scenarios, read_scenarios
from instances.asides import without_asides
from instances.collector import collector_paused
from instances.errors import Flaw, InputError, suggestion
from instances.front import Front
from instances.instance import Instance
from instances.known_nodes import KnownNodes
from instances.plan import Plan
from instances.reading import to_front, to_instance, to_plan, to_plan_or_front

known_nodes = KnownNodes()


class _Envelope(BaseModel):
    """An instance, with what else a request needs."""

    model_config = ConfigDict(extra="forbid")

    instance: Instance


class SolveRequest(_Envelope):
    previous: Plan | None = Field(default=None, description="A plan to start from.")


class ParetoRequest(_Envelope):
    """An instance, in the envelope that the other routes take."""


class CheckRequest(_Envelope):
    """An instance, and one of `plan` and `front`."""

    plan: Plan | Front | None = None
    front: Front | None = None

    def stated(self) -> Plan | Front:
        if self.plan and self.front:
            raise InputError([Flaw.at(("front",), "cannot be given with plan: one is checked at a time")])
        if (stated := self.plan or self.front) is None:
            raise InputError([Flaw.at(("plan",), "is missing: the body is a map of instance, and plan or front")])
        return stated


class ExplainRequest(_Envelope):
    job: str | None = Field(default=None, description="The job's name, unless the query gives it.")
    plan: Plan | None = Field(default=None, description="The plan to explain. Without it, Berth solves first.")

    def job_or(self, queried: str | None) -> str:
        names = {name for name in (self.job, queried) if name is not None}
        if len(names) != 1:
            cause = (
                "differs between the query and the body" if names else "is missing: name it in the query or the body"
            )
            raise InputError([Flaw.at(("job",), cause)])
        return names.pop()


class WhatIfRequest(_Envelope):
    scenarios: Scenarios


Envelope = TypeVar("Envelope", bound=_Envelope)


async def receive(request: Request, lane: str | None = None) -> bytes:
    """With a `lane`, a body that its queue has no room for is refused, and none of it is held."""
    pool, chunks, size = request.app.state.pool, [], 0
    stream = request.stream()
    try:
        async for chunk in stream:
            if lane:
                pool.require_room(lane, len(chunk), counted=size)
            chunks.append(chunk)
            size += len(chunk)
            pool.arriving_bytes += len(chunk)
        return b"".join(chunks)
    except BusyError as error:
        refusal = error.with_traceback(None)
    finally:
        pool.arriving_bytes -= size
        chunks.clear()
    async for _ in stream:  # a client that is still sending would see its connection reset, and not the answer
        pass
    raise refusal


def parts_of(document: object, envelope: type[Envelope], stored: bool) -> dict[str, Any]:
    """A bare instance stands for an envelope that holds nothing else."""
    is_envelope = _is_envelope(document, envelope)
    parts = without_asides(document, envelope.model_fields) if is_envelope else {"instance": document}
    if stored and parts.pop("instance", None):
        raise InputError([Flaw.at(("query", "instance"), "cannot be given with an instance in the body")])
    _require_fields(parts, envelope, excused="instance" if stored else None)
    return parts


def assembled(document: object, parts: dict[str, Any], envelope: type[Envelope], stored: bytes | None) -> Envelope:
    """The parts go through Berth's own readers."""
    if stored or _is_envelope(document, envelope):
        read = {key: _part(key, part, envelope) for key, part in parts.items() if part is not None}
    else:
        read = {"instance": to_instance(parts["instance"])}
    if stored:
        read["instance"] = loaded(stored)
    return cast(Envelope, envelope.model_construct(**read))


@lru_cache(maxsize=2)
def loaded(packed: bytes) -> Instance:
    """A stored instance. Whoever looks at a plan asks for the same one again and again."""
    with collector_paused():
        return to_instance(known_nodes.decode(packed))


def _is_envelope(document: object, envelope: type[_Envelope]) -> bool:
    return isinstance(document, dict) and not document.keys().isdisjoint(envelope.model_fields)


def decoded(body: bytes) -> Any:
    try:
        return known_nodes.decode(body)
    except InputError as error:
        raise InputError(replace(flaw, place=flaw.place or "body") for flaw in error.flaws) from error


def _require_fields(given: dict[str, Any], envelope: type[_Envelope], excused: str | None) -> None:
    fields = envelope.model_fields
    flaws = [Flaw.at((str(key),), f"unknown field{suggestion(str(key), fields)}") for key in given if key not in fields]
    flaws += [
        Flaw.at((key,), f"is missing: the body is a map with the keys {', '.join(fields)}")
        for key, field in fields.items()
        if field.is_required() and given.get(key) is None and key != excused
    ]
    if flaws:
        raise InputError(flaws)


def _part(key: str, document: object, envelope: type[_Envelope]) -> Any:
    if key == "scenarios":
        return read_scenarios(document)  # whose places begin with the key already
    read = to_plan_or_front if (envelope, key) == (CheckRequest, "plan") else _READERS[key]
    try:
        return read(document)
    except InputError as error:
        raise InputError(flaw.under(key) for flaw in error.flaws) from error


def _to_name(document: object) -> str:
    if not isinstance(document, str):
        raise InputError("must be a job's name")
    return document


_READERS: dict[str, Callable[[object], Any]] = {
    "instance": to_instance,
    "previous": to_plan,
    "plan": to_plan,
    "front": to_front,
    "job": _to_name,
}
