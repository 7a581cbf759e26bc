"""A front on one screen: what is proved, its shape, and its points."""

from collections.abc import Collection, Mapping, Sequence

from rich.console import Group, RenderableType

from instances.front import Front
from instances.instance import Instance
from optimizer.fronts.adoption import in_words
from optimizer.fronts.choosing import pick
from optimizer.report.figures import UNITS
from optimizer.report.front import facts
from optimizer.report.front.plot import plot
from optimizer.report.layout import Row, indented, section, spaced, table, text
from optimizer.report.summary import summary
from optimizer.report.verdict import unmet_limit
from optimizer.report.words import number

MAX_ROWS = 20
FEWEST_PLOTTED = 3


def front_summary(instance: Instance, front: Front, picked: int | None, adopted: int | None) -> RenderableType:
    marks = facts.marks(front)
    if picked is not None:
        marks.setdefault(picked, []).append("picked")
    parts = [part for part in (_headline(front), _shape(front, picked), _points(front, marks)) if part is not None]
    if picked is not None:
        parts.append(section(f"Point {picked}", summary(instance, front.plans[picked])))
    if adopted is not None:
        parts.append(section(f"Point {adopted} as a policy", text(in_words(instance.policy_in_force, front, adopted))))
    return spaced(parts)


def _headline(front: Front) -> RenderableType:
    plan = front.plans[0]
    level = ", ".join(f"{name} {number(plan.objectives[name])}" for name in front.ranking)
    return Group(
        text(facts.headline(front), "bold"),
        *(text(unmet_limit(limit), "red") for limit in plan.unmet_limits),
        text(facts.proof(front), "green" if front.complete else ""),
        *([text(f"The tiers are the same throughout: {level}.")] if level else []),
        *([text(origin, "dim")] if (origin := facts.origin(front)) else []),
    )


def _shape(front: Front, picked: int | None) -> RenderableType | None:
    if len(front.objectives) != 2 or len(front.plans) < FEWEST_PLOTTED:
        return None
    signs = {pick(front, name): "E" for name in front.objectives} | {pick(front, "knee"): "K"}
    key = "K the knee, E an extreme"
    if picked is not None and picked not in signs:
        signs[picked], key = "P", f"{key}, P the one picked"
    drawn = plot(front.objectives, facts.columns(front), signs)
    return Group(indented(drawn), indented(text(f"{key}; lower and further left is better", "dim")))


def _points(front: Front, marks: Mapping[int, Sequence[str]]) -> RenderableType:
    columns = [(values, facts.decimals(values)) for values in facts.columns(front)]
    listed = _listed(len(front.plans), marks)
    rows: list[Row] = []
    for index in listed:
        cells = (str(index), *(f"{values[index]:,.{places}f}" for values, places in columns))
        rows.append(
            [text(cell, "bold" if index in marks else "") for cell in (*cells, ", ".join(marks.get(index, ())))]
        )
    headings = ("point", *front.objectives, "")
    units = "; ".join(f"{name}: {UNITS[name]}" for name in front.objectives)
    hidden = len(front.plans) - len(listed)
    more = text(f"... and {hidden:,} more between these, which --report shows", "dim") if hidden else None
    return section("Points, all minimised", table(headings, rows, numeric=headings[:-1]), more, text(units, "dim"))


def _listed(count: int, marked: Collection[int]) -> list[int]:
    """Those that are marked, and others at even steps."""
    if count <= MAX_ROWS:
        return list(range(count))
    steps = MAX_ROWS - len(marked)
    return sorted({*marked, *(round(step * (count - 1) / (steps - 1)) for step in range(steps))})
