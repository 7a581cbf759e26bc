"""The lists, uploads and runs."""

import json
import re

from playwright.sync_api import expect

from instances.generator import generate
from tests.api.conftest import BEST_PLACES, EPOCH, TRADE, places
from tests.web.conftest import MARKUP


def solved(service, label, instance=EPOCH):
    answer = service.client.post("/v1/solve", params={"solver": "greedy", "label": label}, json=instance)
    return answer.headers["Berth-Epoch"], answer.json()


def choose_file(page, name, document):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files({"name": name, "mimeType": "application/json", "buffer": json.dumps(document).encode()})


def test_new_epochs_appear_and_the_charts_lead_to_them(service, page):
    first, plan = solved(service, MARKUP)
    page.goto("/ui/epochs")
    row = page.locator(f'tr[data-id="{first}"]')
    expect(row.get_by_role("cell").first).to_have_text(MARKUP)
    row.get_by_role("link").focus()
    solved(service, "the next", TRADE)
    expect(page.get_by_role("row").nth(1)).to_contain_text("the next")
    expect(row.get_by_role("link")).to_be_focused()

    cost, waiting = (page.get_by_role("slider", name=name) for name in ("Cost", "Waiting"))
    expect(waiting).to_have_attribute("aria-valuetext", re.compile("^0: the next"))
    cost.press("ArrowLeft")
    expect(waiting).to_have_attribute("aria-valuetext", re.compile(f"^1: {re.escape(MARKUP)}"))
    expect(page.locator(".trends strong").first).to_have_text(f"{plan['objectives']['cost']:.2f}")
    expect(row).to_have_class("marked")
    expect(page.locator("main img")).to_have_count(0)

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    cost.press("Enter")
    expect(page).to_have_url(re.compile(f"/ui/epochs/{first}"))


def test_older_epochs_have_pages_of_their_own(service, page):
    oldest, *_ = [solved(service, f"epoch {number}")[0] for number in range(51)]
    page.goto("/ui/epochs")
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    page.reload()
    expect(page.locator("tbody tr").first).to_have_attribute("data-id", oldest)
    page.get_by_role("link", name="Newest").click()
    expect(page.locator("tbody tr").first).to_contain_text("epoch 50")


def test_an_upload_is_refused_by_place_and_solved_once_mended(service, page):
    page.goto("/ui/epochs")
    page.get_by_role("button", name="Upload an instance").click()
    choose_file(page, "today.json", EPOCH | {"jobs": [{"name": MARKUP, "gpus": 1.5}, {"name": "odd", "cpu": -1}]})
    flaws = page.get_by_role("alert").get_by_role("listitem")
    expect(flaws).to_contain_text([f'jobs[0] "{MARKUP}": gpus: must be', 'jobs[1] "odd": cpu'])

    choose_file(page, "today.json", EPOCH)
    expect(page.get_by_role("dialog")).to_contain_text("today.json has 2 nodes and 3 jobs.")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("/ui/epochs/."))
    epoch = service.client.get(f"/v1/epochs/{page.evaluate('location.pathname').split('/')[-1]}").json()
    assert epoch["label"] == "today.json"
    assert places(service.client.get(f"/v1/plans/{epoch['plan']}").json()) == BEST_PLACES
    page.go_back()
    expect(page).to_have_title("Epochs · Berth")


def test_a_dropped_file_becomes_a_front(page):
    page.goto("/ui/fronts")
    expect(page).to_have_title("Fronts · Berth")
    carry = """text => {
        const carried = new DataTransfer();
        carried.items.add(new File([text], "dropped.json"));
        return carried;
    }"""
    page.dispatch_event("main", "drop", {"dataTransfer": page.evaluate_handle(carry, json.dumps(TRADE))})
    page.get_by_role("checkbox", name="completion").uncheck()
    page.get_by_role("button", name="Find the front").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose at least two objectives.")
    page.get_by_role("checkbox", name="completion").check()
    page.get_by_role("button", name="Find the front").click()
    page.wait_for_url(re.compile("/ui/fronts/sha256:"))
    page.go_back()
    cells = page.get_by_role("row").filter(has_text="dropped.json").get_by_role("cell")
    expect(cells).to_contain_text(["cost, completion", "3", "complete"])


def test_a_run_is_followed_and_cancelled_and_keeps_its_best(service, page):
    query = {"solver": "search", "time_limit": 600, "threads": 1, "label": MARKUP}
    run = service.client.post("/v1/runs/solve", params=query, json=generate(60).to_document()).json()
    try:
        page.goto("/ui/runs")
        page.locator(f'tr[data-id="{run["id"]}"]').get_by_role("link", name=MARKUP).click()
        expect(page.get_by_text("Best so far:")).to_be_visible()
        page.get_by_role("button", name="Cancel").press("Enter")
        expect(page.get_by_text("the best found by then is kept")).to_be_visible()
    finally:
        service.client.post(f"/v1/runs/{run['id']}/cancel")
    expect(page).to_have_title(f"{MARKUP} · Berth")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download the result").click()
    assert json.loads(saved.value.path().read_text())["placements"]
    entry = service.client.get(f"/v1/runs/{run['id']}").json()["entry"]
    expect(page.get_by_role("link", name="Open the plan")).to_have_attribute("href", f"/ui/epochs/{entry}")


def test_a_run_that_is_done_before_its_page_asks_still_leads_to_its_plan(service, page):
    started = service.client.post("/v1/runs/solve", json=EPOCH).json()
    run = service.client.get(f"/v1/runs/{started['id']}", params={"wait": 60}).json()
    page.goto(f"/ui/runs/{run['id']}?then=result")
    page.wait_for_url(re.compile(f"/ui/epochs/{run['entry']}"))
