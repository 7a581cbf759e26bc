"""The files that the pages are made of, each read and compressed once."""

import gzip
import json
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template

from api.web.imports import ALIASES, needed

PREFIX = "/ui/static/"
IMPORT_MAP = json.dumps({"imports": {alias: PREFIX + folder for alias, folder in ALIASES.items()}})
CONTENT_POLICY = "; ".join(
    (
        "default-src 'none'",
        f"script-src 'self' 'sha256-{b64encode(sha256(IMPORT_MAP.encode()).digest()).decode()}'",
        "style-src 'self'",
        "img-src 'self' data: blob:",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
)

_STATIC = Path(__file__).with_name("static")
_REPORT = Path(str(files("optimizer"))) / "report" / "front" / "assets"
_SHEETS = "all.css"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    packed: bytes
    media_type: str
    tag: str


def _packed(content: bytes, media_type: str) -> Asset:
    tag = f'W/"{sha256(content).hexdigest()[:20]}"'
    return Asset(gzip.compress(content, compresslevel=6, mtime=0), media_type, tag)


@cache
def _files() -> dict[str, Path]:
    """All that is served, by name, so that no request's path ever reaches the file system."""
    report = {f"report/{file.name}": file for file in sorted(_REPORT.iterdir()) if file.stem != "page"}
    own = {file.relative_to(_STATIC).as_posix(): file for file in sorted(_STATIC.rglob("*"))}
    return {name: file for name, file in (report | own).items() if file.suffix in _TYPES}


@cache
def asset(name: str) -> Asset:
    """Raises KeyError if there is none."""
    if name == _SHEETS:  # the shared ones first, so that a page's own prevail
        sheets = sorted((each for each in _files() if each.endswith(".css")), key=lambda each: each[:7] != "styles/")
        return _packed("\n".join(map(_source, sheets)).encode(), _TYPES[".css"])
    file = _files()[name]
    return _packed(file.read_bytes(), _TYPES[file.suffix])


@cache
def _source(name: str) -> str:
    return _files()[name].read_text(encoding="utf-8")


def _page_modules(shared: list[str]) -> dict[str, list[str]]:
    """By the module that shows a page. A folder's `index.js` asks for its data, and then loads its `page.js`."""
    pages = {}
    for name in _files():
        if name.startswith("pages/") and name.endswith(".js") and (name.count("/") == 1 or name.endswith("/index.js")):
            roots = [root for root in (name, name.replace("/index.js", "/page.js")) if root in _files()]
            modules = dict.fromkeys(module for root in roots for module in needed(root, _source))
            pages[name.removeprefix("pages/")] = [PREFIX + module for module in modules if module not in shared]
    return pages


@cache
def frame() -> Asset:
    """The one HTML page."""
    first = needed("ahead.js", _source)
    shared = [name for name in needed("frame.js", _source) if name not in first]

    def preloads(names: list[str]) -> str:
        return "\n".join(f'<link rel="modulepreload" href="{PREFIX}{name}">' for name in names)

    filled = Template((_STATIC / "index.html").read_text(encoding="utf-8")).substitute(
        imports=IMPORT_MAP,
        modules=json.dumps(_page_modules(first + shared)),
        first=preloads(first),
        sheets=PREFIX + _SHEETS,
        shared=preloads(shared),
    )
    return _packed(filled.encode(), "text/html")


def prepare() -> None:
    """So that no request waits for a file to be read."""
    frame()
    for name in (_SHEETS, *_files()):
        asset(name)
