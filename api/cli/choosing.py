"""What `berth pareto` does with a front once it has one."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from api.cli import files
from api.cli.terminal import show, tell
from instances.errors import InputError, counted, printable, quote, suggestion

if TYPE_CHECKING:
    from rich.console import RenderableType

    from instances.front import Front
    from instances.instance import Instance


class Wishes(NamedTuple):
    output: str | None
    adopt: str | None
    report: str | None
    pick: str | None
    as_json: bool
    title: str
    command: str | None  # reads this front again, if it is in a file


def require_pickable(pick: str | None, objectives: Sequence[str], most_points: int | None) -> None:
    """Asked before the front is found, so that a typing error doesn't cost a long solve."""
    names = ("knee", *objectives)
    if pick is None or pick in names:
        return
    if not (pick.isdecimal() and len(pick) < 20):
        hint = suggestion(pick, names) or f"; give {', '.join(names)} or a point's number, from 0"
        raise InputError(f"pick: {quote(pick)} names no point{hint}")
    if most_points is not None and int(pick) >= most_points:
        raise InputError(
            f"pick: there is no point {pick} in a front of {counted(most_points, 'point')}, counted from 0"
        )


def deliver(instance: "Instance", front: "Front", wishes: Wishes) -> None:
    """The files come first, so that a closed pipe cannot cost them."""
    from optimizer.fronts.choosing import pick

    try:
        picked = None if wishes.pick is None else pick(front, wishes.pick)
    except InputError:  # the front is smaller than was thought, and is still worth seeing
        deliver(instance, front, wishes._replace(pick=None, output=None, adopt=None))
        raise
    written = [
        f"Wrote {what} to {printable(to)}" for what, to in _write(instance, front, picked, wishes) if to != files.STDOUT
    ]
    if wishes.as_json and wishes.output != files.STDOUT:
        files.print_json(front if picked is None else front.plans[picked])
    elif files.STDOUT not in (wishes.output, wishes.adopt, wishes.report):
        show(_summary(instance, front, picked, wishes))
        if picked is None and wishes.adopt is None and len(front.plans) > 1:
            written.append(_next_step(wishes.command))
    for line in written:
        tell(line)


def _write(instance: "Instance", front: "Front", picked: int | None, wishes: Wishes) -> Iterator[tuple[str, str]]:
    from instances.writing import save, write_atomically

    if wishes.output is not None:
        save(wishes.output, front if picked is None else front.plans[picked])
        yield "the front" if picked is None else f"the plan of point {picked}", wishes.output
    if wishes.adopt is not None:
        from instances.policy_files import save_policy
        from optimizer.fronts.adoption import adopt

        index = _adopted(front, picked)
        save_policy(wishes.adopt, adopt(instance, front, index))
        yield f"the policy of point {index}", wishes.adopt
    if wishes.report is not None:
        from optimizer.report.front.page import page

        write_atomically(
            wishes.report, page(instance, front, title=wishes.title, command=wishes.command, picked=picked)
        )
        yield "the report", wishes.report


def _adopted(front: "Front", picked: int | None) -> int:
    from optimizer.fronts.choosing import pick

    return pick(front, "knee") if picked is None else picked


def _summary(instance: "Instance", front: "Front", picked: int | None, wishes: Wishes) -> "RenderableType":
    from optimizer.report.front.summary import front_summary

    return front_summary(instance, front, picked, None if wishes.adopt is None else _adopted(front, picked))


def _next_step(command: str | None) -> str:
    if command is None:
        return "To choose a point later, save the front with --output front.json."
    return f"To take a point out: {printable(command)} --pick knee --output plan.json"
