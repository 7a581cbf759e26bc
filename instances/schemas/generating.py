"""Pydantic's schema of a model, changed to say what people may write and not what it becomes."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from instances.policy import LIMITS, OBJECTIVES
from instances.schemas.descriptions import description
from instances.schemas.spellings import MONEY, NUMBER, SPELLINGS

Json = dict[str, Any]

_NAMES = {"limits": LIMITS, "weights": OBJECTIVES}  # of the maps whose keys are known
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum"}


def reference(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def _with_references(part: Any, used: Json) -> Any:
    """Each of the `SPELLINGS` is stated once, in `used`. Beside a reference, bounds would be ignored."""
    if isinstance(part, list):
        return [_with_references(each, used) for each in part]
    if not isinstance(part, dict):
        return part
    notes = {key: part[key] for key in ("description", "default") if key in part}
    for form, spelling in SPELLINGS.items():
        if part == spelling | notes:
            used[name := form.replace(" ", "-")] = spelling
            return reference(name) | notes
    return {key: _with_references(each, used) for key, each in part.items()}


class Generator(GenerateJsonSchema):
    def __init__(self) -> None:
        super().__init__(ref_template=reference("{model}")["$ref"])

    def parts(self, model: type[BaseModel]) -> tuple[Json, Json]:
        """The model's own schema, and the definitions that it refers to."""
        model.model_rebuild()
        root = self.generate(model.__pydantic_core_schema__)
        used: Json = {}
        root = _with_references(root, used)
        return root, root.pop("$defs", {}) | used

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        model, found = schema["cls"], super().model_schema(schema)
        found.pop("title", None)
        found.pop("description", None)  # a docstring is for those who read the code
        for name, field in found["properties"].items():
            if text := description(model, name):
                field["description"] = text
            if name in _NAMES and "additionalProperties" in field:
                each = field.pop("additionalProperties")
                field.pop("propertyNames", None)
                field |= {"properties": dict.fromkeys(_NAMES[name], each), "additionalProperties": False}
        return found

    def default_schema(self, schema: Any) -> Json:
        """Null stands for an empty list or map."""
        found = super().default_schema(schema)
        if found.get("default") is None or isinstance(found["default"], dict) or found["default"] == []:
            found.pop("default", None)
        if found.get("type") in ("array", "object"):
            return found | {"type": [found["type"], "null"]}
        return {"anyOf": [found, {"type": "null"}]} if "$ref" in found else found

    def dict_schema(self, schema: Any) -> Json:
        """Pydantic would check only the values under keys that fit the pattern, and let the others pass."""
        found = super().dict_schema(schema)
        if patterned := found.pop("patternProperties", None):
            (found["additionalProperties"],) = patterned.values()
        found.pop("propertyNames", None)
        return found

    def bool_schema(self, schema: Any) -> Json:
        return super().bool_schema(schema) if schema.get("strict") else dict(SPELLINGS["boolean"])

    def chain_schema(self, schema: Any) -> Json:
        """A number, which may be in quotes. Whether it may have a currency is left to the reader."""
        last = self.generate_inner(schema["steps"][-1])
        return last | {"type": [last["type"], "string"], "pattern": NUMBER if last["type"] == "integer" else MONEY}

    def function_after_schema(self, schema: Any) -> Json:
        if form := schema.get("metadata", {}).get("form"):
            return dict(SPELLINGS[form])
        return super().function_after_schema(schema)

    def generate_inner(self, schema: Any) -> Json:
        """Bounds that pydantic checks in a function of its own keep its own names."""
        found = super().generate_inner(schema)
        return {_BOUNDS.get(key, key): value for key, value in found.items()}
