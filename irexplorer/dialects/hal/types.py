"""The hal dialect's types: handles to objects that the runtime counts references to."""

from __future__ import annotations

from irexplorer.ir import Dialect, Type
from irexplorer.ir.records import unique_record

hal = Dialect("hal")


class HandleType(Type):
    """The type of an object that lives in the runtime."""


@hal.type("device")
@unique_record
class DeviceType(HandleType):
    """Something that runs kernels, such as the CPU or a GPU."""


@hal.type("allocator")
@unique_record
class AllocatorType(HandleType):
    """The source of one device's memory."""


@hal.type("buffer")
@unique_record
class BufferType(HandleType):
    """A run of bytes on a device."""


@hal.type("buffer_view")
@unique_record
class BufferViewType(HandleType):
    """A buffer with a shape and an element type: how a tensor enters or leaves a program."""


@hal.type("command_buffer")
@unique_record
class CommandBufferType(HandleType):
    """A list of dispatches, copies and fills, to submit to a device in one go."""


@hal.type("executable")
@unique_record
class ExecutableType(HandleType):
    """Kernels that are loaded on a device."""


@hal.type("fence")
@unique_record
class FenceType(HandleType):
    """A moment that is reached when some submitted work has finished. A null fence has been reached."""


DEVICE = DeviceType()
ALLOCATOR = AllocatorType()
BUFFER = BufferType()
BUFFER_VIEW = BufferViewType()
COMMAND_BUFFER = CommandBufferType()
EXECUTABLE = ExecutableType()
FENCE = FenceType()
