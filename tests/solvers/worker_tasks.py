"""What the tests of the workers have them run. It is apart so that a worker needn't import pytest."""

import os
import re


class Context:
    def __init__(self):
        self.visits = 0


def visit(line, context):
    context.visits += 1
    print("noise")
    os.write(1, b"noise")
    os.write(2, b"noise")
    line.send((os.getpid(), context.visits))


def hang(line, context):
    """Holds the interpreter's lock, so that not even the worker's other threads can run."""
    line.send(os.getpid())
    re.match(r"(a+)+b", "a" * 99)


def wait_until_abandoned(line, context):
    line.send(os.getpid())
    line.abandoned.wait()


def crash(line, context):
    os._exit(7)


def fail(line, context):
    raise ValueError("no good")
