"""Work that goes on after the request that started it."""

from api.http.runs.supervisor import Runs

__all__ = ["Runs"]
