"""Berth from Python: `solve(load("epoch.yaml"))`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from instances.errors import InputError
    from instances.importers.prices import read_prices
    from instances.importers.worksheets import read_tables
    from instances.reading import load
    from optimizer.batches import Runner
    from optimizer.client import Client, ServiceError
    from optimizer.fronts.adoption import adopt
    from optimizer.fronts.finding import pareto
    from optimizer.fronts.for_pymoo import pymoo_problem
    from optimizer.learn.appraising import learn_runtimes
    from optimizer.learn.filling import with_predictions
    from optimizer.learn.runtimes import load_model
    from optimizer.learn.tuning import tune
    from optimizer.replay.comparing import compare_replays
    from optimizer.replay.replaying import simulate
    from optimizer.solving import LimitError, solve
    from optimizer.whatif.comparing import whatif
    from optimizer.whatif.sizing import size
    from optimizer.whatif.sweeping import sweep, sweep_replays
    from optimizer.whatif.worth import gpu_worth

__all__ = [
    "Client",
    "InputError",
    "LimitError",
    "Runner",
    "ServiceError",
    "adopt",
    "compare_replays",
    "gpu_worth",
    "learn_runtimes",
    "load",
    "load_model",
    "pareto",
    "pymoo_problem",
    "read_prices",
    "read_tables",
    "simulate",
    "size",
    "solve",
    "sweep",
    "sweep_replays",
    "tune",
    "whatif",
    "with_predictions",
]

# Imported on first use, so that commands which solve nothing don't wait for the compiler to load.
_HOMES = {
    "Client": "optimizer.client",
    "ServiceError": "optimizer.client",
    "InputError": "instances.errors",
    "Runner": "optimizer.batches",
    "simulate": "optimizer.replay.replaying",
    "compare_replays": "optimizer.replay.comparing",
    "tune": "optimizer.learn.tuning",
    "sweep": "optimizer.whatif.sweeping",
    "sweep_replays": "optimizer.whatif.sweeping",
    "size": "optimizer.whatif.sizing",
    "gpu_worth": "optimizer.whatif.worth",
    "read_prices": "instances.importers.prices",
    "read_tables": "instances.importers.worksheets",
    "load": "instances.reading",
    "learn_runtimes": "optimizer.learn.appraising",
    "load_model": "optimizer.learn.runtimes",
    "with_predictions": "optimizer.learn.filling",
    "adopt": "optimizer.fronts.adoption",
    "pareto": "optimizer.fronts.finding",
    "pymoo_problem": "optimizer.fronts.for_pymoo",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "whatif":  # a package that can be called: see there
        return import_module("optimizer.whatif")
    return getattr(import_module(_HOMES.get(name, "optimizer.solving")), name)
