"""Run a program with its kernels as AArch64 machine code, under qemu's user mode.

The interpreter plays the host. Each executable is linked with `server.ll` and Debian's C library into a
process, which shares a file with this one; a dispatch copies its bindings there and back.
"""

import functools
import mmap
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.backends.llvm import toolchain
from irexplorer.errors import Error
from irexplorer.interpreter import InterpretedModule
from irexplorer.interpreter.devices import Device
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime import Status
from irexplorer.runtime.cpu import SCRATCH_BYTES, driver
from irexplorer.runtime.linking.linker import float_conversions_source
from tools.portability.systems import AARCH64

QEMU, LINKER, SYSTEM_ROOT = "qemu-aarch64", "aarch64-linux-gnu-ld", Path("/usr/aarch64-linux-gnu")
LIBRARIES = [SYSTEM_ROOT / "lib" / name for name in ("libc.so.6", "libm.so.6", "ld-linux-aarch64.so.1")]

_SHARED_BYTES = 16 << 30  # The file is sparse, so only what is touched takes room.
_PAGE = 4096
_CONSTANTS, _BINDINGS, _SCRATCH = _PAGE, 16 * _PAGE, 32 * _PAGE


def why_not_available():
    """What this machine lacks, or None."""
    missing = [name for name in (QEMU, LINKER) if not shutil.which(name)]
    missing += [path.name for path in LIBRARIES[:1] if not path.exists()]
    packages = "qemu-user binutils-aarch64-linux-gnu libc6-arm64-cross"
    return f"no {', '.join(missing)} for AArch64: apt-get install {packages}" if missing else None


@contextmanager
def emulated(source):
    """The program's public functions, by name."""
    module = load(source, ())
    run_pipeline(module, Options(cpu=AARCH64.cpu).steps(module, through="hal"))
    with ExitStack() as stack:
        machine = _Machine(stack)
        stack.enter_context(mock.patch.object(driver, "describe_cpu", AARCH64.processor))
        stack.enter_context(mock.patch.object(Device, "load", lambda _, code: _Executable(machine, code)))
        yield InterpretedModule(module).functions


class _Machine:
    """The files and the memory that all the executables of one program share."""

    def __init__(self, stack):
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="irx-qemu-")))
        shared = stack.enter_context((self.folder / "memory").open("w+b"))
        shared.truncate(_SHARED_BYTES)
        self.file = shared.fileno()
        self.memory = np.frombuffer(mmap.mmap(self.file, _SHARED_BYTES), np.uint8)

    def start(self, code):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        objects = {folder / f"{number}.o": each for number, each in enumerate([code, *_server(self.file)])}
        for path, contents in objects.items():
            path.write_bytes(contents)
        loader = f"--dynamic-linker=/lib/{LIBRARIES[-1].name}"
        subprocess.run([LINKER, "-o", folder / "server", loader, *objects, *LIBRARIES], check=True)
        # This model refuses the instructions of later processors, as the real one would.
        command = [QEMU, "-cpu", AARCH64.cpu, "-L", SYSTEM_ROOT, folder / "server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [self.file], "bufsize": 0}
        return self.stack.enter_context(subprocess.Popen(command, cwd=folder, **pipes))

    def put(self, offset, array):
        self.memory[offset : offset + array.nbytes] = array.reshape(-1).view(np.uint8)


@functools.cache
def _server(file):
    sources = [
        Path(__file__).with_name("server.ll").read_text(),
        f"@shared_file = constant i32 {file}\n@shared_bytes = constant i64 {_SHARED_BYTES}",
        float_conversions_source().replace("@irx_", "@__"),
    ]
    return [toolchain.object_file(source, AARCH64.processor("generic"), optimize=False) for source in sources]


class _Executable:
    """Stands for `runtime.direct.Kernels`."""

    def __init__(self, machine, code):
        self.machine, self.process = machine, machine.start(code)

    def dispatch(self, ordinal, grid, constants, bindings):
        machine, offsets = self.machine, _lay_out(bindings)
        header = [ordinal, *grid, _CONSTANTS, _BINDINGS, _SCRATCH, len(bindings)]
        machine.put(0, np.array(header, np.int64))
        machine.put(_CONSTANTS, np.array(constants, np.int64).astype(np.int32))
        machine.put(_BINDINGS, np.array(offsets, np.int64))
        for offset, array in zip(offsets, bindings, strict=True):
            machine.put(offset, array)
        self.process.stdin.write(b"!")
        answer = self.process.stdout.read(1)
        if not answer:
            raise Error(f"a kernel crashed under qemu, which ended with the status {self.process.wait()}")
        if answer[0]:
            raise Error(f"a kernel failed under qemu with the status {Status(answer[0]).name}")
        for offset, array in zip(offsets, bindings, strict=True):
            if array.flags.writeable:
                array[:] = machine.memory[offset : offset + array.nbytes]


def _lay_out(bindings):
    """An offset for each array of bytes. Those that overlap here overlap there too."""
    offsets, shift, end, free = {}, 0, 0, _SCRATCH + SCRATCH_BYTES
    for position, array in sorted(enumerate(bindings), key=lambda each: each[1].ctypes.data):
        address = array.ctypes.data
        if address >= end:
            shift = free + -free % _PAGE - address
        end = max(end, address + array.nbytes)
        offsets[position], free = address + shift, end + shift
    return [offsets[position] for position in range(len(bindings))]
