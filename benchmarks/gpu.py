"""On a machine with a GPU: checks that it gives the CPU's results, and measures it against all of the cores.

With `--load`, it needs no package but NumPy, numba and CuPy, so whatever needs another is imported where it is used.
"""

import argparse
import sys
import time
import zipfile
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from formulations.problem import Floats, Ints
from solvers.cores import allowed_cores
from solvers.evolution.evaluator import CpuEvaluator
from solvers.evolution.generation import Generation, on_host, standing
from solvers.evolution.genome import BYTES, Genomes, plain
from solvers.evolution.gpu import NoGpuError, find_cupy
from solvers.evolution.gpu.evaluator import POPULATION, GpuEvaluator
from solvers.evolution.gpu.layout import BLOCKS
from solvers.evolution.tables import Anchors, Tables
from solvers.evolution.variation import vary

_INSTANCE = Path(__file__).resolve().parents[2] / "shared/bench/cloud-large-roomy.json.gz"
_OBJECTIVES = ("cost", "completion", "sla", "locality", "affinity")
_BRED_FOR = 5  # generations before anything is compared or timed
_PLANS_COMPARED = 64
_TIMES_IN_EVALUATIONS, _TIMES_IN_GENERATIONS = 20, 10


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.population < 2 or not 1 <= options.blocks <= 8:
        parser.error("--population must be at least 2, and --blocks from 1 to 8")
    try:
        if options.save:
            save(options.save, *prepare(options.instance, options.seconds))
            return 0
        cupy = find_cupy()
        tables, anchors = load(options.load) if options.load else prepare(options.instance, options.seconds)
        gpu, cpu = GpuEvaluator(tables, options.population, options.blocks), CpuEvaluator(tables, allowed_cores())
    except (NoGpuError, OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    gpu.anchor(anchors)
    cpu.anchor(anchors)
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card} against {allowed_cores()} cores: {len(tables.order):,} jobs, population {options.population:,}")
    bred = _bred(gpu, plain(len(anchors.ints), len(tables.order)), options.population)
    drawn = np.random.default_rng(0).integers(BYTES, size=bred.shape, dtype=np.uint8)
    if differing := differences(gpu, cpu, bred) + differences(gpu, cpu, drawn):
        print(f"The GPU differs from the CPU in: {', '.join(sorted(set(differing)))}.")
        return 1
    print("Points, plans, children and ranks are identical.")
    _measure(cupy, gpu, cpu, {"bred": bred, "random": drawn}, options.seconds)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--instance", type=Path, default=_INSTANCE, help="default: cloud-large-roomy")
    parser.add_argument("--population", type=int, default=POPULATION, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=5.0, help="for each figure, and for finding the anchors")
    parser.add_argument("--blocks", type=int, default=BLOCKS, help="at once on a multiprocessor; default: %(default)s")
    files = parser.add_mutually_exclusive_group()
    files.add_argument("--save", type=Path, metavar="FILE.npz", help="only write the arrays; this needs no GPU")
    files.add_argument("--load", type=Path, metavar="FILE.npz", help="run on such arrays, and not on an instance")
    return parser


def prepare(path: Path, seconds: float) -> tuple[Tables, Anchors]:
    """As for an era of `nsga2`, with anchors from a short run of it on the CPU."""
    from formulations.lowering import lower
    from instances.front import remaining_ranking
    from optimizer import load as load_instance
    from solvers.budget import Budget
    from solvers.evolution.anchors import Bookkeeper
    from solvers.evolution.nsga2 import nursery_for
    from solvers.fronts import catalogue

    instance, budget = load_instance(path), Budget(work=seconds)
    policy = instance.policy.model_copy(update={"ranking": remaining_ranking(instance.policy.ranking, _OBJECTIVES)})
    problem = lower(instance.model_copy(update={"policy": policy}), _OBJECTIVES).problem
    archive = catalogue.run("nsga2", problem, _OBJECTIVES, budget, "cpu")
    nursery = nursery_for(archive, budget, "cpu")
    bookkeeper = Bookkeeper(problem, nursery.tables, [problem.measures[name] for name in _OBJECTIVES])
    return nursery.tables, bookkeeper.anchors(archive.members.assignments[: nursery.most_anchors])


