"""Berth as a replay's scheduler.

`backlog` keeps the pending jobs in lines of like ones, `shortlist` picks those that could start, `excerpt` states them
as a small instance, and `planner` solves that, or the whole epoch where a rule reaches further.
"""

from optimizer.replay.planning.planner import Planner

__all__ = ["Planner"]
