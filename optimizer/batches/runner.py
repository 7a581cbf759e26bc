"""Where a batch of independent calls runs, and what is kept of it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

from instances.errors import InputError
from optimizer.batches.cluster import Cluster
from optimizer.batches.local import Cores
from optimizer.batches.shelf import MISSING, Shelf
from solvers.cores import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


class Runner:
    """Runs calls on `workers` local processes (by default all the cores allowed), or on the Ray cluster at `ray`.

    With `resume`, a folder, each result is saved as it comes and is not worked out twice. `on_progress` is told how
    many calls of a batch are done, and of how many. Inside `with runner:`, workers last from one batch to the next.
    """

    def __init__(
        self,
        workers: int | None = None,
        ray: str | None = None,
        resume: str | Path | None = None,
        *,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers: must be at least 1, not {workers}")
        self.workers, self.ray, self.resume = workers, ray, None if resume is None else Path(resume)
        self._on_progress = on_progress
        self._place = Cores(workers or allowed_cores(), workers is None) if ray is None else Cluster(ray, workers)
        self._depth = 0

    def __enter__(self) -> Self:
        self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._place.close()

    def map(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        key: Callable[[Item], Any] | None = None,
        on_done: Callable[[int, Result], None] | None = None,
    ) -> list[Result]:
        """The result for each item, in order. The first exception ends the batch.

        `function` is a module's function or a `partial` of one; any other runs in this process. A saved result is
        found by Berth's code, the function with its bound arguments, and the item (or `key(item)`), and is read as
        the function's return annotation says. `on_done(index, result)` may be called from any thread, one at a time.
        """
        calls = dict(enumerate(items))
        results: dict[int, Result] = {}
        shelf = None if self.resume is None else Shelf(self.resume, function)
        places = {index: shelf.place(key(item) if key else item) for index, item in calls.items()} if shelf else {}

        def record(index: int, result: Result) -> None:
            results[index] = result
            if on_done:
                on_done(index, result)
            self._report(len(results), len(calls))

        def finish(index: int, result: Result) -> None:
            if shelf:
                shelf.put(places[index], result)
            record(index, result)

        self._report(0, len(calls))
        for index, place in places.items():
            if shelf and (saved := shelf.get(place)) is not MISSING:
                record(index, saved)
        if left := {index: item for index, item in calls.items() if index not in results}:
            with self:
                self._place.run(function, left, finish)
        return [results[index] for index in calls]

    def _report(self, done: int, total: int) -> None:
        if self._on_progress:
            self._on_progress(done, total)
