"""The preview, as a worker runs it."""

from collections.abc import Sequence
from typing import Any

from api.http.pool.context import Context
from instances.policy_files import to_policy
from instances.reading import parse
from optimizer.previewing import Comparison, Preview, compare, summed


def preview(context: Context, policy: dict[str, Any], seconds: float, ids: Sequence[str], *packed: bytes) -> Preview:
    candidate, comparisons = to_policy(policy), list[Comparison]()
    for id, instance in zip(ids, packed, strict=True):
        context.progress({"done": len(comparisons), "total": len(ids)})
        if (comparison := compare(parse(instance), candidate, seconds, context.stop)) is None:
            break
        comparisons.append(comparison.model_copy(update={"epoch": id}))
    context.progress({"done": len(comparisons), "total": len(ids)})
    return summed(comparisons, len(ids))
