"""What follows from an instance alone, before anything is decided. Times here are in hours."""

from formulations.standing.admission import Refusal, Suitable
from formulations.standing.basis import Change
from formulations.standing.cluster import Cluster, Kind
from formulations.standing.epoch import Standing, standing
from formulations.standing.loads import Seat
from formulations.standing.ranks import Rank, Tier
from formulations.standing.shapes import Role, Shape

__all__ = [
    "Change",
    "Cluster",
    "Kind",
    "Rank",
    "Refusal",
    "Role",
    "Seat",
    "Shape",
    "Standing",
    "Suitable",
    "Tier",
    "standing",
]
