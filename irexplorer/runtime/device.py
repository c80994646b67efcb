"""The device interface: a table of function pointers, and the data that passes through it.

Recording needs no driver, since a command buffer is plain data. A driver allocates storage,
loads executables, submits command buffers and waits for them. Its entries are native functions,
or callbacks into Python; each reports failure through the context's status.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from fnmatch import fnmatchcase

from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.objects import Bytes, Object
from irexplorer.runtime.native import Array, Struct

UNKNOWN_KEY = -1 << 63
FINISHED = 0
HOST_MEMORY = 0


def matches(text: str, pattern: str) -> bool:
    """Whether a device's id or format fits the pattern of a query, in which only `*` and `?` are special."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))


class Device(Object):
    """A driver's table. The driver keeps its own state in a subclass."""

    # Devices can use each other's storage exactly if this number is the same.
    memory: int
    allocate: Callable[[Context, Device, int], Storage]
    # Storage that reads as the host memory at (address, size), which outlives it.
    borrow: Callable[[Context, Device, int, int], Storage]
    # Copy (storage, offset, host address, length) at once. No pending command writes those bytes.
    read: Callable[[Context, Storage, int, int, int], None]
    write: Callable[[Context, Storage, int, int, int], None]
    load: Callable[[Context, Device, Bytes], Executable]
    # The answer for (category, key), or UNKNOWN_KEY.
    query: Callable[[Context, Device, Bytes, Bytes], int]
    # Returns a ticket to wait for, or FINISHED. A later ticket finishes no sooner than an earlier one.
    # The driver may take the commands out of the buffer, to hold their storage until they have run.
    submit: Callable[[Context, Device, CommandBuffer], int]
    wait: Callable[[Context, Device, int], None]
    # Waits for all that this call has submitted, since the call is ending.
    finish: Callable[[Context, Device], None]
    # Gives up what is kept for later calls, because none will come.
    trim: Callable[[Device], None]


class Storage(Object):
    """One allocation. It keeps its device alive."""

    device: Device
    data: int  # the address at which the host sees it, or null if it cannot
    borrowed: bool  # it stands for memory that is not the program's to change


class Executable(Object):
    """Loaded kernels, numbered by their export ordinals."""

    export_count: int
    needs: Array[int]  # a `commands.Needs` or null for each export; may be null itself
    constant_count: int  # zero in all that a driver makes; see `executable_constants.py`


class CommandKind(IntEnum):
    """What a command does with its bindings."""

    DISPATCH = 0
    COPY = 1  # from the first binding to the second
    FILL = 2
    BARRIER = 3  # commands with no barrier between them may overlap


class Binding(Struct):
    """A range of storage that a command uses, and holds a reference to."""

    storage: Storage
    offset: int
    length: int


class Interval(Struct):
    """When a command ran, in the nanoseconds of `native.system.nanoseconds`. Both start out as zero.

    A driver writes them at any time before `wait` returns for the command's ticket, or before `submit`
    returns FINISHED. The memory outlives the command, so a driver may keep the address until then.
    """

    start: int
    end: int


class Command(Struct):
    """One recorded command. Its arrays lie behind it in the same allocation."""

    next: Command
    kind: int
    executable: Executable
    ordinal: int
    x: int
    y: int
    z: int
    pattern: int  # for a fill, repeated to eight bytes
    constant_count: int
    constants: int  # the address of that many 32-bit words
    binding_count: int
    bindings: Array[Binding]
    addresses: Array[int]  # where the host sees each binding
    interval: Interval  # null, unless the driver is asked to time this command


class CommandBuffer(Object):
    """A list of commands, in the order they were recorded."""

    first: Command
    last: Command
