"""How much a request may ask for: bytes, time to send them, and time to solve."""

import asyncio
import gzip
import io
import math
import time
import zlib
from contextlib import suppress
from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.types import Message, Receive

from api.http.errors import Refusal
from api.http.queries import ExplainQuery, ParetoQuery, SolveQuery
from api.http.settings import Settings
from instances.decoding import GZIP_MARK
from instances.errors import Flaw, InputError, quote
from instances.limits import MAX_BYTES

SLOWEST_BYTES_PER_SECOND = 100_000
_USUAL_TIME_LIMITS = {
    last_step: query.model_fields["time_limit"].default
    for last_step, query in (("solve", SolveQuery), ("pareto", ParetoQuery), ("explain", ExplainQuery))
}


def within_time(path: str, query: bytes, settings: Settings) -> bytes:
    """The query, with the service's time limit if it has none and its route's own would be too long."""
    ceilings = {"time_limit": settings.max_time_limit, "work_limit": settings.max_work_limit}
    given = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
    flaws = [
        Flaw.at(("query", name), f"must be at most {ceilings[name]:g} on this service; got {quote(text)}")
        for name, text in given
        if name in ceilings and _number(text) > ceilings[name]
    ]
    if flaws:
        raise InputError(flaws)
    usual = _USUAL_TIME_LIMITS.get(path.rpartition("/")[2], 0)
    if usual > settings.max_time_limit and "time_limit" not in dict(given):
        return b"&".join(filter(None, (query, b"time_limit=%r" % settings.max_time_limit)))
    return query


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan  # the route says what is wrong with it


class LimitedBody:
    """Stands in for a request's `receive`."""

    def __init__(self, receive: Receive, headers: Headers, settings: Settings) -> None:
        self._receive, self._settings = receive, settings
        self._size = 0
        self._patience = settings.body_timeout
        self._complete = False
        # The workers hold every document to MAX_BYTES as they unpack it, so only a lower limit costs a second pass.
        self._chunks: list[bytes] | None = [] if settings.max_unpacked_bytes < MAX_BYTES else None
        self._require_room(int(headers.get("content-length", 0)))

    async def __call__(self) -> Message:
        if self._complete:
            return await self._receive()
        message = await self._in_time()
        chunk = message.get("body", b"")
        self._size += len(chunk)
        self._patience += len(chunk) / SLOWEST_BYTES_PER_SECOND
        self._require_room(self._size)
        self._complete = not message.get("more_body")
        if self._chunks is not None:
            self._chunks.append(chunk)
            if self._complete:
                await asyncio.to_thread(_require_room_to_unpack, self._chunks, self._settings.max_unpacked_bytes)
                self._chunks = None
        return message

    async def _in_time(self) -> Message:
        began = time.monotonic()
        try:
            async with asyncio.timeout(min(self._patience, self._settings.body_timeout)):
                return await self._receive()
        except TimeoutError:
            raise Refusal(408, "too_slow", "the body came too slowly", {"Connection": "close"}) from None
        finally:
            self._patience -= time.monotonic() - began

    def _require_room(self, size: int) -> None:
        if size > (limit := min(self._settings.max_body_bytes, self._settings.max_unpacked_bytes)):
            raise Refusal(413, "too_large", f"the body is larger than {limit:,} bytes")


def _require_room_to_unpack(chunks: list[bytes], limit: int) -> None:
    """Counts without keeping. zlib lets go of the GIL meanwhile."""
    if not (body := b"".join(chunks)).startswith(GZIP_MARK):
        return
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
        if file.seek(limit + 1) > limit:  # a damaged file is left for the route to explain
            raise Refusal(413, "too_large", f"the body is larger than {limit:,} bytes when unzipped")
