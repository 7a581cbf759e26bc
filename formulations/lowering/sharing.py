"""Shares of one device: how many there may be, which may never meet, and what they cost each other."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from formulations.lowering.arrays import floats, ints
from formulations.lowering.hardware import Hardware
from formulations.lowering.menu import Menu
from formulations.lowering.roster import Roster
from formulations.lowering.tallies import TallySheet
from formulations.lowering.ways import Ways
from formulations.problem import AT_MOST, DEVICE_LEVEL, PER_OTHER, Flags, Floats, Ints
from formulations.standing import Standing
from instances.jobs import Job


class Sharing:
    """Adds to the roster the running jobs whose shares a tally has to count."""

    def __init__(self, standing: Standing, roster: Roster, with_interference: bool) -> None:
        self._standing, self._roster, self._with_interference = standing, roster, with_interference
        slowed = standing.policy.sharing_slowdown > 1 and with_interference
        self._gpu_types = [
            name
            for name, entry in standing.gpu_types.items()
            if entry.max_sharers or slowed or name in standing.instance.slowdowns
        ]
        if self._gpu_types and any(role.shares for job in roster.leaders for role in standing.shapes[job.name].roles):
            nodes = standing.cluster.nodes
            shares = (seat for seat in standing.running_seats if seat.role.shares)
            roster.include(seat.job for seat in shares if nodes[seat.node].gpu_type in self._gpu_types)

    def write(self, sheet: TallySheet, hardware: Hardware, ways: Ways, menu: Menu) -> None:
        if not self._gpu_types:
            return
        shares = np.flatnonzero((ways.lots.share[menu.part_lot] > 0) & menu.part_real)
        gpu_type = hardware.gpu_type_of(menu.part_lot[shares])
        for name in self._gpu_types:
            parts = shares[gpu_type == ways.gpu_types.index(name)]
            new = ~menu.part_pinned[parts]
            if not new.any():
                continue
            if most := self._standing.gpu_types[name].max_sharers:
                sheet.tie(parts, sheet.add(AT_MOST, DEVICE_LEVEL, most - 1), amount=1.0, hard=new)
            jobs = [self._roster.leaders[template] for template in menu.part_template[parts].tolist()]
            hours = floats(self._hours(job, name) for job in jobs) / ways.size[menu.part_way[parts]]
            self._pairs(sheet, name, parts, new, jobs, hours)

    def _pairs(
        self, sheet: TallySheet, gpu_type: str | None, parts: Ints, new: Flags, jobs: Sequence[Job], hours: Floats
    ) -> None:
        """For each profile, newcomers watch all of its shares, and stayers watch only its newcomers."""
        standing = self._standing
        table = standing.instance.slowdowns.get(gpu_type or "", {})
        listed = {*table, *(profile for row in table.values() for profile in row)}
        by_profile = defaultdict(list)
        for at, job in enumerate(jobs):
            by_profile[job.profile if job.profile in listed else None].append(at)
        examples = [jobs[group[0]] for group in by_profile.values()]
        profile = np.empty(len(jobs), np.int64)
        for number, group in enumerate(by_profile.values()):
            profile[ints(group)] = number
        factor = np.array([[standing.pair_slowdown(job, other, gpu_type) for other in examples] for job in examples])
        never = np.isinf(factor) | np.isinf(factor.T)
        delay = np.where(never | (not self._with_interference), 0, factor - 1)

        for number in range(len(examples)):
            member, weight, barred = profile == number, delay[profile, number] * hours, never[profile, number] & new
            if barred.any():
                sheet.tie(parts, sheet.add(AT_MOST, DEVICE_LEVEL), amount=member, hard=barred)
            for counted, watching in ((member, new), (member & new, ~new)):
                if counted.any() and weight[watching].any():
                    tally = sheet.add(PER_OTHER, DEVICE_LEVEL, costs={"interference": 1})
                    sheet.tie(parts, tally, amount=counted, weight=weight * watching)

    def _hours(self, job: Job, gpu_type: str | None) -> float:
        return self._standing.remaining(job) if job.running else self._standing.runtime(job, gpu_type)
