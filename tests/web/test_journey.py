"""An operator's whole way, from a file to a policy and back, and the keyboard's place along it."""

from playwright.sync_api import expect

from instances import samples
from instances.generator import generate
from tests.web.test_policies import press
from tests.web.test_views import opened, solved


def drag_down_the_lower_half(page, grip):
    box = grip.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"], steps=2)
    page.mouse.up()


def test_a_file_becomes_a_front_and_a_point_a_policy_that_is_rolled_back(service, visit):
    def active_policy():
        return service.client.get("/v1/active-policy").json()["active"]["policy"]

    trade, before = samples.path("tradeoff"), {"weights": {"completion": 100}}
    service.client.post("/v1/solve", content=trade.read_bytes()).raise_for_status()
    service.client.put("/v1/policies/journey", json={"policy": before}).raise_for_status()
    service.client.put("/v1/active-policy", json={"name": "journey"}).raise_for_status()
    page = visit(service.url, 1280, 600)
    box = page.get_by_role("dialog")
    try:
        page.goto("/ui/fronts")
        press(page, "Find a front")
        box.locator("input[type=file]").set_input_files(trade)
        press(box, "Find the front")
        page.wait_for_selector("[data-drawn]")

        drag_down_the_lower_half(page, page.locator(".grip").first)
        expect(page.get_by_text("points in range")).to_be_visible()
        press(page, "Best within limits")
        expect(page.locator(".difference")).to_contain_text("cheaper")
        page.get_by_role("button", name="Show all").press("Enter")
        expect(page.get_by_role("button", name="Next →")).to_be_focused()

        press(page, "Least cost")
        expect(page.get_by_role("heading", name="Use point 0")).to_be_visible()
        page.get_by_role("button", name="Adopt as policy…").focus()
        for point in (1, 2):
            page.keyboard.press("ArrowRight")
            expect(page.get_by_role("heading", name=f"Use point {point}")).to_be_visible()
        page.keyboard.press("Enter")
        expect(box.locator(".preview")).to_contain_text("As it was")
        box.get_by_label("Name").fill("journey")
        expect(box.get_by_text("dispatchers follow it at once")).to_be_in_viewport()
        page.keyboard.press("Enter")
        expect(page.get_by_text("Version 2. Active")).to_be_visible()
        assert active_policy()["weights"]["completion"] < 100

        press(page, "Roll back")
        press(box, "Roll back")
        expect(page.get_by_text("Version 3. Active")).to_be_visible()
        assert active_policy() == before
    finally:
        service.client.delete("/v1/active-policy")


def test_a_node_is_not_hidden_by_its_own_panel(service, visit):
    epoch = solved(service, generate(48, load=0).to_document()).headers["Berth-Epoch"]
    page = visit(service.url, 1280, 800)
    opened(page, f"/ui/epochs/{epoch}")
    page.locator(".tile").nth(7).click()
    expect(page.get_by_label("The chosen node")).to_contain_text("GPUs in use")
    page.wait_for_function("""() => {
        const [tile, panel] = [".tile[aria-current]", ".node-panel"].map((each) => document.querySelector(each));
        return tile.getBoundingClientRect().bottom <= panel.getBoundingClientRect().top;
    }""")
