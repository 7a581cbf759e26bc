"""The files that the pages are made of, each read and compressed once."""

import gzip
import json
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template

PREFIX = "/ui/static/"
IMPORT_MAP = json.dumps({"imports": {"berth/": f"{PREFIX}report/", "lib/": f"{PREFIX}lib/"}})
CONTENT_POLICY = "; ".join(
    (
        "default-src 'none'",
        f"script-src 'self' 'sha256-{b64encode(sha256(IMPORT_MAP.encode()).digest()).decode()}'",
        "style-src 'self' 'unsafe-inline'",  # Plotly writes its own styles into the page
        "img-src 'self' data: blob:",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    )
)

_STATIC = Path(__file__).with_name("static")
_REPORT = Path(str(files("optimizer"))) / "report" / "front" / "assets"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    packed: bytes
    media_type: str
    tag: str
    lasting: bool = False  # its name changes whenever it does


def _packed(content: bytes, media_type: str, lasting: bool = False) -> Asset:
    tag = f'W/"{sha256(content).hexdigest()[:20]}"'
    return Asset(gzip.compress(content, compresslevel=6, mtime=0), media_type, tag, lasting)


@cache
def _plotly_name() -> str:
    return f"plotly-{version('plotly')}.js"


@cache
def _files() -> dict[str, Path]:
    """All that is served, by name, so that no request's path ever reaches the file system."""
    report = {f"report/{file.name}": file for file in sorted(_REPORT.iterdir()) if file.stem != "page"}
    own = {file.relative_to(_STATIC).as_posix(): file for file in sorted(_STATIC.rglob("*"))}
    plotly = {_plotly_name(): Path(str(files("plotly"))) / "package_data" / "plotly.min.js"}
    return {name: file for name, file in (report | own | plotly).items() if file.suffix in _TYPES}


@cache
def asset(name: str) -> Asset:
    """Raises KeyError if there is none."""
    file = _files()[name]
    return _packed(file.read_bytes(), _TYPES[file.suffix], lasting=name == _plotly_name())


@cache
def frame() -> Asset:
    """The one HTML page. It links every style sheet, the shared ones first so that a page's own prevail."""
    sheets = sorted((name for name in _files() if name.endswith(".css")), key=lambda name: name[:7] != "styles/")
    shared = [name for name in _files() if name.startswith("lib/") and name.endswith(".js")]
    links = [f'<link rel="stylesheet" href="{PREFIX}{name}">' for name in sheets]
    links += [f'<link rel="modulepreload" href="{PREFIX}{name}">' for name in shared]
    page = Template((_STATIC / "index.html").read_text(encoding="utf-8"))
    filled = page.substitute(imports=IMPORT_MAP, links="\n".join(links), plotly=PREFIX + _plotly_name())
    return _packed(filled.encode(), "text/html")
