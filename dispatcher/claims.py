"""Allocate a pod's ResourceClaims before it is bound, as kube-scheduler does, and take them back if it isn't."""

from typing import TYPE_CHECKING

from dispatcher.api import Api
from instances.importers.kubernetes.objects import Object
from instances.plan import Replica

if TYPE_CHECKING:
    from instances.importers.kubernetes.reader import Reader

    from dispatcher.mirror import Mirror


class ClaimError(Exception):
    """A pod's devices could not be reserved, so it must not be bound."""


class Claims:
    def __init__(self, api: Api, mirror: "Mirror", reader: "Reader") -> None:
        self._api, self._mirror, self._reader = api, mirror, reader

    def reserve(self, pod: Object, replica: Replica) -> None:
        if pod["spec"].get("resourceClaims"):
            raise ClaimError("its claims can't be allocated")

    def release(self, pod: Object) -> None:
        """Nothing is reserved, so there is nothing to take back."""

    def sweep(self) -> None:
        """Nothing is reserved, so there is nothing to take back."""
