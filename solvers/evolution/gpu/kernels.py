"""Compiling the CUDA sources that lie beside this file."""

from functools import cache
from pathlib import Path
from typing import Any

OPTIONS = ("--std=c++17", "--fmad=false")  # a fused multiply-add rounds once where the CPU rounds twice


def source(*files: str) -> str:
    """One text, because CuPy's cache of compiled kernels would miss an edit to an included file."""
    return "".join(f'#line 1 "{name}"\n{Path(__file__).with_name(name).read_text("utf-8")}' for name in files)


@cache
def compiled(cupy: Any, code: str, name: str) -> Any:
    """To be called as `kernel((blocks,), (threads,), arguments)`. Arrays must be contiguous: it gets their address."""
    return cupy.RawModule(code=code, options=OPTIONS).get_function(name)
