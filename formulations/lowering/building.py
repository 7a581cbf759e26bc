"""Puts the Problem together: jobs, their ways, the price of each at each site, the options, and then the rules."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from formulations.lowering import measures
from formulations.lowering.arrays import ints, owner_starts
from formulations.lowering.balance import write_balance
from formulations.lowering.evictions import Causes
from formulations.lowering.forms import Action
from formulations.lowering.hardware import Hardware
from formulations.lowering.idling import write_overfilled_idling
from formulations.lowering.leftovers import asked_by, leftovers, prospects
from formulations.lowering.levels import Levels
from formulations.lowering.menu import Menu
from formulations.lowering.neighbours import Conflict, Neighbours
from formulations.lowering.offers import Offers
from formulations.lowering.reservation import add_spare_room, reserved_from
from formulations.lowering.room import Room
from formulations.lowering.roster import Roster
from formulations.lowering.sharing import Sharing
from formulations.lowering.sites import Sites
from formulations.lowering.sums import SumSheet
from formulations.lowering.tallies import TallySheet
from formulations.lowering.terms import Terms
from formulations.lowering.tiers import decision_costs, tier_columns
from formulations.lowering.waiting import Waiting
from formulations.lowering.ways import Ways
from formulations.problem import NO_LEFTOVERS, NONE, Ints, Options, Parts, Problem, Templates
from formulations.standing import Role, Standing, Tier


@dataclass(frozen=True)
class Legend:
    """What the Problem's numbers stand for."""

    standing: Standing
    roster: Roster
    levels: Levels
    conflicts: list[Conflict]
    tiers: tuple[Tier, ...]
    action: Ints  # [option]
    size: Ints  # [option]; its replicas, which come before any fillers. Not for those that hold nothing.
    roles: list[Role]
    role: Ints  # [part]; in `roles`


def build(standing: Standing, requested: Collection[str] = ()) -> tuple[Problem, Legend]:
    policy, wanted = standing.policy, measures.wanted(standing.policy, requested)
    levels, roster = Levels(standing), Roster(standing)
    sharing, neighbours = Sharing(standing, roster, "interference" in wanted), Neighbours(standing, levels, roster)
    leaders = roster.leaders

    ways, terms = Ways(standing, levels, roster), Terms(standing, roster)
    hardware = Hardware(standing, levels, ways)
    sites = Sites(standing, levels, hardware, ways, roster, neighbours.folded)
    offers = Offers(standing, hardware, ways, terms, sites)
    with_energy = "energy" in wanted
    charges = offers.charges(with_energy)
    waiting = Waiting(standing, roster, ways, terms, sites, offers, charges)
    charges = measures.added(charges, offers.extras(with_energy))

    menu = Menu(ways, terms, offers, waiting.stakes, reserved_from(standing, roster, ways))
    entry, allowed, entry_costs = menu.entries(charges)
    waits = ways.does(Action.WAIT)[menu.way]
    option_costs = measures.added(
        menu.option_costs(charges) | decision_costs(leaders, ways, terms, menu),
        {name: cost[menu.template] * waits for name, cost in waiting.costs.items()},
    )

    sheet, causes = TallySheet(), Causes(standing, roster, ways, terms)
    neighbours.write(sheet, ways, menu)
    sharing.write(sheet, hardware, ways, menu)
    witnesses = causes.witnesses(sheet, levels, menu, neighbours.conflicts)
    if "balance" in wanted:
        write_balance(standing, levels, roster, hardware, menu, sheet)
    write_overfilled_idling(standing, levels, hardware, ways, menu, sheet)
    sums = SumSheet(standing, roster, hardware, ways, menu, "unfairness" in wanted)
    expected = prospects(standing) if "stranding" in wanted else []
    room = Room(standing, levels, roster, hardware, ways, menu, asked_by(expected))
    add_spare_room(standing, levels, hardware, ways, menu, room)

    lots, lot, view = ways.lots, menu.part_lot, np.full(len(menu.part_lot), NONE)
    views, view[~menu.part_pinned] = sites.views(lot[~menu.part_pinned])
    tie_start, ties = sheet.ties(len(lot))
    tiers, tier, tier_cost = tier_columns(standing, leaders, terms, menu, option_costs)
    option_start = owner_starts(menu.template, len(leaders))
    tallies, group_costs = sheet.tallies(), sums.group_costs()
    costs = {"option": option_costs, "entry": entry_costs, "tally": sheet.costs(), "group": {"unfairness": group_costs}}
    lengths = {"option": len(tier), "entry": len(allowed), "tally": len(tallies.kind), "group": len(group_costs)}
    costs["stranded"], lengths["stranded"] = {"stranding": np.ones(1)} if expected else {}, 1
    problem = Problem(
        nodes=room.nodes(),
        views=views,
        template=ints(roster.template.values()),
        templates=Templates(option_start, option_start[:-1].copy(), causes.rank, *witnesses),
        options=Options(
            menu.listed_start,
            menu.listed_part,
            menu.level,
            tier,
            tier_cost,
            causes.clout[menu.way],
            causes.needs_cause[menu.way],
            *sums.terms(),
        ),
        parts=Parts(
            replicas=lots.replicas[lot],
            demand=room.demands(),
            whole=lots.whole[lot],
            share=lots.share[lot],
            view=view,
            entry=entry,
            level=lots.level[lot],
            node=lots.node[lot],
            device=lots.device[lot],
            tie_start=tie_start,
        ),
        allowed=allowed,
        ties=ties,
        tallies=tallies,
        sums=sums.sums(),
        tiers=tuple(each.objective for each in tiers),
        measures=measures.gathered(policy, wanted, hardware, costs, lengths),
        weights={name: weight for name, weight in policy.weights if weight and name not in policy.ranking},
        limits={name: limit for name, limit in policy.absolute_limits.items() if name not in measures.COUNTED_LIMITS},
        leftovers=leftovers(standing, expected, hardware, room) if expected else NO_LEFTOVERS,
    )
    action, size = ways.action[menu.way], ways.size[menu.way]
    legend = Legend(standing, roster, levels, neighbours.conflicts, tiers, action, size, ways.roles, lots.role[lot])
    return problem, legend
