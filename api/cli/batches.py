"""The flags of commands that run many solves or replays, and the line that says how far they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from api.cli.status_line import StatusLine
from api.cli.terminal import INTERRUPTED, complain, tell
from api.limits import MAX_THREADS

if TYPE_CHECKING:
    from optimizer.batches import Runner

Workers = Annotated[
    int | None,
    typer.Option("--workers", min=1, max=MAX_THREADS, metavar="N", help="Runs at once. Default: one for each core."),
]
RayAddress = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto.")
]
Resume = Annotated[
    str | None,
    typer.Option("--resume", metavar="FOLDER", help="Save each result here, and skip those that are here already."),
]


@contextmanager
def running(workers: int | None, ray: str | None, resume: str | None) -> Iterator["Runner"]:
    """A runner that shows its progress, and whose workers end with the block."""
    from optimizer.batches import Runner, WorkerError

    meter = _Meter()
    advice = "Run the same command again to go on." if resume else "With --resume FOLDER, finished runs are kept."
    try:
        with Runner(workers, ray, resume, on_progress=meter.update) as runner:
            try:
                yield runner
            finally:
                meter.line.clear()
    except KeyboardInterrupt:
        tell(f"Interrupted with {meter.state}. {advice}")
        raise typer.Exit(INTERRUPTED) from None
    except WorkerError as error:
        complain("error", f"{error}\n{advice}")
        raise typer.Exit(1) from None


class _Meter:
    def __init__(self) -> None:
        self.line = StatusLine()
        self._earlier = 0  # runs of the batches before this one
        self.state = "no run done"

    def update(self, done: int, total: int) -> None:
        self.state = f"{self._earlier + done:,} of {self._earlier + total:,} runs done"
        if done == total:
            self._earlier += total
            self.line.clear()
        else:
            self.line.draw(self.state)
