"""Tiny `Problem`s, written out by hand or drawn at random, and all their valid assignments."""

import itertools
import math
import random
from functools import cache, reduce

import numpy as np

from formulations import problem as p
from formulations.problem import DEVICE, NONE, Assignment, Problem, starts
from formulations.valuation import InfeasibleError, goals
from solvers.record import better

MOST_CANDIDATES = 200


def part(demand=(1,), **fields):
    """`costs` has one entry per node, None where it isn't allowed. `ties` are (tally, amount, weight, hard)."""
    plain = {"replicas": 1, "whole": 0, "share": 0, "level": NONE, "node": NONE, "device": NONE}
    return {**plain, "demand": demand, "costs": None, "ties": [], **fields}


def option(*parts, **fields):
    """`tiers` and `sums` map an index to an amount."""
    plain = {"level": NONE, "tiers": {}, "clout": NONE, "needs_cause": False, "sums": {}, "cost": 0.0}
    return {**plain, "parts": parts, **fields}


def template(*options, jobs=1, rank=0, witnesses=()):
    """The first option is the fallback."""
    return {"options": options, "jobs": jobs, "rank": rank, "witnesses": witnesses}


def assemble(room, templates, *, fills=None, occupied=None, domains=(), tallies=(), sums=(), prices=None, limit=None):
    """`tallies` are (kind, level, limit, marks), `sums` are (base, cap, group), and `prices` are fields of `Costs`."""
    count, resources = len(room), len(room[0])
    fills = fills or [[]] * count
    options = [each for one in templates for each in one["options"]]
    parts = list({id(each): each for one in options for each in one["parts"]}.values())
    ties = [tie for one in parts for tie in one["ties"]]
    entries = [cost for one in parts for cost in one["costs"] or [0.0] * count]

    def column(rows, key, dtype=np.int64):
        return np.array([row[key] for row in rows], dtype)

    def start(rows, key):
        return starts([len(row[key]) for row in rows])

    def flat(rows, dtype=np.int64):
        return np.array(list(itertools.chain.from_iterable(rows)), dtype)

    tiers = [[*sorted(one["tiers"].items()), *[(NONE, 0.0)] * 3][:3] for one in options]
    witnesses = [witness for one in templates for witness in one["witnesses"]]
    lengths = (len(options), len(entries), count, count, count, len(tallies), len(sums))
    nothing = p.Costs(0.0, *map(np.zeros, lengths))
    cost = nothing._replace(
        option=column(options, "cost", float), entry=np.array([each or 0.0 for each in entries], float), **prices or {}
    )
    waiting = nothing._replace(option=np.array([sum(one["tiers"].values()) for one in options], float))
    return Problem(
        p.Nodes(
            np.array(room, np.int64),
            np.array(occupied or [False] * count),
            starts([len(each) for each in fills]),
            flat(fills),
            np.array([range(count), *domains], np.int64),
        ),
        p.Views(np.arange(count, dtype=np.int32)[None], np.array([count])),
        np.repeat(np.arange(len(templates)), column(templates, "jobs")),
        p.Templates(
            start(templates, "options"),
            start(templates, "options")[:-1],
            column(templates, "rank"),
            start(templates, "witnesses"),
            column(witnesses, 0),
            column(witnesses, 1),
        ),
        p.Options(
            start(options, "parts"),
            flat([list(map(id, parts)).index(id(each)) for each in one["parts"]] for one in options),
            column(options, "level"),
            np.array([[tier for tier, _ in row] for row in tiers], np.int64).reshape(-1, 3),
            np.array([[amount for _, amount in row] for row in tiers], float).reshape(-1, 3),
            column(options, "clout"),
            column(options, "needs_cause", bool),
            start(options, "sums"),
            flat(one["sums"] for one in options),
            flat((one["sums"].values() for one in options), float),
        ),
        p.Parts(
            column(parts, "replicas"),
            column(parts, "demand").reshape(-1, resources),
            column(parts, "whole"),
            column(parts, "share"),
            np.where(column(parts, "node") == NONE, 0, NONE),
            np.where(column(parts, "node") == NONE, np.arange(len(parts)) * count, NONE),
            *(column(parts, key) for key in ("level", "node", "device")),
            start(parts, "ties"),
        ),
        np.array([each is not None for each in entries], bool),
        p.Ties(column(ties, 0), column(ties, 1, float), column(ties, 2, float), column(ties, 3, bool)),
        p.Tallies(*(column(tallies, key) for key in range(3)), start(tallies, 3), flat((t[3] for t in tallies), float)),
        p.Sums(column(sums, 0, float), column(sums, 1, float), column(sums, 2)),
        ("waiting", "waiting"),
        {"waiting": waiting, "cost": cost},
        {"cost": 1.0},
        {} if limit is None else {"cost": limit},
    )


