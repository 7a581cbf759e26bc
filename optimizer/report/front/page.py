"""A front as one HTML file that fetches nothing."""

import gzip
import json
from base64 import b64encode
from html import escape
from pathlib import Path
from string import Template

from instances.front import Front
from instances.instance import Instance
from optimizer.report.front.view import view

ASSETS = Path(__file__).with_name("assets")


def page(instance: Instance, front: Front, *, title: str, command: str | None, picked: int | None = None) -> bytes:
    """`command` is one that reads this front where it is saved, to which the page adds `--pick`."""
    data = json.dumps(view(instance, front) | {"command": command, "picked": picked}, separators=(",", ":"))
    modules = {
        f"berth/{file.name}": f"data:text/javascript;base64,{b64encode(file.read_bytes()).decode()}"
        for file in sorted(ASSETS.glob("*.js"))
    }
    filled = Template(_read(ASSETS / "page.html")).substitute(
        title=escape(title),
        style=_read(ASSETS / "page.css") + _read(ASSETS / "view.css"),
        data=b64encode(gzip.compress(data.encode(), compresslevel=6, mtime=0)).decode(),
        modules=json.dumps({"imports": modules}),
    )
    return filled.encode(errors="replace")  # a file's name need not be Unicode


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
