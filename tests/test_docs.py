"""Every example in the docs is solved, and compared with its closing comment."""

import re
from pathlib import Path

import pytest
import yaml

from formulations.checker import check
from instances.reading import parse
from optimizer.explain.reasons import Code
from optimizer.solving import LimitError, solve
from tests.support.builders import nodes_of

DOCS = Path(__file__).resolve().parents[1] / "docs"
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


@pytest.mark.parametrize("page", [*MODEL, DOCS / "explanations.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / target if target else page).read_text(), re.MULTILINE)
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        assert not anchor or anchor in anchors
