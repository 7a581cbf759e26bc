"""Bytes to plain data: gzip, the text's encoding, and then JSON or YAML."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jiter

from instances.errors import Flaw, InputError, ReadableError, printable
from instances.limits import MAX_BYTES, MAX_VALUES
from instances.merging import merged

Join = Callable[[list[Any]], Any]  # makes one document of several

GZIP_MARK = b"\x1f\x8b"
_MARKED_ENCODINGS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_AFTER_AN_OBJECT = re.compile(r"(?<=\})(?=[ \t\r]*\n\s*\{)")  # within a document, a comma would stand here
_BETWEEN_DOCUMENTS = re.compile(r"^---", re.MULTILINE)
_JSON_FAULT = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)
_MAX_RETRIED_AS_YAML = 2**18  # YAML is slow, and nobody types this much in its JSON-like style


def read_file(path: str | Path) -> bytes:
    """Stops just past the limit, so that an endless stream is refused too."""
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}", str(path)) from error


def is_table(name: object) -> bool:
    """Is it the name of a CSV or TSV file?"""
    return isinstance(name, str | Path) and str(name).lower().removesuffix(".gz").endswith((".csv", ".tsv"))


def decode(data: bytes, join: Join = merged) -> Any:
    """The document in JSON or YAML bytes, gzipped or not. The content decides which, never a file's name."""
    return join(decode_all(data))


def decode_all(data: bytes) -> list[Any]:
    """Each of the documents: YAML's, or JSON objects one after another."""
    data = within_limits(data)
    with suppress(ValueError):
        return [from_json(data)]
    return _documents_in(to_text(data))


def as_yaml_stream(text: str) -> str:
    """JSON objects one after another become YAML's documents, on the same lines."""
    if not _STARTS_AS_JSON.match(text):
        return text
    first, *rest = _AFTER_AN_OBJECT.split(text)
    return first + "".join("\n" * part.count("\n", 0, part.index("{")) + "--- " + part.lstrip() for part in rest)


def within_limits(data: bytes) -> bytes:
    """Unzipped, and refused if too large to decode."""
    data = unzipped(data)
    if len(data) > MAX_VALUES and values_in(data) > MAX_VALUES:
        raise InputError(f"holds more than the limit of {MAX_VALUES:,} values")
    return data


def values_in(data: bytes) -> int:
    """Roughly, without decoding it."""
    return sum(map(data.count, b",[{"))


def from_json(data: bytes) -> Any:
    return jiter.from_json(data, catch_duplicate_keys=True)


def to_text(data: bytes) -> str:
    """UTF-8, or what a byte order mark says."""
    data = unzipped(data)
    encoding = next((name for mark, name in _MARKED_ENCODINGS.items() if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = f"byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text; save the file as UTF-8"
        raise InputError([Flaw(f"line {line}", cause)]) from error
    if "\0" in text:
        raise InputError("holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text


def unzipped(data: bytes, most: int | None = None) -> bytes:
    most = min(most or MAX_BYTES, MAX_BYTES)
    too_large = "is larger than the limit of " + (f"{most:,} bytes" if most % 2**20 else f"{most // 2**20} MiB")
    if len(data) > most:
        raise InputError(too_large)
    if not data.startswith(GZIP_MARK):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("is a damaged or incomplete gzip file") from error
    if len(data) > most:
        raise InputError(f"{too_large} when unzipped")
    if data.startswith(GZIP_MARK):
        raise InputError("is gzipped twice")
    return data


def _documents_in(text: str) -> list[Any]:
    from instances.yaml_reader import read_yaml_documents  # importing PyYAML takes longer than reading most JSON

    if not _STARTS_AS_JSON.match(text) or _BETWEEN_DOCUMENTS.search(text):
        return read_yaml_documents(text)
    documents, lines_above = [], 0
    try:
        for part in _AFTER_AN_OBJECT.split(text):
            documents.append(from_json(part.encode()))
            lines_above += part.count("\n")
        return documents
    except ValueError as error:
        as_json = _json_flaw(str(error), lines_above)
    if len(text) > _MAX_RETRIED_AS_YAML:
        raise InputError([as_json])
    try:
        return read_yaml_documents(as_yaml_stream(text))
    except ReadableError:  # every repeated key, where JSON's parser stops at the first
        raise
    except InputError:
        raise InputError([as_json]) from None


def _json_flaw(message: str, lines_above: int) -> Flaw:
    match = _JSON_FAULT.fullmatch(message)
    cause = (match[1] if match else message).replace("EOF", "the file ends").replace("Detected duplicate", "duplicate")
    place = f"line {lines_above + int(match[2])}, column {match[3]}" if match else ""
    return Flaw(place, f"not valid JSON: {printable(cause[:200])}")
