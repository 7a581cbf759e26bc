"""`berth demo --web`."""

import os
import signal
import subprocess

import httpx

from api.web.demo.series import ARRIVALS
from instances import samples
from tests.support.service import BERTH, Served


def test_the_demo_fills_its_pages_opens_them_and_leaves_nothing(tmp_path):
    log, opened, scratch = tmp_path / "log", tmp_path / "opened", tmp_path / "scratch"
    scratch.mkdir()
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    environment = os.environ | {"BROWSER": str(browser), "TMPDIR": str(scratch), "XDG_DATA_HOME": str(scratch)}
    with (
        log.open("wb") as output,
        subprocess.Popen([BERTH, "demo", "--web"], stderr=output, env=environment) as process,
    ):
        try:
            demo = Served("", process, None, None, log)
            demo.until(lambda: "The demo is" in demo.log)
            assert "The demo is ready" in demo.log
            address = opened.read_text().strip()
            assert f"The pages are at {address}\n" in demo.log
            with httpx.Client(base_url=address.removesuffix("/ui/"), trust_env=False) as client:
                epochs = client.get("/v1/epochs").json()["epochs"]
                assert len(epochs) == len(samples.names()) + len(ARRIVALS)
                assert epochs[0]["policy"] == "everyday@2"
                fronts = client.get("/v1/fronts").json()["fronts"]
                assert [front["points"] > 10 for front in fronts] == [True, True]
        finally:
            process.send_signal(signal.SIGINT)
    assert "Traceback" not in log.read_text()
    assert list(scratch.iterdir()) == []
