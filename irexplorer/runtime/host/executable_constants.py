"""Executables that were loaded with constants, which each of their dispatches passes after its own.

No driver knows of them. They reach a kernel as any dispatch's constants do, on every kind of device.
"""

from __future__ import annotations

from irexplorer.runtime.device import CommandBuffer, Executable
from irexplorer.runtime.host import commands
from irexplorer.runtime.host.buffers import present
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import create, release, retain
from irexplorer.runtime.native import WORD, Array, native, size_of
from irexplorer.runtime.native.system import calloc, free, memmove


class WithConstants(Executable):
    """What a driver loaded, and the constants, which lie behind this in the same allocation."""

    loaded: Executable
    constants: Array[int]


@native
def with_constants(context: Context, loaded: Executable, count: int, constants: Array[int]) -> Executable:
    """The same kernels, which get these constants at every dispatch."""
    if not present(context, loaded) or count == 0:
        return Executable(retain(loaded))
    made = WithConstants(create(size_of(WithConstants) + count * WORD, destroy))
    made.export_count = loaded.export_count
    made.constant_count = count
    made.loaded = Executable(retain(loaded))
    made.constants = Array[int](made + size_of(WithConstants))
    memmove(made.constants, constants, count * WORD)
    return made


@native
def destroy(executable: WithConstants) -> None:
    """Free the constants, and give up the kernels."""
    release(executable.loaded)
    free(executable)


@native
def record_dispatch(
    context: Context,
    recorded: CommandBuffer,
    executable: Executable,
    ordinal: int,
    x: int,
    y: int,
    z: int,
    count: int,
    constants: Array[int],
    range_words: int,
    ranges: Array[int],
) -> None:
    """`commands.record_dispatch`, for an executable that may have constants."""
    if not executable or not executable.constant_count:
        commands.record_dispatch(
            context, recorded, executable, ordinal, x, y, z, count, constants, range_words, ranges
        )
        return
    own = WithConstants(executable)
    total = count + own.constant_count
    joined = Array[int](calloc(total, WORD))
    memmove(joined, constants, count * WORD)
    memmove(joined + count * WORD, own.constants, own.constant_count * WORD)
    record_dispatch(context, recorded, own.loaded, ordinal, x, y, z, total, joined, range_words, ranges)
    free(joined)
