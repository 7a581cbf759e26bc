"""Tasks that behave as a solver might. Workers import this."""

import os
import signal
import time

_hoard = []


def whoami(context):
    return os.getpid()


def niceness(context):
    return os.getpriority(os.PRIO_PROCESS, 0)


def echo(context, data):
    return data


def until_stopped(context, *_):
    context.progress({"pid": os.getpid()})
    context.stop.wait()
    return "hurried" if context.hurried else "stopped"


def fall(context, how, draft=None, always=False):
    if context.rescue and not always:
        return "rescued"
    if draft:
        context.draft(draft)
    context.allow(0.1)
    if how == "spin":
        sum(range(10**15))  # without letting go of the GIL
    os.kill(os.getpid(), getattr(signal, how))
    return time.sleep(3600)


def grow(context, size):
    _hoard.append(b"x" * size)
    return os.getpid()


def divide_by_zero(context):
    return 1 / 0
