"""Named tokens: a line to each, of `NAME read|write SECRET`. No message here quotes a line, which may be a secret."""

import hashlib
import hmac
import logging
import re
import time
from pathlib import Path
from typing import NamedTuple

from instances.decoding import to_text
from instances.errors import Flaw, InputError, from_source

MIN_LENGTH = 24
MIN_VARIETY = 8  # different characters
MAX_FILE_BYTES = 2**20
REREAD_SECONDS = 1.0
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")
_SECRET = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # what a bearer token may be
_HOW = "make one with `openssl rand -hex 32`"

log = logging.getLogger("berth.access")


class Caller(NamedTuple):
    name: str
    may_write: bool


class Tokens:
    """From a file, which is read again while it is in use, or from text."""

    def __init__(self, source: Path | str) -> None:
        self._file = source if isinstance(source, Path) else None
        self._read_at = time.monotonic()
        self.fault: str | None = None  # why the file as it stands is not the one in force
        with from_source(self._file or "BERTH_TOKENS"):
            self._text = source if isinstance(source, str) else read_secret(source)
            self._callers = _parse(self._text)
            if not self._callers:
                raise InputError(f"holds no token; write NAME read|write SECRET on a line, and {_HOW}")

    def caller(self, secret: str) -> Caller | None:
        """Digests are compared, and all of them, so that the time taken says nothing of any secret or its length."""
        self.refresh()
        given = _digest(secret)
        found = [caller for digest, caller in self._callers.items() if hmac.compare_digest(digest, given)]
        return found[0] if found else None

    def refresh(self) -> None:
        """A faulty file leaves the last good one in force. An emptied one is no fault: it revokes every token."""
        if self._file is None or time.monotonic() - self._read_at < REREAD_SECONDS:
            return
        self._read_at = time.monotonic()
        try:
            if (text := read_secret(self._file)) != self._text:
                self._callers, self._text = _parse(text), text
                log.info("The tokens have changed", extra={"tokens": len(self._callers)})
            self.fault = None
        except InputError as error:
            if str(error) != self.fault:
                log.error("The tokens' file is refused, so the earlier tokens hold", extra={"cause": str(error)})
            self.fault = str(error)


def read_secret(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():  # reading a pipe again would block, or find nothing
            raise InputError("is not a plain file")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError("is larger than 1 MiB")
    return to_text(data)


def _parse(text: str) -> dict[bytes, Caller]:
    callers: dict[bytes, Caller] = {}
    flaws = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        if cause := _fault_in(words):
            flaws.append(Flaw(f"line {number}", cause))
        elif (digest := _digest(words[2])) in callers:
            flaws.append(Flaw(f"line {number}", "repeats the secret of an earlier line"))
        else:
            callers[digest] = Caller(words[0], words[1] == "write")
    if flaws:
        raise InputError(flaws)
    return callers


def _fault_in(words: list[str]) -> str | None:
    if len(words) != 3:
        return "must be three words: NAME read|write SECRET"
    name, right, secret = words
    if not _NAME.fullmatch(name):
        return "the name must be up to 64 letters, digits and _.@-, and start with a letter or a digit"
    if right not in ("read", "write"):
        return 'the second word must be "read" or "write"'
    if not _SECRET.fullmatch(secret):
        return f"the secret may have only letters, digits and ._~+/-, and = at its end; {_HOW}"
    if len(secret) < MIN_LENGTH:
        return f"the secret is weak: it has fewer than {MIN_LENGTH} characters; {_HOW}"
    if len(set(secret)) < MIN_VARIETY or secret in (secret * 2)[1:-1]:
        return f"the secret is weak: it repeats itself; {_HOW}"
    return None


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
