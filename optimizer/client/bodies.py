"""What a caller hands over, as a request's body."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from instances.errors import from_source

if TYPE_CHECKING:
    from instances.front import Front
    from instances.instance import Instance
    from instances.plan import Plan
    from instances.policy import Policy
    from instances.scenarios import Scenario

# A model, plain data, a file's bytes or its path.
Document: TypeAlias = "Instance | Plan | Front | Policy | Mapping[str, Any] | bytes | str | Path"
Alternative: TypeAlias = "Scenario | Mapping[str, Any] | str | Path"

_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")


def digest_in(instance: Document) -> str | None:
    return instance if isinstance(instance, str) and _DIGEST.fullmatch(instance) else None


def envelope(instance: Document, **parts: "Document | None") -> bytes:
    """An instance that is named by its digest goes in the query. A file that goes alone is sent as it is."""
    given = {name: part for name, part in parts.items() if part is not None}
    if digest_in(instance):
        return joined(given) if given else b""
    return joined({"instance": instance} | given) if given else whole(instance)


def written_out(scenarios: Iterable[Alternative]) -> bytes:
    """As a JSON list. The service opens no file, so what a scenario takes from one is put into it here."""
    import pydantic_core

    from instances.scenarios import load_scenarios

    read = (each for given in scenarios for each in (load_scenarios(given) if isinstance(given, Path) else [given]))
    return pydantic_core.to_json([dict(each) if isinstance(each, Mapping) else each for each in read])


def joined(parts: Mapping[str, Document]) -> bytes:
    return b"{%s}" % b",".join(b'"%s":%s' % (name.encode(), as_json(part)) for name, part in parts.items())


def whole(document: Document) -> bytes:
    from instances.decoding import read_file

    if isinstance(document, str | Path):
        return read_file(document)
    return document if isinstance(document, bytes) else as_json(document)


def _without_anchors(document: Any) -> Any:
    """JSON cannot show that a key is only there to hold them."""
    from instances.asides import without_asides
    from instances.instance import Instance
    from instances.plan import Plan
    from instances.policy import Policy

    return without_asides(document, {*Instance.model_fields, *Policy.model_fields, *Plan.model_fields, "now", "plans"})


def as_json(document: Document) -> bytes:
    import pydantic_core

    from instances.decoding import decode
    from instances.writing import to_json

    if isinstance(document, str | Path):
        with from_source(document):
            return as_json(whole(document))
    if isinstance(document, bytes):
        return pydantic_core.to_json(_without_anchors(decode(document)))
    return pydantic_core.to_json(dict(document)) if isinstance(document, Mapping) else to_json(document)
