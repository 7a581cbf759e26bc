"""Rebalancer's local search, as a program for the Python that has it. It imports nothing of Berth's.

    python rebalancer_search.py TASK RESULT

A container is a device where jobs share devices, and otherwise a node. A job of several GPUs sits in one device and
counts against every aligned block of devices around it, up to its own size, which keeps the rest of its block empty.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

from rebalancer import ProblemSolver

_QUEUE = "queue"
_DEVICE = 1000
_NEVER_UPLOAD = 3  # the wheel takes the policy's number, but not its name
_MOVES = [{"singleRandomBatchesMoveTypeSpec": {}}, {"swapMoveTypeSpec": {"greedyOnSrc": True, "greedyOnDst": True}}]


def search(task: dict[str, Any]) -> dict[str, tuple[int, int]]:
    """The node and the device of each job that it places."""
    jobs, nodes, by_device = task["jobs"], task["nodes"], task["by_device"]
    slots = {
        f"{index}.{device}": (index, device)
        for index, node in enumerate(nodes)
        for device in range(max(node["has"]["gpus"] // _DEVICE, 1) if by_device else 1)
    }
    solver = ProblemSolver(service_name="benchmarks", service_scope="placement")
    solver.disable_scuba_logging()
    solver.set_manifold_backup_params({"uploadPolicy": _NEVER_UPLOAD})
    solver.set_log_level("ERR")
    solver.set_object_name("job")
    solver.set_container_name("slot")
    solver.set_assignment({_QUEUE: list(jobs)} | {slot: [] for slot in slots})

    def limit(dimension: str, scope: str, needs: dict[str, float], room: dict[str, float]) -> None:
        solver.add_object_dimension(dimension, needs)
        solver.add_scope_dimension(dimension, scope, room)
        solver.add_constraint({"capacitySpec": {"name": dimension, "scope": scope, "dimension": dimension}})

    solver.add_scope("node", {slot: str(node) for slot, (node, _) in slots.items()})
    for width in task["blocks"]:
        block_of = {slot: f"{node}.{device // width}.{width}" for slot, (node, device) in slots.items()}
        room: dict[str, float] = {}
        for block in block_of.values():
            room[block] = room.get(block, 0) + _DEVICE
        solver.add_scope(f"by{width}", block_of)
        needs = {name: min(job["needs"]["gpus"], width * _DEVICE) for name, job in jobs.items()}
        limit(f"gpus_by{width}", f"by{width}", needs, room)
    for resource in nodes[0]["has"]:
        needs = {name: job["needs"][resource] for name, job in jobs.items()}
        limit(resource, "node", needs, {str(index): node["has"][resource] for index, node in enumerate(nodes)})
    if barred := [{"object": name, "scopeItems": job["barred"]} for name, job in jobs.items() if job["barred"]]:
        solver.add_scope("type", {slot: nodes[node]["type"] for slot, (node, _) in slots.items()})
        solver.add_constraint({"avoidAssignmentsSpec": {"name": "barred", "scope": "type", "assignments": barred}})

    for dimension in ("weight", "turn"):
        solver.add_object_dimension(dimension, {name: job[dimension] for name, job in jobs.items()})
    solver.add_goal({"toFreeSpec": {"name": "waiting", "containers": [_QUEUE], "dimension": "weight"}})
    if task["tie_breaks"]:
        solver.add_goal_boundary()
        solver.add_goal({"minimizeSquaresSpec": {"name": "even_cpu", "scope": "node", "dimension": "cpu"}})
        if by_device:
            solver.add_goal({"minimizeSquaresSpec": {"name": "full", "scope": "by1", "dimension": "gpus_by1"}}, -1.0)
    settings = {"solveTime": task["seconds"], "objectOrderingDimension": "turn", "moveTypeList": _MOVES}
    solver.add_solver({"localSearchSolverSpec": settings})
    return {name: slots[slot] for name, slot in solver.solve()["assignment"].items() if slot != _QUEUE}


if __name__ == "__main__":
    began = time.monotonic()
    places = search(json.loads(Path(sys.argv[1]).read_bytes()))
    Path(sys.argv[2]).write_text(json.dumps({"places": places, "seconds": time.monotonic() - began}))
