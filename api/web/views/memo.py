"""Page data that was made lately. The documents that it is made from never change, so none of it goes stale."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable

_OVERHEAD = 1024  # bytes, so that many small entries count too


class Memo:
    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._kept: OrderedDict[Hashable, bytes] = OrderedDict()

    async def get(self, key: Hashable, make: Callable[[], Awaitable[bytes]]) -> bytes:
        made = self._kept.get(key) or await make()
        if key not in self._kept:  # another request may have made it meanwhile
            self._kept[key] = made
            self._room -= len(made) + _OVERHEAD
        self._kept.move_to_end(key)
        while self._room < 0:
            self._room += len(self._kept.popitem(last=False)[1]) + _OVERHEAD
        return made
