"""In a worker: from a request's bytes to its parts, and to the file that its instance is kept as."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from api.http.bodies import Envelope, assembled, decoded, known_nodes, parts_of
from api.http.pool.context import Context
from instances.collector import collector_paused
from instances.decoding import GZIP_MARK, decode, unzipped
from instances.documents import located_in
from instances.errors import Flaw, InputError
from instances.instance import Instance
from instances.policy_files import to_policy, with_policy
from instances.reading import to_instance
from instances.store import pack
from instances.writing import to_json

if TYPE_CHECKING:
    from optimizer.learn.runtimes import RuntimeModel

_STARTS_AS_JSON = re.compile(rb'\s*\{\s*"')


class Asked(NamedTuple):
    body: bytes
    options: dict[str, Any] = {}  # noqa: RUF012 (never changed)
    policy: dict[str, Any] | None = None  # to lay over the instance's own
    stored: bytes | None = None  # a packed instance, in place of the body's
    keep: bool = True
    learned: bytes | None = None  # a model's file, to predict the run times that the instance leaves out


class Opened(NamedTuple, Generic[Envelope]):
    request: Envelope
    packed: Callable[[], bytes]  # the instance as it is solved, as a gzipped file


def opened(context: Context, asked: Asked, envelope: type[Envelope]) -> Opened[Envelope]:
    text = _within(asked.body, context.max_unpacked_bytes)
    with located_in(text), collector_paused():
        document = {} if asked.stored and not text.strip() else decoded(text)
        parts = parts_of(document, envelope, asked.stored is not None)
        bare, laid = parts.get("instance") is document, _lay(asked.policy, parts)
        request = assembled(document, parts, envelope, asked.stored)
        if asked.policy is not None and not laid:
            request.instance = with_policy(request.instance, to_policy(asked.policy))
        stated = request.instance
        if asked.learned is not None:
            request.instance = _predicted(stated, asked.learned)
    context.held += request, document

    def packed() -> bytes:
        if request.instance is not stated:
            return pack(to_json(request.instance))
        if asked.policy is None and asked.stored:
            return asked.stored
        if asked.policy is None and bare:
            return asked.body if asked.body.startswith(GZIP_MARK) else pack(text)
        plain = not asked.stored and (laid or asked.policy is None) and _STARTS_AS_JSON.match(text)
        return pack((plain and known_nodes.encode(parts["instance"])) or to_json(request.instance))

    return Opened(request, packed)


def _predicted(instance: Instance, model: bytes) -> Instance:
    from optimizer.learn.filling import with_predictions

    return with_predictions(instance, _model(model))


@lru_cache(maxsize=1)
def _model(file: bytes) -> "RuntimeModel":
    from optimizer.learn.runtimes import to_model

    return to_model(decode(file))


def _within(body: bytes, most: int) -> bytes:
    try:
        return unzipped(body, most)
    except InputError as error:
        raise InputError(Flaw("body", flaw.cause) for flaw in error.flaws) from None


def _lay(policy: dict[str, Any] | None, parts: dict[str, Any]) -> bool:
    """Into the document where that can be done, which spares validating a large instance twice."""
    if policy is not None and isinstance(document := parts.get("instance"), dict):
        with suppress(InputError):  # reading the whole says what is wrong, and where
            own: Instance = to_instance({key: document[key] for key in ("policy",) if key in document})
            parts["instance"] = document | {"policy": with_policy(own, to_policy(policy)).policy.to_document()}
            return True
    return False
