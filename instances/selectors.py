"""What draws a job to some nodes and keeps it from others. The meanings are those of Kubernetes."""

import re
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from instances.fields import EMPTY, Integer, Labels, Model, Name, NonNegative, PositiveCount, Text

_INTEGER = re.compile(r"-?[0-9]{1,19}")


class Expression(Model):
    """A condition on one label."""

    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[Text, ...] = ()

    @model_validator(mode="after")
    def _values_suit_operator(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise ValueError(f"{self.operator} needs at least one of `values`")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise ValueError(f"{self.operator} takes no `values`")
        if self.operator in ("Gt", "Lt") and not (len(self.values) == 1 and _INTEGER.fullmatch(self.values[0])):
            raise ValueError(f"{self.operator} needs exactly one whole number in `values`")
        return self

    def holds(self, labels: dict[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or not _INTEGER.fullmatch(value):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


class Taint(Model):
    key: Name
    value: Text = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]

    @property
    def forbids(self) -> bool:
        return self.effect != "PreferNoSchedule"


class Toleration(Model):
    key: Text = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: Text = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    tolerationSeconds: Integer | None = None  # without effect: it lets a pod's tolerations be pasted in

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or self.value == taint.value)
        )


class Preference(Model):
    """Costs `weight` on a node where not all of `match` holds."""

    weight: NonNegative
    match: tuple[Expression, ...]


class JobSelector(Model):
    """Selects the jobs that have all of `labels` and meet all of `match`."""

    labels: Labels = EMPTY
    match: tuple[Expression, ...] = ()

    def selects(self, labels: dict[str, str]) -> bool:
        return self.labels.items() <= labels.items() and all(expression.holds(labels) for expression in self.match)


class Rule(JobSelector):
    """A rule about the selected jobs' replicas in each domain of `in`. Without `weight` it is hard."""

    model_config = ConfigDict(populate_by_name=True)

    in_: Name = Field(alias="in")
    weight: NonNegative | None = None


class NearRule(Rule):
    first: bool = False


class SpreadRule(Rule):
    max_skew: PositiveCount = 1
