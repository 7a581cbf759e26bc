"""Carries out a scheduler's decisions, and refuses those that cannot be."""

from collections import Counter
from collections.abc import Sequence

from instances.errors import quote
from instances.jobs import HeldReplica
from instances.plan import Decisions, Placement, Plan, Replica
from optimizer.replay.engine.gangs import Gangs
from optimizer.replay.engine.life import Life
from optimizer.replay.engine.room import RefusedError, Seat
from optimizer.replay.scene import Scene


def apply(gangs: Gangs, decisions: Decisions) -> None:
    """All that leave do so before any starts, so two jobs can swap places. Stopping a job takes no time."""
    _check(gangs.scene, decisions)
    lives, scene = gangs.lives, gangs.scene
    for entry in (*decisions.moves, *decisions.resizes):
        if lives[entry.job].gets_nowhere:
            raise RefusedError(f"{quote(entry.job)} is restarted again and again before it saves any work")
    for name in decisions.launches:
        if scene.usable[node := _node(scene, name)]:
            gangs.fleet.launch(node)
    placements = [each for each in decisions.placements if not _is_there(lives[each.job], each.replicas)]
    resizes = [(each, lives[each.job].state.replicas) for each in decisions.resizes if not _put_off(gangs, each)]
    for waiting in decisions.waiting if isinstance(decisions, Plan) else ():
        if waiting.job in scene.running:  # a promise that the plan does not keep
            gangs.stop(lives[waiting.job])
    for eviction in decisions.evictions:
        gangs.stop(lives[eviction.job])
        gangs.counts["evictions"] += 1
    for entry in (*placements, *decisions.moves, *(entry for entry, _ in resizes)):
        if entry.job in scene.running:
            gangs.unseat(lives[entry.job])
    kept = [gangs.take(lives[entry.job], _stayers(before, entry), force=True) for entry, before in resizes]
    for (entry, before), stayers in zip(resizes, kept, strict=True):
        _resize(gangs, lives[entry.job], entry, before, stayers)
    for entry in decisions.moves:
        lives[entry.job].lose_unsaved_work()
        gangs.counts["moves"] += 1
    for entry in (*decisions.moves, *placements):
        place(gangs, lives[entry.job], entry.replicas)
    for name in decisions.releases:
        gangs.fleet.release(_node(scene, name))
    gangs.agenda.changed |= bool(decisions.moves or resizes)  # limits on one plan may have left more to do


def place(gangs: Gangs, life: Life, replicas: Sequence[Replica | HeldReplica]) -> None:
    seats = _new_seats(gangs, life, replicas)
    gangs.start(life, seats, seats)


def _new_seats(gangs: Gangs, life: Life, replicas: Sequence[Replica | HeldReplica | None]) -> list[Seat]:
    scene, job = gangs.scene, life.state.job
    gpu_types = set()
    for demand, replica in zip(job.demands_by_rank(len(replicas)), replicas, strict=True):
        if replica is not None:
            if not scene.usable[node := _node(scene, replica.node)]:
                raise RefusedError(f"{quote(job.name)} is put on {quote(replica.node)}, which takes no new work")
            if demand.uses_gpus:
                gpu_types.add(scene.instance.nodes[node].gpu_type)
    if len(gpu_types) > 1:
        raise RefusedError(f"{quote(job.name)} is put on more than one GPU type")
    if isinstance(job.runtime, dict) and not gpu_types <= job.runtime.keys():
        raise RefusedError(f"{quote(job.name)} is put on a GPU type that its runtime omits")
    return gangs.take(life, replicas)


def _resize(
    gangs: Gangs, life: Life, entry: Placement, before: Sequence[HeldReplica | None], stayers: Sequence[Seat]
) -> None:
    """A job saves its work before it changes size. A damaged one has lost what it had not saved already."""
    staying = _stayers(before, entry)
    newcomers = _new_seats(
        gangs, life, [None if old else new for old, new in zip(staying, entry.replicas, strict=True)]
    )
    old, new = iter(stayers), iter(newcomers)
    life.save_and_stop()
    gangs.counts["resizes" if all(before) else "repairs"] += 1
    gangs.start(life, [next(old if each else new) for each in staying], newcomers)


def _stayers(before: Sequence[HeldReplica | None], entry: Placement) -> list[HeldReplica | None]:
    """By rank after a resize: the replica that is there already, if there is one."""
    padded = (*before, *[None] * len(entry.replicas))
    return [old if old and old.node == new.node else None for old, new in zip(padded, entry.replicas, strict=False)]


def _put_off(gangs: Gangs, resize: Placement) -> bool:
    """A job does not stand still for a boot: the nodes are launched, and the scheduler is asked again after it."""
    scene, life = gangs.scene, gangs.lives[resize.job]
    nodes = [_node(scene, replica.node) for replica in resize.replicas]
    if not (wait := max(map(scene.boot_left, nodes))):
        return False
    for node in nodes:
        if scene.usable[node]:
            gangs.fleet.launch(node)
    if not all(life.state.replicas):
        gangs.await_repair(life, wait)
    return True


def _is_there(life: Life, replicas: Sequence[Replica]) -> bool:
    """A plan states again the promises that it keeps."""
    held = life.state.replicas
    return len(held) == len(replicas) and all(
        old and old.node == new.node and new.gpus in ((), old.gpus) for old, new in zip(held, replicas, strict=True)
    )


def _node(scene: Scene, name: str) -> int:
    if name not in scene.node_index:
        raise RefusedError(f"there is no node {quote(name)}")
    return scene.node_index[name]


def _check(scene: Scene, decisions: Decisions) -> None:
    changed = [each.job for each in decisions.evictions] + [each.job for each in (*decisions.moves, *decisions.resizes)]
    placed = [each.job for each in decisions.placements]
    for name, times in Counter(changed + placed).items():
        if times > 1:
            raise RefusedError(f"{quote(name)} is listed {times} times")
    for name in changed:
        if name not in scene.running:
            raise RefusedError(f"{quote(name)} is not running")
    for name in placed:
        if name not in scene.pending and not (name in scene.running and scene.running[name].starts_at > scene.now):
            raise RefusedError(f"{quote(name)} is not pending")
    for entry in (*decisions.placements, *decisions.moves, *decisions.resizes):
        job = (scene.pending.get(entry.job) or scene.running[entry.job]).job
        if len(entry.replicas) not in (job.elastic.sizes if job.elastic else (job.replicas,)):
            raise RefusedError(f"{quote(job.name)} cannot run with {len(entry.replicas)} replicas")
