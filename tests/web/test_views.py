"""The plan's page and the front's, in a real browser."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from instances.reading import load_plan
from tests.api.conftest import TRADE, places
from tests.web.conftest import MARKUP

NODE = "<i>box</i> & co/1"
CROWDED = {
    "topology": ["zone", "rack"],
    "nodes": [
        {"name": NODE, "gpus": 2, "price": 1, "labels": {"zone": "<i>a", "rack": "r1"}},
        {"name": "closed", "gpus": 4, "state": "cordoned", "spot": True, "labels": {"zone": "b", "rack": "r1"}},
    ],
    "jobs": [
        {"name": "old", "gpus": 2, "preemptible": True, "running": {"replicas": [{"node": NODE}]}},
        {"name": "urgent", "gpus": 2, "priority": 5},
        {"name": MARKUP, "gpus": 4},
    ],
}


def linked(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def opened(page, address):
    page.goto(address)
    page.wait_for_selector("[data-drawn]")


def solved(service, instance):
    return service.client.post("/v1/solve", params={"label": MARKUP}, json=instance)


@pytest.fixture(scope="module")
def front(service):
    eager, calm = TRADE["jobs"]
    asked = {"objectives": "cost,completion", "solver": "exact", "time_limit": 60}
    answer = service.client.post("/v1/pareto", params=asked, json=TRADE | {"jobs": [eager | {"name": MARKUP}, calm]})
    entries = service.client.get("/v1/fronts").json()["fronts"]
    return next(f"/ui/fronts/{each['front']}" for each in entries if each["id"] == answer.headers["Berth-Front"])


def test_an_operator_learns_why_a_job_waits_and_what_happens_on_a_node(service, page):
    answer = solved(service, CROWDED)
    opened(page, f"/ui/epochs/{answer.headers['Berth-Epoch']}")
    expect(page.locator(".outcome")).to_contain_text("1 of 2 pending jobs starts, on 2 GPUs; 1 waits")
    expect(page.get_by_role("row").filter(has_text="evicted")).to_contain_text("It makes room for urgent.")

    page.get_by_label("Find a job").fill("ONERROR")
    job = page.get_by_label("The chosen job")
    expect(job).to_contain_text(answer.json()["waiting"][0]["reason"]["message"])
    job.get_by_role("button", name="What would start it?").press("Enter")
    expect(job).to_contain_text("Ask for 2 GPUs instead of 4 GPUs")

    page.locator(".tile[tabindex='0']").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(":focus")).to_have_accessible_name("closed: 4 × GPU, spot, cordoned, 4 free")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    assert linked(page) == {"job": MARKUP, "node": NODE, "find": "ONERROR"}

    opened(page, page.url)
    expect(job).to_contain_text(MARKUP)
    expect(page.get_by_label("The chosen node").locator("tbody tr")).to_have_text(["oldevicted0, 1", "urgentnew0, 1"])
    expect(page.locator(".tile .device.evicted .new")).to_have_count(2)
    expect(page.locator("main img, main i:not([class])")).to_have_count(0)
    page.get_by_label("Which nodes").select_option("spot")
    expect(page.locator(".tile")).to_have_text(["closedSC"])

    page.get_by_role("button", name="Find a front…").click()
    page.get_by_role("button", name="Find the front").click()
    page.wait_for_url(re.compile("/ui/(runs|fronts)/"))


def test_a_large_cluster_is_drawn_as_far_as_it_is_looked_at(service, page):
    epoch = solved(service, {"nodes": [{"name": "n", "count": 5000, "gpus": 8}]}).headers["Berth-Epoch"]
    opened(page, f"/ui/epochs/{epoch}?job=gone")
    expect(page.get_by_text("This plan has no job of that name.")).to_be_visible()
    assert 0 < page.locator(".tile").count() < 1000
    page.get_by_label("Find a node").fill("n-4321")
    expect(page.locator(".tile[aria-current]")).to_be_in_viewport()
    expect(page.get_by_label("The chosen node")).to_contain_text("0 of 8")


def test_an_operator_limits_a_front_compares_two_points_and_opens_a_plan(front, page, tmp_path):
    opened(page, front)
    expect(page.get_by_text("The current policy is the instance's own. Nothing was solved")).to_be_visible()
    expect(page.locator(".difference")).to_have_text("1 dearer; 2 hours sooner in all.")
    expect(page.get_by_text(f"Off spot, 1 job: {MARKUP}")).to_be_visible()

    page.keyboard.press("ArrowRight")
    page.get_by_label("Across").select_option("completion")
    page.get_by_label("cost at most").press("ArrowDown")
    expect(page.get_by_text("Point 2 is outside the limits.")).to_be_visible()
    wanted = {"point": "2", "against": "0", "x": "completion", "y": "cost", "limits": "cost:..11.7"}
    page.wait_for_url(lambda url: dict(parse_qsl(urlsplit(url).query)) == wanted)

    opened(page, page.url)
    expect(page.get_by_text("2 of 3 points in range")).to_be_visible()
    expect(page.locator(".difference")).to_have_text("6 dearer; 3 hours sooner in all.")
    expect(page.locator("main img")).to_have_count(0)

    page.get_by_role("link", name="See its plan").click()
    expect(page.get_by_role("heading", name="Point 2", exact=True)).to_be_visible()
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download plan").click()
    saving.value.save_as(tmp_path / "plan.json")
    assert places(load_plan(tmp_path / "plan.json").to_document()) == {MARKUP: "fast", "calm": "fast"}


def test_the_active_policy_is_marked_and_a_point_can_be_adopted(service, front, page):
    service.client.put("/v1/policies/hasty", json={"policy": {"weights": {"completion": 100}}}).raise_for_status()
    service.client.put("/v1/active-policy", json={"name": "hasty"}).raise_for_status()
    try:
        opened(page, f"{front}?point=99&x=none&limits=cost:x..y")
    finally:
        service.client.delete("/v1/active-policy")
    expect(page.get_by_text("The current policy is hasty@1.")).to_be_visible()
    expect(page.get_by_role("heading", name="What point 1 (knee) does")).to_be_visible()
    page.get_by_role("button", name="Current policy").click()
    expect(page.get_by_role("heading", name="What point 2 (least completion, current policy) does")).to_be_visible()
    page.get_by_role("button", name="Adopt as policy…").click()
    expect(page.get_by_role("dialog")).to_contain_text("An hour of completion is worth")


def test_what_is_not_kept_is_not_found(front, page):
    for address in ("/ui/epochs/none", f"{front}/3", f"/ui/fronts/sha256:{'0' * 64}"):
        page.goto(address)
        expect(page.get_by_role("heading", name="Not found")).to_be_visible()
