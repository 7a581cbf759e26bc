"""Each GPU type's worth beside its price."""

from collections.abc import Iterator

from optimizer.report.document import Block, Lead, Note, Table, charts
from optimizer.report.sheets import Sheet
from optimizer.report.words import counted, money, rounded_down, rounded_up
from optimizer.whatif.worth import Addition, Worth

_LEAST_SHOWN = 0.005
_FIELDS = ("gpu_type", "gpus", "like", "price", "worth", "low", "high", "certainty", "used", "more_started")


def blocks(worth: Worth) -> Iterator[Block]:
    additions = worth.additions
    best = max(additions, key=lambda each: each.worth)
    unsure = best.worth >= _LEAST_SHOWN and (best.low is None or best.low <= 0)
    yield Lead([_answer(best), *["That gain is within the solver's gap: a longer search might undo it."] * unsure])
    rows = [
        [_added(each), each.like, money(each.price), money(each.worth), _certainty(each), _effect(each)]
        for each in additions
    ]
    yield Table(["added", "like", "price/h", "worth", "how sure", "effect"], rows, (2, 3))
    yield Note("Price and worth are for one GPU. Worth is what this epoch gains, after paying for the GPU's use.")
    if any(each.certainty == "estimate" for each in additions):
        yield Note("An estimate compares plans that are not proved best: a higher work limit may change it.")
    yield from map(Note, worth.notes)
    names = [_added(each) for each in additions]
    ranges = [None if each.low is None or each.high is None else (each.low, each.high) for each in additions]
    yield charts.bars("Worth of one GPU", "money, for this epoch", names, [each.worth for each in additions], ranges)
    yield charts.bars("Price of one GPU", "money an hour", names, [each.price for each in additions])


def sheet(worth: Worth) -> Sheet:
    return list(_FIELDS), [[getattr(each, field) for field in _FIELDS] for each in worth.additions]


def _answer(best: Addition) -> str:
    if best.worth < _LEAST_SHOWN:
        return "No added GPU was found to save this epoch money."
    how = f", added as a node of {best.gpus}" if best.gpus > 1 else ""
    name = best.gpu_type or "GPU"
    return f"One more {name} is worth most{how}: {money(best.worth)}, at a price of {money(best.price)} an hour."


def _added(addition: Addition) -> str:
    return f"{addition.gpus} {addition.gpu_type or 'untyped'}"


def _certainty(addition: Addition) -> str:
    if addition.certainty == "bounded" and addition.low is not None and addition.high is not None:
        return f"{money(rounded_down(addition.low))} to {money(rounded_up(addition.high))}"
    return addition.certainty


def _effect(addition: Addition) -> str:
    if not addition.used:
        return "left idle"
    if addition.more_started > 0:
        return f"starts {counted(addition.more_started, 'more job')}"
    return "starts larger or higher jobs" if addition.changes.get("waiting") else "places jobs better"
