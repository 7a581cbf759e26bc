"""Many clients at once, on instances of mixed sizes. Answers are checked afterwards, when the cores are free."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from random import Random
from typing import NamedTuple

import httpx

from benchmarks.inputs import generated
from formulations.checker import check
from instances.errors import InputError
from instances.instance import Instance
from instances.reading import parse, parse_plan

CLIENTS = 32
SIZES = {10: 8, 50: 6, 300: 4, 2000: 1}  # nodes, and how often they are asked for
_VARIANTS = 3
_TIME_LIMITS = (0.2, 0.5, 1.0)
_PATIENCE = 120


class Exchange(NamedTuple):
    body: bytes
    status: int  # 0 if no answer came
    answer: bytes = b""
    epoch: str | None = None  # if it was acknowledged

    @property
    def outcome(self) -> str:
        if self.status == 200:
            return "valid plans" if self._is_valid() else "invalid plans"
        return f"answered {self.status}" if self.status else "unanswered"

    def _is_valid(self) -> bool:
        try:
            return not check(instance_in(self.body), parse_plan(self.answer)).faults
        except InputError:
            return False


@cache
def instance_in(body: bytes) -> Instance:
    return parse(body)


@cache
def _bodies(seed: int) -> list[bytes]:
    variants = [(generated(nodes, 1.1, seed + n), often) for nodes, often in SIZES.items() for n in range(_VARIANTS)]
    return [body for body, often in variants for _ in range(often)]


@contextmanager
def crowding(url: str, seed: int) -> Iterator[list[Exchange]]:
    """Each client asks again as soon as it has a plan, or when Retry-After says."""
    bodies, exchanges, over = _bodies(seed), list[Exchange](), threading.Event()

    def keep_asking(random: Random) -> None:
        with httpx.Client(base_url=url, trust_env=False, timeout=_PATIENCE) as client:
            while not over.is_set():
                body, query = random.choice(bodies), {"time_limit": random.choice(_TIME_LIMITS)}
                try:
                    answer = client.post("/v1/solve", params=query, content=body)
                except httpx.TransportError:
                    exchanges.append(Exchange(body, 0))
                    over.wait(1)
                else:
                    exchanges.append(
                        Exchange(body, answer.status_code, answer.content, answer.headers.get("Berth-Epoch"))
                    )
                    over.wait(float(answer.headers.get("Retry-After", 0)))

    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(keep_asking, Random(seed * CLIENTS + number)) for number in range(CLIENTS)]
        try:
            yield exchanges
        finally:
            over.set()
    for client in clients:
        client.result()


def tally(exchanges: list[Exchange]) -> tuple[str, bool]:
    """In words, and whether there were plans, and nothing else but 429s."""
    counts = Counter(each.outcome for each in exchanges)
    words = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.most_common())
    return words, counts.keys() - {"answered 429"} == {"valid plans"}
