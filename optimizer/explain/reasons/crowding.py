"""The reason when there is no room: what is short, and who has it."""

from typing import Any

import numpy as np

from formulations.problem import Floats
from formulations.standing import Standing
from instances.errors import quote
from instances.jobs import Job
from instances.plan import Reason
from optimizer.explain.reasons.codes import Code
from optimizer.explain.reasons.needs import Need, Part, anywhere
from optimizer.explain.reasons.never import nearest_words, replicas_of, ruled_out, together
from optimizer.explain.reasons.occupancy import Occupancy
from optimizer.explain.reasons.roster import NAMES_LISTED
from optimizer.explain.words import counted, joined, names

_LACKING = {"gpus": "GPUs", "cpu": "cores", "memory": "memory"}


def no_room(standing: Standing, job: Job, need: Need, now: Occupancy, seats: list[Floats]) -> Reason:
    layout, roster = need.layout, now.roster
    message = f"No way was found to fit its roles in the free room{together(need)}."
    details: dict[str, Any] = {"nodes": len(layout.names)}
    node = None
    for part, each in zip(need.parts, seats, strict=True):
        if (most := need.most(part, each)) < part.replicas:
            role, suitable = part.role, part.node_cap > 0
            count = int(np.count_nonzero(suitable))
            details |= {"role": role.name, "ruled_out": ruled_out(standing, job, part, need), "suitable": count}
            details |= {"replicas": part.replicas, "room_for": most}
            message = _room_words(need, part, most)
            if np.count_nonzero(full := suitable & (each == 0)):
                node, short, lacking = now.room.nearest(role, full)
                details |= {"lacking": lacking, "nearest": {"node": layout.names[node], "short": short}}
                message += f" Of {counted(count, 'suitable node')}, {_lacking_words(lacking)}"
                message += f"; {nearest_words(layout.names[node], short)}."
            break
    if (lost := _node_lost(need, now, seats, node)) is not None:
        won_by = roster.names_on(lost, now.started)
        message += (
            f" The room {'there' if lost == node else f'on {quote(layout.names[lost])}'} went to {names(won_by)}."
        )
        details |= {"won_by": won_by[:NAMES_LISTED], "won_on": layout.names[lost]}
    elif node is not None and (held_by := roster.names_on(node, now.jobs)):
        message += f" It is held by {names(held_by)}."
        details["held_by"] = held_by[:NAMES_LISTED]
    return Code.NO_ROOM.because(message, **details)


def _node_lost(need: Need, now: Occupancy, seats: list[Floats], nearest: int | None) -> int | None:
    """If it would fit but for the jobs that this plan starts: a node on which they took its seats."""
    before = now.before_starts
    if before is now or not need.fits(before.room, seats_before := need.seats(before.room)):
        return None
    lost = anywhere([had - has for had, has in zip(seats_before, seats, strict=True)])
    if nearest is not None and lost[nearest]:
        return nearest
    return int(lost.argmax()) if lost.any() else None


def _room_words(need: Need, part: Part, most: int) -> str:
    if part.replicas > 1:
        return f"There is room for {most:,} of {replicas_of(part)}{together(need)}."
    return f"There is no room for {f'its role {quote(part.role.name)}' if part.role.name else 'it'}."


def _lacking_words(lacking: dict[str, int]) -> str:
    return joined(
        f"{count:,} lack{'s' if count == 1 else ''} {_LACKING.get(name) or quote(name)}"
        for name, count in lacking.items()
    )
