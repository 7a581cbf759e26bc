"""The service's model of run times, for the requests that ask for it."""

from fastapi import Request

from instances.errors import Flaw, InputError


def model_for(request: Request, learned: bool) -> bytes | None:
    """It is the caller's choice, since a plan made with a model fails the check against the instance as it was sent."""
    model: bytes | None = request.app.state.settings.learned
    if learned and model is None:
        raise InputError([Flaw.at(("query", "learned"), "the service has no model; start it with --learned MODEL")])
    return model if learned else None
