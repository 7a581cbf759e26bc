"""A tuning for the terminal, and its policy as a file."""

import textwrap
from collections.abc import Iterator
from typing import Any

import yaml

from instances.errors import printable
from instances.policy import Policy
from instances.quantities import seconds
from optimizer.learn.tuning.results import Outcome, Tuning
from optimizer.report.document import Block, Lead, Note, Table
from optimizer.report.words import counted, duration, money, percent

_HEADINGS = ("held out", "bill", "deadlines met", "mean wait", "p95 wait", "mean to end", "p95 to end")


def blocks(tuning: Tuning) -> Iterator[Block]:
    yield Lead([f"Goal: {tuning.goal}.", tuning.summary])
    if tuning.held_out:
        names = {"found": "tuned" if tuning.verdict == "gain" else "best found"}
        rows = [(names.get(name, name), *_cells(each)) for name, each in tuning.held_out.items()]
        yield Table(_HEADINGS, rows, numeric=range(1, len(_HEADINGS)))
        yield Note(_method(tuning))
    yield from map(Note, tuning.notes)


def _cells(outcome: Outcome) -> tuple[str, ...]:
    met = percent(1 - outcome.missed / outcome.deadlines) if outcome.deadlines else ""
    undone = f" ({outcome.unfinished:,} undone)" if outcome.unfinished else ""
    times = outcome.mean_wait, outcome.p95_wait, outcome.mean_completion, outcome.p95_completion
    return money(outcome.bill) + undone, met, *map(duration, times)


def _method(tuning: Tuning) -> str:
    assert tuning.earlier and tuning.later
    earlier, later = (
        f"{counted(each.jobs, 'job')} ({duration(each.end - each.start)})" for each in (tuning.earlier, tuning.later)
    )
    return f"Policies tried: {tuning.policies_tried:,}, on the first {earlier}. Held out: the last {later}."


def remarks(tuning: Tuning) -> list[str]:
    """For the head of the policy's file."""
    return [f"Goal: {tuning.goal}.", tuning.summary, *([_method(tuning)] if tuning.held_out else []), *tuning.notes]


def policy_text(policy: Policy, comments: list[str]) -> str:
    lines = [f"# {line}\n" for comment in comments for line in textwrap.wrap(printable(comment), 116)]
    document = _readable(policy.to_document())
    return "".join(lines) + yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


class _Dumper(yaml.SafeDumper):
    """A list of words stands on one line."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, not any(isinstance(each, dict) for each in sequence))


def _readable(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _readable(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_readable(each) for each in value]
    if key in ("wait", "idle") and value and seconds(duration(value)) == value:
        return duration(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
