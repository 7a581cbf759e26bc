"""Reads a PostgreSQL URL. No message quotes it: where it is malformed, any part may be the password."""

import re
from typing import Any

from instances.store.errors import StoreError

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


def parameters_of(url: str) -> dict[str, Any]:
    """As libpq reads it, so several hosts, a socket's folder and options such as `sslmode` all work."""
    url = url.strip()
    if not (scheme := _SCHEME.match(url)):
        raise StoreError(f"the database's URL must be {_FORM}; for SQLite, give a folder with --data", "refused")
    try:
        import psycopg
    except ImportError:
        raise StoreError("PostgreSQL needs its driver: pip install 'berth-optimizer[postgres]'", "refused") from None
    try:
        parameters: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(f"postgresql://{url[scheme.end() :]}")
    except (psycopg.Error, UnicodeError):
        raise _malformed() from None
    stray = "@" in parameters.get("host", "") + parameters.get("dbname", "")
    if stray or not re.fullmatch(r"[0-9,]*", parameters.get("port", "")):
        raise _malformed()
    return parameters


def place_of(parameters: dict[str, Any]) -> str:
    user, host, port, name = (parameters.get(key, "") for key in ("user", "host", "port", "dbname"))
    return f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}"


def _malformed() -> StoreError:
    hint = "only libpq's options after a ?, and in a password %40 for @, %2F for / and %25 for %"
    return StoreError(f"the database's URL can't be read: write {_FORM}, with {hint}", "refused")
