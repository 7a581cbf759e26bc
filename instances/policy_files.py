"""A policy in a file of its own, and laying it over an instance's."""

from pathlib import Path
from typing import Any

from instances.decoding import decode, read_file
from instances.errors import InputError, from_source
from instances.instance import Instance
from instances.policy import Limit, Policy, RatioLimit
from instances.presets import located
from instances.validation import validated
from instances.writing import save

_OTHER_DOCUMENTS = {"plans": "a front", "placements": "a plan", "nodes": "an instance", "jobs": "an instance"}


def load_policy(path: str | Path) -> Policy:
    """Read a JSON or YAML file that holds what an instance has under `policy`, with or without that key.

    A string may also be a preset's name.
    """
    with from_source(path):
        return parse_policy(read_file(located(path) if isinstance(path, str) else path))


def parse_policy(data: bytes) -> Policy:
    return to_policy(decode(data))


def to_policy(document: object) -> Policy:
    if isinstance(document, dict):
        if other := next((kind for key, kind in _OTHER_DOCUMENTS.items() if key in document), None):
            raise InputError(f"is {other}, not a policy")
        if "policy" in document:
            return validated(Instance, document).policy
    return validated(Policy, document)


def policy_document(policy: Policy) -> dict[str, Any]:
    """The trade that a policy makes: its ranking, weights and ratio limits. The rest is left to each epoch."""
    ratios = {name: each.model_dump(exclude={"at_most"}) for name, each in policy.ratio_limits.items()}
    return {"ranking": list(policy.ranking), "weights": dict(policy.weights), "limits": ratios}


def save_policy(path: str | Path, policy: Policy) -> None:
    """Write its `policy_document`, in the format that the name says."""
    save(path, Policy.model_validate(policy_document(policy)))


def with_policy(instance: Instance, policy: Policy) -> Instance:
    """The instance with the fields that `policy` was given in place of its own. Weights and limits go name by name.

    Ratio limits belong together, so a policy that has `limits` replaces them all. It never lifts an absolute limit,
    except by giving another.
    """
    own, given = instance.policy, {name: getattr(policy, name) for name in policy.model_fields_set}
    given["weights"] = own.weights.model_copy(update=policy.weights.model_dump(exclude_unset=True))
    if "limits" in given:
        given["limits"] = joined_limits(own.absolute_limits | policy.absolute_limits, policy.ratio_limits)
    return instance.model_copy(update={"policy": own.model_copy(update=given)})


def joined_limits(absolute: dict[str, float], ratios: dict[str, RatioLimit]) -> dict[str, Limit]:
    """As `Policy.limits` holds them."""
    return absolute | {name: each.model_copy(update={"at_most": absolute.get(name)}) for name, each in ratios.items()}
