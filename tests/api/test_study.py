"""The worked study prints what its page shows, and bears out what the page concludes."""

import csv
from pathlib import Path

import pytest

from benchmarks.worked_study import COLUMNS, FOLDER, PAGE, rerun

OPTIONS = ("eight more", "spot", "bad spot")


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def test_the_page_has_the_real_output_and_its_conclusions_hold(berth, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    monkeypatch.setenv("COLUMNS", COLUMNS)

    def printed(arguments):
        ran = berth(*arguments, "--workers=1", f"--csv={tmp_path / arguments[0]}.csv")
        assert ran.code == 0, ran.err
        return ran.out

    page = PAGE.read_text(encoding="utf-8")
    assert rerun(page, printed) == page, "if the change is meant, run: python -m benchmarks.worked_study"
    check_the_epoch({row["name"]: row for row in rows_of(tmp_path / "whatif.csv")})
    check_the_days(rows_of(tmp_path / "simulate.csv"))


def check_the_epoch(rows):
    assert float(rows["base"]["waiting_bound"]) > 0
    assert [float(rows[name]["waiting"]) for name in OPTIONS] == [0, 0, 0]
    for figure in ("hourly_price", "score"):
        assert min(OPTIONS, key=lambda name: float(rows[name][figure])) == "eight more"


def check_the_days(rows):
    def figure(name, column, statistic="mean"):
        return next(float(row[column]) for row in rows if (row["name"], row["row"]) == (name, statistic))

    deadlines = figure("base", "deadlines_met") + figure("base", "deadlines_missed")
    assert figure("base", "deadlines_missed") > deadlines / 3
    assert all(figure(name, "deadlines_missed", "max") < deadlines / 10 for name in OPTIONS)
    bought, spot, bad_spot = (figure(name, "bill") - figure("base", "bill") for name in OPTIONS)
    assert bought == pytest.approx(figure("base", "bill"), rel=0.1)
    assert figure("eight more", "idle_gpu_hours") > figure("eight more", "up_gpu_hours") / 2
    assert 0 < spot < bought / 3 and bad_spot < bought / 2
    assert figure("bad spot", "lost_gpu_hours") < figure("bad spot", "useful_gpu_hours") / 20
