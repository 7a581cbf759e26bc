"""Short, commented instances that ship with Berth."""

from pathlib import Path

from instances.errors import InputError, quote, suggestion

_FOLDER = Path(__file__).parent
_FIRST = "quickstart"


def names() -> list[str]:
    """The one to start with comes first."""
    return sorted((file.stem for file in _FOLDER.glob("*.yaml")), key=lambda name: (name != _FIRST, name))


def path(name: str) -> Path:
    if name not in (known := names()):
        advice = suggestion(name, known) or f"; the samples are {', '.join(known)}"
        raise InputError(f"there is no sample {quote(name)}{advice}")
    return _FOLDER / f"{name}.yaml"
