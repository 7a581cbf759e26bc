"""Why the pool has no result for a task."""

import math

from fastapi import HTTPException


class BusyError(HTTPException):
    def __init__(self, cause: str, seconds: float) -> None:
        wait = max(math.ceil(seconds), 1)
        super().__init__(429, f"{cause}; try again in {wait} s", {"Retry-After": str(wait)})


class WorkerLostError(HTTPException):
    """Twice, so the input is the likely cause, and trying again is unlikely to help."""

    def __init__(self) -> None:
        super().__init__(500, "two workers in a row ended or hung on this request; it may need more memory")


class WithdrawnError(Exception):
    """The task was stopped before a worker took it."""
