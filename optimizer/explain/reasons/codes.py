"""The codes of reasons. Users match on them, so none is ever renamed."""

from enum import StrEnum
from typing import Any

from instances.bulk import assembled
from instances.plan import Reason


class Code(StrEnum):
    NO_MATCHING_NODE = "no_matching_node"
    REPLICA_TOO_LARGE = "replica_too_large"
    GANG_TOO_LARGE = "gang_too_large"
    OVER_QUOTA = "over_quota"
    NO_ROOM = "no_room"
    SHARING_RULE = "sharing_rule"
    PLACEMENT_RULE = "placement_rule"
    HELD_BY_RESERVATION = "held_by_reservation"
    MAY_NOT_PREEMPT = "may_not_preempt"
    OVER_BUDGET = "over_budget"
    OVER_LIMIT = "over_limit"
    NOT_WORTH_IT = "not_worth_it"
    OUT_OF_TIME = "out_of_time"

    def because(self, message: str, **details: Any) -> Reason:
        """Details that are None are left out."""
        given = {name: value for name, value in details.items() if value is not None}
        return assembled(Reason, code=self.value, message=message, details=given)
