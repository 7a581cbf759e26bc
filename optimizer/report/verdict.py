"""The checker's verdict, as a document and for a terminal."""

from pydantic import BaseModel, Field
from rich.console import Group, RenderableType

from formulations.checker import check
from instances.errors import MAX_FLAWS_SHOWN, Flaw
from instances.instance import Instance
from instances.plan import Plan, UnmetLimit
from optimizer.report.layout import indented, text
from optimizer.report.words import counted, money, number


class CheckResult(BaseModel):
    """The figures are the true ones, whatever the plan states. They are null if its decisions break a rule."""

    valid: bool = Field(description="The plan keeps every rule, and what it says of itself is right.")
    faults: tuple[Flaw, ...]
    objectives: dict[str, float] | None = None
    score: float | None = None
    unmet_limits: tuple[UnmetLimit, ...] = ()


def check_result(instance: Instance, plan: Plan) -> CheckResult:
    found = check(instance, plan)
    stated = ("objectives", "score", "unmet_limits")
    figures = {name: getattr(found.figures, name) for name in stated} if found.figures else {}
    return CheckResult(valid=found.valid, faults=found.faults, **figures)


def verdict(result: CheckResult) -> RenderableType:
    if result.valid:
        unmet = (text(unmet_limit(limit), "yellow") for limit in result.unmet_limits)
        return Group(
            text(f"The plan is valid, and its figures are right. It scores {money(result.score or 0)}.", "green"),
            *unmet,
        )
    lines = [str(fault) for fault in result.faults[:MAX_FLAWS_SHOWN]]
    if (hidden := len(result.faults) - len(lines)) > 0:
        lines.append(f"... and {hidden:,} more")
    kind = "The plan is not valid" if result.objectives is None else "The plan keeps the rules, but misstates itself"
    return Group(text(f"{kind}: {counted(len(result.faults), 'fault')}.", "red"), *(indented(text(x)) for x in lines))


def unmet_limit(limit: UnmetLimit) -> str:
    return f"Limit not met: {limit.name} is {number(limit.value)}, above {number(limit.limit)}."
