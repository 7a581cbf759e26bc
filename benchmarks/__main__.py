"""Measure Berth against its targets and beside its peers. A whole run rewrites the tables of docs/benchmarks.md."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from benchmarks import (
    fronts,
    held_out,
    kubernetes,
    page,
    philly,
    prediction,
    prediction_replay,
    promises,
    replay,
    targets,
    tuning,
)
from benchmarks.fragmentation import section as fragmentation
from benchmarks.inputs import DEFAULT_FOLDER, ROOT, Inputs
from benchmarks.peers import comparison
from benchmarks.production import section as production
from benchmarks.rows import Cells, Run, Section
from instances.writing import write_atomically

# The time limit is judged on every request before it. The peers come after, since there Berth gets limits too short for
# its greedy pass, which the promise does not cover.
SECTIONS = (
    targets.SECTION,
    held_out.SECTION,
    promises.SECTION,
    fronts.SECTION,
    kubernetes.SECTION,
    production.SECTION,
    comparison.SECTION,
    replay.SECTION,
    philly.SECTION,
    prediction.SECTION,
    prediction.SPEED,
    prediction_replay.SECTION,
    tuning.SECTION,
    fragmentation.SECTION,
    fragmentation.REFUSALS,
)
_FIGURE = "figures/quality-against-time.svg"


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.list:
        print("\n".join(f"{section.name}: {' '.join(row.name for row in section.rows)}" for section in SECTIONS))
        return
    patterns = options.only or ["*"]
    if unknown := [pattern for pattern in patterns if not _chosen([pattern])]:
        parser.error(f"no section or row is called {unknown[0]!r}; --list names them")
    sections = _chosen(patterns)
    whole = {section.name: len(section.rows) for section in SECTIONS}
    if options.write and any(len(section.rows) < whole[section.name] for section in sections):
        parser.error("--write takes whole sections, so that no table mixes two runs")
    if not (complete := (options.instances / "reference.json").is_file()):
        print(f"{options.instances} holds no benchmark instances: their rows are skipped, and nothing is written.")

    writing = complete and (options.write or not options.only)
    if writing:
        page.rewritten(options.page, {section.name: "" for section in sections})  # to fail now, and not after the run
    if writing and comparison.SECTION in sections and not find_spec("matplotlib"):
        parser.error("the figure needs matplotlib, which `make bench` installs")

    seed = [f"--seed {options.seed}"] if options.seed else []
    seed += [f"--replay-seeds {options.replay_seeds}"] if options.replay_seeds > 1 else []
    only = ["--only", *(section.name for section in sections), "--write"] if options.only else []
    origin = page.origin(" ".join(["python -m benchmarks", *only, *seed]))
    with ExitStack() as resources:
        run = Run(
            Inputs(options.instances), resources, options.rebalancer.absolute(), options.seed, options.replay_seeds
        )
        for section in sections:  # each is written as it ends, so that a long run which is stopped keeps those
            table = page.table(section.columns, _measure(run, section), origin)
            if not writing:
                continue
            if section.name == comparison.SECTION.name and run.points:
                table = f"{_figure(options.page, run)}\n\n{table}"
            write_atomically(options.page, page.rewritten(options.page, {section.name: table}).encode())
    if writing:
        print(f"\nWrote {options.page}")


def _figure(beside: Path, run: Run) -> str:
    """Draws it, and returns the Markdown that shows it."""
    from benchmarks.figure import draw  # nothing else needs matplotlib

    (beside.parent / _FIGURE).parent.mkdir(exist_ok=True)
    write_atomically(beside.parent / _FIGURE, draw(run.points))
    return f"![Distance from the reference bound against time, for Berth and each peer]({_FIGURE})"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", metavar="NAME", help="sections, rows or patterns such as 'openb-*'; they are only printed")
    add("--write", action="store_true", help="with --only: rewrite the tables of those sections")
    add("--list", action="store_true", help="name the sections and their rows")
    add("--seed", type=int, default=0, metavar="N", help="for Berth, the samples and the held-out inputs")
    add("--replay-seeds", type=int, choices=range(1, 101), default=1, metavar="N", help="for the replay study")
    add("--instances", type=Path, default=DEFAULT_FOLDER, metavar="FOLDER", help="default: ../shared/bench")
    add("--page", type=Path, default=ROOT / "docs" / "benchmarks.md", metavar="FILE", help="the page to rewrite")
    rebalancer = ROOT / ".venv-rebalancer" / "bin" / "python"
    add("--rebalancer", type=Path, default=rebalancer, metavar="PYTHON", help="default: that of .venv-rebalancer")
    return parser


def _chosen(patterns: Sequence[str]) -> list[Section]:
    def wanted(*names: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    cut = (each._replace(rows=[row for row in each.rows if wanted(each.name, row.name)]) for each in SECTIONS)
    return [section for section in cut if section.rows]


def _measure(run: Run, section: Section) -> list[Cells]:
    print(f"\n{section.name}\n{page.line(section.columns)}", flush=True)
    lines = []
    for row in section.rows:
        for cells in row.lines(run):
            print(page.line(cells), flush=True)
            lines.append(cells)
    return lines


if __name__ == "__main__":
    main(sys.argv[1:])
