"""What the routes of policies take and give."""

from typing import Annotated, Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from api.http.policies.known import ACTIVE
from instances.documents import read_as
from instances.errors import Flaw, InputError
from instances.policy_differences import Difference
from instances.policy_files import parse_policy, to_policy
from instances.store.records import PolicyChange, PolicyVersion
from instances.validation import validated

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"
REFERENCE = rf"({NAME})(?:@([1-9][0-9]{{0,8}}))?"
MAX_BYTES = 16_384  # the server's own process reads these bodies
_GZIP = b"\x1f\x8b"


def _checked(given: object) -> dict[str, Any]:
    policy = parse_policy(given.encode(errors="replace")) if isinstance(given, str) else to_policy(given)
    return policy.to_document()


def _usable(name: str) -> str:
    if name == ACTIVE:
        raise ValueError("is kept for whichever policy is active")
    return name


Name = Annotated[str, Field(pattern=f"^{NAME}$"), AfterValidator(_usable)]
Note = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$", description="Why, in a line.")]
Expected = Annotated[
    int | None, Field(ge=0, description="Refuse unless this is the latest version. 0 stands for a new name.")
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class _WithPolicy(_Body):
    policy: Any = Field(description="What an instance has under `policy`, or the text of a policy file.")

    def document(self) -> dict[str, Any]:
        try:
            return _checked(self.policy)
        except InputError as error:
            raise InputError(flaw.under("policy") for flaw in error.flaws) from error


class Edit(_WithPolicy):
    note: Note = ""
    expected_version: Expected = None


class RollBack(_Body):
    version: int = Field(ge=1, description="The version to go back to.")
    note: Note = ""
    expected_version: Expected = None


class Activation(_Body):
    name: Name


class PreviewRequest(_WithPolicy):
    epochs: int = Field(default=5, ge=1, le=50, description="How many of the latest distinct epochs to solve again.")
    seconds: float = Field(default=1.0, gt=0, description="The time limit of each solve. An epoch takes two.")


class PolicyList(BaseModel):
    policies: list[PolicyVersion] = Field(description="The latest version of each, by name.")
    active: str | None


class Revision(PolicyVersion):
    differences: list[Difference] = Field(description="From the version before.")


class History(BaseModel):
    versions: list[Revision]
    next: str | None = Field(description="Give it as `before` for older ones.")


class ChangeLog(BaseModel):
    changes: list[PolicyChange]
    next: str | None = Field(description="Give it as `before` for older ones.")


class Active(BaseModel):
    active: PolicyVersion | None


Body = TypeVar("Body", bound=_Body)


async def read(request: Request, model: type[Body]) -> Body:
    """JSON or YAML, whatever the content type says."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BYTES:
            raise HTTPException(413, f"the body is larger than {MAX_BYTES:,} bytes, which no policy needs")
    if body.startswith(_GZIP):
        raise InputError([Flaw("body", "is gzipped, and this route takes plain JSON or YAML")])
    return await run_in_threadpool(read_as, lambda document: validated(model, document), body)


def described(model: type[_Body]) -> dict[str, Any]:
    """For OpenAPI. The policy's schema is among the components already, as part of an instance's."""
    schema = model.model_json_schema()
    if "policy" in model.model_fields:
        schema["properties"]["policy"]["anyOf"] = [{"$ref": "#/components/schemas/Policy"}, {"type": "string"}]
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
