"""The peers give valid plans, and the page is rewritten as promised. Nothing here is timed."""

import pytest

from benchmarks.__main__ import SECTIONS, main
from benchmarks.inputs import ROOT, generated
from benchmarks.peers import policies, running
from formulations.checker import evaluate
from instances.generator import generate
from instances.reading import parse
from optimizer.solving import solve

PAGE = (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("largest_first", [False, True])
@pytest.mark.parametrize("policy", policies.POLICIES)
def test_a_greedy_policy_gives_a_valid_plan(policy, largest_first):
    instance = generate(40, load=1.5, seed=1)
    decisions = policies.place(instance, policy, largest_first=largest_first)
    assert evaluate(instance, decisions).objectives["waiting"] > 0
    assert any(len(entry.replicas) > 1 for entry in decisions.placements)


@pytest.mark.parametrize("backend", ["cpsat", "highs"])
def test_the_plain_model_has_the_same_optimum_as_berth(backend):
    body = generated(4, 2, 0)
    attempt, best = running.plain(body, backend, 60), solve(parse(body), work_limit=5)
    assert (attempt.note, best.status) == ("proved", "optimal")
    assert attempt.decisions.evictions
    assert evaluate(parse(body), attempt.decisions).goals == pytest.approx(evaluate(parse(body), best).goals, rel=2e-4)


def test_a_peer_that_takes_too_much_memory_is_killed():
    attempt = running.plain(generated(40, 1, 0), "highs", 60, most_bytes=1e6)
    assert (attempt.decisions, attempt.note) == (None, "killed at 0.001 GB")


@pytest.fixture
def page(tmp_path):
    (tmp_path / "reference.json").write_text("{}")
    (tmp_path / "page.md").write_text(PAGE, encoding="utf-8")
    return tmp_path / "page.md"


def bench(page, *arguments):
    main(["--instances", str(page.parent), "--page", str(page), *arguments])
    return page.read_text(encoding="utf-8")


def test_the_page_has_a_place_for_each_section():
    assert all(f"<!-- {section.name} -->\n" in PAGE for section in SECTIONS)


def test_a_run_that_is_stopped_keeps_the_sections_that_it_finished(page, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("benchmarks.tuning.Load.lines", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bench(page, "--only", "replay", "tuning", "--write")
    text = page.read_text(encoding="utf-8")
    assert "| light | skipped: " in text.split("<!-- replay -->")[1].split("<!-- /replay -->")[0]
    assert text.split("<!-- /replay -->")[1] == PAGE.split("<!-- /replay -->")[1]


def test_a_section_rewrites_its_own_table_alone(page):
    text = bench(page, "--only", "targets", "--write")
    table = text.split("<!-- targets -->")[1].split("<!-- /targets -->")[0]
    assert "| openb-whole | in 0.5 s, all 6,212 GPUs | openb-whole.json.gz is absent |  | skipped |" in table
    assert "From `python -m benchmarks --only targets --write`" in table
    assert text.split("<!-- targets -->")[0] == PAGE.split("<!-- targets -->")[0]
    assert text.split("<!-- /targets -->")[1] == PAGE.split("<!-- /targets -->")[1]


def test_a_row_is_measured_in_the_service_and_only_printed(page, capsys):
    assert bench(page, "--only", "generated-small-roomy") == PAGE
    assert "proved within" in capsys.readouterr().out


def test_part_of_a_section_is_never_written(page, capsys):
    with pytest.raises(SystemExit):
        bench(page, "--only", "openb-*", "--write")
    assert "whole sections" in capsys.readouterr().err


def test_nothing_is_written_without_the_instances(page, capsys):
    (page.parent / "reference.json").unlink()
    assert bench(page, "--only", "targets", "--write") == PAGE
    assert "holds no benchmark instances" in capsys.readouterr().out
