"""What all pages share: getting about, the states, the banner and signing in."""

import secrets
import socket

from playwright.sync_api import expect

from tests.api.conftest import EPOCH
from tests.support.service import serving

READER, WRITER = secrets.token_hex(32), secrets.token_hex(32)


def test_getting_about_by_keyboard_and_history(page):
    page.goto("/")
    expect(page).to_have_title("Epochs · Berth")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Upload an instance")).to_be_focused()

    page.get_by_role("link", name="Runs", exact=True).press("Enter")
    expect(page).to_have_title("Runs · Berth")
    expect(page.locator("[aria-current=page]")).to_have_text("Runs")
    expect(page.get_by_role("main")).to_be_focused()
    page.go_back()
    expect(page).to_have_title("Epochs · Berth")
    page.go_forward()
    expect(page).to_have_title("Runs · Berth")

    for absent in ("/ui/nowhere", "/ui/runs/absent", "/ui/runs/not%20an%20id"):
        page.goto(absent)
        expect(page).to_have_title("Not found · Berth")
    page.get_by_role("link", name="Go to the runs").click()
    expect(page).to_have_title("Runs · Berth")


def test_a_page_shows_that_it_loads_and_comes_back_after_an_outage(page):
    held = []
    page.route("**/v1/fronts?*", lambda route: held.append(route))
    with page.expect_request("**/v1/fronts?*"):
        page.goto("/ui/fronts")
    expect(page.get_by_text("Loading…")).to_be_visible()

    page.route("**/v1/status", lambda route: route.abort())
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The service can't be reached")
    expect(page.locator("#banner")).to_contain_text("This page keeps trying")

    page.unroute_all()
    expect(page.get_by_role("button", name="Find a front")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#banner")).to_be_empty()


def test_a_lost_store_is_announced(visit):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with serving(
            "--database", f"postgresql://berth@127.0.0.1:{deaf.getsockname()[1]}/berth", ready=False
        ) as served:
            page = visit(served.url)
            page.goto("/")
            expect(page.locator("#banner")).to_contain_text("Solves are still answered, but not kept")
            expect(page.get_by_role("alert")).to_contain_text("Not available just now")


def test_a_newcomer_signs_in_reads_and_then_writes(visit):
    def sign_in(secret):
        page.get_by_label("Token").fill(secret)
        page.keyboard.press("Enter")

    tokens = {"BERTH_TOKENS": f"guest read {READER}\nops write {WRITER}"}
    with serving(env=tokens, headers={"Authorization": f"Bearer {WRITER}"}) as served:
        page = visit(served.url)
        page.goto("/ui/fronts")
        sign_in("mistyped")
        expect(page.get_by_role("alert")).to_have_text("The service does not know this token.")
        sign_in(READER)
        expect(page.get_by_role("heading", name="No fronts yet")).to_be_visible()
        expect(page.locator("#caller")).to_contain_text("guestread-only")
        expect(page.get_by_role("button", name="Find a front")).to_be_disabled()
        page.goto("/ui/runs")
        expect(page.get_by_role("heading", name="No runs yet")).to_be_visible()

        page.get_by_role("link", name="Epochs").click()
        page.get_by_role("button", name="Sign out").click()
        sign_in(WRITER)
        page.get_by_role("button", name="Try a sample").click()
        expect(page.get_by_role("dialog")).to_contain_text("quickstart.yaml has")
        page.keyboard.press("Escape")

        served.client.post("/v1/solve?solver=greedy&label=first", json=EPOCH).raise_for_status()
        expect(page.get_by_role("row").filter(has_text="first")).to_contain_text("ops")
        expect(page.get_by_role("heading", name="No epochs yet")).to_be_hidden()
