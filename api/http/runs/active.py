"""A run that this server is working on."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

from api.http.runs.products import Product
from instances.store import now
from instances.store.records import Run, RunState


@dataclass
class Active:
    run: Run  # ahead of the store in its progress, but never in its end
    saved: Run | None = None
    restate_at: float = 0.0
    product: Product | None = None  # held until the store has it
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    stopped_as: RunState | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)  # set at the next change, and then replaced
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def change(self, **fields: Any) -> None:
        self.run = self.run.model_copy(update=fields)
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()

    def began(self) -> None:
        self.change(state="running", started=self.run.started or now())

    def advanced(self, progress: dict[str, Any]) -> None:
        """As JSON has it, so that it reads the same here as from the store."""
        self.change(progress=from_json(to_json(progress, inf_nan_mode="null")))

    def halt(self, state: RunState) -> None:
        self.stopped_as = self.stopped_as or state
        self.stop.set()
