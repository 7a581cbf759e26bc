"""Request bodies: JSON or YAML, gzipped or not, whatever the content type says."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field

from instances.collector import collector_paused
from instances.errors import Flaw, InputError, suggestion
from instances.front import Front
from instances.instance import Instance
from instances.known_nodes import KnownNodes
from instances.plan import Plan
from instances.reading import to_front, to_instance, to_plan, to_plan_or_front

_known_nodes = KnownNodes()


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


Envelope = TypeVar("Envelope", bound=_Envelope)


async def receive(request: Request) -> bytes:
    limit = request.app.state.max_body_bytes
    too_large = HTTPException(413, f"the body is larger than {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    chunks, size = [], 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise too_large
        chunks.append(chunk)
    return b"".join(chunks)


def unpack(body: bytes, envelope: type[Envelope]) -> Envelope:
    """A bare instance stands for an envelope that holds nothing else. The parts go through Berth's own readers."""
    with collector_paused():
        document = _decoded(body)
        is_envelope = isinstance(document, dict) and not document.keys().isdisjoint(envelope.model_fields)
        given = document if is_envelope else {"instance": document}
        _require_fields(given, envelope)
        if is_envelope:
            parts = {key: _part(key, part, envelope) for key, part in given.items() if part is not None}
        else:
            parts = {"instance": to_instance(document)}
        return cast(Envelope, envelope.model_construct(**parts))


def _decoded(body: bytes) -> Any:
    try:
        return _known_nodes.decode(body)
    except InputError as error:
        raise InputError(Flaw(flaw.place or "body", flaw.cause) for flaw in error.flaws) from error


def _require_fields(given: dict[str, Any], envelope: type[_Envelope]) -> None:
    fields = envelope.model_fields
    flaws = [Flaw.at((str(key),), f"unknown field{suggestion(str(key), fields)}") for key in given if key not in fields]
    flaws += [
        Flaw.at((key,), f"is missing: the body is a map with the keys {', '.join(fields)}")
        for key, field in fields.items()
        if field.is_required() and given.get(key) is None
    ]
    if flaws:
        raise InputError(flaws)


def _part(key: str, document: object, envelope: type[_Envelope]) -> Any:
    read = to_plan_or_front if (envelope, key) == (CheckRequest, "plan") else _READERS[key]
    try:
        return read(document)
    except InputError as error:
        flaws = (Flaw(f"{key}: {flaw.place}".removesuffix(": "), flaw.cause, (key, *flaw.path)) for flaw in error.flaws)
        raise InputError(flaws) from error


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
