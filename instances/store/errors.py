"""What the store raises."""

from typing import Literal

Trouble = Literal["full", "failing", "unreachable", "refused"]


class StoreError(Exception):
    """The database did not do what was asked. The message holds no password and none of the data."""

    def __init__(self, message: str, trouble: Trouble = "unreachable") -> None:
        super().__init__(message)
        self.trouble: Trouble = trouble


class ConflictError(Exception):
    """Somebody else changed it first."""


class MissingError(LookupError):
    """A change names something that the store doesn't have."""
