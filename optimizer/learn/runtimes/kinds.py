"""What makes jobs alike: the groups that a job is in, from the widest to the narrowest."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter, mul
from typing import NamedTuple, TypeVar

import numpy as np

from instances.jobs import Job
from optimizer.learn.history import Finished, gpus_of
from optimizer.learn.runtimes.curves import Integers

Key = TypeVar("Key", bound=Hashable)
Traits = tuple[str, str, str, str, float]  # a `Kind`'s fields, which are quicker to make than one

GROUPINGS = ("all", "size", "queue", "user", "user and size", "program", "kind")
ALL, SIZE, QUEUE, USER, USER_AND_SIZE, PROGRAM, KIND = range(len(GROUPINGS))

_LONGEST_STEM = 100
_MADE_UP = "[bcdfghjklmnpqrstvwxz2456789]"  # the characters of Kubernetes' generated names
_SERIAL = re.compile(  # each branch begins with a plain class, so that most words are dismissed by their first letter
    r"[-_./:#@ ](?:"
    r"[0-9a-f][0-9a-f]{7}+-(?:[0-9a-f]{4}-){3}[0-9a-f]{12}"
    r"|[0-9][0-9]*+(?:t[0-9]+z?|)"  # a counter, a date or a time
    rf"|{_MADE_UP}{_MADE_UP}{{4}}+(?<=-.....)(?:{_MADE_UP}{{3,5}}-{_MADE_UP}{{5}}|)$"
    r"|[0-9][0-9a-f]{5,}+|[a-f](?=[a-f]*+[0-9])[0-9a-f]{5,}+"
    r")(?![a-z0-9])",
    re.MULTILINE,
)
_TELLING = attrgetter("name", "user", "queue", "image", "replicas", "gpus")
_TAG = re.compile(r"[:@](?:(?<=@)|[^/@\n]*+(?![^@\n])).*")  # or digest
_KIND_GROUP = re.compile("kind" + r"\t([^\t\n]*)" * 4 + r"\t([0-9]+(?:\.[0-9]+)?)")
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
    kinds, places = coded(traits_of(jobs))
    return list(map(Kind._make, kinds)), places


def traits_of(jobs: Sequence[Job | Finished]) -> list[Traits]:
    if not jobs:
        return []
    names, users, queues, images, replicas, gpus = zip(*map(_TELLING, jobs), strict=True)
    sizes = [size or _gpus_of_roles(job) for job, size in zip(jobs, map(mul, replicas, gpus), strict=True)]
    return list(zip(_texts(users), _texts(queues), stems_of(names), _texts(images), sizes, strict=True))


def _texts(values: Sequence[str | None]) -> list[str]:
    return [value or "" for value in values]


def coded(keys: Iterable[Key]) -> tuple[list[Key], Integers]:
    """The distinct ones as they come, and each one's place among them."""
    places: dict[Key, int] = {}
    codes = np.array([places.setdefault(key, len(places)) for key in keys], np.intp)
    return list(places), codes


def stems_of(names: Sequence[str]) -> list[str]:
    """Each less the parts that differ from run to run: `bert-large-20310501-7f3a9c` gives `bert-large`."""
    lines = "/" + _lines(names).lower().replace("\n", "\n/")
    return [line[1 : 1 + _LONGEST_STEM] for line in _SERIAL.sub("", lines).split("\n")] if names else []


def _lines(texts: Sequence[str]) -> str:
    """One pass over these is far quicker than one over each."""
    lines = "\n".join(texts)
    return lines if lines.count("\n") < len(texts) else "\n".join([text.replace("\n", " ") for text in texts])


def _gpus_of_roles(job: Job | Finished) -> float:
    return 0.0 if isinstance(job, Finished) else gpus_of(job)


def groups_of(kinds: Sequence[Traits], groupings: Iterable[int] = range(len(GROUPINGS))) -> list[str]:
    """The name of each one's group in the first of the groupings, then in the second, and so on."""
    if not kinds:
        return []
    users, queues, stems, images, gpus = zip(*kinds, strict=True)
    sizes = _for_each(gpus, "{:g}".format)
    names: tuple[Callable[[], Iterable[str]], ...] = (
        lambda: ["all"] * len(kinds),
        lambda: _for_each(sizes, "size\t".__add__),
        lambda: _for_each(queues, "queue\t".__add__),
        lambda: [f"user\t{user}" if user else f"user\t\t{queue}" for user, queue in zip(users, queues, strict=True)],
        lambda: map("\t".join, zip(repeat("user and size"), users, queues, sizes)),
        lambda: map("\t".join, zip(repeat("program"), _programs(stems), _TAG.sub("", _lines(images)).split("\n"))),
        lambda: map("\t".join, zip(repeat("kind"), users, queues, stems, images, sizes)),
    )
    return list(chain.from_iterable(names[grouping]() for grouping in groupings))


def _programs(stems: Sequence[str]) -> list[str]:
    return "\n".join(stems).translate(_NO_DIGITS).split("\n")


def kinds_among(groups: Iterable[str]) -> list[Kind]:
    """Those that the groups of the last grouping stand for."""
    found = filter(None, map(_KIND_GROUP.fullmatch, groups))
    return [Kind(each[1], each[2], each[3], each[4], float(each[5])) for each in found]


def _for_each(values: Sequence[Key], change: Callable[[Key], str]) -> list[str]:
    changed = {value: change(value) for value in set(values)}
    return list(map(changed.__getitem__, values))
