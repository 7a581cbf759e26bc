"""How the checker says no."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from instances.errors import MAX_FLAWS, Flaw, quote

Faults = Iterator[Flaw]


class InvalidPlanError(ValueError):
    """The decisions break a rule. Each of `faults` names a place in the plan and a cause."""

    def __init__(self, faults: Iterable[Flaw]) -> None:
        self.faults = tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def refuse(faults: Iterable[Flaw]) -> None:
    """Raises them, if there are any."""
    if found := list(islice(faults, MAX_FLAWS)):
        raise InvalidPlanError(found)


def list_faults(field: str, listed: Iterable[str], due: Iterable[str], description: str) -> Faults:
    """The field must list each of `due` once, and nothing else."""
    counts, expected = Counter(listed), dict.fromkeys(due)
    for name, count in counts.items():
        if name not in expected:
            yield Flaw.at((field,), f"{quote(name)} is listed, but is not {description}")
        elif count > 1:
            yield Flaw.at((field,), f"{quote(name)} is listed {count} times")
    for name in expected:
        if name not in counts:
            yield Flaw.at((field,), f"{quote(name)} is {description}, but is not listed")
