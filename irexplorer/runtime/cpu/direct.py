"""Dispatch a CPU executable's kernels from Python, on NumPy arrays, with no host program."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from irexplorer.runtime import commands, contexts, vm
from irexplorer.runtime.array import borrow
from irexplorer.runtime.context import take_error
from irexplorer.runtime.cpu.driver import create_device
from irexplorer.runtime.cpu.executable import load_object
from irexplorer.runtime.native import entry_of
from irexplorer.runtime.objects import release


class Kernels:
    """A loaded executable. Its dispatches go through the same driver as a compiled program's."""

    def __init__(self, code: bytes) -> None:
        self._executable = load_object(code)
        self._device = create_device()
        for held in (self._executable, self._device):
            weakref.finalize(self, release, held).atexit = False

    def dispatch(
        self, ordinal: int, grid: Sequence[int], constants: Sequence[int], bindings: Sequence[NDArray[Any]]
    ) -> None:
        """Run one kernel over an x by y by z grid. `bindings` are dense arrays, which it may write to."""
        with contexts.borrowed() as context:
            views = [borrow(context, self._device, array) for array in bindings]
            ranges = [
                word for view, a in zip(views, bindings, strict=True) for word in (view.handle, 0, a.nbytes)
            ]
            recorded = commands.create_commands(context, self._device)
            try:
                arguments = self._executable, ordinal, *grid, *_variadic(constants), *_variadic(ranges)
                entry_of(commands.record_dispatch)(context, recorded, *arguments)
                if context.status or vm.submit_and_wait(context, self._device, recorded):
                    raise take_error(context, "a dispatch")
            finally:
                release(recorded)


def _variadic(words: Sequence[int]) -> tuple[int, bytes]:
    return len(words), struct.pack(f"{len(words)}q", *words)
