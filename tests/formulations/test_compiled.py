import os
import subprocess
import sys
import textwrap

import pytest

PROGRAM = """
    from dataclasses import dataclass

    import numpy as np

    from formulations.compiled import by_reference, compiling_announced, entry
    from formulations.problem import Floats
    from helper import weighed


    @dataclass
    class Table:
        cells: Floats
        total: float = 0


    @entry
    def add_up(table: Table, columns: int) -> None:
        for row in range(len(table.cells)):
            for column in range(columns):
                table.total += weighed(table.cells[row, column])


    with compiling_announced(lambda: print("compiling")):
        for cells in np.arange(6).reshape(2, 3), np.ones((3, 2)).T:
            table = by_reference(Table(cells))
            add_up(table, COLUMNS)
            print(table.total)
    print(len(add_up.__wrapped__.signatures))
"""
HELPER = """
    from formulations.compiled import kernel


    @kernel
    def weighed(amount: float) -> float:
        return FACTOR * amount
"""


@pytest.fixture
def run(tmp_path):
    def run(factor=1, columns=3, **settings):
        for name, source in {"program": PROGRAM, "helper": HELPER}.items():
            text = textwrap.dedent(source).replace("FACTOR", str(factor)).replace("COLUMNS", str(columns))
            if not (path := tmp_path / f"{name}.py").exists() or path.read_text() != text:
                path.write_text(text)
        settings = {**os.environ, "BERTH_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0", **settings}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        return done.stdout.split() if done.returncode == 0 else done.stderr

    return run


def test_code_is_compiled_once_until_a_kernel_in_another_file_changes(run):
    assert run() == ["compiling", "15.0", "6.0", "1"]
    assert run() == ["15.0", "6.0", "1"]
    assert run(factor=2) == ["compiling", "30.0", "12.0", "1"]


def test_the_cache_falls_back_to_a_temporary_folder(run, tmp_path):
    (blocked := tmp_path / "a-file").touch()
    (scratch := tmp_path / "scratch").mkdir()
    settings = {"BERTH_CACHE_DIR": str(blocked), "XDG_CACHE_HOME": str(blocked), "TMPDIR": str(scratch)}
    assert run(**settings)[0] == "compiling"
    assert run(**settings) == ["15.0", "6.0", "1"]
    assert list(scratch.rglob("*.nbi"))


def test_indices_are_checked_on_request(run):
    assert "IndexError" in run(columns=4, NUMBA_BOUNDSCHECK="1")
