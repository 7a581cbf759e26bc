"""Keeps the garbage collector from scanning, again and again, a large structure that is still being built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# For Berth's own processes. More than a solve on a few thousand nodes makes, and reference counts free those.
OBJECTS_PER_COLLECTION = 200_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Safe to nest and to use from several threads: whoever found the collector on turns it on again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
