"""The report, in a real browser."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from instances.reading import load_plan
from tests.api.conftest import TRADE, places, write

MARKUP = "</script><img src=x onerror=alert(1)>"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        absent = pytest.fail if os.environ.get("BERTH_REQUIRE_BROWSER") else pytest.skip
        absent("chromium is not on the path: install it, as with apt-get install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser:
        yield browser.new_page(viewport={"width": 1400, "height": 1000}, offline=True)


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_an_operator_reads_narrows_chooses_and_takes_a_point_out(berth, page):
    eager, calm = TRADE["jobs"]
    file = write("<i>it's $trade.json", TRADE | {"jobs": [eager | {"name": MARKUP}, calm]})
    flags = ("--objectives", "cost,completion", "--solver", "exact", "--time-limit", 60)
    assert berth("pareto", file, *flags, "--output", "front.json", "--report", "front.html").code == 0
    address, seen = Path("front.html").resolve().as_uri(), []
    page.on("request", lambda request: seen.append(request.url))
    page.on("pageerror", lambda error: seen.append(str(error)))
    page.on("console", lambda message: seen.append(message.text) if message.type == "error" else None)
    page.goto(address)

    expect(page.locator("header")).to_contain_text(file)
    expect(page.get_by_role("heading", name="What point 1 (knee) does")).to_be_visible()
    expect(page.locator(".difference")).to_have_text("1 dearer; 2 hours sooner in all.")
    expect(page.get_by_role("row").filter(has_text="spot T4 → A100")).to_contain_text(MARKUP)
    expect(page.locator("img, i")).to_have_count(0)

    page.keyboard.press("ArrowLeft")
    expect(page.locator(".difference")).to_have_text("1 cheaper; 2 hours later in all.")
    expect(page.get_by_text("1 job later.")).to_be_visible()

    x, y = middle(page.locator(".grip").first)
    drag(page, (x, y), (x, y + 130))
    expect(page.get_by_role("status")).to_have_text("2 of 3 points in range")
    page.get_by_label("completion at most").fill("5")
    expect(page.get_by_role("status")).to_have_text("1 of 3 points in range")
    page.get_by_role("button", name="Show all").click()

    x, y = middle(page.locator(".scatterlayer .trace").first.locator(".point").last)
    drag(page, (x - 60, y - 40), (x + 15, y + 10))
    expect(page.locator("polyline.out")).to_have_count(2)
    page.mouse.move(x, y)
    expect(page.locator(".hovertext")).to_contain_text("point 2")
    page.mouse.click(x, y)
    expect(page.get_by_role("heading", name="What point 2 (least completion) does")).to_be_visible()

    take, adopt, policy = page.locator("pre").all_text_contents()
    assert [berth(*shlex.split(command)[1:]).code for command in (take, adopt)] == [0, 0]
    assert places(load_plan("plan.json").to_document()) == {MARKUP: "fast", "calm": "fast"}
    assert yaml.safe_load(policy) == yaml.safe_load(Path("policy.yaml").read_text())
    assert [entry for entry in seen if not entry.startswith("data:")] == [address]
