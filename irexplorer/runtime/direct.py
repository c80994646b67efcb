"""Dispatch an executable's kernels from Python, on NumPy arrays, with no host program."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irexplorer.runtime import contexts
from irexplorer.runtime.cpu.driver import create_device
from irexplorer.runtime.device import Device, Storage
from irexplorer.runtime.host import buffers, commands, vm
from irexplorer.runtime.host.context import Context, take_error
from irexplorer.runtime.host.objects import Bytes, Object, release
from irexplorer.runtime.native import Array, entry_of


class Kernels:
    """A loaded executable. Its dispatches go through the same driver as a compiled program's."""

    def __init__(self, code: bytes, device: Device | None = None) -> None:
        """Load on the CPU, or on `device`, taking over the caller's reference to it."""
        self._host = create_device()
        self._device = device or create_device()
        held: list[Object] = []
        weakref.finalize(self, _unload, held, [self._host, self._device]).atexit = False
        contents = np.frombuffer(code, np.uint8)
        binary = np.array([1, 0, contents.ctypes.data, contents.size], np.int64)
        with contexts.borrowed() as context:
            self._executable = vm.load_executable(context, self._device, Bytes(binary.ctypes.data))
            held.append(self._executable)
            if context.status:
                raise take_error(context, "loading an executable")

    def dispatch(
        self, ordinal: int, grid: Sequence[int], constants: Sequence[int], bindings: Sequence[NDArray[Any]]
    ) -> None:
        """Run one kernel over an x by y by z grid. `bindings` are dense arrays, which it may write to."""
        with contexts.borrowed() as context:
            recorded = commands.create_commands(context, self._device)
            held: list[Object] = [recorded]
            try:
                ranges = self._lend(context, bindings, held)
                arguments = self._executable, ordinal, *grid, *_variadic(constants), *_variadic(ranges)
                entry_of(commands.record_dispatch)(context, recorded, *arguments)
                if context.status or vm.submit_and_wait(context, self._device, recorded):
                    raise take_error(context, "a dispatch")
            finally:
                for each in held:
                    release(each)

    def _lend(self, context: Context, arrays: Sequence[NDArray[Any]], held: list[Object]) -> list[int]:
        """A buffer, offset and length for each array. Those that overlap share storage, on any device."""
        ranges: dict[int, tuple[int, int, int]] = {}
        start = end = 0
        for position, array in sorted(enumerate(arrays), key=lambda each: each[1].ctypes.data):
            address = array.ctypes.data
            if address >= end:
                start = address
                buffer = buffers.borrow_view(context, self._host, start, 0, 0, 0, Array(0))
                held.append(buffer)
            end = max(end, address + array.nbytes)
            buffer.length = end - start
            if array.flags.writeable:
                Storage(buffer.storage).borrowed = False
            ranges[position] = buffer, address - start, array.nbytes
        return [word for position in range(len(arrays)) for word in ranges[position]]


def _unload(executables: Sequence[Object], devices: Sequence[Device]) -> None:
    for device in devices:
        vm.trim(device)
    for held in (*executables, *devices):
        release(held)


def _variadic(words: Sequence[int]) -> tuple[int, bytes]:
    return len(words), struct.pack(f"{len(words)}q", *words)
