"""Times /healthz from a process of its own, so that the clients' work doesn't count as the service's."""

import json
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from math import inf

_EVERY = 0.02


@contextmanager
def probing(url: str) -> Iterator[list[float]]:
    """The list is filled at the end, with seconds in rising order. A probe that failed took for ever."""
    command, seconds = [sys.executable, __file__, url.removeprefix("http://")], list[float]()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield seconds
        seconds += sorted(json.loads(process.communicate()[0]))


def _probes(address: str) -> Iterator[float]:
    while not select.select([sys.stdin], [], [], _EVERY)[0]:
        began, connection = time.perf_counter(), HTTPConnection(address, timeout=10)
        try:
            connection.request("GET", "/healthz")
            answer = connection.getresponse()
            answer.read()
            yield time.perf_counter() - began if answer.status == 200 else inf
        except (OSError, HTTPException):
            yield inf
        finally:
            connection.close()


if __name__ == "__main__":
    print(json.dumps(list(_probes(sys.argv[1]))))
