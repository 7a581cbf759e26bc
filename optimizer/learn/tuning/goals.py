"""A goal in words, such as "least bill with 99% of deadlines met", and how well an outcome serves it."""

import math
import re
from typing import NamedTuple, NoReturn

from instances.errors import InputError, quote, suggestion
from instances.instance import Instance
from instances.quantities import seconds
from optimizer.learn.tuning.results import Outcome

FIGURES = {
    "bill": "bill",
    "missed": "missed deadlines",
    "mean_wait": "mean wait",
    "p95_wait": "p95 wait",
    "mean_completion": "mean completion",
    "p95_completion": "p95 completion",
}
_SPELLINGS = {words: name for name, words in FIGURES.items()} | {
    **dict.fromkeys(("cost", "costs", "spend"), "bill"),
    **dict.fromkeys(("missed", "misses", "deadlines missed", "deadline misses"), "missed"),
    "wait": "mean_wait",
    "completion": "mean_completion",
}
_SYNONYMS = {
    "average": "mean",
    "95th percentile": "p95",
    "percent": "%",
    "waiting|queue(?:ing)?": "wait",
    "to end|jct": "completion",
    "cheapest": "least bill",
    "same": "no more",
    "missing(?: any)?": "missed",
    "an hour": "1h",
    "than (?:the )?default": "",
}
_FILLERS = {"a", "the", "time", "times", "total", "is", "are", "keep", "keeping"}
_JOINS = r",? (?:with|and|but|while|subject to)(?: with)? |, "
_LEAST = r"(?:least|lowest|lower|reduce|fewest|shortest|min(?:imum|imal|imi[sz]e)?) (.+)"
_MOST_MET = r"(?:meet )?(?:most|max(?:imum|imi[sz]e)?) deadlines(?: met)?"
_SHARE = r"(\d+(?:\.\d+)?) ?%"
_SHARE_MET = rf"(?:at least |>= )?{_SHARE} (?:of )?deadlines(?: met)?|deadlines met (?:at least|>=) {_SHARE}"
_AT_MOST = r"(?:under|below|within|at most|no more than|less than|<=?)"
_MORE = r"(?:more|higher|longer|worse)"
_EXAMPLES = '"99% of deadlines met", "p95 wait under 30m", "bill at most 5% higher" or "no more missed deadlines"'

# Differences much smaller than these say little, so they are added to both sides of a ratio.
_GRAIN = dict.fromkeys(FIGURES, 30.0) | {"bill": 1e-9, "missed": 0.005}
_PER_MISSED_SHARE = 8.0  # in the search, one deadline in a hundred too many weighs as much as 8% of the objective


class Bound(NamedTuple):
    """At most `amount`, or if `relative` that many times the default's figure."""

    figure: str
    amount: float
    relative: bool
    words: str

    def excess(self, outcome: Outcome, default: Outcome) -> float:
        limit = self.amount * (figure(default, self.figure) if self.relative else 1)
        over = figure(outcome, self.figure) - limit
        if over <= 1e-9:
            return 0.0
        return over * _PER_MISSED_SHARE if self.figure == "missed" else over / (limit + _GRAIN[self.figure])


class Goal(NamedTuple):
    words: str
    least: str
    bounds: tuple[Bound, ...]

    def unmet(self, outcome: Outcome, default: Outcome) -> list[str]:
        """Every goal asks that no more jobs are left undone than under the default."""
        undone = ["no more jobs left undone"] * (outcome.unfinished > default.unfinished)
        return undone + [bound.words for bound in self.bounds if bound.excess(outcome, default)]

    def loss(self, outcome: Outcome, default: Outcome) -> float:
        """1 for the default, if that meets the goal. Bounds are priced, since a few windows measure them roughly."""
        if outcome.unfinished > default.unfinished:
            return math.inf
        ours, theirs = (figure(each, self.least) + _GRAIN[self.least] for each in (outcome, default))
        return ours / theirs + sum(bound.excess(outcome, default) for bound in self.bounds)

    def gain(self, outcome: Outcome, default: Outcome) -> float:
        """On the bill, it is the lesser of those with and without the surcharge."""
        pairs = [(figure(outcome, self.least), figure(default, self.least))]
        pairs += [(outcome.bill, default.bill)] * (self.least == "bill")
        return min(1 - ours / theirs if theirs else -float(ours > 0) for ours, theirs in pairs)


def figure(outcome: Outcome, name: str) -> float:
    if name == "missed":
        return outcome.missed / max(outcome.deadlines, 1)
    return outcome.bill + outcome.surcharge if name == "bill" else float(getattr(outcome, name))


