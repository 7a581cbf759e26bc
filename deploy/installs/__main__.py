"""python -m deploy.installs wheel|git: installs Berth for the Python that runs this, and tries it."""

import argparse
import platform
import sys
import tempfile
from pathlib import Path

from deploy.installs import installing, trying
from deploy.installs.user import InstallError, User

SOURCES = {"wheel": installing.from_wheel, "git": installing.from_git}


def check(source: str, scratch: Path) -> None:
    environment = scratch / "environment"
    SOURCES[source](environment)
    installing.require_whole(environment)
    user = User.at_home(scratch / "home", environment)
    with installing.read_only(environment):
        for trial in trying.TRIALS:
            trial(user)
            print(f"  {trial.__name__.replace('_', ' ')}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.installs", description=__doc__)
    parser.add_argument(
        "source",
        choices=SOURCES,
        help="wheel: the working tree, with the lock's versions; git: the last commit, with the newest versions",
    )
    source = parser.parse_args().source
    name = f"The install from {source}, on Python {platform.python_version()}"
    print(f"{name}:", flush=True)
    with tempfile.TemporaryDirectory(prefix="berth-install-") as scratch:
        try:
            check(source, Path(scratch))
        except InstallError as error:
            sys.exit(f"{name}, is broken: {error}")
    print(f"{name}, works.")


if __name__ == "__main__":
    main()
