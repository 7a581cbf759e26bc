"""The two ways to install, each into a new environment."""

import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deploy.installs.user import PACKAGES, require, run

ROOT = Path(__file__).resolve().parents[2]
UV = "uv>=0.13,<0.14"


def from_wheel(environment: Path) -> None:
    """The wheel is built from the source distribution, so that is checked too. uv is much quicker than pip."""
    scratch = environment.parent
    run(sys.executable, "-m", "venv", "tools", folder=scratch)
    run(scratch / "tools/bin/python", "-m", "pip", "install", UV, folder=scratch)
    uv = scratch / "tools/bin/uv", "--system-certs"
    run(*uv, "build", "--python", sys.executable, "--out-dir", "dist", ROOT, folder=scratch)
    (wheel,) = scratch.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", environment, folder=scratch)
    copied = "--link-mode=copy"  # a link would share its permissions with uv's cache
    pinned = "--constraint", ROOT / "requirements.lock"
    run(*uv, "pip", "install", "--python", environment, copied, *pinned, wheel, folder=scratch)


def from_git(environment: Path) -> None:
    scratch = environment.parent
    run(sys.executable, "-m", "venv", environment, folder=scratch)
    run(environment / "bin/python", "-m", "pip", "install", "--no-compile", f"git+{ROOT.as_uri()}", folder=scratch)


def require_whole(environment: Path) -> None:
    """Of the pages' files, the CUDA sources and the migrations, some are opened only in rare cases."""
    (packages,) = environment.glob("lib/python*/site-packages")
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", *PACKAGES, folder=ROOT).splitlines()
    require(committed, "git lists none of its files")
    missing = [name for name in committed if (ROOT / name).exists() and not (packages / name).exists()]
    require(not missing, f"it lacks {', '.join(missing)}")


@contextmanager
def read_only(folder: Path) -> Iterator[None]:
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*")) if not path.is_symlink()}
    try:
        for path, mode in modes.items():
            path.chmod(mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)
