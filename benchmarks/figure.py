"""Quality against time: a panel for each instance."""

import io
import math
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.peers.comparison import BERTH, PLAIN_MODELS, REBALANCERS
from benchmarks.peers.policies import POLICIES
from benchmarks.rows import Point

_STYLES = {
    BERTH: ("#0072b2", "o"),
    **dict(zip(REBALANCERS, (("#d55e00", "s"), ("#e69f00", "D")), strict=True)),
    **dict(zip(PLAIN_MODELS, (("#009e73", "P"), ("#cc79a7", "X")), strict=True)),
    **{policy: ("#555555", marker) for policy, marker in zip(POLICIES, "^v<>", strict=True)},
}
_LINEAR_BELOW = 0.1  # percent, so that 0 has a place on the scale
_TICKS = (0, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)


def draw(points: Sequence[Point]) -> bytes:
    """As SVG."""
    instances = list(dict.fromkeys(point.instance for point in points))
    rows = math.ceil(len(instances) / 2)
    with rc_context({"font.size": 9, "svg.hashsalt": "berth", "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(8.5, 2.9 * rows + 0.6), layout="constrained", facecolor="white")
        for index, instance in enumerate(instances, 1):
            _panel(figure.add_subplot(rows, 2, index), [point for point in points if point.instance == instance])
        shown = {point.method for point in points}
        keys = [
            Line2D([], [], color=c, marker=m, ls="", label=name) for name, (c, m) in _STYLES.items() if name in shown
        ]
        if not all(point.level for point in points):
            keys.append(Line2D([], [], color="#555555", marker="o", mfc="white", ls="", label="hollow: worse tiers"))
        figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _panel(axes: Axes, points: Sequence[Point]) -> None:
    def percent(point: Point) -> float:
        return max(100 * point.shortfall, 0)

    for method, (colour, marker) in _STYLES.items():
        own = sorted((point for point in points if point.method == method), key=lambda point: point.seconds)
        axes.plot([point.seconds for point in own], list(map(percent, own)), color=colour, lw=1.3)
        for point in own:
            fill = colour if point.level else "white"
            axes.plot(point.seconds, percent(point), marker=marker, color=colour, mfc=fill, clip_on=False)
    values, times = list(map(percent, points)), [point.seconds for point in points]
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.5)
    axes.set_yticks(_TICKS, [f"{tick:g}%" for tick in _TICKS])
    axes.set_ylim(max(tick for tick in _TICKS if tick <= min(values)), 1.5 * max(*values, _LINEAR_BELOW))
    axes.set(xlim=(min(times) / 1.5, max(times) * 1.5), xlabel="seconds", ylabel=points[0].measure)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_title(points[0].instance, loc="left", fontweight="bold")
    axes.grid(color="#e6e6e6")
