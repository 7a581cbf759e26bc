"""Plain data from the events of PyYAML's parser.

PyYAML's own loaders keep the last of two equal keys, overflow the stack on deep nesting, put no bound on aliases, and
read `no` as false, `010` as 8 and `1:30` as 90. Here only JSON's kinds of scalar are recognised, and keys are text.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml

from instances.errors import Flaw, InputError, printable, quote
from instances.limits import MAX_DEPTH, MAX_VALUES

_WORDS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,99})(\.\d*(?:[eE][-+]\d+)?)?", re.ASCII)
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_SLIPS = {  # common causes of a syntax error, for which the parser's own words are no help
    r"```": "remove the Markdown fence",
    r" *(//|/\*)": "a comment starts with #",
    r" *\t\s*[^\s#]": "indent with spaces, not tabs",
    r"[^#]*\xa0": "has a no-break space; type an ordinary one",
}
_LINES_LOOKED_BACK = 2
_MERGE_KEY = "<<"
_CHARACTERS_PER_VALUE = 32  # so that aliases of a long string count for more


def read_yaml(text: str) -> Any:
    return read_yaml_documents(text, several=False)[0]


def read_yaml_documents(text: str, several: bool = True) -> list[Any]:
    """Those that are not empty; at least one."""
    try:
        return _Builder(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))).documents(several)
    except yaml.MarkedYAMLError as error:
        raise InputError([_syntax_flaw(error, text)]) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise InputError([Flaw(f"line {line}", f"the character U+{error.character:04X} is not allowed")]) from error


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}  # each with the number of values in it
        self._values = 0
        self._flaws: list[Flaw] = []

    def documents(self, several: bool) -> list[Any]:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), depth=0)
                if value is not None and found and not several:
                    self._fail(event, "a second document starts here; a file holds one")
                found += [] if value is None else [value]
        if self._flaws:
            raise InputError(self._flaws)
        if not found:
            raise InputError("is empty")
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > MAX_DEPTH:
            self._fail(event, f"is nested more than {MAX_DEPTH} deep")
        if event.tag not in _TAGS:
            self._fail(event, f"the tag {quote(event.tag)} is not supported")
        before = self._values
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1 + len(event.value) // _CHARACTERS_PER_VALUE)
            value = _scalar(event)
        else:
            self._count(event, 1)
            value = self._list(depth + 1) if isinstance(event, yaml.SequenceStartEvent) else self._map(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            self._fail(event, f"the alias {quote(event.anchor)} has no finished anchor before it")
        value, size = self._anchors[event.anchor]
        self._count(event, size)
        return value

    def _list(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._value(event, depth))
        return items

    def _map(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._key(event), self._value(next(self._events), depth)
            if key == _MERGE_KEY and not getattr(event, "style", None):
                self._inherit(event, value if isinstance(value, list) else [value], inherited)
                continue
            if key in own:
                self._flaws.append(Flaw(_place(event.start_mark), f"duplicate key {quote(key)}"))
            own[key] = value
        return inherited | own if inherited else own

    def _key(self, event: Any) -> str:
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, len(event.value) // _CHARACTERS_PER_VALUE)
            if event.anchor:
                self._anchors[event.anchor] = event.value, 1 + len(event.value) // _CHARACTERS_PER_VALUE
            return event.value
        key = self._alias(event) if isinstance(event, yaml.AliasEvent) else None
        if not isinstance(key, str):
            self._fail(event, "a key must be text")
        return key

    def _inherit(self, event: Any, sources: list[Any], inherited: dict[str, Any]) -> None:
        for source in sources:
            if not isinstance(source, dict):
                self._fail(event, f"only maps can be merged, not {quote(source)}")
            for key, value in source.items():
                inherited.setdefault(key, value)

    def _count(self, event: Any, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            self._fail(event, f"with its aliases spelled out, the file is over the limit of {MAX_VALUES:,} values")

    def _fail(self, event: Any, cause: str) -> NoReturn:
        raise InputError([*self._flaws, Flaw(_place(event.start_mark), cause)])


def _scalar(event: Any) -> Any:
    text = event.value
    is_text = event.tag in ("!", _STANDARD_TAG + "str") if event.tag else event.style
    if is_text:
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text, text)


def _syntax_flaw(error: yaml.MarkedYAMLError, text: str) -> Flaw:
    mark, cause = error.problem_mark, f"not valid YAML: {printable(error.problem or '')}"
    if mark is None:
        return Flaw("", cause)
    for number, line in enumerate(text.split("\n", mark.line + 1)[: mark.line + 1], 1):
        for pattern, slip in _SLIPS.items():
            if number > mark.line - _LINES_LOOKED_BACK and re.match(pattern, line):
                return Flaw(f"line {number}", slip)
    if error.context_mark and error.context_mark.line != mark.line:
        cause += f", {error.context} that starts on line {error.context_mark.line + 1}"
    return Flaw(_place(mark), cause)


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"
