"""No single odd object may break a reading, so whatever it raises becomes a reason."""

from pydantic import ValidationError

from instances.errors import printable
from instances.importers.kubernetes.reading import UnmodelledError
from instances.jobs import Job
from instances.messages import flaw_from, without_echoes
from instances.plan import Reason

ODDITIES = (UnmodelledError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def reason_for(error: Exception) -> Reason:
    if isinstance(error, UnmodelledError):
        return Reason(code=error.code, message=str(error))
    if isinstance(error, ValidationError):
        cause = str(flaw_from(without_echoes(error.errors())[0], Job, {}))
    elif isinstance(error, KeyError):
        cause = f"the field {error} is missing"
    elif isinstance(error, TypeError | AttributeError):
        cause = f"a field has the wrong type ({error})"
    else:
        cause = str(error)
    return Reason(code="invalid", message=f"it can't be read: {printable(cause)}")
