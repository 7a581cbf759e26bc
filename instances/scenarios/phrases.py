"""A change as one short string, such as `add 8 big spot=true`, to and from the map that a file would hold."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from instances.errors import quote, suggestion
from instances.quantities import money, number

VERBS = ("add", "remove", "lose", "price", "risk", "demand", "quota", "policy")

# The field that a bare word stands for, if it is a number and if it is not.
_NUMBER_IS = {"add": "count", "remove": "count", "lose": "count", "price": "value", "risk": "value", "demand": "factor"}
_WORD_IS = {"add": "like", "demand": "name", "quota": "queue", "policy": "use"}
_SCALED = ("price", "risk", "demand")
_MAPS = ("labels", "resources", "where", "guaranteed_types", "max_types")  # whose keys may hold dots
_DECIMAL = r"\d+(?:\.\d*|,\d+)?(?:e[+-]?\d+)?|\.\d+"
_NUMBER = re.compile(rf"-?(?:{_DECIMAL})")
_FACTOR = re.compile(rf"[x×*]({_DECIMAL})|({_DECIMAL})[x×]")
_PERCENT = re.compile(rf"([+-]?)({_DECIMAL})%")
_PRICE = re.compile(r"[$€£]\d[\d.,]*(?:/hr?)?|\d[\d.,]*[$€£]|\d+,\d+")
_SET_APART = re.compile(r"\S*\d [%€£$]|\S*=[\d.,]+ [KMGTP](?:i|i?B)")  # a number, and its unit as the next word
_LONGEST_UNIT = 3
_PHRASE = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;\n])+""")


def phrases_in(text: str) -> list[str]:
    """Those that semicolons or lines keep apart."""
    return [phrase.strip() for phrase in _PHRASE.findall(text) if phrase.strip()]


def from_phrase(phrase: str) -> dict[str, Any]:
    verb, *rest = phrase.split(maxsplit=1) or [""]
    if verb not in VERBS:
        hint = suggestion(verb, VERBS) or f"; a change starts with one of {', '.join(VERBS)}"
        raise ValueError(f"unknown change {quote(verb)}{hint}")
    return {verb: fields_of(verb, "".join(rest))}


def fields_of(verb: str, text: str) -> dict[str, Any]:
    """`text` is what follows the verb."""
    fields: dict[str, Any] = {}
    for word in _words(text):
        if verb == "add" and word == "like":
            continue
        key, equals, value = word.partition("=")
        _put(fields, *((_path(verb, key), _value(key, value)) if equals else _bare(verb, word)))
    return fields


def to_phrase(verb: str, fields: Mapping[str, Any]) -> str:
    """For people: what is too long for a line, such as a list of taints, is only hinted at."""
    rest, words = dict(fields), [verb]
    if "factor" in rest:
        words.append(f"x{rest.pop('factor'):g}")
    words += [_text(rest.pop(key)) for key in (_NUMBER_IS.get(verb), _WORD_IS.get(verb)) if key in rest]
    where = dict(rest.pop("where", {}))
    if "name" in where:
        words.append(_text(where.pop("name")))
    return " ".join([*words, *_pairs(where), *_pairs(rest)])


def _words(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        pieces = list(lexer)
    except ValueError:
        raise ValueError(f"a quote is not closed in {quote(text)}") from None
    words: list[str] = []
    for piece in pieces:
        is_unit = words and len(piece) <= _LONGEST_UNIT and _SET_APART.fullmatch(f"{words[-1]} {piece}")
        words.append(words.pop() + piece if is_unit else piece)
    return words


def _bare(verb: str, word: str) -> tuple[list[str], Any]:
    if verb in _SCALED and (factor := _FACTOR.fullmatch(word)):
        return ["factor"], _with_a_point(factor[1] or factor[2])
    if verb in _SCALED and (percent := _PERCENT.fullmatch(word)):
        if not percent[1]:
            raise ValueError(f"{word} could be a rise or a share: write +{word}, -{word}, or a factor such as x1.5")
        return ["factor"], round(1 + float(percent[1] + _with_a_point(percent[2])) / 100, 12)
    if verb in _NUMBER_IS and _NUMBER.fullmatch(word):
        return [_NUMBER_IS[verb]], _with_a_point(word)
    if verb in _SCALED and word.startswith("+") and _NUMBER.fullmatch(word[1:]):
        raise ValueError(f"nothing is added: write a rise as {word}%, a factor as x{word[1:]}, or else {word[1:]}")
    if verb == "price" and _PRICE.fullmatch(word):
        return ["value"], money(word).amount
    return [_WORD_IS.get(verb, "name")], word


def _with_a_point(digits: str) -> str:
    return str(number(digits)) if "," in digits else digits


def _path(verb: str, key: str) -> list[str]:
    if verb == "policy":
        return key.split(".")
    head, dot, tail = key.partition(".")
    return [head, tail] if dot and head in _MAPS else [key]


def _value(key: str, text: str) -> Any:
    """Numbers stay text, which every numeric field reads."""
    if key.startswith("labels."):
        return text
    if key in ("price", "fixed_price", "value") and _PRICE.fullmatch(text):
        return money(text).amount
    if text.startswith("[") and text.endswith("]") and key != "name":
        return [item.strip() for item in text[1:-1].split(",") if item.strip()]
    return None if text == "null" else text


def _put(fields: dict[str, Any], path: list[str], value: Any) -> None:
    *parents, last = path
    for step in parents:
        fields = fields.setdefault(step, {})
        if not isinstance(fields, dict):
            raise ValueError(f"{quote(step)} is given twice")
    if last in fields:
        raise ValueError(f"{quote('.'.join(path))} is given twice, as {quote(fields[last])} and as {quote(value)}")
    fields[last] = value


def _pairs(fields: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={_text(value)}"


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "[...]" if any(isinstance(item, dict) for item in value) else f"[{','.join(map(_text, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str):
        return shlex.quote(value) if re.search(r"""[\s;'"]""", value) else value
    return json.dumps(value)
