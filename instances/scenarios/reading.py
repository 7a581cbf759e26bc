"""Scenarios from files, plain data or one line of text."""

from pathlib import Path
from typing import Any

from instances.asides import without_asides
from instances.decoding import read_file
from instances.documents import read_as
from instances.errors import Flaw, InputError, Steps, from_source
from instances.fields import Model, Version
from instances.merging import merged
from instances.scenarios.changes import Scenario
from instances.scenarios.origins import note_file, with_path
from instances.scenarios.phrases import VERBS
from instances.scenarios.sources import with_sources
from instances.validation import validated

_ONLY_IN_INSTANCES = {"nodes", "jobs", "placements", "plans"}
_FIELDS = ("version", "scenarios", "name", "changes", *VERBS)


class _Many(Model):
    version: Version = 1
    scenarios: tuple[Scenario, ...]


def load_scenarios(path: str | Path) -> list[Scenario]:
    """Read a JSON or YAML file of one scenario or several. The files that it names are looked for beside it."""
    folder, name = Path(path).parent, Path(path).name.split(".")[0] or None
    with from_source(path):
        data = read_file(path)
        scenarios = read_as(lambda document: to_scenarios(document, folder, name), data, side_by_side)
    note_file(scenarios, str(path), data, side_by_side)
    return scenarios


def side_by_side(documents: list[Any]) -> Any:
    """A file's several documents as one. Each is a scenario or a list of them, unless they make an instance."""
    if len(documents) == 1 or not all(map(holds_scenarios, documents)):
        return merged(documents)
    listed = (_as_many(without_asides(document, _FIELDS)) for document in documents)
    return merged([document for document in listed if document] or documents)


def parse_scenario(text: str, name: str | None = None, folder: str | Path | None = None) -> Scenario:
    """From phrases with semicolons between. They may name files only if there is a `folder` to look in."""
    return to_scenarios({"changes": text}, folder, name)[0]


def to_scenario(document: object) -> Scenario:
    """Exactly one, from anyone's data: no file is opened."""
    first, *more = to_scenarios(document)
    if more:
        raise InputError("holds several scenarios, where one is expected")
    return first


def holds_scenarios(document: object) -> bool:
    """As opposed to an instance."""
    if isinstance(document, dict):
        return _ONLY_IN_INSTANCES.isdisjoint(document)
    return isinstance(document, list | str)


def to_scenarios(document: object, folder: str | Path | None = None, name: str | None = None) -> list[Scenario]:
    """No file is opened unless there is a `folder`. `name` is for a lone scenario that has none."""
    if not holds_scenarios(document):
        raise InputError("is not a scenario, which has a list of `changes`")
    document = without_asides(document, _FIELDS)
    if isinstance(document, list):
        document = {"scenarios" if any(map(_is_scenario, document)) else "changes": document}
    if not isinstance(document, dict):
        document = {"changes": document}
    if "scenarios" not in document:
        lone = _with_changes({key: value for key, value in document.items() if (key, value) != ("version", 1)})
        return [_sourced(validated(Scenario, {"name": name} | lone), folder, ())]
    if isinstance(listed := document["scenarios"], list):
        document = document | {"scenarios": list(map(_with_changes, listed))}
    if not (scenarios := validated(_Many, document).scenarios):
        raise InputError("scenarios: must not be empty")
    return [_sourced(each, folder, ("scenarios", index)) for index, each in enumerate(scenarios)]


def _as_many(document: Any) -> dict[str, Any]:
    if isinstance(document, list):
        return {"scenarios": document if any(map(_is_scenario, document)) else [{"changes": document}]}
    if not isinstance(document, dict):
        return {"scenarios": [document]}
    if "scenarios" in document:
        return document
    shared = {key: value for key, value in document.items() if key == "version"}
    own = {key: value for key, value in document.items() if key != "version"}
    return shared | {"scenarios": [own]} if own else shared


def _is_scenario(entry: object) -> bool:
    return isinstance(entry, dict) and ("changes" in entry or "name" in entry)


def _with_changes(scenario: Any) -> Any:
    """Changes may stand beside the name, in place of a list of them."""
    if not isinstance(scenario, dict) or "changes" in scenario:
        return scenario
    changes = [{verb: body} for verb, body in scenario.items() if verb in VERBS]
    return {key: value for key, value in scenario.items() if key not in VERBS} | (
        {"changes": changes} if changes else {}
    )


def _sourced(scenario: Scenario, folder: str | Path | None, path: Steps) -> Scenario:
    changes = []
    for index, change in enumerate(scenario.changes):
        try:
            changes.append(with_sources(change, None if folder is None else Path(folder)))
        except InputError as error:
            place = (*path, "changes", index, change.verb)
            raise InputError([Flaw.at(place, line) for line in str(error).splitlines()]) from None
    return with_path(scenario.model_copy(update={"changes": tuple(changes)}), path)
