"""What a run leaves in the store."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import BaseModel

from instances.store import Document, digest_of, pack
from instances.store.records import Epoch, FrontEntry, Kind, Run

_RESULT_KINDS: dict[str, Kind] = {"solve": "plan", "pareto": "front"}


class Product(NamedTuple):
    result: Document
    others: tuple[Document, ...] = ()
    entry: Epoch | FrontEntry | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None  # why the run has failed all the same


Keep = Callable[[Run, Any], Product]  # from what a run's task returned


def result_kind(run: Run) -> Kind:
    return _RESULT_KINDS.get(run.kind, "result")


def as_product(context: Any, task: Callable[..., BaseModel | bytes], *arguments: Any) -> Product:
    """Runs in the worker, so that the server has nothing to dump or pack."""
    result = task(context, *arguments)
    data = result if isinstance(result, bytes) else result.model_dump_json().encode()
    return Product(Document("result", digest_of(data), pack(data)))
