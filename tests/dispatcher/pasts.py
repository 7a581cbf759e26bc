"""Pods that have run, and histories of them."""

import random
import time
from datetime import UTC, datetime

from dispatcher.learning.history import History, HistoryFile
from dispatcher.learning.runs import Run
from dispatcher.learning.watching import Arrival
from instances.importers.kubernetes.settings import Settings
from instances.jobs import Job
from optimizer.learn.history import Finished

KINDS = {"quick": ("short", 120.0), "slow": ("long", 8 * 3600.0)}  # by user: a name, and the usual run time


def _past():
    chance = random.Random(0)
    for index in range(160):
        user = ("quick", "slow")[index % 2]
        name, usual = KINDS[user]
        seconds, ended = usual * chance.uniform(0.8, 1.25), 1.7e9 + index * 4 * 3600
        yield Finished(name, user, None, "docker.io/library/trainer", 1, 1.0, "A100", seconds, ended)


PAST = list(_past())


def stamp(unix):
    return datetime.fromtimestamp(int(unix), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running(pod, start, node="box"):
    return pod | {"spec": pod["spec"] | {"nodeName": node}, "status": {"phase": "Running", "startTime": stamp(start)}}


def ended(pod, start, seconds, phase="Succeeded", restarts=0, node="box", **status):
    times = {"startedAt": stamp(start), "finishedAt": stamp(int(start) + seconds)}
    state = {"terminated": {"exitCode": int(phase == "Failed"), **times}}
    container = {"name": "main", "image": "trainer", "imageID": "", "ready": False, "restartCount": restarts}
    status |= {"phase": phase, "startTime": stamp(start), "containerStatuses": [container | {"state": state}]}
    return running(pod, start, node) | {"status": status}


def history_file(folder):
    history, now = History(Settings()), time.time()
    for index, finished in enumerate(PAST):
        history.add(Run((f"old-{index}",), "learned", finished), now)
        history.add(Arrival((f"old-{index}",), Job(name="old", gpus=2), now), now)
    path = folder / "history.json"
    assert HistoryFile(str(path), history).save()
    return path


def read_history(path):
    HistoryFile(str(path), history := History(Settings())).load()
    return history


def seconds_of(runtime):
    return runtime["A100"] if isinstance(runtime, dict) else runtime
