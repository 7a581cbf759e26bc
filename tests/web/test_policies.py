from playwright.sync_api import expect

from tests.support.policies import EPOCH, HASTY
from tests.web.conftest import MARKUP


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_a_policy_is_written_edited_rolled_back_and_activated(page, service):
    page.goto("/ui/policies")
    box = page.get_by_role("dialog")
    press(page, "New policy")
    box.get_by_label("Name").fill("by-hand")
    box.locator("textarea").fill("weights: {cots: 2}")
    press(box, "Save")
    expect(box.get_by_role("alert")).to_contain_text("weights.cots")
    box.locator("textarea").fill("weights: {cost: 2}\nlimits: {sla: {plus: 1.0e-7}}\nbalance_in: 'a: b'\nageing: null")
    box.get_by_label("Note").fill(MARKUP)
    press(box, "Save")
    expect(page.get_by_role("region", name="Version 1")).to_contain_text(MARKUP)

    press(page, "Edit")
    box.locator("textarea").fill(box.locator("textarea").input_value().replace("cost: 2", "cost: 5"))
    press(box, "Save")
    expect(page.get_by_role("region", name="Version 2").locator("td")).to_have_text(["weights.cost", "2", "5"])
    press(page, "Roll back")
    press(box, "Roll back")
    expect(page.get_by_role("region", name="Version 3").locator("td")).to_have_text(["weights.cost", "5", "2"])
    for action, words in (("Activate", "Active: dispatchers follow it."), ("Deactivate", "Not active.")):
        press(page, action)
        press(box, action)
        expect(page.get_by_text(words)).to_be_visible()

    press(page, "Edit")
    service.client.put("/v1/policies/by-hand", json={"policy": HASTY})
    press(box, "Save")
    expect(box.get_by_role("alert")).to_contain_text("Somebody changed it first")
    assert service.client.get("/v1/policies/by-hand").json()["policy"] == HASTY


def test_adopting_previews_and_then_activates(page, service):
    for number in range(5):
        service.client.post("/v1/solve", json=EPOCH | {"jobs": [EPOCH["jobs"][0] | {"name": f"job-{number}"}]})
    page.goto("/ui/policies")
    expect(page.get_by_role("heading", name="Policies", exact=True)).to_be_visible()
    entry = page.evaluate("performance.getEntriesByType('resource').find((e) => e.name.endsWith('/policies.js')).name")
    opening = "async ([url, given]) => void (await import(url)).adoptDialog(given)"
    page.evaluate(opening, [entry.replace("/policies.js", "/adopt.js"), {"policy": HASTY, "words": "Time is dear."}])
    box = page.get_by_role("dialog")
    expect(box).to_contain_text("It changes 5 of 5 epochs by more than the solver's gap.")
    expect(box.get_by_role("row").filter(has_text="money")).to_contain_text("+40 (+400%)")
    box.get_by_label("Name").fill("adopted")
    box.get_by_role("checkbox").check()
    press(box, "Save")
    expect(page.get_by_text("Active: dispatchers follow it.")).to_be_visible()
    assert service.client.get("/v1/active-policy").json()["active"]["policy"] == HASTY
    service.client.delete("/v1/active-policy")
