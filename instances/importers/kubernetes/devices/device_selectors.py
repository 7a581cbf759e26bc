"""CEL selectors on DRA devices, evaluated by the CEL project's own runtime with Kubernetes' functions added.

The runtime can't carry Python objects, so a quantity or a version travels as bytes: a tag, then its canonical text.
"""

import operator
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

from instances.errors import printable
from instances.importers.kubernetes.objects import Object
from instances.quantities import milli

_QUANTITY, _VERSION = b"q", b"v"
_NO_TRUTH = "it is neither true nor false"
_SEMVER = re.compile(r"((?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){2}(?:-[\w.-]+)?)(?:\+[\w.-]+)?", re.ASCII)
_STRING = r"""(?:'[^'\\\n]*'|"[^"\\\n]*")"""
_TEXT_OR_DOMAIN = re.compile(
    rf"""[rR]{_STRING}|'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|//[^\n]*"""
    rf"""|(?P<map>\bdevice\s*\.\s*(?:attributes|capacity))\s*\[\s*(?P<domain>{_STRING})\s*\]""",
    re.DOTALL,
)


class SelectorError(ValueError):
    """A selector has no answer, for any device or for this one."""


def view_of(driver: str, device: Object) -> Object:
    """The variable `device`. A name with no domain is in the driver's."""
    view: Object = {"driver": driver, "allowMultipleAllocations": bool(device.get("allowMultipleAllocations"))}
    for field, convert in (("attributes", _attribute), ("capacity", lambda entry: _quantity(entry["value"]))):
        view[field] = {}
        for name, entry in (device.get(field) or {}).items():
            domain, _, short = name.rpartition("/")
            view[field].setdefault(domain or driver, {})[short] = convert(entry)
    return view


def selects(expression: str, view: Object) -> bool:
    program = _compiled(expression)
    try:
        answer = program.eval(data={"device": view}).value()
    except (RuntimeError, UnicodeError) as error:
        raise SelectorError(_cause(error)) from None
    if not isinstance(answer, bool):  # an error comes back as its message
        raise SelectorError(_cause(answer) if isinstance(answer, str) else _NO_TRUTH)
    return answer


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> Any:
    try:
        expression.encode()  # a lone surrogate would be a TypeError in the runtime
        return _environment().compile(_TEXT_OR_DOMAIN.sub(_with_empty_default, expression))
    except (RuntimeError, UnicodeError) as error:
        raise SelectorError(_cause(error)) from None


def _with_empty_default(match: re.Match[str]) -> str:
    """In Kubernetes, looking up a domain that a device lacks gives an empty map."""
    return f"{match['map']}[?{match['domain']}].orValue({{}})" if match["map"] else match[0]


def _cause(error: object) -> str:
    """The runtime may cut its message in the middle of a character."""
    message = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
    return printable(re.sub(r"^(?:[A-Z_]+: |<input>:\d+:\d+: )+", "", message.partition("\n")[0])) or _NO_TRUTH


@cache
def _environment() -> Any:
    from cel_expr_python import cel  # type: ignore[import-untyped]
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings  # type: ignore[import-untyped]

    def declared(name: str, member: bool, takes: str, gives: str, function: Callable[..., Any]) -> Any:
        parameters = [getattr(cel.Type, each) for each in takes.split()]
        overload = cel.Overload(f"k8s_{name}", getattr(cel.Type, gives), parameters, member, function)
        return cel.FunctionDecl(name, [overload])

    return cel.NewEnv(
        variables={"device": cel.Type.DYN},
        extensions=[ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()],
        functions=[declared(*function) for function in _functions()],
    )


def _functions() -> Iterator[tuple[str, bool, str, str, Callable[..., Any]]]:
    def comparing(test: Callable[[Any, Any], object]) -> Callable[[bytes, bytes], object]:
        return lambda left, right: test(_order(left, left[:1]), _order(right, left[:1]))

    def version_part(index: int) -> Callable[[bytes], int]:
        return lambda version: int(_order(version, _VERSION)[0][index])

    yield "quantity", False, "STRING", "BYTES", _quantity
    yield "semver", False, "STRING", "BYTES", _version
    yield "compareTo", True, "BYTES BYTES", "INT", comparing(lambda left, right: (left > right) - (left < right))
    yield "isGreaterThan", True, "BYTES BYTES", "BOOL", comparing(operator.gt)
    yield "isLessThan", True, "BYTES BYTES", "BOOL", comparing(operator.lt)
    yield "asInteger", True, "BYTES", "INT", _as_integer
    yield "asApproximateFloat", True, "BYTES", "DOUBLE", lambda quantity: _order(quantity, _QUANTITY) / 1000
    for index, name in enumerate(("major", "minor", "patch")):
        yield name, True, "BYTES", "INT", version_part(index)


def _attribute(entry: Object) -> object:
    if "version" in entry:
        return _version(entry["version"])
    for form in ("string", "int", "bool"):
        if form in entry:
            return entry[form]
    raise SelectorError("the device has an attribute of an unknown form")


def _quantity(text: str) -> bytes:
    return _QUANTITY + str(milli(text)).encode()


def _version(text: str) -> bytes:
    if not (match := _SEMVER.fullmatch(text)):
        raise SelectorError(f"{text!r} is not a semantic version")
    return _VERSION + match[1].encode()


def _as_integer(quantity: bytes) -> int:
    whole, thousandths = divmod(int(_order(quantity, _QUANTITY)), 1000)
    if thousandths:
        raise SelectorError("the quantity is not a whole number")
    return whole


def _order(value: bytes, tag: bytes) -> Any:
    """What the value is compared by. A release comes after its pre-releases, and in those, words after numbers."""
    if value[:1] != tag:
        raise SelectorError("it mixes a quantity with a version")
    if tag == _QUANTITY:
        return int(value[1:])
    release, _, early = value[1:].decode().partition("-")
    marks = [(0, int(mark)) if mark.isdigit() else (1, mark) for mark in early.split(".")]
    return [*map(int, release.split("."))], not early, marks
