"""Every example in the docs is solved, and compared with its closing comment; and what the pages point to is there."""

import re

import pytest
import yaml

from formulations.checker import check
from instances.reading import parse
from optimizer.explain.reasons import Code
from optimizer.solving import LimitError, solve
from tests.support.builders import nodes_of
from tests.support.manual import FENCED, PAGES, ROOT, blocks_of, text_of

DOCS = ROOT / "docs"
MODEL = [DOCS / "model.md", *sorted((DOCS / "model").glob("*.md"))]
OUTCOME = "# Outcome:\n"


def blocks(page, language):
    """Each with the line on which it starts."""
    text = page.read_text()
    for found in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield text.count("\n", 0, found.start()) + 1, found[1]


EXAMPLES = [
    pytest.param(block, id=f"{page.relative_to(DOCS)}:{line}")
    for page in sorted(DOCS.rglob("*.md"))
    for line, block in blocks(page, "yaml")
    if OUTCOME in block or page in MODEL
]


def outcome_of(plan):
    """In the comment's own terms."""
    lists = {"placed": plan.placements, "moved": plan.moves, "resized": plan.resizes, "reserved": plan.reservations}
    found = {
        **{key: nodes_of(entries) for key, entries in lists.items()},
        "waiting": {each.job: each.reason.code for each in plan.waiting},
        "unrepaired": {each.job: each.reason.code for each in plan.unrepaired},
        "evicted": [each.job for each in plan.evictions],
        "launches": list(plan.launches),
        "releases": list(plan.releases),
        "unmet": [each.name for each in plan.unmet_limits],
    }
    return {key: value for key, value in found.items() if value}


def unordered(value):
    if isinstance(value, dict):
        return {key: unordered(each) for key, each in value.items()}
    return sorted(value) if isinstance(value, list) else value


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_has_the_outcome_that_it_states(example):
    stated = yaml.safe_load(re.sub("^#", "", example.split(OUTCOME)[1], flags=re.MULTILINE))
    epoch = parse(example.encode())
    try:
        plan = solve(epoch, work_limit=1)
    except LimitError as error:
        plan = error.plan
    assert check(epoch, plan).valid
    assert plan.status == "optimal"
    figures = stated.pop("figures", {})
    assert unordered(outcome_of(plan)) == unordered(stated)
    assert {name: {**plan.objectives, "score": plan.score}[name] for name in figures} == pytest.approx(
        figures, abs=5e-3
    )


def test_the_table_of_reasons_has_every_code():
    table = (DOCS / "explanations.md").read_text().split("## Reasons")[1].split("| detail |")[0]
    assert re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) == list(Code)


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def links(page):
    """Those within the repository, each as a path and an anchor."""
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(ROOT / page)):
        yield ((ROOT / page).parent / target if target else ROOT / page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, path


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links(page) if path != ROOT / page}
    assert [page for page in PAGES[1:] if ROOT / page not in linked] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_named_exist(page):
    named = re.findall(r"(?<!Save it as )`(\w+/[\w/]+\.py)`", prose(ROOT / page))
    assert [name for name in named if not (ROOT / name).is_file()] == []


@pytest.mark.parametrize("page", ["docs/development/rules.md", "docs/development/solvers.md"])
def test_the_diffs_still_apply(page):
    diffs = "".join(block.text for block in blocks_of(page) if block.language == "diff")
    files = re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)+)", diffs, re.MULTILINE)
    assert files
    for name, diff in files:
        assert set(re.findall(r"^[ -](.*)", diff, re.MULTILINE)) <= set(text_of(name).splitlines()), name
