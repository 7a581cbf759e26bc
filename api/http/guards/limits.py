"""How much a request may ask for: bytes, time to send them, and time to solve. Workers limit what they unpack."""

import asyncio
import math
import time
from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.types import Message, Receive

from api.http.errors import Refusal
from api.http.settings import Settings
from instances.errors import Flaw, InputError, quote

SLOWEST_BYTES_PER_SECOND = 100_000


def require_modest(query: bytes, settings: Settings) -> None:
    ceilings = {"time_limit": settings.max_time_limit, "work_limit": settings.max_work_limit}
    given = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
    flaws = [
        Flaw.at(("query", name), f"must be at most {ceilings[name]:g} on this service; got {quote(text)}")
        for name, text in given
        if name in ceilings and _number(text) > ceilings[name]
    ]
    if flaws:
        raise InputError(flaws)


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
        if size > (limit := self._settings.max_body_bytes):
            raise Refusal(413, "too_large", f"the body is larger than {limit:,} bytes")
