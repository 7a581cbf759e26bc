"""Deadlines written as times. They count from the document's `now`, never from the clock, so its digest stays put."""

from datetime import UTC, date, datetime
from typing import Any

from instances.errors import Flaw, quote
from instances.timestamps import is_timestamp, timestamp

NOW = "now"


def with_durations(document: dict[str, Any]) -> tuple[dict[str, Any], list[Flaw]]:
    """Without `now`, and with each time as the seconds after it. A faulty one becomes 0, and is among the flaws."""
    flaws: list[Flaw] = []
    try:
        now = _moment(document[NOW])
    except ValueError as error:
        flaws.append(Flaw.at((NOW,), str(error)))
        now = None

    def counted_from_now(index: int, job: Any) -> Any:
        if not (isinstance(job, dict) and is_time(job.get("deadline"))):
            return job
        try:
            due = _moment(job["deadline"])
        except ValueError as error:
            flaws.append(Flaw.at(("jobs", index, "deadline"), str(error), job.get("name")))
            return job | {"deadline": 0}
        return job | {"deadline": (due - now).total_seconds() if now else 0}

    rest = {key: value for key, value in document.items() if key != NOW}
    if isinstance(rest.get("jobs"), list | tuple):
        rest["jobs"] = [counted_from_now(index, job) for index, job in enumerate(rest["jobs"])]
    return rest, flaws


def is_time(value: object) -> bool:
    return isinstance(value, date) or (isinstance(value, str) and is_timestamp(value))


def lacking_now(deadline: object) -> str:
    """The cause to give for a time in a document that has no `now`."""
    advice = f"add a top-level `now: {datetime.now(UTC):%Y-%m-%dT%H:%M}:00Z` to count from, or write a duration"
    try:
        _moment(deadline)
    except ValueError as error:
        return f"{error}. Also {advice}"
    return f"{quote(deadline)} is a time, but the instance doesn't say when it is; {advice}"


def _moment(value: object) -> datetime:
    if not isinstance(value, str | date):
        raise ValueError(f"must be a time such as 2031-05-01T18:00:00Z, not {quote(value)}")
    return timestamp(str(value))
