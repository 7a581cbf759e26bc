"""Plain data from the events of PyYAML's parser.

PyYAML's own loaders keep the last of two equal keys, overflow the stack on deep nesting, put no bound on aliases, and
read `no` as false, `010` as 8 and `1:30` as 90. Here only JSON's kinds of scalar are recognised, and keys are text.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml

from instances.asides import AnchorHolder
from instances.errors import Flaw, InputError, ReadableError, printable, quote
from instances.limits import MAX_DEPTH, MAX_VALUES

_WORDS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,99})(\.\d*(?:[eE][-+]\d+)?)?", re.ASCII)  # `price: +5` keeps its sign
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map"))}
_SLIPS = {  # common causes of a syntax error, for which the parser's own words are no help
    r"```": "remove the Markdown fence",
    r" *(//|/\*)": "a comment starts with #",
    r" *\t\s*[^\s#]": "indent with spaces, not tabs",
    r" *[a-z_]+:[^\s/]": "put a space after the colon",
    r"[^#]*\xa0": "has a no-break space; type an ordinary one",
}
_LINES_LOOKED_BACK = 2
_MERGE_KEY = "<<"
_CHARACTERS_PER_VALUE = 32  # so that aliases of a long string count for more
_HOLDING_DEPTH = 2  # a key holds an anchor that is on its value, or on an entry of its value


class Marked(str):
    """Text that knows where it stands."""

    line: int


def read_yaml_documents(text: str) -> list[Any]:
    """Those that are not empty; at least one."""
    return _built(_Builder, text)


def read_marked(text: str) -> list[Any]:
    """For finding lines: the same maps and lists, with every key and every scalar but null as `Marked` text."""
    return _built(_Marker, text)


def _built(builder: type["_Builder"], text: str) -> list[Any]:
    if len(text) > MAX_VALUES and text.count("- ") + text.count(": ") > MAX_VALUES:  # parsing them is slow
        raise InputError(f"holds more than the limit of {MAX_VALUES:,} values")
    try:
        return builder(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))).documents()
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
        self._heights: dict[str, int] = {}  # by anchor: how many levels it adds where it is used
        self._deepest = 0  # within the value that is being read
        self._flaws: list[Flaw] = []
        self._section = ""  # the top-level key that is being read
        self._holders: dict[str, str] = {}  # by anchor
        self._lenders: set[str] = set()  # the holders of anchors that other sections use

    def documents(self) -> list[Any]:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        values = [self._value(next(self._events), depth=0) for _ in starts]
        found = [self._with_holders(value) for value in values if value is not None]
        if self._flaws:
            raise ReadableError(self._flaws, found)
        if not found:
            raise InputError("is empty")
        return found

    def _with_holders(self, document: Any) -> Any:
        if not (self._lenders and isinstance(document, dict)):
            return document
        return {self._holder(key) if key in self._lenders else key: value for key, value in document.items()}

    def _value(self, event: Any, depth: int) -> Any:
        is_alias = isinstance(event, yaml.AliasEvent)
        reach = depth + self._heights.get(event.anchor, 0) if is_alias else depth
        if reach > MAX_DEPTH:
            self._fail(event, f"is nested more than {MAX_DEPTH} deep")
        deepest, self._deepest = self._deepest, reach
        value = self._alias(event) if is_alias else self._spelled_out(event, depth)
        if event.anchor:
            self._heights[event.anchor] = self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _spelled_out(self, event: Any, depth: int) -> Any:
        if event.tag not in _TAGS:
            self._fail(event, f"the tag {quote(event.tag)} is not supported")
        before = self._values
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, 1 + len(event.value) // _CHARACTERS_PER_VALUE)
            value = self._scalar(event)
        else:
            self._count(event, 1)
            value = self._list(depth + 1) if isinstance(event, yaml.SequenceStartEvent) else self._map(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
            self._holders[event.anchor] = self._section if 0 < depth <= _HOLDING_DEPTH else ""
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            self._fail(event, f"the alias {quote(event.anchor)} has no finished anchor before it")
        value, size = self._anchors[event.anchor]
        self._count(event, size)
        if (holder := self._holders.get(event.anchor)) and holder != self._section:
            self._lenders.add(holder)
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
            key = self._key(event)
            if depth == 1:
                self._section = key
            value = self._value(next(self._events), depth)
            if key == _MERGE_KEY and not getattr(event, "style", None):
                self._inherit(event, value if isinstance(value, list) else [value], inherited)
                continue
            if key in own:
                self._repeated(event, key)
                del own[key]  # so that a `Marked` key is the later one, as its value is
            own[key] = value
        return self._over(own, inherited) if inherited else own

    def _repeated(self, event: Any, key: str) -> None:
        self._flaws.append(Flaw(_place(event.start_mark), f"duplicate key {quote(key)}"))

    def _over(self, own: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
        return inherited | own

    def _holder(self, key: str) -> str:
        return AnchorHolder(key)

    def _scalar(self, event: Any) -> Any:
        return _scalar(event)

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


class _Marker(_Builder):
    def _scalar(self, event: Any) -> Any:
        return None if _scalar(event) is None else _marked(event.value, event)

    def _key(self, event: Any) -> str:
        return _marked(super()._key(event), event)

    def _repeated(self, event: Any, key: str) -> None:
        """The first reading told of it."""

    def _over(self, own: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
        return own | inherited | own  # its own keys, and first

    def _holder(self, key: str) -> str:
        return key


def _marked(text: str, event: Any) -> Marked:
    marked = Marked(text)
    marked.line = event.start_mark.line + 1
    return marked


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
