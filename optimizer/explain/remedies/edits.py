"""Changes to an instance, and the instance that results."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from instances.cluster import Node
from instances.instance import Instance
from instances.jobs import Job
from optimizer.explain.explanation import Change
from optimizer.explain.words import joined


class Step(NamedTuple):
    """Changes that belong together. `narrowed` gives those among them that concern only some of the other jobs."""

    message: str
    changes: tuple[Change, ...]
    narrowed: Callable[[Collection[str]], "Step"] | None = None


Ladder = Sequence[Step]  # ways to change one thing, from the least change to the greatest


def step(message: str, path: Iterable[str], before: Any, after: Any) -> Step:
    return Step(message, (Change(path=tuple(path), before=plain(before), after=plain(after)),))


def together(steps: Sequence[Step]) -> Step:
    first, *others = [each.message.removesuffix(".") for each in steps]
    message = joined([first, *(each[0].lower() + each[1:] for each in others)])
    return Step(f"{message}.", tuple(change for each in steps for change in each.changes))


def plain(value: Any) -> Any:
    """As it would stand in a file."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def edited(instance: Instance, changes: Iterable[Change]) -> Instance:
    """Raises a ValueError if the result is no valid instance."""
    by_field: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        by_field[change.path[0]].append(change)
    update: dict[str, Any] = {}
    for field, own in by_field.items():
        if field in ("jobs", "nodes"):
            update[field] = _entries(getattr(instance, field), own, Job if field == "jobs" else Node)
            continue
        update[field] = plain(getattr(instance, field))
        for change in own:
            _set(update[field], change.path[1:], change.after)
    return instance.model_copy(update=update)


def _entries(entries: Sequence[Job | Node], changes: Sequence[Change], model: type[Job | Node]) -> list[Job | Node]:
    """Only the entries that change are read anew."""
    by_name = {entry.name: entry for entry in entries}
    documents = {change.path[1]: plain(by_name.get(change.path[1])) for change in changes}
    for document in documents.values():
        if document and "roles" in document:
            document.pop("replicas", None)  # their sum, which would contradict a role of another size
    for change in changes:
        _set(documents, change.path[1:], change.after)
    for name in dict.fromkeys(change.path[1] for change in changes):
        if name in documents:
            by_name[name] = model.model_validate(documents[name])
        else:
            del by_name[name]
    return list(by_name.values())


def _set(document: Any, path: Sequence[str], value: Any) -> None:
    for key in path[:-1]:
        if isinstance(document, list):
            document = next(entry for at, entry in enumerate(document) if entry.get("name", str(at)) == key)
        else:
            document = document.setdefault(key, {})
    if value is None:
        document.pop(path[-1], None)
    else:
        document[path[-1]] = plain(value)
