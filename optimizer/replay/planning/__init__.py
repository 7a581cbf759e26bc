"""Berth as a replay's scheduler."""

from optimizer.replay.planning.planner import WORK_LIMIT, Planner

__all__ = ["WORK_LIMIT", "Planner"]
