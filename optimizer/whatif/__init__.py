"""What a change to the cluster, the work or the policy would do to an epoch.

`optimizer.whatif` names both this package and the function in `comparing`. Importing a package always binds its name
in the parent, which would hide the function, so the package can be called in its place.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optimizer.whatif.results import Comparison


class _Callable(ModuleType):
    def __call__(self, *instances: Any, **settings: Any) -> "Comparison":
        from optimizer.whatif.comparing import whatif

        return whatif(*instances, **settings)


sys.modules[__name__].__class__ = _Callable
