"""Which modules a module needs, so that a browser can ask for them all at once."""

import posixpath
import re
from collections.abc import Callable

ALIASES = {"berth/": "report/", "lib/": "lib/"}
_IMPORT = re.compile(r'^(?:import|export)\b[^;"(=]*"([^"]+\.js)";', re.MULTILINE)


def needed(name: str, source: Callable[[str], str]) -> list[str]:
    """It, and all that it imports at once, however indirectly."""
    found = [name]
    for module in found:
        for specifier in _IMPORT.findall(source(module)):
            if (imported := _resolved(specifier, module)) not in found:
                found.append(imported)
    return found


def _resolved(specifier: str, importer: str) -> str:
    for alias, folder in ALIASES.items():
        if specifier.startswith(alias):
            return folder + specifier.removeprefix(alias)
    return posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
