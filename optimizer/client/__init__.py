"""A `berth serve` from Python: `Client("http://localhost:8080").solve("epoch.yaml")`."""

from optimizer.client.calls import Client
from optimizer.client.connection import ServiceError

__all__ = ["Client", "ServiceError"]
