"""What to buy, how sure it is that nothing cheaper would do, and what it changes."""

from collections.abc import Iterator

from instances.plan import Plan
from optimizer.report.document import Block, Heading, Lead, Note, Table, charts
from optimizer.report.sheets import Sheet
from optimizer.report.words import counted, money, number, proved_gap, rounded_down
from optimizer.whatif.sizing.results import Sizing


def blocks(sizing: Sizing) -> Iterator[Block]:
    yield Lead(_answer(sizing))
    if sizing.mix and sizing.plan:
        rows = [
            [each.offer, f"{each.count:,}", _gpus(each.count * each.gpus, each.gpu_type), *map(money, prices)]
            for each in sizing.mix
            for prices in [(each.price, each.count * each.price)]
        ]
        yield Table(["machine", "count", "GPUs", "each/h", "all/h"], rows, (1, 3, 4))
        yield Heading("What it changes")
        yield _changes(sizing.before, sizing.plan)
    yield from map(Note, sizing.notes)
    if sizing.mix:
        costs = [each.count * each.price for each in sizing.mix]
        yield charts.bars("The mix", "money an hour", [f"{each.count} × {each.offer}" for each in sizing.mix], costs)
    if len(sizing.attempts) > 1:
        tried = list(enumerate(sizing.attempts, 1))
        series = [
            (name, [turn for turn, each in tried if each.met == met], [e.price for _, e in tried if e.met == met])
            for name, met in (("meets the target", True), ("falls short", False))
        ]
        yield charts.points("The mixes solved", "in order", "money an hour", series)


def sheet(sizing: Sizing) -> Sheet:
    """With nothing to buy there is one row all the same, for the status."""
    header = ["offer", "count", "gpus_each", "gpu_type", "price_each", "price", "status", "total_price", "bound"]
    lines: list[list[object]] = [
        [each.offer, each.count, each.gpus, each.gpu_type, each.price, each.count * each.price] for each in sizing.mix
    ]
    return header, [[*line, sizing.status, sizing.price, sizing.bound] for line in lines or [[None] * 6]]


def _answer(sizing: Sizing) -> list[str]:
    target = f"the target ({', '.join(sizing.target)})"
    if sizing.price is None:
        verdict = "No mix can meet" if sizing.status == "unreachable" else "No mix was found that meets"
        return [f"{verdict} {target}.", *sizing.why]
    if not sizing.mix:
        return [f"The cluster meets {target} as it is."]
    machines = counted(sum(each.count for each in sizing.mix), "more machine")
    answer = f"With {machines}, for {money(sizing.price)} an hour, the epoch meets {target}."
    if sizing.status == "optimal":
        return [answer, "It is proved that no cheaper mix does."]
    found = f"It is the best of {len(sizing.attempts):,} solved"
    if not sizing.bound:
        return [answer, f"{found}, and a cheaper one may exist."]
    least, gap = money(rounded_down(sizing.bound)), proved_gap(sizing.price, sizing.bound)
    return [answer, f"{found}. No mix under {least} does, so at most {gap} could be saved."]


def _gpus(count: int, gpu_type: str | None) -> str:
    return f"{count:,} {gpu_type or ''}".strip() if count else "none"


def _changes(before: Plan, after: Plan) -> Table:
    figures = [
        {"jobs started": len(plan.placements), "jobs waiting": len(plan.waiting), **plan.objectives}
        for plan in (before, after)
    ]
    rows = [
        [name, *(number(each.get(name, 0)) for each in figures)]
        for name in figures[0] | figures[1]
        if any(each.get(name) for each in figures)
    ]
    return Table(["", "as it is", "with the mix"], rows, (1, 2))
