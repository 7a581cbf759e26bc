"""What follows from an instance alone, before anything is decided. Times here are in hours."""

from formulations.standing.admission import Refusal, Suitable
from formulations.standing.cluster import Cluster, Kind
from formulations.standing.epoch import Standing, standing
from formulations.standing.ranks import Rank, Tier
from formulations.standing.shapes import Role, Shape

__all__ = ["Cluster", "Kind", "Rank", "Refusal", "Role", "Shape", "Standing", "Suitable", "Tier", "standing"]
