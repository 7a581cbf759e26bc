"""What a pod's `berth/...` annotations say about its work."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from instances.errors import printable, quote, suggestion
from instances.importers.kubernetes.objects import PREFIX, Object
from instances.importers.kubernetes.reading import Fields, UnmodelledError
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Job
from instances.messages import flaw_from, without_echoes
from instances.quantities import seconds

_CONSENTS = ("preemptible", "movable")  # what can't be read is no consent
_QUEUE_LABELS = (PREFIX + "queue", "kueue.x-k8s.io/queue-name")


def annotated(pod: Object, settings: Settings) -> Fields:
    """Fields of its job; but `deadline` and `checkpointed_at` are Unix times. A bound pod's faulty ones are skipped."""
    metadata = pod["metadata"]
    given = metadata.get("annotations") or {}
    if queue := (metadata.get("labels") or {}).get(PREFIX + "queue"):
        given = {PREFIX + "queue": queue} | given
    fields: Fields = {}
    for key, text in given.items():
        if key in _READERS:
            field = key.removeprefix(PREFIX).replace("-", "_")
            try:
                fields[field] = _value(key, field, str(text).strip(), metadata, settings)
            except ValueError as error:
                if not pod["spec"].get("nodeName"):
                    raise UnmodelledError(f"the annotation {key}: {error}", "invalid") from None
                if field in _CONSENTS:
                    fields[field] = False
        elif key.startswith(PREFIX) and not pod["spec"].get("nodeName") and (meant := _misspelling(key)):
            raise UnmodelledError(f"the annotation {quote(key)} is unknown{meant}", "invalid")
    if settings.queues and "queue" not in fields:
        names = (*map((metadata.get("labels") or {}).get, _QUEUE_LABELS), metadata.get("namespace"))
        fields["queue"] = next((name for name in names if name in settings.queues), None)
    return fields


@lru_cache(maxsize=1 << 14)
def moment(text: str) -> float:
    """An RFC 3339 time as Unix time."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{quote(text)} is not a time such as 2031-05-01T18:00:00Z") from None
    if parsed.tzinfo is None:
        raise ValueError(f"{quote(text)} has no time zone; write a time such as 2031-05-01T18:00:00Z")
    return parsed.timestamp()


def _value(key: str, field: str, text: str, metadata: Object, settings: Settings) -> Any:
    value = _READERS[key](text)
    if field == "deadline":
        return value if ":" in text else _after_creation(value, metadata)
    if field in ("queue", "datasets"):
        known = settings.queues if field == "queue" else settings.datasets
        for name in [value] if field == "queue" else value:
            if name not in known:
                raise ValueError(f"{quote(name)} is not in Berth's config file{suggestion(name, known)}")
    return _checked(field, value) if field in Job.model_fields else value


def _after_creation(length: float, metadata: Object) -> float:
    if not metadata.get("creationTimestamp"):
        raise ValueError("a duration counts from the pod's creationTimestamp, and it has none")
    return moment(metadata["creationTimestamp"]) + length


def _checked(field: str, value: Any) -> Any:
    try:
        return _adapter(field).validate_python(value)
    except ValidationError as failure:
        raise ValueError(
            printable(flaw_from(without_echoes(failure.errors())[0] | {"loc": (field,)}, Job, {}).cause)
        ) from None


@cache
def _adapter(field: str) -> TypeAdapter[Any]:
    return TypeAdapter(Job.model_fields[field].rebuild_annotation())


@lru_cache(maxsize=1 << 10)
def _misspelling(key: str) -> str:
    """Other parts of Berth have annotations too, so only a near miss is taken for a mistake."""
    near = suggestion(key.removeprefix(PREFIX), (each.removeprefix(PREFIX) for each in _READERS), cutoff=0.85)
    return near and suggestion(key, _READERS)


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _runtime(text: str) -> str | Mapping[str, str]:
    if "=" not in text:
        return text
    return {name.strip(): length for name, _, length in (each.partition("=") for each in _names(text))}


def _deadline(text: str) -> float:
    try:
        return moment(text) if ":" in text else seconds(text)
    except ValueError:
        raise ValueError(
            f"{quote(text)} is neither a time such as 2031-05-01T18:00:00Z nor a duration such as 6h"
        ) from None


_READERS: dict[str, Callable[[str], Any]] = {
    PREFIX + "runtime": _runtime,
    PREFIX + "deadline": _deadline,
    PREFIX + "sla-weight": str,
    PREFIX + "checkpoint-interval": str,
    PREFIX + "checkpointed-at": moment,
    PREFIX + "restart-time": str,
    PREFIX + "datasets": _names,
    PREFIX + "traffic": str,
    PREFIX + "queue": str,
    PREFIX + "weight": str,
    PREFIX + "value": str,
    PREFIX + "profile": str,
    PREFIX + "allow-spot": str,
    PREFIX + "preemptible": str,
    PREFIX + "movable": str,
}
