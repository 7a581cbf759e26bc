"""Warms the process in the background, so that the service listens at once and says when it is at full speed."""

import gc
import logging
import threading
import time

from fastapi import HTTPException

from instances import bulk, samples
from instances.cluster import Node
from instances.collector import OBJECTS_PER_COLLECTION
from instances.jobs import Job
from instances.reading import load
from optimizer.solving import solve, warm_up

log = logging.getLogger("uvicorn.error")


class Readiness:
    def __init__(self) -> None:
        self._over = threading.Event()
        self._failed = False

    def start(self) -> None:
        threading.Thread(target=self._warm, name="warm-up", daemon=True).start()

    def require(self) -> None:
        if not self._over.is_set():
            raise HTTPException(503, "the solvers are still loading", {"Retry-After": "1"})
        if self._failed:
            raise HTTPException(503, "the solvers could not be loaded; the service's log has the details")

    def wait(self) -> float:
        """Block until warm, and return the seconds that took, which no time limit should count."""
        began = time.monotonic()
        self._over.wait()
        self.require()
        return time.monotonic() - began

    def _warm(self) -> None:
        try:
            warm_up(lambda: log.info("Compiling the solvers; this is done once"), workers=True, evolution=True)
            # The readers and the checker also build things on first use.
            bulk.prepare(Node, Job)
            solve(load(samples.path(samples.names()[0])), solver="greedy").model_dump_json()
            gc.collect()
            gc.freeze()  # or each full collection scans every module, in the middle of some request
            gc.set_threshold(OBJECTS_PER_COLLECTION)
            log.info("Ready")
        except Exception:
            log.exception("The solvers could not be loaded")
            self._failed = True
        finally:
            self._over.set()
