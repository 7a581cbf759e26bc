"""How values may be written. A pattern takes all that the reader does, and may leave a rare mistake to the reader."""

from typing import Any

from instances.fields import CONTROL_FREE
from instances.limits import MAX_GPUS, MAX_NUMBER

_DIGITS = r"[-+−]?[.]?\d[\d\s.,'’_]*([eE][-+−]?\d+)?"
_QUANTITY = rf"{_DIGITS}\s*([numkMGTPE]|[kmgtpeKMGTPE]([iI][bB]?|[bB])|[bB]([yY][tT][eE][sS]?)?)?"
_DURATION = rf"{_DIGITS}|[-+−]?([Pp][Tt]?)?[.]?\d[-\w\s.,]*([A-Za-z.,]|\d:\d\d:\d\d(\.\d+)?)"
_TIMESTAMP = r".*\d{4}.*"
_CURRENCY = r"([A-Za-z]{3}|[Uu][Ss]\$|[$€£¥₹])?"
_TRUTH = {
    "minimum": 0,
    "maximum": 1,
    "pattern": "^([Tt](rue|RUE)?|[Ff](alse|ALSE)?|[Yy](es|ES)?|[Nn][Oo]?|[Oo]([Nn]|ff|FF)|[01])$",
}


def _whole(pattern: str) -> str:
    return rf"^\s*({pattern})\s*$"


def _number_or(pattern: str, *examples: object, **bounds: float) -> dict[str, Any]:
    offered = {"examples": list(examples)} if examples else {}
    return {"type": ["number", "string"], **bounds, "pattern": _whole(pattern), **offered}


NUMBER = _whole(_DIGITS)
MONEY = _whole(rf"{_CURRENCY}\s*{_DIGITS}\s*{_CURRENCY}(\s*(/|[Pp][Ee][Rr])\s*[Hh][A-Za-z]*)?")

# By the `form` that a field's type is tagged with; the last three need no tag.
SPELLINGS: dict[str, dict[str, Any]] = {
    "amount": _number_or(_QUANTITY, minimum=0),
    "gpus": _number_or(_QUANTITY, 1, 8, 0.5, minimum=0, maximum=MAX_GPUS),
    "duration": _number_or(_DURATION, "90s", "20m", "1h30m", "2d", minimum=0),
    "signed duration": _number_or(f"{_DURATION}|{_TIMESTAMP}", "5h", "-20m", "2031-05-01T18:00:00Z"),
    "runtime": _number_or(f"{_DURATION}|forever", "20m", "1h30m", "2d", "forever", minimum=0),
    "slowdown": _number_or(f"{_DIGITS}|never", 1.2, "never", minimum=1),
    "version": {"enum": [1, "1"]},
    "name": {"type": "string", "minLength": 1, "maxLength": 1000, "pattern": CONTROL_FREE},
    "figure": {"type": ["number", "string"], "minimum": 0, "maximum": MAX_NUMBER, "pattern": MONEY},
    "boolean": {"anyOf": [{"type": "boolean"}, {"type": ["integer", "string"], **_TRUTH}]},
}
