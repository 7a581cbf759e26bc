"""Functions that the tests of the runner hand to other processes."""

import os
import time
from pathlib import Path

from instances.errors import InputError
from instances.plan import Bounds


def square(number: int) -> int:
    print("noise on standard output")
    return number * number


def process_id(_: object) -> int:
    return os.getpid()


def noted(log: str, number: int, times: int = 1) -> Bounds:
    with Path(log).open("a") as file:
        file.write(f"{number} ")
    if number == 3 and Path(f"{log}.fail").exists():
        raise KeyboardInterrupt
    return Bounds(score=number * times)


def refuse_three(number: int) -> int:
    if number == 3:
        raise InputError("three is refused")
    return number


def die(_: object) -> None:
    os._exit(9)


def hang(folder: str) -> None:
    Path(folder, str(os.getpid())).touch()
    time.sleep(120)


def meet(folder: str) -> int:
    """Waits for a second process to make the same call."""
    Path(folder, str(os.getpid())).touch()
    patience = time.monotonic() + 60
    while len(list(Path(folder).iterdir())) < 2 and time.monotonic() < patience:
        time.sleep(0.02)
    return os.getpid()
