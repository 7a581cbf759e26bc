"""The data of a plan's page. What only one node needs is left for when it is asked for."""

from typing import Any

from formulations.standing import standing
from instances.collector import collector_paused
from instances.errors import InputError, quote
from instances.instance import Instance
from instances.plan import Plan
from optimizer.report import figures, summary
from optimizer.report.plan.cluster import cluster, in_order
from optimizer.report.plan.node import node_view
from optimizer.report.plan.roll import roll
from optimizer.report.plan.tenants import tenants
from optimizer.report.verdict import unmet_limit


class PlanView:
    def __init__(self, instance: Instance, plan: Plan) -> None:
        self.instance, self.plan = instance, plan
        with collector_paused():
            self._standing = standing(instance)
            self._tenants = tenants(self._standing, plan)

    def whole(self) -> dict[str, Any]:
        with collector_paused():
            nodes = in_order(self.instance)
            return {
                "verdict": self._verdict,
                "cluster": cluster(self.instance, self.plan, nodes, self._tenants),
                "jobs": roll(self._standing, self.plan, {node.name: at for at, node in enumerate(nodes)}),
            }

    def node(self, name: str) -> dict[str, Any]:
        if name not in self.instance.nodes_by_name:
            raise InputError(f"node: {quote(name)} is not in the instance")
        return node_view(self.instance.nodes_by_name[name], self._tenants.get(name, []))

    @property
    def _verdict(self) -> dict[str, Any]:
        epoch, plan = self._standing, self.plan
        return {
            "outcome": " ".join(summary.outcome(epoch, plan)),
            "optimal": plan.status == "optimal",
            "status": summary.status(plan).plain,
            "unmet": list(map(unmet_limit, plan.unmet_limits)),
            "proof": [
                *figures.proved(epoch, plan),
                *summary.case(plan),
                *(summary.ratio_limit(each).plain for each in plan.ratio_limits),
            ],
            "objectives": [list(map(str, row)) for row in figures.objective_rows(epoch, plan)],
        }
