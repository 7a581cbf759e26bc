import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from string import Template

from rich.console import Group, RenderableType
from rich.table import Table as Grid

from instances.errors import printable
from optimizer.report.document.blocks import Block, Chart, Heading, Lead, Note, Table
from optimizer.report.layout import indented, text

_ASSETS = Path(__file__).with_name("assets")


def for_terminal(blocks: Iterable[Block]) -> RenderableType:
    return Group(*(part for block in blocks for part in _printed(block)))


def _printed(block: Block) -> Iterator[RenderableType]:
    match block:
        case Lead(lines):
            yield from (text(line, "" if index else "bold") for index, line in enumerate(lines))
        case Heading(words):
            yield from (text(""), text(words, "bold"))
        case Note(words):
            yield indented(text(words, "dim"))
        case Table():
            yield indented(_grid(block))


def _grid(table: Table) -> Grid:
    """Cells fold on a narrow terminal: neither a name nor a figure is ever cut short."""
    grid = Grid(box=None, header_style=None, pad_edge=False)
    for index, heading in enumerate(table.headings):
        grid.add_column(text(heading, "dim"), justify="right" if index in table.numeric else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*map(text, row))
    return grid


def page(title: str, blocks: Iterable[Block]) -> bytes:
    blocks = list(blocks)
    figures = [block.figure for block in blocks if isinstance(block, Chart)]
    body = []
    for are_charts, run in groupby(blocks, key=lambda block: isinstance(block, Chart)):
        markup = "\n".join(map(_markup, run))
        body.append(f'<div class="charts">{markup}</div>' if are_charts else markup)
    plotly = files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8") if figures else ""
    filled = Template(_asset("page.html")).substitute(
        title=_safe(title),
        style=_asset("page.css"),
        body="\n".join(body),
        figures=json.dumps(figures, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        plotly=plotly,
    )
    return filled.encode(errors="replace")


def _markup(block: Block) -> str:
    match block:
        case Lead(lines):
            return f'<div class="lead">{"".join(f"<p>{_safe(line)}</p>" for line in lines)}</div>'
        case Heading(words):
            return f"<h2>{_safe(words)}</h2>"
        case Note(words):
            return f'<p class="note">{_safe(words)}</p>'
        case Table(headings, rows):
            head, body = _row(block, "th", headings), "".join(_row(block, "td", row) for row in rows)
            return f'<div class="table" tabindex="0"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
        case Chart(title, _, wide):
            kind = ' class="wide"' if wide else ""
            return f'<figure{kind}><figcaption>{_safe(title)}</figcaption><div class="chart"></div></figure>'


def _row(table: Table, tag: str, cells: Sequence[str]) -> str:
    kinds = (' class="number"' if index in table.numeric else "" for index in range(len(cells)))
    return f"<tr>{''.join(f'<{tag}{kind}>{_safe(cell)}</{tag}>' for kind, cell in zip(kinds, cells, strict=True))}</tr>"


def _safe(words: str) -> str:
    return escape(printable(words))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
