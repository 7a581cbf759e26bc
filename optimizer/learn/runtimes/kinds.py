"""What makes jobs alike: the groups that a job is in, from the widest to the narrowest."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from instances.jobs import Job
from optimizer.learn.history import Finished, gpus_of
from optimizer.learn.runtimes.curves import Integers

Key = TypeVar("Key", bound=Hashable)

GROUPINGS = ("all", "size", "queue", "user", "user and size", "program", "kind")
ALL, SIZE, QUEUE, USER, USER_AND_SIZE, PROGRAM, KIND = range(len(GROUPINGS))

_LONGEST_STEM = 100
_MADE_UP = "[bcdfghjklmnpqrstvwxz2456789]"  # the characters of Kubernetes' generated names
_SERIAL = re.compile(
    r"[-_./:#@ ](?:"
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|[0-9]++(?:t[0-9]+z?)?"  # a counter, a date or a time
    rf"|(?<=-)(?:{_MADE_UP}{{8,10}}-)?{_MADE_UP}{{5}}$"
    r"|(?=[a-f]*+[0-9])[0-9a-f]{6,}+"
    r")(?![a-z0-9])",
    re.MULTILINE,
)
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Kind(NamedTuple):
    """What is absent is empty. `gpus` are over all replicas, since a gang may be cut up otherwise on other nodes."""

    user: str
    queue: str
    stem: str
    image: str
    gpus: float

    @property
    def work(self) -> str:
        """The same at every size."""
        return f"{self.user}\t{self.queue}\t{self.stem}\t{self.image}"


def kinds_of(jobs: Sequence[Job | Finished]) -> tuple[list[Kind], Integers]:
    """The distinct ones, and each job's place among them."""
    stems = stems_of([job.name for job in jobs])
    kinds, places = coded(
        (job.user or "", job.queue or "", stem, job.image or "", job.replicas * job.gpus or _gpus_of_roles(job))
        for job, stem in zip(jobs, stems, strict=True)
    )
    return list(map(Kind._make, kinds)), places


def coded(keys: Iterable[Key]) -> tuple[list[Key], Integers]:
    """The distinct ones as they come, and each one's place among them."""
    places: dict[Key, int] = {}
    codes = np.array([places.setdefault(key, len(places)) for key in keys], np.intp)
    return list(places), codes


def stems_of(names: Sequence[str]) -> list[str]:
    """Each less the parts that differ from run to run: `bert-large-20310501-7f3a9c` gives `bert-large`."""
    lines = "\n".join(["/" + name.replace("\n", " ") for name in names]).lower()  # one pass is far quicker than many
    return [line[1 : 1 + _LONGEST_STEM] for line in _SERIAL.sub("", lines).split("\n")] if names else []


def _gpus_of_roles(job: Job | Finished) -> float:
    return 0.0 if isinstance(job, Finished) else gpus_of(job)


def groups_of(kinds: Sequence[Kind]) -> list[str]:
    """The name of each one's group in the first of `GROUPINGS`, then in the second, and so on."""
    if not kinds:
        return []
    users, queues, stems, images, gpus = zip(*kinds, strict=True)
    sizes = _for_each(gpus, "{:g}".format)
    owners = [user or f"\t{queue}" for user, queue in zip(users, queues, strict=True)]
    programs = "\n".join(stems).translate(_NO_DIGITS).split("\n")
    fields: tuple[list[Sequence[str]], ...] = (
        [],
        [sizes],
        [queues],
        [owners],
        [users, queues, sizes],
        [programs, _for_each(images, _repository)],
        [users, queues, stems, images, sizes],
    )
    names: list[str] = []
    for grouping, columns in zip(GROUPINGS, fields, strict=True):
        names += map("\t".join, zip([grouping] * len(kinds), *columns, strict=True))
    return names


def _for_each(values: Sequence[Key], change: Callable[[Key], str]) -> list[str]:
    changed = {value: change(value) for value in set(values)}
    return list(map(changed.__getitem__, values))


def _repository(image: str) -> str:
    """Without its tag or digest."""
    folder, slash, last = image.partition("@")[0].rpartition("/")
    return folder + slash + last.partition(":")[0]
