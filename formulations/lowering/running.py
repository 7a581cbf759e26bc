"""What a job that holds room may do: stay, go, move, change its size, be repaired, or start where it was promised."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from formulations.lowering.forms import (
    Action,
    Area,
    Form,
    Lot,
    Reach,
    devices_taken,
    gang_forms,
    reach_groups,
    sizes_in_reach,
)
from formulations.lowering.levels import Levels
from formulations.problem import DEVICE, NONE
from formulations.standing import Role, Standing
from formulations.standing.times import HOUR, restart_loss
from instances.devices import held_replicas
from instances.jobs import Job

EVICT = Form(Action.EVICT)


class Holders:
    def __init__(self, standing: Standing, levels: Levels) -> None:
        self._standing, self._levels = standing, levels

    def promise(self, job: Job) -> Form:
        return self._unchanged(Action.KEEP_PROMISE, job, self._pins(job), self._standing.size_now(job))

    def forms(self, job: Job, evictable: bool) -> Iterator[Form]:
        standing, pins = self._standing, self._pins(job)
        size = standing.size_now(job)
        if job.name not in standing.flexible:
            yield Form(Action.STAY, None, size, pins)
            yield from [EVICT] * evictable
            return
        lost = standing.weight(job) * restart_loss(job)
        stay = self._unchanged(Action.STAY, job, pins, size)
        in_place = [stay]
        if job.damaged:
            in_place += self._joined(Action.REPAIR, job, pins, size)
        elif job.elastic:
            in_place += self._resized(job, pins, size)
        draining = [standing.drains(job, seat.node) for seat in standing.seats(job)]
        yield from (form._replace(drain=lost) if any(draining[: form.size]) else form for form in in_place)
        if evictable:
            yield EVICT if job.value else stay._replace(action=Action.EVICT)
        if standing.may_move(job):
            moves = gang_forms(standing, self._levels, job, Action.MOVE, size)
            yield from (form._replace(migration=lost) for form in moves)

    def _unchanged(self, action: Action, job: Job, pins: Sequence[Lot], size: int) -> Form:
        return Form(action, self._standing.type_now(job), size, pins, [Reach(NONE, self._spread(pins))])

    def _resized(self, job: Job, pins: Sequence[Lot], now: int) -> Iterator[Form]:
        per_replica = self._standing.weight(job) * (1 + job.restart_time / HOUR) / job.replicas
        for size in sizes_in_reach(self._standing, job, held=now):
            if size < now:
                forms = [self._unchanged(Action.SHRINK, job, self._pins(job, size), size)]
            else:
                forms = list(self._joined(Action.GROW, job, pins, size)) if size > now else []
            yield from (form._replace(migration=per_replica * abs(size - now)) for form in forms)

    def _joined(self, action: Action, job: Job, pins: Sequence[Lot], size: int) -> Iterator[Form]:
        """Newcomers in the ranks that the pinned replicas leave open."""
        standing, shape = self._standing, self._standing.shapes[job.name]
        held = {pin.rank for pin in pins}
        vacant = [None if rank in held else role for rank, role in enumerate(shape.roles_by_rank(size))]
        runs = [(role, [rank for rank, _ in run]) for role, run in groupby(enumerate(vacant), lambda pair: pair[1])]
        typed = any(pin.role.uses_gpus for pin in pins)
        for gpu_type, by_role in standing.suitable(job, size).items():
            if typed and gpu_type != standing.type_now(job):
                continue
            kinds = dict(zip(shape.roles, by_role, strict=True))
            for reaches, area in self._reaches(job, pins):
                lots = [
                    Lot(role, ranks[0], len(ranks), *devices_taken(role, gpu_type), kinds=kinds[role])
                    for role, ranks in runs
                    if role
                ]
                lots = [self._beside_its_role(lot, pins, area) for lot in lots]
                in_order = sorted([*pins, *lots], key=lambda lot: (lot.rank < 0, lot.rank))
                yield Form(action, gpu_type, size, in_order, reaches)

    def _reaches(self, job: Job, pins: Sequence[Lot]) -> Iterator[tuple[Sequence[Reach], Area]]:
        """An option's level binds only newcomers, so they are kept near the pinned replicas by their area."""
        standing, levels = self._standing, self._levels
        now = self._spread(pins)
        spreads = range(now, max(now, levels.widest_spread(job.within)) + 1)
        for group in reach_groups(standing, job, [Reach(NONE, spread) for spread in spreads]):
            for reach in group:
                bounds = (
                    levels.of(job.within),
                    NONE if reach.spread == spreads[-1] else levels.of_spread(reach.spread),
                )
                yield [reach], self._around(pins[0], bounds)

    def _beside_its_role(self, lot: Lot, pins: Sequence[Lot], area: Area) -> Lot:
        level = self._levels.of(lot.role.within)
        if first := _first_of(lot.role, pins):
            return lot._replace(area=area + self._around(first, [level]))
        return lot._replace(area=area, level=level)

    def _around(self, pin: Lot, bounds: Sequence[int]) -> Area:
        return tuple((level, int(self._levels.rows[level][pin.node])) for level in set(bounds) - {NONE})

    def _spread(self, pins: Sequence[Lot]) -> int:
        nodes = self._standing.instance.nodes
        return self._standing.cluster.spread(nodes[pin.node].name for pin in pins)

    def _pins(self, job: Job, size: int | None = None) -> list[Lot]:
        """Its live replicas, or those among the first `size`; then the fillers."""
        ranks = (rank for rank, (_, replica) in enumerate(held_replicas(job)) if replica)
        pins, fillers = [], list[Lot]()
        for rank, seat in zip(ranks, self._standing.seats(job)[:size], strict=False):
            node = self._levels.node_index[seat.node]
            first = int(self._levels.device_start[node])
            _, share = devices_taken(seat.role, self._standing.cluster.nodes[seat.node].gpu_type)
            if share and seat.devices:
                pins.append(Lot(seat.role, rank, 1, 0, share, node, first + seat.devices[0]))
                continue
            contested = [device for device in seat.devices if (seat.node, device) in self._contested]
            pins.append(Lot(seat.role, rank, 1, len(seat.devices) - len(contested), 0, node))
            for device in contested:
                fillers.append(Lot(seat.role, -1 - len(fillers), 1, 0, DEVICE, node, first + device))
        return pins + fillers

    @cached_property
    def _contested(self) -> set[tuple[str, int]]:
        """The devices that several replicas are on."""
        holders = Counter((seat.node, device) for seat in self._standing.running_seats for device in seat.devices)
        return {device for device, count in holders.items() if count > 1}


def _first_of(role: Role, pins: Sequence[Lot]) -> Lot | None:
    return next((pin for pin in pins if pin.role is role), None)
