"""Simple schedulers to compare Berth with. Each is named for its idea, and sees what Berth sees."""

from typing import TYPE_CHECKING

from instances.errors import InputError, quote, suggestion

if TYPE_CHECKING:
    from optimizer.replay.scene import Scheduler

NAMES = ("fifo-least-allocated", "bin-packing", "easy-backfill", "earliest-deadline", "cheapest-first", "fastest-first")


def baseline(name: str) -> "Scheduler":
    from optimizer.replay.baselines.scheduling import Baseline

    if name not in NAMES:
        advice = suggestion(name, NAMES) or f"; the baselines are {', '.join(NAMES)}"
        raise InputError(f"there is no baseline {quote(name)}{advice}")
    return Baseline(name)
