"""The few kinds of figure that reports draw. They take plain text, and escape it for Plotly."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from instances.errors import printable
from optimizer.report.document.blocks import Chart

# Okabe and Ito's palette, which people of every kind of colour vision can tell apart. Dashes and symbols vary too.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
# Drawn open, so that none hides another.
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
_UNDER_WHISKERS = "#56B4E9"
_LONGEST_LABEL = 40

Values = Sequence[float | None]
Ranges = Sequence[tuple[float, float] | None]
Series = Sequence[tuple[str, Values, Values]]  # each a name, then x and y


def label(words: str) -> str:
    """Plotly reads tags in any text that it draws, and `%{...}` in a template."""
    words = printable(words)
    if len(words) > _LONGEST_LABEL:
        words = f"{words[: _LONGEST_LABEL // 2]}…{words[1 - _LONGEST_LABEL // 2 :]}"
    return escape(words, quote=False).replace("%{", "&#37;{")


def bars(title: str, unit: str, names: Sequence[str], values: Values, ranges: Ranges | None = None) -> Chart:
    """One bar a name, with a whisker over its range."""
    trace = _bars(names, values, _UNDER_WHISKERS)
    if ranges is not None and any(span and span[0] < span[1] for span in ranges):
        spans = [(value or 0, *(span or (value or 0,) * 2)) for value, span in zip(values, ranges, strict=True)]
        trace["error_x"] = {
            "array": [high - value for value, _, high in spans],
            "arrayminus": [value - low for value, low, _ in spans],
            "color": "#1b2330",
            "thickness": 1.5,
        }
    return Chart(title, {"data": [trace], "layout": _bar_layout(unit, names)})


def stacked(title: str, unit: str, names: Sequence[str], parts: Mapping[str, Values]) -> Chart:
    """One bar a name, made of parts."""
    traces = [
        _bars(names, values, _nth(COLOURS, index)) | {"name": label(part), "hovertemplate": "%{x:,.2f}"}
        for index, (part, values) in enumerate(parts.items())
    ]
    layout = _bar_layout(unit, names)
    layout.update(barmode="relative", showlegend=True, height=layout["height"] + 30)
    return Chart(title, {"data": traces, "layout": layout})


def lines(title: str, across: str, up: str, series: Series, *, steps: bool = False, wide: bool = False) -> Chart:
    traces = [
        {
            "type": "scatter",
            "mode": "lines" if steps or len(x) > 40 else "lines+markers",
            "name": label(name),
            "x": list(x),
            "y": list(y),
            "line": {"color": _nth(COLOURS, index), "dash": _nth(_DASHES, index), "shape": "hv" if steps else "linear"},
        }
        for index, (name, x, y) in enumerate(series)
    ]
    layout = _layout(across, up, legend=len(series) > 1) | {"hovermode": "x unified"}
    return Chart(title, {"data": traces, "layout": layout}, wide)


def points(title: str, across: str, up: str, series: Series) -> Chart:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": label(name),
            "x": list(x),
            "y": list(y),
            "marker": {
                "color": _nth(COLOURS, index),
                "symbol": f"{_nth(_SYMBOLS, index)}-open",
                "size": 14,
                "line": {"width": 2},
            },
            "cliponaxis": False,
        }
        for index, (name, x, y) in enumerate(series)
    ]
    layout = _layout(across, up, legend=len(series) > 1)
    layout["xaxis"]["rangemode"] = "normal"
    return Chart(title, {"data": traces, "layout": layout})


def _bars(names: Sequence[str], values: Values, colour: str) -> dict[str, Any]:
    """Placed by index, since Plotly would read a name such as `2024` as a number, and join two that look alike."""
    return {
        "type": "bar",
        "orientation": "h",
        "x": list(values),
        "y": list(range(len(names))),
        "marker": {"color": colour, "line": {"color": "#fff", "width": 1}},
        "hovertemplate": "%{x:,.2f}<extra></extra>",
    }


def _bar_layout(unit: str, names: Sequence[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(names))), "ticktext": [f"{label(name)} " for name in names]}
    down = ticks | {"range": [len(names) - 0.5, -0.5], "automargin": True, "showgrid": False, "zeroline": False}
    return _layout(unit, "", legend=False) | {"yaxis": down, "height": 80 + 30 * len(names)}


def _layout(across: str, up: str, *, legend: bool) -> dict[str, Any]:
    return {
        "height": 400 if legend else 340,
        "margin": {"l": 10, "r": 16, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1b2330"},
        "xaxis": _axis(across),
        "yaxis": _axis(up),
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"namelength": -1},
    }


def _axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": label(title), "standoff": 8, "font": {"size": 13}},
        "automargin": True,
        "rangemode": "tozero",
        "gridcolor": "#e3e6eb",
        "zerolinecolor": "#9aa3b0",
        "separatethousands": True,
    }


def _nth(choices: Sequence[str], index: int) -> str:
    return choices[index % len(choices)]