def knapsack(items, nodes, seed=0):
    """Far more work than room, in sizes that make the best choice hard to prove."""
    draw = random.Random(seed)
    demands = [[draw.randint(100, 999) for _ in range(3)] for _ in range(items)]
    jobs = [template(option(tiers={0: sum(each) + draw.random()}), option(part(each))) for each in demands]
    return assemble([[2000] * 3] * nodes, jobs)


class _Draw:
    """One random Problem, with every primitive likely."""

    def __init__(self, draw):
        self.draw, self.count = draw, draw.choice((2, 2, 3))
        self.fills = self.each(lambda: [draw.choice((0, 0, 0, DEVICE // 2)) for _ in range(draw.choice((0, 1, 2, 2)))])
        self.first_device = starts([len(each) for each in self.fills])
        self.domains = [self.each(lambda: draw.choice((0, 0, 0, 1, NONE))) for _ in range(2)]
        self.tallies = [self.tally() for _ in range(draw.randint(0, 2))]
        caps = (math.inf, 1.5, 2.0)
        self.sums = [(draw.uniform(-2, 0), draw.choice(caps), draw.randint(-1, 0)) for _ in range(draw.randint(0, 2))]

    def each(self, make):
        return [make() for _ in range(self.count)]

    def domain_count(self, level):
        return self.first_device[-1] if level == p.DEVICE_LEVEL else self.count if level == p.NODE_LEVEL else 2

    def tally(self):
        kind, level = self.draw.randrange(6), self.draw.choice((0, 0, 1, p.DEVICE_LEVEL))
        marks = {p.SKEW: (1, 1, 0), p.EXCESS: (0.0, 0.7, 1.5)}.get(kind)
        chosen = [self.draw.choice(marks) for _ in range(self.domain_count(level))] if marks else []
        return kind, level, self.draw.randint(0, 1) + (kind == p.SKEW and self.draw.random() < 0.5), chosen

    def ties(self, member, pinned):
        for tally, (kind, *_) in enumerate(self.tallies):
            if kind == p.EXCESS:
                yield from [(tally, self.draw.choice((0.5, 1.3)), 0.0, False)] * member[tally]
                continue
            role = self.draw.choice(("soft", "none", "none" if pinned else "hard"))
            hard = role == "hard" and kind != p.PER_OTHER
            yield tally, member[tally], self.draw.uniform(0, 5) * (role != "none" and not hard), hard

    def part(self, member, node=NONE):
        draw, pinned = self.draw, node != NONE
        devices = range(self.first_device[node], self.first_device[node + 1]) if pinned else [NONE]
        uses = draw.choice(("none", "none", "whole", "share", "share")) if devices else "none"
        return part(
            [draw.randint(0, 2), draw.choice((0, 2, 4))],
            replicas=1 if pinned else draw.choice((1, 1, 2)),
            whole=int(uses == "whole"),
            share=draw.choice((DEVICE // 4, DEVICE // 3, DEVICE // 2, DEVICE * 7 // 10)) * (uses == "share"),
            level=NONE if pinned else draw.choice((NONE, NONE, NONE, 0, 1, 2)),
            node=node,
            device=draw.choice(devices) if uses == "share" else NONE,
            costs=None if pinned else self.each(lambda: draw.uniform(0, 3) if draw.random() < 0.9 else None),
            ties=list(self.ties(member, pinned)),
        )

    def option(self, *parts, **fields):
        draw = self.draw
        sums = {index: draw.choice((0.5, 1.0, 1 / 3)) for index in range(len(self.sums)) if parts}
        return option(*parts, cost=draw.uniform(0, 4 if parts else 12), sums=sums, **fields)

    def template(self):
        draw, member = self.draw, [int(self.draw.random() < 0.75) for _ in self.tallies]
        tiers = {draw.randrange(2): draw.choice((1.0, 0.25, draw.uniform(0, 2)))} if draw.random() < 0.8 else {}
        jobs, clout = draw.choice((1, 1, 2)), draw.choice((NONE, 1, 2))
        if draw.random() < 0.65:
            parts = [self.part(member) for _ in range(2)]
            starting = [
                self.option(*draw.sample(parts, draw.choice((1, 1, 2))), level=level, clout=clout)
                for level in draw.sample((NONE, NONE, NONE, 0, 1), draw.randint(1, 2))
            ]
            return template(self.option(tiers=tiers), *starting, jobs=jobs)
        pins = [self.part(member, draw.randrange(self.count)) for _ in range(draw.randint(1, 2))]
        others = [
            self.option(tiers={1: draw.uniform(0, 0.2)} if draw.random() < 0.5 else {}, needs_cause=True),
            self.option(pins[0]),
            self.option(*pins[1:], self.part(member), level=draw.choice((NONE, 1)), clout=clout),
        ]
        cells = [(t, d) for t, (_, level, *_) in enumerate(self.tallies) for d in range(self.domain_count(level))]
        witnesses = draw.sample(cells, min(len(cells), draw.randint(0, 1)))
        options = self.option(*pins), *draw.sample(others, draw.choice((0, 1, 2, 2)))
        return template(*options, jobs=jobs, rank=draw.randint(0, 1), witnesses=witnesses)

    def problem(self):
        draw = self.draw
        prices = {
            "constant": 1.0,
            "node": np.array(self.each(lambda: draw.uniform(2, 4))),
            "device": np.array(self.each(draw.random)),
            "fill": -np.array(self.each(draw.random)),
            "tally": np.array([draw.uniform(0, 2) for _ in self.tallies]),
            "group": np.array([draw.uniform(0, 5) for _ in self.sums]),
        }
        return assemble(
            self.each(lambda: [draw.choice((-1, 2, 3, 4, 6)), draw.choice((4, 7, 12))]),
            [self.template() for _ in range(draw.randint(2, 3))],
            fills=self.fills,
            occupied=[draw.random() < 0.3 or any(fills) for fills in self.fills],
            domains=self.domains,
            tallies=self.tallies,
            sums=self.sums,
            prices=prices,
            limit=draw.uniform(5, 30) if draw.random() < 0.3 else None,
        )


def _ways(problem, job):
    """Each option of a job with each place for its replicas, valid or not."""
    parts, first_device = problem.parts, problem.nodes.device_start
    for picked in range(*problem.templates.option_start[problem.template[job] :][:2]):
        places = []
        for one in problem.options.part[slice(*problem.options.part_start[picked : picked + 2])]:
            if parts.node[one] != NONE:
                spots = [(parts.node[one], parts.device[one])]
            else:
                spots = [
                    (node, device)
                    for node in range(len(first_device) - 1)
                    for device in (range(*first_device[node : node + 2]) if parts.share[one] else [NONE])
                ]
            places.append(itertools.combinations_with_replacement(spots, parts.replicas[one]))
        for chosen in itertools.product(*places):
            spots = [spot for each in chosen for spot in each]
            yield picked, spots + [(NONE, NONE)] * (np.diff(problem.slot_start)[job] - len(spots))


def valid_assignments(problem):
    """Each with its goals."""
    found = []
    for ways in itertools.product(*(_ways(problem, job) for job in range(len(problem.template)))):
        node, device = np.array([spot for _, spots in ways for spot in spots], np.int64).reshape(-1, 2).T
        assignment = Assignment(np.array([picked for picked, _ in ways], np.int64), node, device)
        try:
            found.append((assignment, goals(problem, assignment)))
        except InfeasibleError:
            continue
    return found


def best_goals(assignments):
    return reduce(lambda best, other: other if better(other, best) else best, (found for _, found in assignments))


@cache
def random_case(seed):
    """A random Problem and its valid assignments, of which there are several."""
    draw = random.Random(seed)
    while True:
        problem = _Draw(draw).problem()
        if (
            not 20
            <= math.prod(len(list(_ways(problem, job))) for job in range(len(problem.template)))
            <= MOST_CANDIDATES
        ):
            continue
        try:
            goals(problem, problem.fallback())
        except InfeasibleError:
            continue
        if len(assignments := valid_assignments(problem)) >= 4:
            return problem, assignments
