"""A front that Berth wrote, read so that only the plans which are looked at are validated."""

import gzip
import marshal

import jiter

from instances.collector import collector_paused
from instances.errors import InputError, counted
from instances.front import Front
from instances.plan import Plan
from instances.reading import to_front, to_plan

_FIGURES = ("objectives", "score", "unmet_limits")


class ShelvedFront:
    """`outline` is the front with the figures of its plans, and none of their decisions."""

    def __init__(self, packed: bytes) -> None:
        with collector_paused():
            document = jiter.from_json(gzip.decompress(packed))
            plans = document.pop("plans")
            figures = [{key: plan[key] for key in _FIGURES if key in plan} for plan in plans]
            self.outline: Front = to_front(document | {"plans": figures})
            self._plans = list(map(marshal.dumps, plans))  # far smaller than the objects, and quicker than JSON
            del plans  # before the collector is back to look at them

    def plan(self, index: int) -> Plan:
        if not 0 <= index < len(self._plans):
            has = counted(len(self._plans), "point")
            raise InputError(f"point: there is no point {index}: the front has {has}, counted from 0")
        return to_plan(marshal.loads(self._plans[index]))
