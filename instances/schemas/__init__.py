"""JSON Schemas of Berth's files, for editors. They say what each field may hold, and not how fields must agree."""

from typing import Any

from pydantic import BaseModel

from instances.errors import InputError, quote, suggestion
from instances.front import Front
from instances.instance import Instance
from instances.plan import Plan
from instances.policy import Policy
from instances.scenarios import Scenario
from instances.schemas.files import instance_file, policy_file, scenario_file
from instances.schemas.generating import Generator, Json

__all__ = ["KINDS", "schema"]

_MODELS: dict[str, type[BaseModel]] = {
    "instance": Instance,
    "policy": Policy,
    "scenario": Scenario,
    "plan": Plan,
    "front": Front,
}
KINDS = tuple(_MODELS)
_DIALECT = "http://json-schema.org/draft-07/schema#"  # the latest that every editor knows


def schema(kind: str) -> dict[str, Any]:
    """Of one of `KINDS`."""
    if kind not in KINDS:
        hint = suggestion(kind, KINDS) or f"; the kinds are {', '.join(KINDS)}"
        raise InputError(f"unknown kind of file {quote(kind)}{hint}")
    root, definitions = Generator().parts(_MODELS[kind])
    return {
        "$schema": _DIALECT,
        "title": f"Berth {kind}",
        **_whole_file(kind, root, definitions),
        "definitions": dict(sorted(definitions.items())),
    }


def _whole_file(kind: str, root: Json, definitions: Json) -> Json:
    if kind == "instance":
        return instance_file(root)
    if kind == "scenario":
        return scenario_file(root, definitions)
    return policy_file(root, definitions) if kind == "policy" else root
