"""Named policies that ship with Berth. Each is an ordinary policy file."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from instances.errors import InputError, quote, suggestion

if TYPE_CHECKING:
    from instances.policy import Policy

_FOLDER = Path(__file__).parent
_NAME = re.compile(r"[A-Za-z][\w-]{0,62}", re.ASCII)


def names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.yaml"))


def path(name: str) -> Path:
    if name not in (known := names()):
        raise InputError(f"there is no preset {quote(name)}{_advice(name, known)}")
    return _FOLDER / f"{name}.yaml"


def load(name: str) -> "Policy":
    from instances.policy_files import load_policy

    return load_policy(path(name))


def located(source: str) -> str:
    """The file that a policy's name or path stands for. A file of one's own comes before a preset of its name."""
    if not _NAME.fullmatch(source) or (Path(source).exists() and not Path(source).is_dir()):
        return source
    if source not in (known := names()):
        raise InputError(f"there is no such file or preset{_advice(source, known)}", source)
    return str(path(source))


def _advice(name: str, known: list[str]) -> str:
    return suggestion(name, known) or f"; the presets are {', '.join(known)}"
