"""The reason when there is no room: what is short, and who has it."""

from typing import Any

import numpy as np

from formulations.problem import Flags, Floats
from formulations.standing import Standing
from instances.errors import quote
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.codes import Code
from optimizer.explain.needs import Need
from optimizer.explain.never import nearest_words, replicas_of, ruled_out, together
from optimizer.explain.occupancy import Occupancy
from optimizer.explain.words import counted, joined, names

_LACKING = {"gpus": "GPUs", "cpu": "cores", "memory": "memory"}


def no_room(standing: Standing, job: Job, need: Need, now: Occupancy, seats: list[Floats]) -> Reason:
    layout, roster = need.layout, now.roster
    most = [need.most(part, each) for part, each in zip(need.parts, seats, strict=True)]
    index = next((index for index, part in enumerate(need.parts) if most[index] < part.replicas), None)
    details: dict[str, Any] = {"nodes": len(layout.names)}
    nearest = np.zeros(len(layout.names), bool)
    if index is None:
        message = f"No way was found to fit its roles in the free room{together(need)}."
    else:
        part = need.parts[index]
        suitable = int(np.count_nonzero(part.node_cap))
        details |= {"role": part.role.name, "ruled_out": ruled_out(standing, job, part, need), "suitable": suitable}
        details |= {"replicas": part.replicas, "room_for": most[index]}
        if part.replicas > 1:
            message = f"There is room for {most[index]:,} of {replicas_of(part)}{together(need)}."
        else:
            message = f"There is no room for {f'its role {quote(part.role.name)}' if part.role.name else 'it'}."
        if len(full := np.flatnonzero((part.node_cap > 0) & (seats[index] == 0))):
            node, short, lacking = now.room.nearest(part.role, full)
            nearest[node] = True
            details |= {"lacking": lacking, "nearest": {"node": layout.names[node], "short": short}}
            message += f" Of {counted(suitable, 'suitable node')}, {_lacking_words(lacking)}"
            message += f"; {nearest_words(layout.names[node], short)}."
    won_by, winners = roster.named(_winners(need, now, seats), first=now.on(nearest))
    held_by, holders = roster.named(now.on(nearest if nearest.any() else need.nodes) & ~roster.started)
    if winners:
        message += f" The room went to {names(won_by, winners)}."
    elif holders:
        message += f" {'It' if nearest.any() else 'The rest'} is held by {names(held_by, holders)}."
    return Code.NO_ROOM.because(message, **details, won_by=won_by, winners=winners, held_by=held_by)


def _winners(need: Need, now: Occupancy, seats: list[Floats]) -> Flags:
    """The jobs that this plan starts where it would otherwise fit."""
    before = now.before_starts
    seats_before = need.seats(before.room)
    if before is now or not need.fits(before.room, seats_before):
        return np.zeros_like(now.jobs)
    return now.on(np.sum(seats_before, axis=0) > np.sum(seats, axis=0)) & now.roster.started


def _lacking_words(lacking: dict[str, int]) -> str:
    return joined(
        f"{count:,} lack{'s' if count == 1 else ''} {_LACKING.get(name) or quote(name)}"
        for name, count in lacking.items()
    )
