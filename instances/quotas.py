"""What groups of jobs are owed, and what they may take."""

from typing import Self

from pydantic import model_validator

from instances.errors import quote
from instances.fields import EMPTY, Amount, Count, Model, Name, NonNegative
from instances.quantities import milli
from instances.selectors import JobSelector


class Queue(Model):
    """Quotas in GPUs. Once built, `guaranteed` is at least the sum of `guaranteed_types`, which is its default."""

    guaranteed: Amount = 0
    guaranteed_types: dict[Name, Amount] = EMPTY
    max: Amount | None = None
    max_types: dict[Name, Amount] = EMPTY
    weight: NonNegative = 1.0

    @model_validator(mode="after")
    def _quotas_agree(self) -> Self:
        typed = sum(map(milli, self.guaranteed_types.values())) / 1000
        if "guaranteed" not in self.model_fields_set:
            self.__dict__["guaranteed"] = int(typed) if typed.is_integer() else typed
            self.model_fields_set.add("guaranteed")
        contradictions = [
            f"guaranteed_types gives {guaranteed:g} of {quote(name)}, above the {self.max_types[name]:g} of max_types"
            for name, guaranteed in self.guaranteed_types.items()
            if guaranteed > self.max_types.get(name, guaranteed)
        ]
        if typed > self.guaranteed:
            contradictions.append(f"guaranteed_types add up to {typed:g}, above guaranteed {self.guaranteed:g}")
        if self.max is not None and self.guaranteed > self.max:
            contradictions.append(f"guaranteed {self.guaranteed:g} is above max {self.max:g}")
        if contradictions:
            raise ValueError("; ".join(contradictions))
        return self


class Budget(JobSelector):
    """How many replicas of the selected running jobs one plan may evict, move or drop."""

    name: Name
    max_disrupted: Count
