"""For each job, its options and its classes of node, the most promising first."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulations.compiled import by_reference, entry, kernel, lowest_bit
from formulations.problem import DEVICE, NONE, Floats, Ints, starts
from formulations.rows import distinct_rows
from solvers.search.state import State


class Taste(NamedTuple):
    """What a place is judged by."""

    own_cost: float = 1.0  # the job's own part of the score
    node_cost: float = 1.0  # what it changes in the node's
    tidiness: float = 0.0  # the worth of the free room that it uses up


class Menu(NamedTuple):
    taste: Taste
    toll: NDArray[np.float32]  # [gauge, node]; what the room is worth to other jobs. May be empty
    choice_start: Ints  # [part]
    choice_end: Ints
    choice_class: NDArray[np.int32]
    choice_cost: Floats  # no node of the class costs less, tallies and tidiness aside
    option: Ints  # each template's, by grade and then by `option_cost`
    option_cost: Floats  # likewise at least


def make_menu(s: State, taste: Taste, toll: NDArray[np.float32] | None = None) -> Menu:
    layout = s.layout
    parts, options, class_count = layout.parts, layout.options, np.append(layout.views.class_count, 0)
    view = np.where(parts.node == NONE, parts.view, NONE)
    choice_start = starts(class_count[view])
    menu = by_reference(
        Menu(
            taste=Taste(*map(float, taste)),
            toll=np.zeros((0, 0), np.float32) if toll is None else toll,
            choice_start=choice_start,
            choice_end=choice_start[:-1].copy(),
            choice_class=np.empty(choice_start[-1], np.int32),
            choice_cost=np.empty(choice_start[-1]),
            option=np.empty(len(options.level), np.int64),
            option_cost=np.empty(len(options.level)),
        )
    )
    pools, pool = distinct_rows(np.column_stack((view, layout.gauges.of_part)))
    pool_start = starts(class_count[pools[:, 0]])
    _list_choices(s, menu, pools, pool, pool_start, np.full(pool_start[-1], math.inf))
    template = np.repeat(np.arange(len(layout.templates.rank)), np.diff(layout.templates.option_start))
    menu.option[:] = np.lexsort((menu.option_cost, layout.grade, template))
    return menu


@entry
def _list_choices(s: State, menu: Menu, pools: Ints, pool: Ints, pool_start: Ints, least: Floats) -> None:
    layout, parts, options, costs = s.layout, s.layout.parts, s.layout.options, s.layout.costs
    gauges, sets, rates = layout.gauges, layout.sets, layout.least_rates
    for index in range(len(pools)):
        view, gauge = pools[index, 0], pools[index, 1]
        if view == NONE:
            continue
        whole = gauges.whole[gauge]
        fill = whole + gauges.share[gauge] / DEVICE
        for node_class in range(layout.views.class_count[view]):
            group = sets.view_base[view] + node_class
            if sets.member_start[group] == sets.member_start[group + 1]:
                continue
            own = menu.taste.node_cost * (rates[group, 0] * whole + rates[group, 1] * fill)
            least[pool_start[index] + node_class] = own + _least_toll(s, menu, gauge, group)

    for part in range(len(pool)):
        first = end = menu.choice_start[part]
        for node_class in range(menu.choice_start[part + 1] - first):
            listed = parts.entry[part] + node_class
            cost = least[pool_start[pool[part]] + node_class] + menu.taste.own_cost * costs.entry[0, listed]
            if layout.allowed[listed] and cost < math.inf:
                menu.choice_cost[end], menu.choice_class[end] = cost, node_class
                end += 1
        _sort_choices(menu, first, end)
        menu.choice_end[part] = end

    for option in range(len(options.level)):
        cost = menu.taste.own_cost * costs.option[0, option]
        for listed in range(options.part_start[option], options.part_start[option + 1]):
            part = options.part[listed]
            if parts.node[part] == NONE:
                first = menu.choice_start[part]
                cost += parts.replicas[part] * menu.choice_cost[first] if menu.choice_end[part] > first else math.inf
        menu.option_cost[option] = cost


@kernel
def _least_toll(s: State, menu: Menu, gauge: int, group: int) -> float:
    """Over the nodes of the set that could ever have room. Infinite if there are none."""
    sets, least = s.layout.sets, math.inf
    for at in range(sets.word_start[group], sets.word_end[group]):
        found = sets.mask[at] & s.ever_room_for[gauge, sets.word[at]]
        if found and not len(menu.toll):
            return 0.0
        while found:
            least = min(least, menu.toll[gauge, sets.node_at[64 * sets.word[at] + lowest_bit(found)]])
            found &= found - 1
    return least


@kernel
def _sort_choices(menu: Menu, first: int, end: int) -> None:
    """Shell's sort, as kernels can't allocate."""
    stride = 1
    while 9 * stride < end - first:
        stride = 3 * stride + 1
    while stride:
        for start in range(first + stride, end):
            cost, node_class, at = menu.choice_cost[start], menu.choice_class[start], start
            while at - stride >= first and menu.choice_cost[at - stride] > cost:
                menu.choice_cost[at] = menu.choice_cost[at - stride]
                menu.choice_class[at] = menu.choice_class[at - stride]
                at -= stride
            menu.choice_cost[at], menu.choice_class[at] = cost, node_class
        stride //= 3
