"""Someone with a new home, who works in a folder that has packages named like Berth's."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

PACKAGES = ("instances", "formulations", "solvers", "optimizer", "dispatcher", "api")
PATIENCE = 1200  # seconds; the first solve compiles, perhaps on a busy machine


class InstallError(Exception):
    pass


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InstallError(otherwise)


def run(*command: str | Path, folder: Path, variables: Mapping[str, str] | None = None, code: int = 0) -> str:
    """Returns all that it printed."""
    words = list(map(str, command))
    ran = subprocess.run(
        words, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )
    printed = ran.stdout + ran.stderr
    require(ran.returncode == code, f"`{shlex.join(words)}` exited with {ran.returncode}, not {code}:\n{printed}")
    return printed


@dataclass(frozen=True)
class User:
    environment: Path
    folder: Path
    variables: dict[str, str]

    @classmethod
    def at_home(cls, home: Path, environment: Path) -> Self:
        folder = home / "my project"
        for package in PACKAGES:
            (folder / package).mkdir(parents=True)
            (folder / package / "__init__.py").write_text(f"raise SystemExit('imported the wrong {package}/')\n")
        variables = {
            "HOME": str(home),
            "PATH": os.defpath,
            "PYTHONPYCACHEPREFIX": str(home / "bytecode"),  # quicker than having the installer compile every module
        }
        return cls(environment, folder, variables)

    def command(self, program: str, *arguments: str | Path) -> list[str]:
        """Root writes to read-only files, unless it gives up that right."""
        humbly = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
        return [*humbly, str(self.environment / "bin" / program), *map(str, arguments)]

    def run(self, program: str, *arguments: str | Path, code: int = 0) -> str:
        printed = run(*self.command(program, *arguments), folder=self.folder, variables=self.variables, code=code)
        require("\x1b" not in printed, f"it wrote an escape to a pipe:\n{printed!r}")
        return printed

    def berth(self, *arguments: str | Path, says: str = "", code: int = 0) -> str:
        printed = self.run("berth", *arguments, code=code)
        require(says in printed, f"`berth {arguments[0]}` did not say {says!r}:\n{printed}")
        require("Traceback" not in printed, f"`berth {arguments[0]}` showed a traceback:\n{printed}")
        return printed
