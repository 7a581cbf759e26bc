"""The demo's service: it runs until Ctrl-C, and is filled from a thread meanwhile."""

import os
import sys
import threading
import webbrowser

import httpx

from api.cli.terminal import tell
from api.http.server import address_of, listen, run
from api.http.settings import Settings
from api.http.watching.logs import start_logging
from api.web.demo.filling import fill


def serve_demo(port: int) -> None:
    with listen("127.0.0.1", port) as listener:
        address = address_of(listener)
        tell(f"The pages are at {address}/ui/")
        tell("Solving the samples and a series of generated epochs. The first solve compiles, once.")
        start_logging("text", "warning")
        threading.Thread(target=_fill, args=(address,), daemon=True).start()
        run(listener, Settings())


def _fill(address: str) -> None:
    try:
        with httpx.Client(base_url=address, timeout=None, trust_env=False) as service:
            fill(service, on_first_epoch=lambda: _open_browser(f"{address}/ui/"))
    except httpx.HTTPStatusError as error:
        tell(f"The demo is not complete: {error.request.url.path} answered {error.response.text}")
    except httpx.TransportError:
        pass  # it was stopped
    else:
        tell("The demo is ready. Ctrl-C stops it, and nothing of it is kept.")


def _open_browser(url: str) -> None:
    """With no display, Python would start a text browser in this terminal. Some browsers return only when closed."""
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
