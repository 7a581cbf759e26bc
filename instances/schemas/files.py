"""The layouts that readers take beside a model's own."""

from instances.scenarios.phrases import VERBS
from instances.schemas.generating import Json, reference

_VERSION = {"enum": [1, "1"], "description": "The format's version."}
_PHRASE = {
    "type": "string",
    "pattern": rf"^[\s;]*({'|'.join(VERBS)})\b",
    "description": "A change in words.",
    "examples": ["add 8 big", "lose zone=a", "price +20%", "demand x1.5"],
}
_WORDS = {"type": ["string", "number"], "description": "The words that would follow the verb, such as `8 big`."}
_CONDITION = {"type": ["string", "integer", "boolean"], "description": "A name, field or label to match."}
_NOW = {
    "type": "string",
    "description": "The time of this epoch, with its zone. With it, a deadline may be a time too.",
    "examples": ["2031-05-01T09:00:00Z"],
}
_TABLE = {"type": "string", "pattern": r"\.[cCtT][sS][vV](\.[gG][zZ])?$", "description": "The file of a table."}
_ASIDES: Json = {"patternProperties": {r"^(\$schema$|[xX]-)": {}}}


def instance_file(instance: Json) -> Json:
    """Nodes and jobs may also stand in tables beside it."""
    fields = instance["properties"] | {"now": _NOW}
    for section in ("nodes", "jobs"):
        entries = fields[section] | {"items": {"anyOf": [fields[section]["items"], _TABLE]}}
        fields[section] = {"description": entries.pop("description"), "anyOf": [entries, _TABLE]}
    return instance | _ASIDES | {"properties": fields}


def policy_file(policy: Json, definitions: Json) -> Json:
    """Its fields stand alone, or under `policy`. Amends the `definitions`."""
    definitions["Policy"] = policy
    nested = {"policy": reference("Policy") | {"description": "As an instance holds it."}, "version": _VERSION}
    return policy | _ASIDES | {"properties": policy["properties"] | nested}


def scenario_file(scenario: Json, definitions: Json) -> Json:
    """One scenario or several, with changes as maps or in words. Amends the `definitions`."""
    change = definitions["Change"]
    for body in change["properties"].values():
        body["anyOf"].append(_WORDS)
    for each in definitions.values():
        if "where" in each.get("properties", ()):
            each["additionalProperties"] = each["properties"]["where"]["additionalProperties"] = _CONDITION
    definitions["Change"] = {"anyOf": [change, _PHRASE]}

    name, changes = scenario["properties"]["name"], scenario["properties"]["changes"]
    fields = {
        "name": {"type": ["string", "number", "null"], "description": name["description"]},
        "changes": {"anyOf": [changes, _PHRASE], "description": changes.pop("description")},
        **change["properties"],
    }
    one = {key: value for key, value in scenario.items() if key != "required"} | {"properties": fields}
    definitions["Scenario"] = {"anyOf": [one, _PHRASE]}
    several = {"type": "array", "items": reference("Scenario"), "description": "Scenarios to compare with the base."}
    as_map = one | _ASIDES | {"properties": fields | {"version": _VERSION, "scenarios": several}}
    return {"anyOf": [as_map, several, _PHRASE]}
