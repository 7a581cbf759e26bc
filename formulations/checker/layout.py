"""Who is where after the plan. The faults found here leave nothing sensible to check further.

Ordinary, well-formed placements, which are nearly all, are read together into columns. Any entry can also be had as a
`Gang`, and those that are unusual or malformed are read as one from the start.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, repeat
from typing import NamedTuple

import numpy as np

from formulations.checker.faults import Faults, refuse
from formulations.checker.gangs import Gang, Reader, UnreadableError
from formulations.checker.tables import NO_REPLICAS, Replicas, Tables, ints, tables
from formulations.problem import Flags, Floats, Ints, starts
from formulations.standing import Change, Seat, Standing
from formulations.standing.loads import by_node
from instances.columns import fields_of
from instances.errors import Flaw, quote
from instances.jobs import Job
from instances.plan import Decisions, Placement, Replica

_Split = tuple[Sequence[Seat], Sequence[Seat]]  # stayers, and newcomers


class Use(NamedTuple):
    """What the replicas present after the plan take."""

    in_use: Flags  # [node]
    amounts: Floats  # [resource, node]
    gpus: Floats  # [node]
    fills: Floats  # [device]


class Layout:
    def __init__(self, standing: Standing, decisions: Decisions) -> None:
        self.standing, self.decisions, self.tables = standing, decisions, (table := tables(standing))
        self.listed: dict[str, Placement] = {}  # placed, moved and resized
        self.evicted: dict[str, Job] = {}
        self.leaving: dict[str, Sequence[Seat]] = {}  # by job: the replicas that are evicted, moved away or dropped
        self._reader, self._gangs = Reader(standing), dict[str, Gang]()
        self._on: dict[str, _Split] = {}
        self._spread_out: dict[int, Sequence[Mapping[str, Sequence[Seat]]]] = {}
        names, lists = fields_of(decisions.placements, "job", "replicas")
        ordinary, self.ordinary = _ordinary(table, names, lists)
        refuse(self._read(names, ordinary))
        self.unusual = list(self._gangs.values())
        self.new = self.ordinary.joined(table.replicas([seat for gang in self.unusual for seat in gang.new]))
        # By job, for those that are listed:
        self.size = np.bincount(self.ordinary.job, minlength=len(table.jobs))
        self.gpu_type = np.zeros(len(table.jobs), np.int64)
        self.gpu_type[self.ordinary.job] = table.gpu_type[table.kind[self.ordinary.node]]
        self.gpu_type[~table.uses_gpus] = table.type_index[None]
        changed = np.zeros(len(table.jobs), bool)
        changed[[table.job_index[name] for name in (*self._gangs, *self.evicted)]] = True
        for gang in self.unusual:
            index = table.job_index[gang.job.name]
            self.size[index], self.gpu_type[index] = gang.size, table.type_index[gang.gpu_type]
        staying = table.replicas([seat for gang in self.unusual for seat in gang.stayers])
        self.present = table.running.where(~changed[table.running.job]).joined(staying).joined(self.new)

    def gang(self, name: str) -> Gang:
        """Of a listed job."""
        if (gang := self._gangs.get(name)) is None:
            gang = self._gangs[name] = self._reader.start(self.standing.jobs[name], self.listed[name])
            gang.path = ("placements", self._position[name])
        return gang

    def as_it_runs(self, job: Job) -> Gang:
        standing = self.standing
        change = Change.LEAVE_DAMAGED if job.damaged and job.name not in self.evicted else Change.STAY
        return Gang(job, change, standing.size_now(job), standing.seats(job), (), standing.type_now(job))

    def replicas_of(self, job: Job) -> _Split:
        if job.name in self.listed:
            gang = self.gang(job.name)
            return gang.stayers, gang.new
        stays = job.name in self.standing.running and job.name not in self.evicted
        return self.standing.seats(job) if stays else (), ()

    def on(self, node: str) -> _Split:
        if node not in self._on:
            start, jobs = self._jobs_by_node
            index = self.tables.node_index[node]
            splits = [self._by_node(job) for job in dict.fromkeys(jobs[start[index] : start[index + 1]])]
            self._on[node] = (
                [seat for stayers, _ in splits for seat in stayers.get(node, ())],
                [seat for _, newcomers in splits for seat in newcomers.get(node, ())],
            )
        return self._on[node]

    def _by_node(self, job: int) -> Sequence[Mapping[str, Sequence[Seat]]]:
        if job not in self._spread_out:
            self._spread_out[job] = list(map(by_node, self.replicas_of(self.tables.jobs[job])))
        return self._spread_out[job]

    @cached_property
    def seats(self) -> Sequence[Seat]:
        """All that are present after the plan."""
        return [seat for job in self.tables.jobs for seats in self.replicas_of(job) for seat in seats]

    @cached_property
    def use(self) -> Use:
        table, (_, role, node, device_count, devices) = self.tables, self.present
        count, take = len(table.nodes), table.take(role, table.kind[node])
        device = np.repeat(table.device_start[node], device_count) + devices
        return Use(
            np.bincount(node, minlength=count) > 0,
            np.array([np.bincount(node, demand[role], count) for demand in table.demand]),
            np.bincount(node, take, count).astype(float),
            np.bincount(device, np.repeat(np.minimum(take, 1), device_count), table.device_start[-1]).astype(float),
        )

    @cached_property
    def _jobs_by_node(self) -> tuple[list[int], list[int]]:
        job, node = self.present.job, self.present.node
        start = starts(np.bincount(node, minlength=len(self.tables.nodes)))
        return start.tolist(), job[np.argsort(node, kind="stable")].tolist()

    @cached_property
    def _position(self) -> dict[str, int]:
        return {entry.job: index for index, entry in enumerate(self.decisions.placements)}

    def _read(self, names: Sequence[str], ordinary: Flags) -> Faults:
        standing, decisions, reader = self.standing, self.decisions, self._reader
        for index, eviction in enumerate(decisions.evictions):
            if (job := standing.running.get(eviction.job)) is None or job.name in self.evicted:
                yield Flaw.at(("evictions", index), self._why_not(eviction.job), eviction.job)
            else:
                self.evicted[job.name], self.leaving[job.name] = job, standing.seats(job)
        self.listed = dict(compress(zip(names, decisions.placements, strict=True), ordinary.tolist()))
        for field, indices, jobs, read in (
            ("placements", np.flatnonzero(~ordinary).tolist(), standing.pending, reader.start),
            ("moves", range(len(decisions.moves)), standing.running, reader.move),
            ("resizes", range(len(decisions.resizes)), standing.running, reader.resize),
        ):
            for index in indices:
                name = (entry := getattr(decisions, field)[index]).job
                try:
                    if name not in jobs or name in self.listed or name in self.evicted:
                        raise UnreadableError(self._why_not(name))
                    self.listed[name] = entry
                    self._keep(read(jobs[name], entry), (field, index))
                except UnreadableError as error:
                    yield Flaw.at((field, index, *error.args[1:]), error.args[0], name)
        for name in standing.kept:
            if name not in self.listed:
                yield Flaw("placements", f"{quote(name)} was promised room that is still there, but is not placed")

    def _keep(self, gang: Gang, path: tuple[str, int]) -> None:
        name = gang.job.name
        self._gangs[name], gang.path = gang, path
        if gang.change in (Change.MOVE, Change.RESIZE):
            held = self.standing.seats(gang.job)
            if left := held if gang.change is Change.MOVE else held[gang.size :]:
                self.leaving[name] = left

    def _why_not(self, name: str) -> str:
        if name not in self.standing.jobs:
            return "the instance has no such job"
        if name in self.listed or name in self.evicted:
            return "the plan decides about this job more than once"
        if name in self.standing.exiting:
            return "the job is exiting"
        return "the job is not running" if name in self.standing.pending else "the job is running already"


def _ordinary(table: Tables, names: Sequence[str], lists: Sequence[Sequence[Replica]]) -> tuple[Flags, Replicas]:
    """Which entries `Reader.start` would read as like newcomers at their job's stated size, and their replicas."""
    if not (names and table.jobs and table.nodes):
        return np.zeros(len(names), bool), NO_REPLICAS
    job, size = ints(list(map(table.job_index.get, names, repeat(-1)))), ints(list(map(len, lists)))
    nodes, held, roles = fields_of(chain.from_iterable(lists), "node", "gpus", "role")
    rows = Replicas(
        np.repeat(job, size),
        np.repeat(table.first_role[job], size),
        ints(list(map(table.node_index.get, nodes, repeat(-1)))),
        ints(list(map(len, held))),
        ints(list(chain.from_iterable(held))),
    )
    kind = table.kind[rows.node]
    odd = (rows.node < 0) | (rows.device_count != np.ceil(table.take(rows.role, kind)))
    odd[[row for row, role in enumerate(roles) if role is not None]] = True
    owner: Ints = np.repeat(np.arange(len(nodes)), rows.device_count)
    odd[owner[(rows.devices < 0) | (rows.devices >= table.gpus[kind][owner])]] = True
    odd[owner[1:][(np.diff(owner) == 0) & (np.diff(rows.devices) <= 0)]] = True  # ascending, so distinct
    once = np.bincount(job + 1)[job + 1] == 1
    ordinary = (job >= 0) & once & (size == table.size[job]) & table.plain[job]
    ordinary[np.repeat(np.arange(len(names)), size)[odd]] = False
    return ordinary, rows if ordinary.all() else rows.where(np.repeat(ordinary, size))
