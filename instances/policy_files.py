"""A policy in a file of its own, and laying it over an instance's."""

from pathlib import Path
from typing import Any

from instances.decoding import read_file
from instances.documents import read_as
from instances.errors import InputError, from_source
from instances.instance import Instance
from instances.policy import Case, Policy, joined_limits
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
    return read_as(to_policy, data)


def to_policy(document: object) -> Policy:
    if isinstance(document, dict):
        if other := next((kind for key, kind in _OTHER_DOCUMENTS.items() if key in document), None):
            raise InputError(f"is {other}, not a policy")
        if "policy" in document:
            return validated(Instance, document).policy
    return validated(Policy, document)


def policy_document(policy: Policy) -> dict[str, Any]:
    """The trade that a policy makes: its ranking, weights, ratio limits and cases. The rest is left to each epoch."""
    ratios = {name: each.model_dump(exclude={"at_most"}) for name, each in policy.ratio_limits.items()}
    cases = {"when": policy.to_document()["when"]} if policy.when else {}
    return {"ranking": list(policy.ranking), "weights": dict(policy.weights), "limits": ratios, **cases}


def save_policy(path: str | Path, policy: Policy) -> None:
    """Write its `policy_document`, in the format that the name says."""
    save(path, Policy.model_validate(policy_document(policy)))


def with_policy(instance: Instance, policy: Policy) -> Instance:
    """The instance with the fields that `policy` was given in place of its own. Weights and limits go name by name.

    Ratio limits belong together, so a policy that has `limits` replaces them all. It never lifts an absolute limit,
    except by giving another. Its `when` replaces the instance's; without one, what it gives holds in every case.
    """
    return instance.model_copy(update={"policy": laid_over(instance.policy, policy)})


def laid_over(own: Policy, policy: Policy) -> Policy:
    given = {name: getattr(policy, name) for name in policy.model_fields_set}
    given["weights"] = own.weights.model_copy(update=policy.weights.model_dump(exclude_unset=True))
    if "limits" in given:
        given["limits"] = joined_limits(own.absolute_limits | policy.absolute_limits, policy.ratio_limits)
    if own.when and "when" not in given:
        given["when"] = tuple(_overruled(case, policy) for case in own.when)
    return own.model_copy(update=given)


def _overruled(case: Case, policy: Policy) -> Case:
    given, weighed = policy.model_fields_set, policy.weights.model_fields_set
    fields = dict(case) | dict.fromkeys(given & {"ranking", "wait", "idle"})
    fields["weights"] = {name: weight for name, weight in case.weights.items() if name not in weighed}
    if "limits" in given:
        fields["limits"] = {k: cap for k, cap in case.absolute_limits.items() if k not in policy.absolute_limits}
    return Case(**{name: value for name, value in fields.items() if value != Case.model_fields[name].default})


def in_its_case(instance: Instance) -> Instance:
    """Held to the case that applies now, for trials that change its nodes or jobs and must be scored alike."""
    return instance.model_copy(update={"policy": instance.policy_in_force}) if instance.policy.when else instance
