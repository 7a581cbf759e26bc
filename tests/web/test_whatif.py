import csv

from playwright.sync_api import expect

from tests.web.conftest import MARKUP

EPOCH = {
    "topology": ["zone"],
    "queues": {MARKUP: {}},
    "nodes": [
        {"name": "east", "gpus": 2, "gpu_type": "A100", "price": 6, "labels": {"zone": "a"}},
        {"name": "west", "gpus": 2, "gpu_type": "T4", "price": 2, "spot": True, "labels": {"zone": MARKUP}},
    ],
    "jobs": [{"name": name, "gpus": 2, "runtime": "2h", "queue": MARKUP} for name in ("train", "tune", MARKUP)],
}


def test_from_an_epochs_plan_to_a_comparison_and_its_sheet(page, service):
    page.goto(f"/ui/epochs/{service.client.post('/v1/solve', json=EPOCH).headers['Berth-Epoch']}")
    page.get_by_role("button", name="What if…").press("Enter")
    box = page.get_by_role("dialog")
    kinds = box.get_by_role("combobox", name="Change", exact=True)
    expect(kinds).to_be_focused()
    box.get_by_label("Name", exact=True).fill(f"={MARKUP}")
    for kind in ("Lose a zone", "Remove nodes"):
        box.get_by_role("button", name="Add a scenario").press("Enter")
        page.keyboard.type(kind)
        if kind == "Lose a zone":
            box.get_by_label("Which").select_option(f"zone {MARKUP} (1 node)")
    box.get_by_label("idle ones first").fill("3")
    page.keyboard.press("Enter")
    expect(box.get_by_role("alert")).to_contain_text("asks for 3 nodes, but matches only 2")
    box.get_by_label("idle ones first").fill("1")
    for kind in ("Change prices", "Change spot risk", "Scale demand", "Change a quota", "Change a weight"):
        box.get_by_role("button", name="Add a change").last.press("Enter")
        kinds.last.select_option(kind)
    box.get_by_label("Of").nth(1).select_option("GPU type A100 (1 node)")
    box.get_by_role("button", name="Remove change").nth(-6).press("Enter")
    box.get_by_role("button", name="Compare").press("Enter")

    objectives = page.get_by_role("region", name="Objectives")
    expect(objectives).to_be_visible()
    page.reload()
    waiting = objectives.get_by_role("row").filter(has_text="weight not started").locator(".number")
    expect(waiting).to_have_text(["2", "0−2 (−100%)", "4+2 (+100%)", "8+6 (+300%)"])
    expect(page.get_by_role("figure").first).to_contain_text(f"lose zone {MARKUP}")
    expect(page.locator(".compared .badge")).to_have_text(["proved", "proved", "not comparable"])
    expect(page.locator(".verdict").nth(2)).to_contain_text("in waiting is proved; that in score is not comparable")
    expect(page.get_by_role("region", name=f"Jobs under ={MARKUP}")).to_contain_text("placed on east-0")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download CSV").press("Enter")
    cells = [cell for row in csv.reader(saved.value.path().read_text(encoding="utf-8").splitlines()) for cell in row]
    assert f"'={MARKUP}" in cells and f"={MARKUP}" not in cells
