"""Retakes the README's screenshot from the demo, in Chromium: `python docs/figures/screenshot.py`."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

FIGURE = Path(__file__).with_name("pages.png")


def screenshot(address: str) -> bytes:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 1040})
        page.goto(f"{address}fronts")
        page.get_by_role("link", name="generated cluster").click(timeout=120_000)
        page.wait_for_selector("[data-drawn]")
        page.mouse.move(0, 0)
        page.wait_for_load_state("networkidle")
        return page.screenshot()


def main() -> None:
    with subprocess.Popen(
        [sys.executable, "-m", "api.cli", "demo", "--web"], stderr=subprocess.PIPE, text=True
    ) as demo:
        assert demo.stderr
        try:
            address = next(line for line in demo.stderr if "/ui/" in line).split()[-1]
            next(line for line in demo.stderr if "The demo is" in line)
            Image.open(io.BytesIO(screenshot(address))).convert("RGB").quantize(256).save(FIGURE, optimize=True)
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
