"""The hal dialect's types: handles to objects that the runtime counts references to."""

from __future__ import annotations

from dataclasses import dataclass

from irexplorer.ir import Dialect, Type

hal = Dialect("hal")


class HandleType(Type):
    """The type of an object that lives in the runtime."""


@hal.type("device")
@dataclass(frozen=True, eq=False)
class DeviceType(HandleType):
    """Something that runs kernels, such as the CPU or a GPU."""


@hal.type("allocator")
@dataclass(frozen=True, eq=False)
class AllocatorType(HandleType):
    """The source of one device's memory."""


@hal.type("buffer")
@dataclass(frozen=True, eq=False)
class BufferType(HandleType):
    """A run of bytes on a device."""


@hal.type("buffer_view")
@dataclass(frozen=True, eq=False)
class BufferViewType(HandleType):
    """A buffer with a shape and an element type: how a tensor enters or leaves a program."""


@hal.type("command_buffer")
@dataclass(frozen=True, eq=False)
class CommandBufferType(HandleType):
    """A list of dispatches, copies and fills, to submit to a device in one go."""


@hal.type("executable")
@dataclass(frozen=True, eq=False)
class ExecutableType(HandleType):
    """Kernels that are loaded on a device."""


@hal.type("fence")
@dataclass(frozen=True, eq=False)
class FenceType(HandleType):
    """A moment that is reached when some submitted work has finished. A null fence has been reached."""


DEVICE = DeviceType()
ALLOCATOR = AllocatorType()
BUFFER = BufferType()
BUFFER_VIEW = BufferViewType()
COMMAND_BUFFER = CommandBufferType()
EXECUTABLE = ExecutableType()
FENCE = FenceType()
