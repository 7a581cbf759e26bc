"""What keeps a job out of room that is free. A bar may let in what a plan could not, but never the reverse."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from formulations.standing import Standing
from instances.jobs import Job
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.needs import Need
from optimizer.explain.reasons.occupancy import Occupancy


class Bar(NamedTuple):
    code: Code
    subject: str  # of the sentence "... rules that out"
    details: dict[str, Any]
    narrow: Callable[[Need], Need]


Source = Callable[[Standing, Occupancy, Job, Need], Iterator[Bar]]
