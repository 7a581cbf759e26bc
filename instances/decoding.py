"""Bytes to plain data: gzip, the text's encoding, and then JSON or YAML."""

import codecs
import gzip
import io
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import jiter

from instances.errors import Flaw, InputError, printable
from instances.limits import MAX_BYTES, MAX_VALUES

GZIP_MARK = b"\x1f\x8b"
_MARKED_ENCODINGS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_BETWEEN_OBJECTS = re.compile(r"(?<=\})[ \t\r]*\n\s*(?=\{)")  # within a document, a comma would stand here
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


def decode(data: bytes) -> Any:
    """The document in JSON or YAML bytes, gzipped or not. The content decides which, never a file's name."""
    data = within_limits(data)
    try:
        return from_json(data)
    except ValueError:
        return _decode_text(to_text(data))


def decode_all(data: bytes) -> list[Any]:
    """As `decode`, for bytes that may hold several documents: YAML's, or JSON objects one after another."""
    from instances.yaml_reader import read_yaml_documents

    data = within_limits(data)
    with suppress(ValueError):
        return [from_json(data)]
    if not _STARTS_AS_JSON.match(text := to_text(data)):
        return read_yaml_documents(text)
    with suppress(ValueError):
        return [from_json(part.encode()) for part in _BETWEEN_OBJECTS.split(text)]
    return read_yaml_documents(text) if _BETWEEN_DOCUMENTS.search(text) else [_decode_text(text)]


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


def _decode_text(text: str) -> Any:
    from instances.yaml_reader import read_yaml  # importing PyYAML takes longer than reading most JSON

    if not _STARTS_AS_JSON.match(text):
        return read_yaml(text)
    try:
        return from_json(text.encode())
    except ValueError as error:
        as_json = InputError([_json_flaw(str(error))])
    if len(text) > _MAX_RETRIED_AS_YAML:
        raise as_json
    try:
        return read_yaml(text)
    except InputError:
        raise as_json from None


def _json_flaw(message: str) -> Flaw:
    match = _JSON_FAULT.fullmatch(message)
    cause = (match[1] if match else message).replace("EOF", "the file ends").replace("Detected duplicate", "duplicate")
    return Flaw(f"line {match[2]}, column {match[3]}" if match else "", f"not valid JSON: {printable(cause[:200])}")
