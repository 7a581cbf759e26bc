"""Decoding and ranking a population on an NVIDIA GPU, through CuPy. Importing this package imports nothing heavy."""

from importlib import import_module
from typing import Any

_INSTALL = "install berth-optimizer[cuda12] or berth-optimizer[cuda13], whichever CUDA version nvidia-smi shows"


class NoGpuError(RuntimeError):
    """A GPU was asked for, and there is none that can be used."""

    def __str__(self) -> str:
        return f"no usable GPU: {self.args[0]}"


def find_cupy() -> Any:
    """CuPy, once it has seen a device. Otherwise raises a `NoGpuError` that says why not."""
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        cause = "CuPy is not installed" if absent else f"CuPy does not load ({gist(error)})"
        raise NoGpuError(f"{cause}; {_INSTALL}") from error
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise NoGpuError(f"CUDA finds no driver or no device ({gist(error)}); check that nvidia-smi works") from error
    if not count:
        raise NoGpuError("CUDA finds no device; check nvidia-smi and CUDA_VISIBLE_DEVICES")
    return cupy


def gist(error: BaseException) -> str:
    """One line from the root of an error: CuPy wraps its own in a page of advice."""
    lines = str(error.__cause__ or error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
