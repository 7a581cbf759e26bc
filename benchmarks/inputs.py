"""The instances: those in the folder, and seeded ones made from them or by the generator."""

import gzip
import json
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from instances.generator import generate
from instances.writing import to_json

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_FOLDER = ROOT.parent / "shared" / "bench"


class AbsentError(Exception):
    """Something that a row needs is not there, so the row is skipped."""


class Inputs:
    """Every instance is given as the JSON that a client would send."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._documents: dict[str, dict[str, Any]] = {}

    def read(self, name: str) -> bytes:
        return gzip.decompress(self.path(name).read_bytes())

    def path(self, name: str) -> Path:
        return self._existing(f"{name}.json.gz")

    def data(self, file: str) -> Path:
        """A public data set, from the folder beside that of the instances."""
        if not (path := self._folder.parent / "data" / file).is_file():
            raise AbsentError(f"{file} is absent")
        return path

    @cached_property
    def reference(self) -> dict[str, dict[str, Any]]:
        """Bounds and optima that were worked out without Berth."""
        return json.loads(self._existing("reference.json").read_bytes())

    def with_few_pending(self, name: str, count: int, seed: int) -> bytes:
        """The cluster and its running jobs, with a sample of the queue."""
        document = self._document(name)
        running = [job for job in document["jobs"] if "running" in job]
        pending = [job for job in document["jobs"] if "running" not in job]
        return json.dumps(document | {"jobs": running + Random(seed).sample(pending, count)}).encode()

    def resampled(self, name: str, seed: int) -> bytes:
        """As many jobs, drawn with replacement."""
        document = self._document(name)
        drawn = Random(seed).choices(document["jobs"], k=len(document["jobs"]))
        jobs = [job | {"name": f"pod-{index}"} for index, job in enumerate(drawn)]
        return json.dumps(document | {"jobs": jobs}).encode()

    def _document(self, name: str) -> dict[str, Any]:
        if name not in self._documents:
            self._documents[name] = json.loads(self.read(name))
        return self._documents[name]

    def _existing(self, file: str) -> Path:
        if not (path := self._folder / file).is_file():
            raise AbsentError(f"{file} is absent")
        return path


def generated(nodes: int, load: float, seed: int) -> bytes:
    return to_json(generate(nodes, load, seed))
