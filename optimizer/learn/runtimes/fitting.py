"""From history to a model. Each method is tried on the newest jobs, having learned from the older ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from instances.collector import collector_paused
from instances.errors import InputError, counted, quote
from optimizer.learn.history import Finished
from optimizer.learn.runtimes.boosting import Forest, boosted
from optimizer.learn.runtimes.curves import MEDIAN, SHORTEST, Floats, Integers, at_level, pinball, stretched
from optimizer.learn.runtimes.features import ENOUGH, PLAIN_METHODS, Inputs, inputs_of, narrowest, plain_curves
from optimizer.learn.runtimes.long_run import long_runs, mixed
from optimizer.learn.runtimes.model import BOOSTING, DEFAULT, METHODS, RuntimeModel, Score
from optimizer.learn.runtimes.recent import DECIMALS, Recent, latest_windows, summaries_as_of
from optimizer.learn.runtimes.records import Records, cleaned
from optimizer.learn.runtimes.speeds import STATED, Speeds, learned_speeds, medians_by

FEWEST_JOBS, MOST_JOBS = 50, 20_000
MOST_REMEMBERED = 100_000  # by `fit`, whose trees and check take the newest `MOST_JOBS` of them
QUANTILES = (0.5, 0.999)
STRETCHES = (1.0, 5.0)
DEFAULT_SECONDS = 3600.0

_CHECKED_SHARE = 0.2
_FEWEST_KNOWN = 10  # jobs that had ended when one began, for it to be an example
_FEWEST_EXAMPLES = 200
_MARGIN = 0.99
_CLEAR_WIN_KEPT_UP = 0.95
_CLEAR_WIN_SAVED = 0.8  # its check rests on one moment's summaries, and so is far noisier
_TIE = 1e-6


class _Check(NamedTuple):
    logs: Floats
    curves: dict[str, Floats]
    mixed: bool = False


def fit(history: Iterable[Finished], *, quantile: float = 0.9, default: float = DEFAULT_SECONDS) -> RuntimeModel:
    """A model to keep and use as it is. It declines unless it beats taking every job to run for `default` seconds."""
    check_terms(quantile, default)
    with collector_paused():
        jobs, notes = cleaned(history, MOST_REMEMBERED)
        return fitted(Records.of(jobs), notes, quantile, default, kept_up=False)


def check_terms(quantile: float, default: float) -> None:
    if not QUANTILES[0] <= quantile <= QUANTILES[1]:
        raise InputError(f"quantile: must be from {QUANTILES[0]} to {QUANTILES[1]}, not {quote(quantile)}")
    if not 0 <= default < np.inf:
        raise InputError(f"default: must be a number of seconds, 0 or more, not {quote(default)}")


def fitted(records: Records, notes: list[str], quantile: float, default: float, *, kept_up: bool) -> RuntimeModel:
    """A model that is `kept_up` will be told of each job as it ends, so it may trust the latest ones more."""
    whole = np.flatnonzero(~records.cut_short)
    if cut := len(records.jobs) - len(whole):
        notes = [*notes, f"Took the times of {counted(cut, 'job')} that did not run to the end as lower bounds."]
    declined = RuntimeModel(quantile, len(records.jobs), tuple(notes))
    if len(whole) < FEWEST_JOBS:
        few = f"{counted(len(whole), 'job')} ran to the end, and {FEWEST_JOBS} are needed"
        return replace(declined, notes=(*notes, f"Too little history to predict run times: {few}."))

    newest = whole[-_checked(len(whole), kept_up) :]
    earlier_speeds, speeds = _speeds(records, newest)
    check = _check(earlier_speeds.applied(records), newest, kept_up, quantile)
    constant = np.full(len(newest), np.log(max(default, SHORTEST)))
    scores = {DEFAULT: score_of(check.logs, constant, constant, quantile)} | _scores(check, quantile)
    method = _chosen(scores, _CLEAR_WIN_KEPT_UP if kept_up else _CLEAR_WIN_SAVED)
    model = replace(declined, notes=(*notes, *_verdict(method, scores, default)), checked=len(newest), scores=scores)
    if method == DEFAULT:
        return model
    records, size = speeds.applied(records), len(records.jobs)
    stretch = _stretch(check.curves[method], check.logs, quantile)
    recent = Recent.of(latest_windows(records) if kept_up else _worth_saving(records), size)
    return replace(
        model,
        notes=(*model.notes, *_shortfall(stretched(check.curves[method], stretch), check.logs, quantile)),
        method=method,
        stretch=stretch,
        speeds=speeds,
        recent=recent if kept_up else recent.indexed(),
        forest=_forest(records, size, kept_up) if method == BOOSTING else None,
        long_run=_long_run(records, recent) if check.mixed else None,
    )


def _checked(jobs: int, kept_up: bool) -> int:
    return round(_CHECKED_SHARE * (jobs if kept_up else min(jobs, MOST_JOBS)))


def _worth_saving(records: Records) -> dict[str, tuple[int, Sequence[float]]]:
    """A long history has many names that came once, long ago."""
    old, windows = len(records.jobs) - MOST_JOBS, latest_windows(records)
    return {group: (last, logs) for group, (last, logs) in windows.items() if last >= old or len(logs) >= ENOUGH}


def _long_run(records: Records, recent: Recent) -> Floats:
    curves = long_runs(records, len(records.jobs)).round(DECIMALS)
    places = {group: place for place, group in enumerate(records.groups)}
    return np.vstack([curves[[places[group] for group in recent.places]], np.zeros(curves.shape[1])])


def score_of(logs: Floats, median: Floats, upper: Floats, quantile: float) -> Score:
    figures = np.abs(logs - median), pinball(logs - upper, quantile), logs <= upper + _TIE
    return Score(*(round(float(each.mean()), 5) for each in figures))


def examples(records: Records, first: int, kept_up: bool) -> tuple[Inputs, Integers]:
    """Of that many of the oldest jobs, those that can be learned from, each as it looked before it began.

    A model that is not kept up is used long after its last job, so each example is denied some of the latest.
    """
    known = records.known
    if not kept_up:
        denied = np.random.default_rng(0).integers(1 + _checked(first, kept_up), size=len(known))
        known = np.maximum(known - denied, np.minimum(known, _FEWEST_KNOWN))
    jobs = _teachable(records, first)[0 if kept_up else -MOST_JOBS :]
    return inputs_of(summaries_as_of(records, jobs, known[jobs]), records.gpus[jobs], known[jobs]), jobs


def _teachable(records: Records, first: int) -> Integers:
    whole_known = np.append(0, np.cumsum(~records.cut_short))[records.known[:first]]
    return np.flatnonzero(whole_known >= _FEWEST_KNOWN)


def _forest(records: Records, first: int, kept_up: bool) -> Forest:
    inputs, jobs = examples(records, first, kept_up)
    return boosted(inputs, records.logs[jobs], records.cut_short[jobs])


def _check(records: Records, newest: Integers, kept_up: bool, quantile: float) -> _Check:
    """Each job is predicted from those that had ended when it began; or, if hardly any had, from the older part."""
    older = int(newest[0])
    known = records.known[newest] if kept_up else np.minimum(records.known[newest], older)
    known = np.where(np.isin(newest, _teachable(records, len(records.jobs))), known, older)
    summaries = summaries_as_of(records, newest, known)
    curves = {method: plain_curves(summaries, method) for method in PLAIN_METHODS}
    if len(_teachable(records, older)) >= _FEWEST_EXAMPLES:
        curves[BOOSTING] = _forest(records, older, kept_up).curves(inputs_of(summaries, records.gpus[newest], known))
    check = _Check(records.logs[newest], curves)
    if kept_up:
        return check
    long_run, groups = long_runs(records, older), {each: narrowest(summaries, each) for each in curves}
    curves = {method: mixed(curves[method], long_run[records.group[newest, groups[method]]]) for method in curves}
    steadier = _Check(check.logs, curves, mixed=True)
    return check if _least_loss(check, quantile) < _CLEAR_WIN_SAVED * _least_loss(steadier, quantile) else steadier


def _least_loss(check: _Check, quantile: float) -> float:
    return min(error / 2 + upper_loss for error, upper_loss, _ in _scores(check, quantile).values())


def _scores(check: _Check, quantile: float) -> dict[str, Score]:
    return {
        method: score_of(check.logs, curves[:, MEDIAN], at_level(curves, quantile), quantile)
        for method, curves in check.curves.items()
    }


def _chosen(scores: dict[str, Score], clear_win: float) -> str:
    """By the pinball losses of the median and of the upper quantile together. The median must beat the default.

    One check is noisy, and the richer methods do better on the whole, so a simpler one must win clearly.
    """
    chosen, least = DEFAULT, np.inf
    for method, (error, upper_loss, _) in reversed(scores.items()):
        if error < _MARGIN * scores[DEFAULT].error and (loss := error / 2 + upper_loss) < clear_win * least:
            chosen, least = method, loss
    return chosen


def _verdict(method: str, scores: dict[str, Score], default: float) -> list[str]:
    if method == DEFAULT:
        return [f"On the newest jobs no prediction was closer than the default of {default:,.0f} s, so none is made."]
    if method == BOOSTING:
        return []
    why = "did worse on the newest jobs" if BOOSTING in scores else "needs more history"
    return [f"Gradient boosting {why}, so run times are predicted by {METHODS[method]}."]


def _stretch(curves: Floats, logs: Floats, quantile: float) -> float:
    """The least with which the upper quantile covers its share of the checked jobs, or as many as it can."""
    factors = np.geomspace(*STRETCHES, 41).round(3)
    covered = np.array([(logs <= at_level(stretched(curves, each), quantile) + _TIE).mean() for each in factors])
    return float(factors[np.minimum(covered, quantile).argmax()])


def _shortfall(curves: Floats, logs: Floats, quantile: float) -> list[str]:
    covered = (logs <= at_level(curves, quantile) + _TIE).mean()
    if covered >= quantile - 0.05 - 1 / len(logs):
        return []
    within = f"even widened, the {quantile:g} quantile covered {covered:.0%} of them"
    return [f"The newest jobs ran longer than the older ones foretold: {within}."]


def _speeds(records: Records, newest: Integers) -> tuple[Speeds, Speeds]:
    """Those that the older jobs teach, and that all do; or the stated ones, if those suit the newest jobs better."""
    earlier = learned_speeds(records, int(newest[0]))
    if any(earlier) and _MARGIN * _scatter(earlier.applied(records), newest) > _scatter(records, newest):
        return STATED, STATED
    return earlier, learned_speeds(records, len(records.jobs))


def _scatter(records: Records, newest: Integers) -> float:
    """How far those jobs are from the medians of their kinds."""
    return float(np.abs(records.logs - medians_by(records.kind, records.logs)[records.kind])[newest].mean())
