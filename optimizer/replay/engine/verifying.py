"""The whole checker, on one epoch of a replay."""

from formulations.checker import InvalidPlanError, check, evaluate
from formulations.lowering.decisions import reservation_of
from formulations.standing import standing
from instances.instance import Instance
from instances.plan import Decisions, Placement, Plan, Replica
from optimizer.replay.scene import Scene


def verify(epoch: Instance, decisions: Decisions, scene: Scene) -> None:
    """Raises `InvalidPlanError`. `epoch` is from before the decisions were carried out, and `scene` from after."""
    if not (isinstance(decisions, Plan) and decisions.instance == epoch.digest):
        evaluate(epoch, _spelled_out(epoch, decisions, scene))
    elif faults := check(epoch, decisions).faults:
        raise InvalidPlanError(faults)


def _spelled_out(epoch: Instance, decisions: Decisions, scene: Scene) -> Decisions:
    """With what a scheduler may leave out: devices, roles, standing promises, launches and the reservation."""

    def as_seated(entry: Placement) -> Placement:
        held = scene.running[entry.job].replicas
        if entry.replicas and [each and each.node for each in held] != [each.node for each in entry.replicas]:
            return entry  # a resize that waits for a boot
        return entry.model_copy(update={"replicas": tuple(Replica(**dict(each)) for each in held if each)})

    listed = {entry.job: entry for entry in decisions.placements}
    promises = (Placement(job=name, replicas=()) for name in standing(epoch).kept if name not in listed)
    placements, moves = tuple(map(as_seated, (*listed.values(), *promises))), tuple(map(as_seated, decisions.moves))
    used = dict.fromkeys(each.node for entry in (*placements, *moves, *decisions.resizes) for each in entry.replicas)
    launches = tuple(name for name in used if epoch.nodes_by_name[name].state == "launchable")
    resizes = tuple(map(as_seated, decisions.resizes))
    spelled = {"placements": placements, "moves": moves, "resizes": resizes, "launches": launches}
    if (reserved := standing(epoch).reserved) and reserved.job.name not in listed and not decisions.reservations:
        decisions = decisions.model_copy(update={"reservations": (reservation_of(reserved),)})
    return decisions.model_copy(update=spelled)
