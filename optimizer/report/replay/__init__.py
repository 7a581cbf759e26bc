"""Replays as a report and as sheets."""

from optimizer.replay.comparing import ReplayComparison
from optimizer.report.document import Block
from optimizer.report.replay import answer, pictures, tables
from optimizer.report.replay.rows import jobs_sheet, sheet

__all__ = ["blocks", "jobs_sheet", "sheet"]


def blocks(comparison: ReplayComparison) -> list[Block]:
    contenders = comparison.contenders
    return [
        answer.lead(comparison),
        *pictures.totals(comparison),
        *(tables.side_by_side(contenders) if len(contenders) > 1 else tables.alone(contenders[0])),
        *tables.queues(contenders),
        *pictures.over_time(comparison),
        *tables.jobs(comparison),
        *tables.notes(contenders),
    ]
