"""Which jobs fare differently. Another node that serves a job just as well is no difference."""

import math

from optimizer.whatif.results import Fate, JobChange
from optimizer.whatif.sides import TOLERANCE, Side


def job_changes(base: Side, other: Side) -> tuple[JobChange, ...]:
    pairs = ((name, base.fates.get(name), other.fates.get(name)) for name in base.fates | other.fates)
    changes = [JobChange(job=name, before=old, after=new) for name, old, new in pairs if not _alike(old, new)]
    return tuple(sorted(changes, key=_importance, reverse=True))


def _alike(old: Fate | None, new: Fate | None) -> bool:
    if old is None or new is None or (old.outcome, old.gpu_type, old.late) != (new.outcome, new.gpu_type, new.late):
        return False
    figures = ((old.finish, new.finish), (old.cost, new.cost))
    return all(math.isclose(a or 0, b or 0, rel_tol=TOLERANCE, abs_tol=TOLERANCE) for a, b in figures)


def _importance(change: JobChange) -> tuple[bool, bool, bool, float, float]:
    old, new = change.before, change.after
    if old is None or new is None:
        return False, bool(new and not new.nodes), False, 0, 0
    later, dearer = (new.finish or 0) - (old.finish or 0), (new.cost or 0) - (old.cost or 0)
    return True, old.outcome != new.outcome, old.late != new.late, abs(later), abs(dearer)
