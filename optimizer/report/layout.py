"""The one look that every section has. Cells are `Text`, so nothing in a user's names is read as markup."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from instances.errors import printable

MAX_LISTED = 16  # jobs that a section lists one by one; more are grouped
MAX_GROUPS = 10

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
Row = Sequence[str | Text]


def text(words: str, style: str = "") -> Text:
    return Text.assemble((printable(words), style))


def indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def section(title: str, *parts: RenderableType | None) -> Group:
    return Group(text(title, "bold"), *(indented(part) for part in parts if part is not None))


def spaced(parts: Iterable[RenderableType]) -> Group:
    return Group(*[piece for part in parts for piece in (Text(), part)][1:])


def table(headings: Sequence[str], rows: Sequence[Row], *, numeric: Collection[str] = ()) -> Table:
    """A column with nothing in it is left out. Long cells fold: a name is never cut short."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    grid = Table(box=None, header_style=None, pad_edge=False)
    for index in kept:
        is_number = headings[index] in numeric
        justify = "right" if is_number else "left"
        grid.add_column(text(headings[index], "dim"), justify=justify, no_wrap=is_number, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        grid.add_row(*(text(cell) if isinstance(cell := row[index], str) else cell for index in kept))
    return grid


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def left_out(count: int) -> Text | None:
    return text(f"... and {count:,} more, which the plan lists", "dim") if count > 0 else None
