"""Two objectives against each other, in plain characters."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from optimizer.report.front.facts import decimals

WIDTH, HEIGHT = 56, 13


def plot(names: Sequence[str], columns: Sequence[Sequence[float]], signs: Mapping[int, str]) -> Text:
    """Points are `o`, but for those that have a sign, which are drawn last and in that order."""
    across, up = _cells(columns[0], WIDTH), _cells(columns[1], HEIGHT)
    grid = [[" "] * WIDTH for _ in range(HEIGHT)]
    for index in (*range(len(across)), *signs):
        grid[up[index]][across[index]] = signs.get(index, "o")
    (left, right), (low, high) = map(_ends, columns)
    margin, labels = max(len(low), len(high)), {0: low, HEIGHT - 1: high}
    lines = [
        names[1],
        *(f"{labels.get(row, ''):>{margin}} | {''.join(grid[row])}".rstrip() for row in reversed(range(HEIGHT))),
        f"{'':{margin}} +{'-' * (WIDTH + 1)}",
        f"{'':{margin}}   {left}{names[0]:^{max(0, WIDTH - len(left) - len(right))}}{right}",
    ]
    return Text("\n".join(lines), no_wrap=True, overflow="crop")


def _cells(values: Sequence[float], count: int) -> list[int]:
    least, span = min(values), max(values) - min(values) or 1
    return [round((value - least) / span * (count - 1)) for value in values]


def _ends(values: Sequence[float]) -> tuple[str, str]:
    places = decimals(values)
    return f"{min(values):,.{places}f}", f"{max(values):,.{places}f}"
