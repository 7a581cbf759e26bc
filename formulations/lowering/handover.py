"""Who has to wait for whom: a placement's `after`, and an eviction's `for`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from formulations.lowering.building import Legend
from formulations.problem import DEVICE_LEVEL, NONE
from formulations.standing import Seat
from formulations.standing.loads import Load, by_node
from instances.jobs import Job


class Handover:
    """A newcomer starts at once if it fits beside all that is on its node now, or else after those that leave."""

    def __init__(
        self, legend: Legend, staying: Sequence[Seat], leaving: Sequence[Seat], arriving: Sequence[Seat]
    ) -> None:
        self._legend = legend
        self._after: dict[str, dict[str, None]] = defaultdict(dict)  # by arriving job, in order
        self._met: dict[str, dict[str, None]] = defaultdict(dict)  # by leaving job: those that come where it was
        if leaving:
            self._hand_over_room(by_node(staying), by_node(leaving), by_node(arriving))
            self._hand_over_domains(leaving, arriving)

    def after(self) -> dict[str, tuple[str, ...]]:
        """By arriving job. Those that wait for nobody may be missing."""
        return {job: tuple([name for name in names if name != job]) for job, names in self._after.items()}

    def served(self, victim: Job, rank: int, clout: Mapping[str, int]) -> tuple[str, ...]:
        """The jobs that an eviction is for. From here on they wait for it, so ask this before `after`."""
        if victim.value:
            pending = self._legend.standing.pending
            return tuple(
                name for name in self._met[victim.name] if name in pending and victim.name in self._after[name]
            )
        entitled = [name for name in self._met[victim.name] if clout[name] > rank]
        served = [name for name in entitled if victim.name in self._after[name]] or entitled[:1]
        for name in served:
            self._after[name][victim.name] = None
        return tuple(served)

    def _hand_over_room(self, *seats: Mapping[str, Sequence[Seat]]) -> None:
        standing, (staying, leaving, arriving) = self._legend.standing, seats
        for node, leavers in leaving.items():
            kind = standing.cluster.kind_of[node]
            load = Load(kind, (*staying.get(node, ()), *leavers))
            for seat in arriving.get(node, ()):
                has_room = load.has_room(seat.role)
                blockers = [each for each in leavers if not has_room or set(each.devices) & set(seat.devices)]
                self._after[seat.job.name].update(dict.fromkeys(each.job.name for each in blockers))
                if has_room:
                    load.add(seat)
                for each in leavers:
                    self._met[each.job.name][seat.job.name] = None

    def _hand_over_domains(self, leaving: Sequence[Seat], arriving: Sequence[Seat]) -> None:
        """A newcomer also waits for the replicas that a hard `apart` rule keeps it from."""
        template = self._legend.roster.template
        left, come = defaultdict(list), defaultdict(list)
        for seat in leaving:
            left[seat.job.name].append(seat)
        for seat in arriving:
            come[template[seat.job.name]].append(seat)
        for level, holders, entrants in self._legend.conflicts:
            in_the_way = defaultdict(list)
            for seat in (seat for job in holders for seat in left.get(job.name, ())):
                for domain in self._domains(level, seat):
                    in_the_way[domain].append(seat.job.name)
            for seat in (seat for job in entrants for seat in come.get(template[job.name], ())):
                for name in (name for domain in self._domains(level, seat) for name in in_the_way.get(domain, ())):
                    self._after[seat.job.name][name] = self._met[name][seat.job.name] = None

    def _domains(self, level: int, seat: Seat) -> Iterator[Hashable]:
        """The one that the replica is in, if any."""
        levels = self._legend.levels
        if level == DEVICE_LEVEL:
            yield from ((seat.node, device) for device in seat.devices if seat.role.shares)
        elif (domain := levels.rows[level][levels.node_index[seat.node]]) != NONE:
            yield domain
