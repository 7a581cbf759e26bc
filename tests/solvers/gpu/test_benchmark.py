import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import gpu as benchmark
from instances.generator import generate
from instances.writing import to_json
from solvers.evolution.gpu.evaluator import GpuEvaluator

ROOT = Path(__file__).resolve().parents[3]
QUICK = ["--population", "8", "--seconds", "0"]


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "epoch.json").write_bytes(to_json(generate(8, 0.6, 1)))
    assert (
        benchmark.main(["--instance", f"{folder}/epoch.json", "--save", f"{folder}/arrays.npz", "--seconds", ".05"])
        == 0
    )
    return str(folder / "arrays.npz")


@pytest.mark.parametrize("moocore", [True, False])
def test_it_checks_equality_and_then_prints_the_figures(cupy, arrays, capsys, monkeypatch, moocore):
    if not moocore:
        monkeypatch.setitem(sys.modules, "moocore", None)
    assert benchmark.main(["--load", arrays, *QUICK]) == 0
    printed = capsys.readouterr().out
    assert "are identical" in printed
    assert printed.count("| 20: ") == 2 and printed.count("| 10: ") == 1
    assert ("without sorting" not in printed) == moocore


def test_a_difference_in_the_last_bit_fails_it_before_any_figure(cupy, arrays, capsys, monkeypatch):
    evaluate = GpuEvaluator.evaluate
    monkeypatch.setattr(GpuEvaluator, "evaluate", lambda *given: np.nextafter(evaluate(*given), np.inf))
    assert benchmark.main(["--load", arrays, *QUICK]) == 1
    assert capsys.readouterr().out.endswith("differs from the CPU in: points.\n")


def test_a_file_of_another_kind_is_named(cupy, capsys):
    with pytest.raises(SystemExit):
        benchmark.main(["--load", __file__])
    assert "test_benchmark.py: not what this version's --save writes" in capsys.readouterr().err


def test_it_starts_without_the_other_dependencies_and_says_that_there_is_no_gpu(arrays):
    absent = ("cupy", "pydantic", "ortools", "pymoo", "moocore", "highspy", "pulp", "jiter")
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); from benchmarks.gpu import main; main()"
    ended = subprocess.run([sys.executable, "-c", code, "--load", arrays], cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr.startswith("error: no usable GPU: CuPy is not installed")