def goal_for(instance: Instance, text: str | None) -> Goal:
    """By default it is the bill, or where no node can be switched off to save money, the time that jobs take."""
    deadlines = any(job.deadline is not None for job in instance.jobs)
    if text is None:
        rents = any(node.price and node.state == "launchable" for node in instance.nodes)
        bounds = ["no more missed deadlines"] * deadlines + ["mean completion at most 50% longer"] * rents
        text = " with ".join(filter(None, ("least bill" if rents else "least mean completion", " and ".join(bounds))))
    goal = parse_goal(text)
    if not deadlines and "missed" in (goal.least, *(bound.figure for bound in goal.bounds)):
        _refuse('no job has a deadline; try a goal such as "least bill with p95 wait under 1h"')
    if goal.least == "bill" and not any(node.price or node.fixed_price for node in instance.nodes):
        _refuse('no node has a price, so the bill is always 0; try a goal such as "least mean wait"')
    return goal


def parse_goal(text: str) -> Goal:
    words = " ".join(text.split())
    first, *rest = re.split(_JOINS, words.lower().removesuffix(".").replace(" without ", " with no "))
    if re.fullmatch(_MOST_MET, _plain(first)):
        least = "missed"
    elif found := re.fullmatch(_LEAST, _plain(first)):
        least = _figure_named(found[1])
    else:
        _refuse(f'{quote(first)} does not say what to lower; write it like "least bill with 99% of deadlines met"')
    return Goal(words, least, tuple(Bound(*_bound(_plain(part)), part) for part in rest))


def _plain(part: str) -> str:
    for words, meaning in _SYNONYMS.items():
        part = re.sub(rf"\b(?:{words})\b", meaning, part)
    spaced = re.sub(r"([<>]=?)", r" \1 ", part.replace("≤", "<=").replace("≥", ">="))
    plain = " ".join(word for word in spaced.split() if word not in _FILLERS)
    return re.sub(r"^meet(?:ing)? (.+ deadlines?)$", r"\1 met", plain)


def _bound(part: str) -> tuple[str, float, bool]:
    if re.fullmatch(r"(?:all|every) deadlines? met|no (?:missed deadlines?|deadlines? missed)", part):
        return "missed", 0.0, False
    if found := re.fullmatch(_SHARE_MET, part):
        return "missed", 1 - _share(found[1] or found[2]), False
    if found := re.fullmatch(rf"{_AT_MOST} {_SHARE} (?:of )?(?:deadlines missed|missed deadlines)", part):
        return "missed", _share(found[1]), False
    if found := re.fullmatch(rf"(.+?) {_AT_MOST} {_SHARE} {_MORE}", part):
        return _figure_named(found[1]), 1 + float(found[2]) / 100, True
    if found := re.fullmatch(rf"no {_MORE} (.+)", part) or re.fullmatch(rf"(.+) no {_MORE}", part):
        return _figure_named(found[1]), 1.0, True
    if found := re.fullmatch(rf"(.+?) (?:of )?{_AT_MOST} (.+)", part):
        name = _figure_named(found[1])
        return name, _amount(name, found[2]), False
    raise InputError(f"goal: {quote(part)} is no condition; write one like {_EXAMPLES}")


def _amount(name: str, text: str) -> float:
    if name == "bill":
        _refuse('a bill depends on how long a stretch is, so bound it like "bill at most 5% higher"')
    if name == "missed":
        if not (found := re.fullmatch(_SHARE, text)):
            _refuse(f"missed deadlines are bounded by a share, such as 1%, not by {quote(text)}")
        return _share(found[1])
    try:
        time = seconds(re.sub(r" ?([dhms])(?:ays?|ours?|in(?:ute)?s?|ec(?:ond)?s?)?\b ?", r"\1", text))
    except ValueError:
        time = -1
    if time < 0:
        _refuse(f"{quote(text)} is not a time such as 30m or 2h")
    return time


def _share(percent: str) -> float:
    if float(percent) > 100:
        _refuse(f"{percent}% is more than all the deadlines")
    return float(percent) / 100


def _figure_named(words: str) -> str:
    if words not in _SPELLINGS:
        hint = suggestion(words, _SPELLINGS) or f"; the figures are {', '.join(FIGURES.values())}"
        _refuse(f"{quote(words)} is no figure{hint}")
    return _SPELLINGS[words]


def _refuse(cause: str) -> NoReturn:
    raise InputError(f"goal: {cause}")
