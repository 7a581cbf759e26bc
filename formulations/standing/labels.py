"""Matching on labels and taints."""

from collections.abc import Iterable, Sequence

from instances.selectors import Expression, Preference, Taint, Toleration


def matches(expressions: Iterable[Expression], labels: dict[str, str]) -> bool:
    return all(expression.holds(labels) for expression in expressions)


def matches_any(alternatives: Sequence[Iterable[Expression]], labels: dict[str, str]) -> bool:
    """A node affinity. One with no alternatives asks nothing."""
    return not alternatives or any(matches(expressions, labels) for expressions in alternatives)


def tolerated(taints: Iterable[Taint], tolerations: Sequence[Toleration]) -> bool:
    return all(any(toleration.tolerates(taint) for toleration in tolerations) for taint in taints if taint.forbids)


def preferences_missed(preferences: Iterable[Preference], labels: dict[str, str]) -> float:
    return sum(preference.weight for preference in preferences if not matches(preference.match, labels))
