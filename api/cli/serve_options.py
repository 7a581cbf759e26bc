"""Reads the options of `berth serve`, so that a mistake stops it before it listens."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from instances.errors import InputError, from_source, quote
from instances.limits import MAX_BYTES

if TYPE_CHECKING:
    from ssl import SSLContext

    from api.http.settings import Settings

_LARGEST = 10**7


def store(data: Path | None, url: str | None, url_file: Path | None) -> tuple[Path | None, str | None]:
    """The folder or the database. A flag goes before the environment."""
    from api.http.guards.tokens import read_secret

    flags = {"--data": data, "--database": url, "--database-file": url_file}
    if len(named := [flag for flag, value in flags.items() if value is not None]) > 1:
        raise InputError(f"{' and '.join(named)}: give one, since there is one store")
    if data is not None:
        return data.absolute(), None
    if url_file is not None:
        with from_source(url_file):
            url = read_secret(url_file).strip()
    if url == "":
        raise InputError(f"{named[0]}: is empty; it must be a URL such as postgresql://berth@db/berth")
    if url := url or os.environ.get("BERTH_DATABASE", "").strip():
        return None, url
    home = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".local" / "share") / "berth", None


def prepare(folder: Path | None) -> None:
    """A full disk is left for the service to ride out."""
    import errno

    if folder is None:
        return
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot be the store's folder: {cause}; name another with --data", str(folder)) from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError("cannot be written to; name another folder with --data", str(folder))


def size(flag: str, text: str) -> int:
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kKMGT])(i?))?B?", text)
    if not found:
        raise InputError(f"{flag}: must be a number of bytes such as 500k, 16Mi or 10G; got {quote(text)}")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index((found[2] or " ").upper()))


def body_size(flag: str, text: str) -> int:
    if not 0 < (found := size(flag, text)) <= MAX_BYTES:
        raise InputError(f"{flag}: must be above 0 and at most {MAX_BYTES // 2**20}Mi; got {quote(text)}")
    return found


def positive(flag: str, number: float) -> float:
    if not 0 < number <= _LARGEST:
        raise InputError(f"{flag}: must be above 0 and at most {_LARGEST:,}; got {number:g}")
    return number


def host_name(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?", text, re.ASCII):
        raise InputError(f"--allow-host: must be a name such as berth.example.com, with no port; got {quote(text)}")
    return text.lower().removesuffix(".")


def tls(certificate: Path | None, key: Path | None, client_ca: Path | None) -> "SSLContext | None":
    from api.http.tls import Tls

    if certificate is None and (key or client_ca):
        raise InputError(f"{'--tls-key' if key else '--tls-client-ca'}: needs --tls-cert")
    return Tls(certificate, key, client_ca).context() if certificate else None


def announce(settings: "Settings", *, exposed: bool, encrypted: bool) -> None:
    import logging

    log = logging.getLogger("berth.server")
    log.info("Starting", extra={"store": settings.data or "PostgreSQL", "tokens": settings.tokens is not None})
    if exposed and settings.tokens is None:
        log.warning("Whoever can reach this address may do everything: there are no tokens")
    elif exposed and not encrypted:
        log.warning("Tokens cross the network in the clear, unless something in front of the service has TLS")
