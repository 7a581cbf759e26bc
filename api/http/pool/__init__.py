"""Warm worker processes, and the queue in front of them."""

from api.http.pool.context import Context
from api.http.pool.errors import BusyError, WithdrawnError, WorkerLostError
from api.http.pool.pool import Pool

__all__ = ["BusyError", "Context", "Pool", "WithdrawnError", "WorkerLostError"]
