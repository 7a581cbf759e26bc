"""Decorators for compiled functions, and the cache that spares later runs the compiling."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from formulations.compiled.references import as_declared, by_reference

Function = TypeVar("Function", bound=Callable[..., Any])

_DECLARED = {int: types.int64, float: types.float64, bool: types.boolean}


class _Fragment(JITCodeLibrary):
    """A kernel's code, which is optimised and assembled only once, as a part of each entry that calls it.

    Left alone, numba does both again at every level of the call tree, which takes several times as long.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _QuickCache(FunctionCache):
    """Loads without first registering all that numba can compile, which would double the time to start."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


def kernel(function: Function, *, reordering: bool = False) -> Function:
    """Compiles a function that only compiled code calls. It may not allocate, so nothing is reference-counted."""
    declared = [_DECLARED.get(kind) for name, kind in function.__annotations__.items() if name != "return"]

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags, target = Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
        flags.nrt, flags.error_model = False, "numpy"
        flags.fastmath = {"reassoc", "contract"} if reordering else False
        library = _Fragment(target.codegen(), function.__name__)
        with ConfigStack().enter(flags.copy()):
            return compile_extra(cpu_target.typing_context, target, function, arguments, None, flags, {}, library)

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compiled(tuple(kind or given for kind, given in zip(declared, arguments, strict=True))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    return function


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, so that they are vectorised."""
    return kernel(function, reordering=True)


def entry(function: Function) -> Function:
    """Compiles a function that Python calls, and caches it together with the kernels that it calls.

    Its arguments are converted to their annotated types, and structures are passed by reference.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(function)
    if folder := _cache_folder(Path(function.__code__.co_filename).parent):
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _QuickCache(function)
        finally:
            numba.config.CACHE_DIR = usual
    annotations = [kind for name, kind in function.__annotations__.items() if name != "return"]

    @wraps(compiled)
    def call(*arguments: Any) -> Any:
        return compiled(*map(_passed, arguments, annotations))

    return cast(Function, call)


def _passed(argument: Any, annotation: Any) -> Any:
    if annotation in _DECLARED:
        return annotation(argument)
    return as_declared(argument, annotation) if isinstance(argument, np.ndarray) else by_reference(argument)


@contextmanager
def compiling_announced(announce: Callable[[], None] | None) -> Iterator[None]:
    """Calls `announce` before the first thing that has to be compiled, if anything has."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            nonlocal announce
            first, announce = announce, None
            if first:
                first()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@intrinsic
def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


lowest_bit: Callable[[int], int] = _trailing_zeros


@cache
def _cache_folder(package: Path) -> Path | None:
    """Named after the sources, because numba alone misses an edit to a kernel in another file."""
    here = Path(__file__).parent
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in (*sorted(here.glob("*.py")), here.parent / "problem.py", *sorted(package.glob("*.py"))):
        if b"@kernel" in (text := source.read_bytes()) or b"@entry" in text or source.parent != package:
            digest.update(text)
    root = _cache_root()
    return root and root / digest.hexdigest()[:16]


@cache
def _cache_root() -> Path | None:
    """The first of these that is writable and ours: what is cached there gets run."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (pathlib's may raise)
    if (named := os.environ.get("BERTH_CACHE_DIR")) and _writable(Path(named)):
        return Path(named)
    if _writable(Path(home, "berth")):
        return Path(home, "berth")
    try:
        scratch = Path(tempfile.gettempdir(), f"berth-{user}")
    except OSError:
        return None
    return scratch if _writable(scratch) and scratch.lstat().st_uid == user else None


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
