"""An answer is the document that the command line gives, with the warnings that the command line prints."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from pydantic_core import to_json

from instances.front import Front
from instances.plan import Plan
from optimizer.explain import Explanation
from optimizer.report.verdict import CheckResult


class _Warned(BaseModel):
    warnings: tuple[str, ...] = Field(
        default=(), description="What is legal in the instance but probably a mistake. Absent if there is nothing."
    )


class SolveAnswer(_Warned, Plan):
    """The plan."""


class ParetoAnswer(_Warned, Front):
    """The front."""


class CheckAnswer(_Warned, CheckResult):
    """The verdict. Its figures are the true ones, and are null for a front, or a plan that breaks a rule."""


class ExplainAnswer(_Warned, Explanation):
    """The explanation."""


def written(document: bytes, warnings: Sequence[str]) -> bytes:
    return b'%s,"warnings":%s}' % (document.removesuffix(b"}"), to_json(warnings)) if warnings else document
