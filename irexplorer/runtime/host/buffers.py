"""Buffers and buffer views: the imports with which a host program allocates and describes memory.

A buffer is a range of some storage. A buffer view is a buffer that also has a shape and an
element type, and is how a tensor enters or leaves a program.
"""

from __future__ import annotations

from irexplorer.runtime.device import Device, Storage
from irexplorer.runtime.host.context import Context, Status, fail
from irexplorer.runtime.host.objects import Bytes, Object, create, release, retain
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import stack
from irexplorer.runtime.native.system import free, memmove


class Buffer(Object):
    """A range of storage. `shape` is null unless this is a buffer view."""

    storage: Storage
    offset: int
    length: int
    element_type: int
    rank: int
    shape: Array[int]


class Cell(Struct):
    """A word with an address."""

    bits: int


@native
def destroy_buffer(buffer: Buffer) -> None:
    """Free `buffer`, and its storage if nothing else uses it."""
    release(buffer.storage)
    free(buffer)


@native
def adopt(storage: Storage, offset: int, length: int, rank: int) -> Buffer:
    """A buffer with room for `rank` dimensions, which takes over the caller's reference to `storage`."""
    if not storage:
        return Buffer(0)
    buffer = Buffer(create(size_of(Buffer) + rank * WORD, destroy_buffer))
    buffer.storage = storage
    buffer.offset = offset
    buffer.length = length
    buffer.rank = rank
    return buffer


@native
def describe(view: Buffer, element_type: int, shape: Array[int]) -> Buffer:
    """Make a new buffer a view."""
    if view:
        view.element_type = element_type
        view.shape = Array[int](view + size_of(Buffer))
        memmove(view.shape, shape, view.rank * WORD)
    return view


@native
def present(context: Context, held: Object) -> bool:
    """Fail if an object is null, as a global is until it is set."""
    if not held:
        fail(context, Status.INVALID_ARGUMENT)
    return held != 0


@native
def holds(context: Context, buffer: Buffer, offset: int, length: int) -> bool:
    """Fail unless the range lies within `buffer`."""
    if buffer and buffer.storage and offset >= 0 and length >= 0 and length <= buffer.length - offset:
        return True
    fail(context, Status.OUT_OF_RANGE)
    return False


@native
def may_write(context: Context, storage: Storage, length: int) -> bool:
    """Fail if the storage is an argument's or a constant's, which may be mapped read-only."""
    if storage and storage.borrowed and length:
        fail(context, Status.PERMISSION_DENIED)
    return not context.status


@native
def allocate(context: Context, device: Device, size: int) -> Buffer:
    """A buffer of `size` uninitialised bytes."""
    return (
        adopt(device.allocate(context, device, size), 0, size, 0) if present(context, device) else Buffer(0)
    )


@native
def map_constant(context: Context, device: Device, source: Bytes, offset: int, length: int) -> Buffer:
    """A buffer that reads as part of a constant."""
    if not present(context, device) or not present(context, source):
        return Buffer(0)
    if offset < 0 or length < 0 or length > source.size - offset:
        return Buffer(fail(context, Status.OUT_OF_RANGE))
    return adopt(device.borrow(context, device, source.data + offset, length), 0, length, 0)


@native
def borrow_view(
    context: Context,
    device: Device,
    address: int,
    length: int,
    element_type: int,
    rank: int,
    shape: Array[int],
) -> Buffer:
    """A view of a tensor in host memory, which must outlive it."""
    return describe(
        adopt(device.borrow(context, device, address, length), 0, length, rank), element_type, shape
    )


@native
def deallocate(buffer: Buffer) -> None:
    """Let go of the storage ahead of the buffer itself. Any later use of the buffer fails."""
    if buffer and not buffer.shape:  # a view may be the caller's own array
        release(buffer.storage)
        buffer.storage = Storage(0)


@native
def subspan(context: Context, buffer: Buffer, offset: int, length: int) -> Buffer:
    """Part of `buffer`, sharing its storage."""
    if not holds(context, buffer, offset, length):
        return Buffer(0)
    return adopt(Storage(retain(buffer.storage)), buffer.offset + offset, length, 0)


@native
def length_of(context: Context, buffer: Buffer) -> int:
    """The size of `buffer` in bytes."""
    return buffer.length if present(context, buffer) else 0


@native
def load(context: Context, buffer: Buffer, offset: int, size: int) -> int:
    """Read a scalar of up to eight bytes."""
    cell = stack(Cell)
    cell.bits = 0
    if holds(context, buffer, offset, size):
        buffer.storage.device.read(context, buffer.storage, buffer.offset + offset, cell, min(size, WORD))
    return cell.bits


@native
def store(context: Context, bits: int, buffer: Buffer, offset: int, size: int) -> None:
    """Write a scalar of up to eight bytes."""
    cell = stack(Cell)
    cell.bits = bits
    if holds(context, buffer, offset, size) and may_write(context, buffer.storage, size):
        buffer.storage.device.write(context, buffer.storage, buffer.offset + offset, cell, min(size, WORD))


@native
def create_view(
    context: Context,
    buffer: Buffer,
    offset: int,
    length: int,
    element_type: int,
    rank: int,
    shape: Array[int],
) -> Buffer:
    """A view of part of `buffer` as a tensor."""
    size = (element_type & 0xFF) // 8
    for axis in range(rank):
        if shape[axis] == 0:
            size = 0
    for axis in range(rank):
        if shape[axis] < 0 or (size and size > length // shape[axis]):
            return Buffer(fail(context, Status.OUT_OF_RANGE))
        size *= shape[axis]
    if not holds(context, buffer, offset, max(size, length)):
        return Buffer(0)
    view = adopt(Storage(retain(buffer.storage)), buffer.offset + offset, size, rank)
    return describe(view, element_type, shape)


@native
def same_object(context: Context, held: Object) -> Object:
    """A view serves as its own buffer, and a device as its own allocator."""
    present(context, held)
    return retain(held)


@native
def dimension(context: Context, view: Buffer, axis: int) -> int:
    """The size of one dimension of a view."""
    if view and axis >= 0 and axis < view.rank:
        return view.shape[axis]
    return fail(context, Status.INVALID_ARGUMENT)


@native
def assert_view(
    context: Context, view: Buffer, message: Bytes, element_type: int, rank: int, shape: Array[int]
) -> None:
    """Fail unless a view has this element type and shape."""
    matches = view != 0 and view.element_type == element_type and view.rank == rank
    for axis in range(rank):
        matches = matches and view.shape[axis] == shape[axis]
    if not matches:
        context.subject = message
        fail(context, Status.INVALID_ARGUMENT)
