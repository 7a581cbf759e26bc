"""Running jobs that the caps leave no choice but to stay, made a part of the cluster.

A relaxation adds room up. Told that a job stays, it would still not see that the job's node is no longer whole.
"""

from dataclasses import replace

import numpy as np

from formulations.problem import DEVICE, NONE, TIER_TOLERANCE, Flags, Floats, Problem, ragged, starts


def bound_to_stay(problem: Problem, caps: Floats) -> Flags:
    """[template]; `caps` is for the goals before the score."""
    options, templates = problem.options, problem.templates
    cap = np.append(caps[1:], np.inf)[options.tier]
    possible = (options.tier_cost <= cap + 2 * TIER_TOLERANCE).all(axis=1)
    possible[templates.fallback] = False
    return (np.diff(starts(possible)[templates.option_start]) == 0) & (problem.option_replicas[templates.fallback] > 0)


def with_fixed(problem: Problem, staying: Flags) -> Problem:
    """The nodes lose what those templates' jobs hold, and the jobs then take nothing. For relaxations only."""
    if not staying.any():
        return problem
    nodes, options, parts, fallback = problem.nodes, problem.options, problem.parts, problem.templates.fallback
    part = options.part[ragged(options.part_start, fallback[problem.template[staying[problem.template]]])[1]]
    node, shares = parts.node[part], part[parts.device[part] != NONE]
    room, occupied, fill = nodes.room.copy(), nodes.occupied.copy(), nodes.device_fill.copy()
    np.subtract.at(room, node, parts.demand[part])
    occupied[node] = True
    np.add.at(fill, parts.device[shares], parts.share[shares])

    # Whole devices are only counted, so any will do that no running share is on.
    unclaimed = fill == 0
    unclaimed[parts.device[parts.device != NONE]] = False
    device_node = np.repeat(np.arange(len(room)), np.diff(nodes.device_start))
    before = starts(unclaimed)
    wanted = np.bincount(node, parts.whole[part], len(room))[device_node]
    fill[unclaimed & (before[:-1] - before[nodes.device_start[device_node]] < wanted)] = DEVICE

    # The options get an empty copy of each of their parts, since a part may also be another template's.
    listed = ragged(options.part_start, fallback[staying])[1]
    copied, repointed = options.part[listed], options.part.copy()
    repointed[listed] = len(parts.node) + np.arange(len(listed))
    blank = {"demand": 0, "whole": 0, "share": 0, "device": NONE}
    columns = {
        name: np.concatenate((column, np.full_like(column[copied], blank[name]) if name in blank else column[copied]))
        for name, column in parts._asdict().items()
        if name != "tie_start"
    }
    return replace(
        problem,
        nodes=nodes._replace(room=room, occupied=occupied, device_fill=np.minimum(fill, DEVICE)),
        options=options._replace(part=repointed),
        parts=parts._replace(**columns, tie_start=np.pad(parts.tie_start, (0, len(listed)), "edge")),
    )
