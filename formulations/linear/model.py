"""The one linear model of a `Problem`."""

from functools import partial

import numpy as np

from formulations.linear.algebra import Linear
from formulations.linear.builder import Builder, Program
from formulations.linear.devices import Devices
from formulations.linear.leftovers import stranded
from formulations.linear.nodes import keep_room, nodes_in_use
from formulations.linear.placements import Placements
from formulations.linear.scope import Scope, whole
from formulations.linear.tallies import Counts, penalties, witnessed
from formulations.linear.translation import Translation
from formulations.problem import (
    LIMIT_TOLERANCE,
    NONE,
    TIER_TOLERANCE,
    Assignment,
    Costs,
    Flags,
    Floats,
    Problem,
    ragged,
    starts,
)
from formulations.rows import groups
from formulations.valuation import SUM_TOLERANCE

MAGNIFIED = 2.0**8  # Rows about goals are scaled by this, to put a solver's tolerance well below that of the tiers.


class Model:
    """Each valid assignment in scope gives a solution, and each solution a valid assignment, with goals no higher.

    A `careful` model is slower, but leaves a floating-point solver no way to overfill a node by a millionth.
    """

    def __init__(self, problem: Problem, scope: Scope | None = None, careful: bool = False) -> None:
        self.problem, scope = problem, scope or whole(problem)
        self._builder = builder = Builder(careful)
        self._placements = placements = Placements(builder, problem, scope)
        self._in_use = nodes_in_use(builder, placements)
        keep_room(builder, placements, self._in_use)
        self._devices = Devices(builder, placements, self._in_use)
        self._stranded = stranded(builder, placements, self._devices)
        counts = Counts(builder, placements)
        self._penalty = penalties(builder, placements, counts)
        self._require_causes(counts)
        self._group_cost = self._sums()
        self.goals = Linear.stack(self._excess(), self._tiers(), self.measure(problem.score)).merged()
        self._translation = Translation(placements, self._devices, scope)
        self._named: dict[str, Linear] = {}

    def measure(self, costs: Costs) -> Linear:
        problem, placements, choices = self.problem, self._placements, self._placements.choices
        new = np.flatnonzero(~placements.pinned)
        part = placements.part[new]
        entry = problem.parts.entry[part] + problem.views.node_class[problem.parts.view[part], placements.node[new]]
        terms = Linear.stack(
            choices.picked * costs.option[choices.option],
            placements.count[new] * costs.entry[entry],
            self._in_use * costs.node + self._devices.used * costs.device + self._devices.fill * costs.fill,
            self._penalty * costs.tally,
            self._group_cost * costs.group[: len(self._group_cost)],
            self._stranded * costs.stranded,
        )
        return (terms.total() + costs.constant).merged()

    def named_measure(self, name: str) -> Linear:
        if name not in self._named:
            self._named[name] = self.measure(self.problem.measures[name])
        return self._named[name]

    def program(self, goal: int, caps: Floats) -> Program:
        """Minimise one goal, with those before the score at most `caps`, which are infinite where there is none."""
        return self.minimising(self.goals[np.array([goal])], caps, Linear.of([]))

    def minimising(self, objective: Linear, caps: Floats, overshoots: Linear) -> Program:
        """The same for any objective, with each of `overshoots` at most 0."""
        held = {
            f"goal{index}_held": (self.goals[np.array([index])] - (cap * (1 + 1e-13) + 0.9 * TIER_TOLERANCE))
            * MAGNIFIED
            for index, cap in enumerate(caps)
            if np.isfinite(cap)
        }
        binding = {name: row for name, row in held.items() if self._builder.most(row)[0] > 0}
        if len(overshoots):
            binding["epsilon"] = overshoots * MAGNIFIED
        return self._builder.program(objective, binding)

    def hint(self, assignment: Assignment) -> Floats:
        """The value of every column, for a valid assignment in scope."""
        return self._builder.complete(self._translation.values(assignment, len(self._builder.upper)))

    def assignment(self, values: Floats) -> Assignment:
        return self._translation.assignment(np.rint(values))

    def _require_causes(self, counts: Counts) -> None:
        """An option that needs a cause is picked only beside a witness, or a newcomer with enough clout."""
        problem, builder, placements, choices = self.problem, self._builder, self._placements, self._placements.choices
        options, templates = problem.options, problem.templates
        needy = np.flatnonzero(options.needs_cause[choices.option])
        pool, victim = np.unique(choices.pool[needy], return_inverse=True)
        template = choices.template[pool]
        owner, listed = ragged(options.part_start, templates.fallback[template])
        node, rank = problem.parts.node[options.part[listed]], templates.rank[template[owner]]
        first, seat = groups(node, rank)

        clout = np.where(placements.pinned, NONE, options.clout[choices.option[placements.lots.choice[placements.lot]]])
        able = np.flatnonzero(clout != NONE)
        able = able[np.argsort(placements.node[able], kind="stable")]
        by_node = starts(np.bincount(placements.node[able], minlength=len(problem.nodes.occupied)))
        contested, at = ragged(by_node, node[first])
        stronger = placements.count[able[at]] * (clout[able[at]] > rank[first[contested]])
        pushed = builder.positive("pushed", stronger.into(contested, len(first)), forced=False, earned=True)

        causes = pushed[seat].into(owner, len(pool)) + witnessed(builder, placements, counts, template)
        builder.at_most_zero("cause", choices.picked[needy].into(victim, len(pool)) - causes * choices.size[pool])

    def _sums(self) -> Linear:
        """States the caps, and returns each group's cost."""
        options, sums, choices = self.problem.options, self.problem.sums, self._placements.choices
        choice, at = ragged(options.sum_start, choices.option)
        value = (choices.picked[choice] * options.sum_amount[at]).into(
            options.sum_index[at], len(sums.base)
        ) + sums.base
        capped, grouped = np.isfinite(sums.cap), sums.group != NONE
        self._builder.at_most_zero("sum", (value[capped] - (sums.cap[capped] + SUM_TOLERANCE)) * MAGNIFIED)
        count = sums.group.max(initial=NONE) + 1
        return self._builder.largest("group", value[grouped], sums.group[grouped], count, integer=False)

    def _excess(self) -> Linear:
        """A limit counts for nothing up to its tolerance, and in full beyond it."""
        builder, excess = self._builder, Linear.of([0.0])
        for name, limit in self.problem.limits.items():
            over = (self.measure(self.problem.measures[name]) - limit) * (1 / max(1.0, limit)) - LIMIT_TOLERANCE
            beyond = builder.surplus("beyond", over * MAGNIFIED, integer=False)
            most = builder.most(beyond)
            unmet = builder.columns("unmet", np.sign(most), partial(_above_zero, beyond))
            builder.at_most_zero("unmet", beyond - unmet * most)
            excess += beyond * (1 / MAGNIFIED) + unmet * LIMIT_TOLERANCE
        return excess

    def _tiers(self) -> Linear:
        options, choices = self.problem.options, self._placements.choices
        choice, place = np.nonzero(options.tier[choices.option] != NONE)
        option = choices.option[choice]
        costs = choices.picked[choice] * options.tier_cost[option, place]
        return costs.into(options.tier[option, place], len(self.problem.tiers))


def _above_zero(expressions: Linear, values: Floats) -> Flags:
    return expressions.at(values) > 0
