"""A stand-in for the little of CuPy that Berth uses. Its kernels are the real sources, built for the host with g++.

It is at least as strict as CuPy: its arrays mix with none of NumPy's, and `empty` gives rubbish.
"""

import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

HERE = Path(__file__).parent
BUILD = "g++ -std=c++17 -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -ffp-contract=off"
FUNCTIONS = (
    "arange argsort ascontiguousarray clip concatenate cumsum maximum minimum ones searchsorted stack where zeros"
)


class KernelError(Exception):
    """A sanitiser or the shim stopped the kernel."""


def inside(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array where CuPy needs one on the device")
    if isinstance(value, list | tuple):
        return type(value)(map(inside, value))
    return value.held if isinstance(value, DeviceArray) else value


def on_device(function):
    return lambda *arguments, **named: DeviceArray(function(*inside(arguments), **named))


class DeviceArray(NDArrayOperatorsMixin):
    waits = 0  # times that the host has had to wait for the device

    def __init__(self, held):
        self.held = np.asarray(held)

    def __array__(self, *_, **__):
        raise TypeError("a device array where NumPy needs one on the host")

    def __array_ufunc__(self, ufunc, method, *inputs, out=None):
        return DeviceArray(getattr(ufunc, method)(*inside(inputs), out=inside(out)))

    def __getattr__(self, name):
        if name in ("any", "astype", "reshape", "sum"):
            return on_device(getattr(self.held, name))
        if name in ("shape", "dtype", "size"):
            return getattr(self.held, name)
        if name == "T":
            return DeviceArray(self.held.T)
        raise AttributeError(name)

    def __getitem__(self, index):
        DeviceArray.waits += isinstance(index, DeviceArray) and index.dtype == bool  # for the result's size
        return DeviceArray(self.held[inside(index)])

    def __setitem__(self, index, value):
        self.held[inside(index)] = inside(value)

    def __len__(self):
        return len(self.held)

    def __iter__(self):
        return map(DeviceArray, self.held)

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def get(self):
        DeviceArray.waits += 1
        return self.held.copy()


class Kernel:
    """A process that serves launches; launches.h is the other end."""

    def __init__(self, card, code, name):
        self._card, program = card, card.folder / f"{name}-{len(card.kernels)}"
        self._log = program.with_suffix(".log")
        text = f'#include "threads.h"\n#include "launches.h"\n{code}\nint main() {{ shim::serve({name}); }}\n'
        command = [*BUILD.split(), f"-D__CUDA_ARCH__={card.architecture}0", f"-I{HERE}", "-xc++", "-", "-o", program]
        built = subprocess.run(command, input=text, capture_output=True, text=True)
        assert not built.returncode, built.stderr
        self._program, self._process = program, None
        self.start()

    def start(self):
        self.stop()
        with self._log.open("w") as log:
            options = {"ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen([self._program], stderr=log, env=options, **pipes)

    def stop(self):
        if self._process:
            self._process.communicate()

    def __call__(self, grid, block, arguments):
        (blocks,), (threads,) = grid, block
        assert isinstance(arguments, tuple)
        assert all(isinstance(each, DeviceArray | np.generic) for each in arguments), "a number needs its exact type"
        values = [np.asarray(inside(each)) for each in arguments]
        assert all(value.flags.c_contiguous for value in values), "a kernel gets an array's address, not its strides"
        assert sum(value.nbytes for value in values) <= self._card.memory, "out of memory"
        self._card.launches += 1
        request = [struct.pack("3Q", blocks, threads, len(values))]
        for argument, value in zip(arguments, values, strict=True):
            kind = isinstance(argument, DeviceArray) << 16 | ord(value.dtype.kind) << 8 | value.itemsize
            request += struct.pack("2Q", kind, value.nbytes), value.tobytes()
        self._process.stdin.write(b"".join(request))
        self._process.stdin.flush()
        for value in values:
            if not (written := self._process.stdout.read(1)):
                report = self._log.read_text()
                self.start()
                raise KernelError(report)
            if written[0]:
                value[...] = np.frombuffer(self._process.stdout.read(value.nbytes), value.dtype).reshape(value.shape)


class HostCupy:
    """Takes the place of the module, for a card with one multiprocessor."""

    uint8, uint32, int32 = np.uint8, np.uint32, np.int32

    def __init__(self, folder, architecture=90):
        self.folder, self.architecture, self.kernels = folder, architecture, []
        self.memory, self.launches = 2**30, 0
        self.cuda = SimpleNamespace(
            Device=lambda: SimpleNamespace(attributes={"MultiProcessorCount": 1}, synchronize=lambda: None),
            runtime=SimpleNamespace(
                getDeviceCount=lambda: 1,
                getDeviceProperties=lambda _: {"name": b"the host's shim"},
                memGetInfo=lambda: (self.memory, self.memory),
            ),
        )
        vars(self).update({name: on_device(getattr(np, name)) for name in FUNCTIONS.split()})

    def RawModule(self, *, code, options):
        assert "--fmad=false" in options, "the host's build doesn't fuse either"

        def get_function(name):
            self.kernels.append(Kernel(self, code, name))
            return self.kernels[-1]

        return SimpleNamespace(get_function=get_function)

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0)

    def asarray(self, array):
        return array if isinstance(array, DeviceArray) else DeviceArray(np.array(array))

    def empty(self, shape, dtype):
        return DeviceArray(np.full(shape, 0x5A5A5A5A, dtype))

    def lexsort(self, keys):
        assert keys.held.ndim == 2, "CuPy takes one array of keys"
        return DeviceArray(np.lexsort(keys.held))

    def close(self):
        for kernel in self.kernels:
            kernel.stop()
