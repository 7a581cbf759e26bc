"""Jobs arrive, take their seats, are stopped, and end."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from formulations.standing.times import HOUR
from instances.bulk import revised
from instances.jobs import HeldReplica, Job
from instances.plan import Replica
from optimizer.replay.engine.agenda import Agenda, Phase, instant
from optimizer.replay.engine.fleet import Fleet
from optimizer.replay.engine.life import Life
from optimizer.replay.engine.room import RefusedError, Room, Seat
from optimizer.replay.engine.speeds import Speeds
from optimizer.replay.scene import JobState, Scene


class Gangs:
    def __init__(self, scene: Scene, agenda: Agenda, seed: int) -> None:
        self.scene, self.agenda = scene, agenda
        self.fleet = Fleet(scene, agenda, seed, self._lose_node)
        self.lives: dict[str, Life] = {}
        self.counts: Counter[str] = Counter()
        self.egress = 0.0
        self.active: set[str] = set()  # those with seats whose start, end or repair is still to come
        self._room, self._speeds = Room(scene), Speeds(scene)

    def arrive(self, job: Job) -> Life:
        now, stated = self.agenda.now, job
        if job.true_runtime is not None or job.running or job.promised:
            stated = revised(job, true_runtime=None, running=None, promised=None)
        life = self.lives[job.name] = Life(JobState(stated, len(self.lives), now, now), stated, job.true_runtime)
        self.scene.pending[job.name] = life.state
        self.agenda.changed = True
        return life

    def inherit(self, job: Job) -> None:
        """A job that runs at the start has done the same part of its true time as of its stated one."""
        life, running = self.arrive(job), job.running
        assert running is not None
        state, life.inherited, life.start = life.state, True, 0.0
        state.has_started, life.states_remaining = True, running.remaining is not None
        if running.exiting:
            del self.scene.pending[job.name]
            self._end(life)
            return
        self._seat(life, self.take(life, running.replicas, force=True), running.replicas)
        if 0 < (runtime := life.runtimes[0]) < math.inf:
            done = 0.0 if running.remaining is None else 1 - running.remaining / runtime
            state.done = life.true_done = done
            life.saved = (done - running.since_checkpoint / runtime,) * 2
            if running.remaining_upper is not None:
                state.caution = max(1.0, done + running.remaining_upper / runtime)
            elif life.states_remaining:
                state.caution = 1.0
        state.unsaved, state.starts_at = running.since_checkpoint, 0.0
        if job.damaged:
            self.await_repair(life, self.scene.instance.replay.repair_within)
            return
        state.works_from = 0.0
        self._pace(life)
        if life.endless:
            self.active.discard(job.name)

    def take(self, life: Life, replicas: Sequence[Replica | HeldReplica | None], *, force: bool = False) -> list[Seat]:
        """Room for all of them, or for none. With `force`, as they are, even if that overfills a node."""
        job = life.state.job
        seats: list[Seat] = []
        try:
            for demand, replica in zip(job.demands_by_rank(len(replicas)), replicas, strict=True):
                if replica is not None:
                    node = self.scene.node_index[replica.node]
                    seats.append(self._room.take(job, demand, node, replica.gpus, force=force))
        except RefusedError:
            for seat in seats:
                self._room.give_up(seat)
            raise
        return seats

    def start(self, life: Life, seats: Sequence[Seat], newcomers: Sequence[Seat]) -> None:
        """It starts when its last node is up, and works once it has fetched its data and, if need be, restarted."""
        state, now = life.state, self.agenda.now
        self._seat(life, seats, [seat.replica for seat in seats])
        fetch, egress = self._speeds.fetch(state.job, newcomers, len(seats))
        state.starts_at = max(now, *(self.fleet.meters[seat.node].ready_at for seat in seats))
        state.works_from = state.starts_at + fetch + (state.job.restart_time if state.has_started else 0.0)
        if state.starts_at > now:
            self.agenda.at(state.starts_at, Phase.JOB, self._begin, life, life.stint, egress)
        else:
            self._begin(life, life.stint, egress)
        self._pace(life)

    def unseat(self, life: Life) -> None:
        """It keeps all its work, and is neither pending nor running until its next step."""
        state, seats = life.state, life.seats
        self.settle(life)
        life.seats, life.stint, life.due = (), life.stint + 1, math.inf
        state.replicas, state.nodes = (), ()
        state.starts_at = state.works_from = state.pace = math.inf
        del self.scene.running[state.name]
        self.active.discard(state.name)
        for seat in seats:
            self._room.give_up(seat)
            self.scene.residents[seat.node].pop(state.name, None)
            self.fleet.count(seat, -1)
        self._pace_neighbours(life, seats)

    def stop(self, life: Life) -> None:
        """It loses its seats and its unsaved work, and waits again."""
        state = life.state
        self.unseat(life)
        life.lose_unsaved_work()
        self.agenda.changed = True
        if life.gets_nowhere:
            life.abandoned = self.agenda.now
        else:
            state.queued, self.scene.pending[state.name] = self.agenda.now, state

    def restate(self, life: Life, job: Job) -> None:
        """The scheduler is told other run times. The seconds of work done, and the truth, stay as they are."""
        state, scene = life.state, self.scene
        self.settle(life)
        scale = scene.seconds_on(state.job.runtime, life.gpu_type) / scene.seconds_on(job.runtime, life.gpu_type)
        state.job, state.done, life.furthest = job, state.done * scale, life.furthest * scale
        life.saved = life.saved[0] * scale, life.saved[1]
        if life.seats:
            crowding = state.pace / life.runtimes[0] if life.runtimes[0] else 1.0
            life.runtimes = self._speeds.runtimes(life, len(state.replicas))
            state.pace, state.caution = crowding * life.runtimes[0], scene.caution(job, life.gpu_type)
            scene.changed_nodes.update(state.nodes)

    def await_repair(self, life: Life, seconds: float) -> None:
        """If it is still damaged once the first epoch from then on is over, it gives up its seats."""
        life.stint += 1
        time = self.agenda.epoch_from(self.agenda.now + seconds)
        self.agenda.at(time, Phase.RELEASE, self._stop_waiting_for_repair, life, life.stint)

    def settle(self, life: Life) -> None:
        life.settle(self.agenda.now, self.scene.ready_at)

    def _seat(self, life: Life, seats: Sequence[Seat], replicas: Sequence[HeldReplica | None]) -> None:
        state, nodes = life.state, self.scene.instance.nodes
        self.settle(life)
        life.seats, life.gpu_type = seats, self._speeds.gpu_type(seats)
        life.gpus = sum(seat.gpus for seat in seats)
        life.price = sum(seat.part * nodes[seat.node].price for seat in seats) / HOUR
        life.runtimes = self._speeds.runtimes(life, len(replicas))
        state.replicas, state.nodes = tuple(replicas), tuple(seat.node for seat in seats)
        state.pace, state.caution = life.runtimes[0], self.scene.caution(state.job, life.gpu_type)
        self.scene.pending.pop(state.name, None)
        self.scene.running[state.name] = state
        self.active.add(state.name)
        for seat in seats:
            self.scene.residents[seat.node][state.name] = state
            self.fleet.launch(seat.node)
            self.fleet.count(seat, 1)
        self._pace_neighbours(life, seats)

    def _begin(self, life: Life, stint: int, egress: float) -> None:
        if life.stint != stint:
            return
        life.restarts += life.state.has_started
        life.state.has_started = True
        life.start = self.agenda.now if life.start is None else life.start
        life.cost += egress
        self.egress += egress
        if life.endless:
            self.active.discard(life.state.name)

    def _pace(self, life: Life) -> None:
        """A gang goes at the pace of its most crowded replica."""
        state, room = life.state, self._room
        self.settle(life)
        shares = (seat for seat in life.seats if 0 < seat.gpus < 1)
        crowding = max((self._speeds.crowding(seat, room.neighbours(seat)) for seat in shares), default=1.0)
        state.pace, life.true_pace = crowding * life.runtimes[0], crowding * life.runtimes[1]
        due = math.inf if life.endless else instant(state.works_from + max(0.0, 1 - life.true_done) * life.true_pace)
        if due != life.due:
            life.due = due
            self.agenda.at(due, Phase.END, self._end_if_due, life)

    def _pace_neighbours(self, life: Life, seats: Iterable[Seat]) -> None:
        for name in dict.fromkeys(other.job.name for seat in seats for other in self._room.neighbours(seat)):
            if self.lives[name] is not life and self.lives[name].seats:
                self._pace(self.lives[name])

    def _end_if_due(self, life: Life) -> None:
        now = self.agenda.now
        if life.due > now:
            return
        if life.state.starts_at == now and life.start is None:  # it takes no time, so let its node boot first
            self.agenda.at(now, Phase.JOB, self._end_if_due, life)
            return
        self.unseat(life)
        self._end(life)
        self.scene.ended.append(life.state)

    def _end(self, life: Life) -> None:
        life.end = self.agenda.now
        self.counts["done"] += 1
        self.agenda.changed = True

    def _lose_node(self, node: int) -> None:
        patience = self.scene.instance.replay.repair_within
        for state in list(self.scene.residents[node].values()):
            life, started = self.lives[state.name], state.starts_at <= self.agenda.now
            self.counts["interrupted_jobs"] += started
            name = self.scene.instance.nodes[node].name
            survivors = [None if each is None or each.node == name else each for each in state.replicas]
            self.stop(life)
            if patience and started and any(survivors) and life.abandoned is None:
                self._seat(life, self.take(life, survivors, force=True), survivors)
                state.starts_at = self.agenda.now
                self.await_repair(life, patience)

    def _stop_waiting_for_repair(self, life: Life, stint: int) -> None:
        if life.stint == stint:
            self.stop(life)
