"""Large pages in Chromium, from navigation until they are drawn."""

import shutil
import time
from contextlib import suppress

import httpx
import psutil

from benchmarks.inputs import AbsentError, generated
from benchmarks.rows import Finding, Run
from benchmarks.service import RefusedError, serving

NODES, POINTS, MOST_SECONDS = 2000, 500, 2.0
FRONT_NODES, FRONT_SECONDS = 60, (12, 40)  # each is tried until the front has its points
_PLANS_ASKED = 600  # a front can come back with fewer than were asked for
_OBJECTIVES = "cost,completion,locality,fragmentation,balance"
_SETTLING_LOOKS, _LOOK_SECONDS = 20, 0.5
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def plan(run: Run) -> Finding:
    chromium = _chromium()
    with serving() as service:
        answer = _kept(service.client, "/v1/solve", generated(NODES, 1.1, run.seed), time_limit=2)
        seconds = _drawn_in(chromium, f"{service.url}/ui/epochs/{answer.headers['Berth-Epoch']}")
    return Finding(
        f"{NODES:,} nodes, {len(answer.json()['placements']):,} jobs placed", seconds <= MOST_SECONDS, seconds
    )


def front(run: Run) -> Finding:
    chromium, body = _chromium(), generated(FRONT_NODES, 0.7, run.seed)
    query = {"objectives": _OBJECTIVES, "solver": "nsga2", "max_plans": _PLANS_ASKED}
    with serving() as service:
        for time_limit in FRONT_SECONDS:
            _kept(service.client, "/v1/pareto", body, time_limit=time_limit, **query)
            entry = service.client.get("/v1/fronts").json()["fronts"][0]
            if entry["points"] >= POINTS:
                break
        seconds = _drawn_in(chromium, f"{service.url}/ui/fronts/{entry['front']}")
    points = entry["points"]
    about = f"{points} points, {len(entry['objectives'])} objectives, {FRONT_NODES} nodes"
    return Finding(about, points >= POINTS and seconds <= MOST_SECONDS, seconds)


def _kept(client: httpx.Client, route: str, body: bytes, **query: object) -> httpx.Response:
    answer = client.post(route, params={name: str(value) for name, value in query.items()}, content=body)
    if not answer.is_success or answer.headers.get("Berth-Kept") == "false":
        raise RefusedError(answer.json().get("detail", "it was not kept"))
    return answer


def _chromium() -> str:
    if not (found := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise AbsentError("chromium is not on the path")
    return found


def _settle() -> None:
    """Until the processes that this one started are all but idle."""
    for _ in range(_SETTLING_LOOKS):
        before = _cpu_seconds()
        time.sleep(_LOOK_SECONDS)
        if _cpu_seconds() - before < 0.1 * _LOOK_SECONDS:
            return


def _cpu_seconds() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def _drawn_in(chromium: str, url: str) -> float:
    """Cold: a new browser, and a service that has shown no page. By the page's clock, which starts at navigation.

    The browser first finishes its own start-up on a blank page, since that is no part of a page's time.
    """
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=_QUIET) as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        _settle()
        try:
            page.goto(url, wait_until="commit")
            page.wait_for_selector("[data-drawn]", state="attached")
        except Error as error:
            raise RefusedError("the page was not drawn") from error
        painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
        return page.evaluate(painted) / 1000
