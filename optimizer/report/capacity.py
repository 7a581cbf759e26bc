"""How full the cluster is before and after the plan, and the nodes that come and go."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from formulations.standing import Standing
from instances.cluster import Node
from instances.plan import Plan
from optimizer.report.jobs import Located, gpus_held, located_after, located_before
from optimizer.report.layout import MAX_GROUPS, Row, grouped, left_out, section, table
from optimizer.report.words import counted, duration, money, number, roughly, some


def launches(standing: Standing, plan: Plan) -> RenderableType | None:
    return _node_changes("Launches", [standing.instance.nodes_by_name[name] for name in plan.launches])


def releases(standing: Standing, plan: Plan) -> RenderableType | None:
    return _node_changes("Releases", [standing.instance.nodes_by_name[name] for name in plan.releases])


def _node_changes(title: str, nodes: Sequence[Node]) -> RenderableType | None:
    if not nodes:
        return None
    groups = grouped(nodes, lambda node: (_hardware(node), node.boot_time * (node.state == "launchable")))
    rows = [
        (
            some([node.name for node in like], 1),
            hardware,
            duration(boot_time) if boot_time else "",
            money(sum(node.price for node in like)),
        )
        for (hardware, boot_time), like in groups.items()
    ]
    hidden = sum(map(len, list(groups.values())[MAX_GROUPS:]))
    headings = ("nodes", "each", "ready in", "price/h in all")
    return section(title, table(headings, rows[:MAX_GROUPS], numeric=headings[2:]), left_out(hidden))


def _hardware(node: Node) -> str:
    main = f"{node.gpus} × {node.gpu_type or 'GPU'}" if node.gpus else counted(node.cpu, "core")
    return f"{main}, spot" if node.spot else main


def usage(standing: Standing, plan: Plan) -> RenderableType | None:
    """Over the nodes that are there after the plan, or were before it: those never launched are left out."""
    launched = set(plan.launches)
    nodes = [node for node in standing.instance.nodes if node.state != "launchable" or node.name in launched]
    if not nodes:
        return None
    before, after = _load(standing, located_before(standing)), _load(standing, located_after(standing, plan))
    by_type = grouped(nodes, lambda node: (node.gpu_type or "unnamed") if node.gpus else "no GPUs")
    largest = sorted(by_type.items(), key=lambda entry: -sum(node.gpus for node in entry[1]))
    rows = [_usage_row(name, like, before, after) for name, like in largest[:MAX_GROUPS]]
    if len(by_type) > 1:
        rows.append(_usage_row("all", nodes, before, after))
    headings = ("type", "nodes in use", "GPUs in use", "of", "full", "price/h in use")
    return section("Cluster, before → after", table(headings, rows, numeric=headings[1:]))


def _load(standing: Standing, located: Located) -> Mapping[str, float]:
    """The GPUs taken on each node that holds a replica."""
    taken: dict[str, float] = Counter()  # type: ignore[assignment]
    for name, replicas in located.items():
        for node, gpus in gpus_held(standing, standing.jobs[name], replicas):
            taken[node] += gpus
    return taken


def _usage_row(name: str, nodes: Sequence[Node], *loads: Mapping[str, float]) -> Row:
    used = [[node for node in nodes if node.name in load] for load in loads]
    taken = [sum(load.get(node.name, 0) for node in nodes) for load in loads]
    prices = [sum(node.price for node in some_nodes) for some_nodes in used]
    gpus = sum(node.gpus for node in nodes)
    return (
        name,
        " → ".join(number(len(some_nodes)) for some_nodes in used),
        " → ".join(number(roughly(amount)) for amount in taken) if gpus else "",
        number(gpus) if gpus else "",
        f"{taken[-1] / gpus:.0%}" if gpus else "",
        " → ".join(number(round(price)) if max(prices) >= 100 else money(price) for price in prices) * any(prices),
    )
