"""The model as an LP or MPS file, for any solver."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from formulations.linear.algebra import Linear
from formulations.linear.builder import Block, Program
from formulations.linear.model import Model
from formulations.linear.scope import size
from formulations.problem import Floats, Problem, starts

FORMATS = ("lp", "mps")
MOST_COLUMNS = 1_000_000  # about 1 GB
TERMS_PER_LINE = 5  # some readers of LP files stop at 255 characters


class TooLargeError(ValueError):
    """The model would not fit in memory."""


def export(problem: Problem, format: str, *, held: Floats | None = None, goal: int | None = None) -> Iterator[str]:
    """One step of the lexicographic solve, as lines of text.

    A file has one objective. This one's is `goal` (by default the score), with each earlier goal at most its value in
    `held`. If those are the goals of an optimal assignment, then the file's optimum is that assignment's too.
    """
    if format not in FORMATS:
        raise ValueError(f"the format must be one of {', '.join(FORMATS)}")
    goal = problem.goal_count - 1 if goal is None else range(problem.goal_count)[goal]
    if (columns := size(problem)) > MOST_COLUMNS:
        raise TooLargeError(f"the model would have about {columns:,} variables; at most {MOST_COLUMNS:,} are exported")
    caps = np.full(problem.goal_count - 1, np.inf)
    if held is not None:
        caps[:goal] = held[:goal]
    program = _with_constant(Model(problem).program(goal, caps).scaled())
    comment, lines = ("\\", _lp(program)) if format == "lp" else ("*", _mps(program))
    return (f"{line}\n" for line in chain((f"{comment} {line}" for line in _legend(problem, goal, caps)), lines))


def _legend(problem: Problem, goal: int, caps: Floats) -> Iterator[str]:
    yield "One epoch from Berth. Its goals are minimised in this order, and this file states one step of that."
    names = ["the excess over the limits", *(f"a tier of {name}" for name in problem.tiers), "the score"]
    for index, (name, cap) in enumerate(zip(names, [*caps, np.inf], strict=True)):
        role = "minimised here" if index == goal else f"held to {cap:.9g}" if np.isfinite(cap) else "free"
        yield f"  goal{index}, {name}: {role}"
    yield "pick: how many like jobs take an option. place: how many of their replicas go on a node."
    yield "share: how many shares of one size go on a device. one: carries the objective's constant."


def _with_constant(program: Program) -> Program:
    """Readers disagree about a constant in the objective, so it becomes a column that is always 1."""
    one = Linear(np.zeros(1), np.zeros(1, np.int64), np.array([len(program.upper)]), np.ones(1))
    constant = program.objective.constant
    return Program(
        np.append(program.upper, 1.0),
        np.append(program.integer, True),
        Linear.stack(program.rows, one - 1),
        np.append(program.equal, True),
        program.objective - constant + one * constant,
        [*program.column_blocks, Block("one", 1)],
        [*program.row_blocks, Block("one", 1)],
    )


def _names(blocks: list[Block], prefix: str) -> list[str]:
    """The prefix keeps a name from starting like a number or a keyword, as `excess` and `in_use` would."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for name, length in blocks:
        names += (f"{prefix}_{name}_{number}" for number in range(seen[name], seen[name] + length))
        seen[name] += length
    return names


def _lp(program: Program) -> Iterator[str]:
    columns, rows, start = _names(program.column_blocks, "x"), program.rows, program.rows.start

    def terms(expressions: Linear, first: int, last: int) -> Iterator[str]:
        pairs = zip(expressions.coefficient[first:last].tolist(), expressions.column[first:last].tolist(), strict=True)
        words = [f"{coefficient:+} {columns[column]}" for coefficient, column in pairs] or [f"0 {columns[-1]}"]
        return ("  " + " ".join(words[at : at + TERMS_PER_LINE]) for at in range(0, len(words), TERMS_PER_LINE))

    yield from ("Minimize", " goal:", *terms(program.objective, 0, len(program.objective.row)), "Subject To")
    for row, name in enumerate(_names(program.row_blocks, "r")):
        *lines, last = terms(rows, start[row], start[row + 1])
        yield from (f" {name}:", *lines, f"{last} {'=' if program.equal[row] else '<='} {0.0 - rows.constant[row]}")
    yield "Bounds"
    yield from (f" 0 <= {name} <= {upper}" for name, upper in zip(columns, program.upper.tolist(), strict=True))
    yield "Generals"
    yield from (f" {columns[column]}" for column in np.flatnonzero(program.integer))
    yield "End"


def _mps(program: Program) -> Iterator[str]:
    columns, rows = _names(program.column_blocks, "x"), ["goal", *_names(program.row_blocks, "r")]
    yield from ("NAME berth FREE", "ROWS", " N goal")
    yield from (f" {'E' if equal else 'L'} {name}" for name, equal in zip(rows[1:], program.equal, strict=True))
    yield "COLUMNS"
    matrix = Linear.stack(program.objective, program.rows)
    order, start = np.argsort(matrix.column, kind="stable"), starts(np.bincount(matrix.column))
    among_integers = False
    for column, name in enumerate(columns):
        if program.integer[column] != among_integers:
            among_integers = not among_integers
            yield f" MARKER 'MARKER' '{'INTORG' if among_integers else 'INTEND'}'"
        at = order[start[column] : start[column + 1]]
        entries = list(zip(matrix.row[at].tolist(), matrix.coefficient[at].tolist(), strict=True)) or [(0, 0.0)]
        yield from (f" {name} {rows[row]} {coefficient}" for row, coefficient in entries)
    yield from (" MARKER 'MARKER' 'INTEND'", "RHS")
    yield from (f" RHS {rows[row]} {-matrix.constant[row]}" for row in np.flatnonzero(matrix.constant))
    yield "BOUNDS"
    yield from (f" UP BOUND {name} {upper}" for name, upper in zip(columns, program.upper.tolist(), strict=True))
    yield "ENDATA"