def save(path: Path, tables: Tables, anchors: Anchors) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, **tables._asdict(), **anchors._asdict())


def load(path: Path) -> tuple[Tables, Anchors]:
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw) as file:
            values = [file[name] for name in Tables._fields]
            anchors = Anchors._make(file[name] for name in Anchors._fields)
    except (KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: not what this version's --save writes ({error})") from None
    return Tables._make(value if value.ndim else value.item() for value in values), anchors


def _bred(gpu: GpuEvaluator, unchanged: Genomes, population: int) -> Genomes:
    founders = unchanged[np.arange(population) % len(unchanged)]
    generation = Generation(gpu, vary(np, founders, founders, 0), 0)
    for _ in range(_BRED_FOR):
        generation.advance()
    return on_host(generation.genomes)


def differences(gpu: GpuEvaluator, cpu: CpuEvaluator, genomes: Genomes) -> list[str]:
    xp, few, points = gpu.xp, genomes[:_PLANS_COMPARED], cpu.evaluate(genomes)
    there, plans = xp.asarray(genomes), zip(gpu.assignments(few), cpu.assignments(few), strict=True)
    same = {
        "points": on_host(gpu.evaluate(there)).tobytes() == points.tobytes(),
        "plans": all(all(map(np.array_equal, *pair)) for pair in plans),
        "children": np.array_equal(on_host(vary(xp, there, there[::-1], 1)), vary(np, genomes, genomes[::-1], 1)),
        "ranks": _ranked_rightly(points, on_host(standing(xp, xp.asarray(points)).rank) % len(points)),
    }
    return [name for name, holds in same.items() if not holds]


def _ranked_rightly(points: Floats, rank: Ints) -> bool:
    """By the definition, since moocore may not be installed."""
    columns = np.ascontiguousarray(points.T)
    dominators = ((columns <= point).all(axis=0) & (columns < point).any(axis=0) for point in points[:, :, None])
    return all(own == rank[others].max(initial=-1) + 1 for own, others in zip(rank, dominators, strict=True))


def _measure(cupy: Any, gpu: GpuEvaluator, cpu: CpuEvaluator, kinds: dict[str, Genomes], seconds: float) -> None:
    def rate(work: Callable[..., object], *arguments: Any) -> float:
        """Calls a second, after one to warm up."""
        work(*arguments)
        cupy.cuda.Device().synchronize()
        began, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - began < seconds:
            work(*arguments)
            cupy.cuda.Device().synchronize()
            calls += 1
        return calls / (time.perf_counter() - began)

    print("\n| a second | GPU | CPU | times | must reach |\n|---|---|---|---|---|")
    for kind, genomes in kinds.items():
        on_gpu, on_cpu = rate(gpu.evaluate, gpu.xp.asarray(genomes)), rate(cpu.evaluate, genomes)
        _row(f"evaluations of {kind} genomes", on_gpu * len(genomes), on_cpu * len(genomes), _TIMES_IN_EVALUATIONS)
    bred = kinds["bred"]
    on_gpu = rate(Generation(gpu, bred, 0).advance)
    if find_spec("moocore"):
        _row("generations", on_gpu, rate(Generation(cpu, bred, 0).advance), _TIMES_IN_GENERATIONS)
    else:
        on_cpu = rate(lambda: cpu.evaluate(vary(np, bred, bred[::-1], 0)))
        _row("generations, the CPU's without sorting (no moocore)", on_gpu, on_cpu, _TIMES_IN_GENERATIONS)


def _row(what: str, on_gpu: float, on_cpu: float, target: int) -> None:
    verdict = "met" if on_gpu >= target * on_cpu else "missed"
    print(f"| {what} | {on_gpu:,.2f} | {on_cpu:,.2f} | {on_gpu / on_cpu:.1f} | {target}: {verdict} |")


if __name__ == "__main__":
    sys.exit(main())
