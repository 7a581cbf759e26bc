from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Lead:
    """The answer, a sentence a line."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Table:
    """`numeric` has the indices of the columns to align right: users' names may be headings, and may repeat."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()


@dataclass(frozen=True)
class Chart:
    """A Plotly figure as plain data, with `data` and `layout`. A terminal leaves it out."""

    title: str
    figure: Mapping[str, Any]
    wide: bool = False


Block = Lead | Heading | Note | Table | Chart
