"""The cheapest machines to add to a cluster so that an epoch meets a target."""

from optimizer.whatif.sizing.results import Purchase, Sizing
from optimizer.whatif.sizing.search import size

__all__ = ["Purchase", "Sizing", "size"]
