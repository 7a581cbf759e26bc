"""The sentences that a report of replays starts with."""

from collections.abc import Iterator, Sequence

from optimizer.replay.comparing import Contender, ReplayComparison
from optimizer.report.document import Lead
from optimizer.report.words import counted, duration, money, number, percent

CENT = 0.005


def mean(contender: Contender, figure: str) -> float:
    return contender.figures[figure].mean


def change(value: float, base: float) -> str:
    if abs(value - base) < CENT:
        return "same"
    return f"{(value - base) / base:+,.1%}" if base else f"{value:+,.2f}"


def lead(comparison: ReplayComparison) -> Lead:
    contenders, seeds = comparison.contenders, len(comparison.seeds)
    lines = list(_ranked(contenders) if len(contenders) > 1 else _alone(contenders[0]))
    return Lead([*lines, f"Figures are means over {seeds:,} seeds."] if seeds > 1 else lines)


def _alone(only: Contender) -> Iterator[str]:
    bill, jobs = only.figures["bill"], mean(only, "jobs")
    span = f" ({money(bill.min)} to {money(bill.max)})" if bill.max - bill.min >= CENT else ""
    yield f"The bill is {money(bill.mean)}{span} over {duration(mean(only, 'seconds'))}, under {only.name}."
    done = f"{number(mean(only, 'done'))} of {counted(jobs, 'job')} finished"
    met = f"; {number(mean(only, 'deadlines_met'))} of {counted(_due(only), 'deadline')} met" if _due(only) else ""
    yield f"{done}{met}."
    if up := mean(only, "up_gpu_hours"):
        yield f"{percent(round(mean(only, 'useful_gpu_hours') / up, 2))} of {counted(up, 'GPU-hour')} did useful work."


def _ranked(contenders: Sequence[Contender]) -> Iterator[str]:
    """Work left undone makes a bill low, so the cheapest is sought among those that finish the largest share."""
    least_undone = min(map(_undone, contenders))
    full = [each for each in contenders if _undone(each) == least_undone]
    rivals = contenders if any(map(_due, contenders)) else full  # a job that is given up early has not waited long
    cheapest = min(full, key=lambda each: (round(mean(each, "bill"), 2), *_service(each)))
    promptest = min(rivals, key=lambda each: (_service(each)[0], round(mean(each, "bill"), 2), _service(each)))
    among = "" if len(full) == len(contenders) else " of those that leave the least unfinished"
    ties = sum(abs(mean(each, "bill") - mean(cheapest, "bill")) < CENT for each in full) - 1
    if ties == len(contenders) - 1:  # as on owned nodes, or with no prices
        yield f"No other does better than {cheapest.name}, which {_serves(cheapest)}."
        yield f"The bill is {money(mean(cheapest, 'bill'))} for all."
        return
    tied = f", as for {counted(ties, 'other')}" if ties else ""
    yield f"Lowest bill{among}: {cheapest.name}, at {money(mean(cheapest, 'bill'))}{tied}."
    if abs(mean(cheapest, "bill") - mean(contenders[0], "bill")) >= CENT:
        yield _against(cheapest, contenders[0])
    if _service(promptest)[0] < _service(cheapest)[0]:
        yield f"It {_serves(cheapest)}."
        yield f"For {money(mean(promptest, 'bill'))}, {promptest.name} {_serves(promptest)}."
    else:
        best = ", and no other does better" if len(rivals) == len(contenders) else ""
        yield f"It {_serves(cheapest)}{best}."
    if len(full) < len(contenders):
        where = "`done`" if any(_undone(each)[0] > least_undone[0] for each in contenders) else "the notes"
        yield f"More is left unfinished by {len(contenders) - len(full):,} of the {len(contenders):,}: see {where}."


def _against(cheapest: Contender, first: Contender) -> str:
    base = mean(first, "bill")
    by = change(mean(cheapest, "bill"), base)
    said = f"That is {by[1:]} {'less' if by[0] == '-' else 'more'} than {first.name}, at {money(base)}"
    if (seeds := len(first.replays)) == 1:
        return f"{said}."
    return f"{said}, and cheaper on {seeds_cheaper(cheapest, first):,} of {seeds:,} seeds."


def seeds_cheaper(contender: Contender, other: Contender) -> int:
    return sum(own.bill < theirs.bill - CENT for own, theirs in zip(contender.replays, other.replays, strict=True))


def _due(contender: Contender) -> float:
    return mean(contender, "deadlines_met") + mean(contender, "deadlines_missed")


def _undone(contender: Contender) -> tuple[float, float]:
    """The shares of its jobs that did not end and that never started. Only the second tells endless jobs apart."""
    jobs = mean(contender, "jobs") or 1
    unfinished = mean(contender, "jobs") - mean(contender, "done")
    return round(unfinished / jobs, 9), round(mean(contender, "never_started") / jobs, 9)


def _service(contender: Contender) -> tuple[float, float]:
    """Lower is better: deadlines missed where there are any to meet, and then waiting."""
    waiting = mean(contender, "waiting_mean")
    return (mean(contender, "deadlines_missed"), waiting) if _due(contender) else (waiting, waiting)


def _serves(contender: Contender) -> str:
    if due := _due(contender):
        return f"misses {number(mean(contender, 'deadlines_missed'))} of {counted(due, 'deadline')}"
    return f"keeps a job waiting {duration(mean(contender, 'waiting_mean'))} on average"
