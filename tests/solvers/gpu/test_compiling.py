from importlib.util import find_spec

import pytest

from solvers.evolution.gpu.kernels import OPTIONS
from solvers.evolution.gpu.layout import decoder_source
from solvers.evolution.gpu.ranking import ranking_source
from tests.solvers.gpu.conftest import require


def fetched(size_of, read, program):
    _, size = size_of(program)
    read(program, text := bytearray(size))
    return bytes(text).rstrip(b"\0")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize(("name", "source"), [("decode", decoder_source), ("rank_tile", ranking_source)])
def test_nvrtc_compiles_it_without_a_warning_or_a_fused_multiply_add(name, source, architecture):
    require(find_spec("cuda"), "NVRTC")
    from cuda.bindings import nvrtc

    # CuPy adds -ftz, which concerns only single precision.
    options = [option.encode() for option in (*OPTIONS, "-ftz=true", f"-arch={architecture}")]
    _, program = nvrtc.nvrtcCreateProgram(source().encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    assert fetched(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program).decode() == ""
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS
    assert f".text.{name}\0".encode() in fetched(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program)
    assert b"fma." not in fetched(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, program)
