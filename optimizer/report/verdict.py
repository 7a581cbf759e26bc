"""The checker's verdict, as a document and for a terminal."""

from pydantic import BaseModel, Field
from rich.console import Group, RenderableType

from formulations.checker import check, check_front
from instances.errors import MAX_FLAWS_SHOWN, Flaw
from instances.front import Front
from instances.instance import Instance
from instances.plan import Plan, UnmetLimit
from optimizer.report.layout import indented, text
from optimizer.report.words import counted, money, number


class CheckResult(BaseModel):
    """The figures are the true ones, whatever the plan states. They are null if it breaks a rule, or is a front."""

    valid: bool = Field(description="The plan keeps every rule, and what it says of itself is right.")
    faults: tuple[Flaw, ...]
    objectives: dict[str, float] | None = None
    score: float | None = None
    unmet_limits: tuple[UnmetLimit, ...] = ()


def check_result(instance: Instance, stated: Plan | Front) -> CheckResult:
    found = check_front(instance, stated) if isinstance(stated, Front) else check(instance, stated)
    names = ("objectives", "score", "unmet_limits")
    figures = {name: getattr(found.figures, name) for name in names} if found.figures else {}
    return CheckResult(valid=found.valid, faults=found.faults, **figures)


def verdict(result: CheckResult) -> RenderableType:
    if result.valid:
        unmet = (text(unmet_limit(limit), "yellow") for limit in result.unmet_limits)
        return Group(
            text(f"The plan is valid, and its figures are right. It scores {money(result.score or 0)}.", "green"),
            *unmet,
        )
    kind = "The plan is not valid" if result.objectives is None else "The plan keeps the rules, but misstates itself"
    return _faults(kind, result)


def front_verdict(result: CheckResult, front: Front) -> RenderableType:
    if not result.valid:
        return _faults("The front is not valid", result)
    plans = counted(len(front.plans), "plan")
    return text(f"The front is valid: {plans}, with the right figures, level in the tiers, none dominated.", "green")


def _faults(kind: str, result: CheckResult) -> RenderableType:
    lines = [str(fault) for fault in result.faults[:MAX_FLAWS_SHOWN]]
    if (hidden := len(result.faults) - len(lines)) > 0:
        lines.append(f"... and {hidden:,} more")
    return Group(text(f"{kind}: {counted(len(result.faults), 'fault')}.", "red"), *(indented(text(x)) for x in lines))


def unmet_limit(limit: UnmetLimit) -> str:
    return f"Limit not met: {limit.name} is {number(limit.value)}, above {number(limit.limit)}."
