"""The runtime's imports, in NumPy. The hal ops and the vm's calls both come here.

A buffer is an array of bytes, a buffer view is the tensor itself, and null is None. All devices share
NumPy's memory, and run commands as they are submitted, so every fence has been reached.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np

from irexplorer.errors import Error
from irexplorer.interpreter.devices import device_of
from irexplorer.interpreter.strided import Array
from irexplorer.ir import bf16, f16, f32, f64, i1, i8, i16, i32, i64
from irexplorer.runtime.array import element_type_code
from irexplorer.runtime.device import UNKNOWN_KEY

POISON = 0xFF  # a NaN in every float type, so that reading fresh memory shows

Executable = Callable[[int, Sequence[int], Sequence[int], Sequence[Array]], None]
"""Runs a kernel, given its ordinal, the grid, the constants and the bindings."""

_ELEMENTS = [type_.dtype for type_ in (i1, i8, i16, i32, i64, f16, bf16, f32, f64)]
_DTYPES = {element_type_code(dtype): dtype for dtype in [*_ELEMENTS, np.dtype("c8"), np.dtype("c16")]}


@dataclass
class CommandBuffer:
    """What has been recorded and not yet run."""

    commands: list[Callable[[], object]] = field(default_factory=list)


def as_bytes(value: Any) -> Array:
    """The bytes of a tensor, a scalar or a string. Those of a dense array are not copied."""
    if isinstance(value, str):
        return np.frombuffer(value.encode(errors="replace"), np.uint8)
    return np.ascontiguousarray(value).reshape(-1).view(np.uint8)


def as_text(value: Any) -> str:
    """The string that some read-only bytes spell."""
    return str(as_bytes(value).tobytes().decode(errors="replace"))


def span(buffer: Array, offset: int, length: int) -> Array:
    """Part of a buffer, sharing its memory."""
    if buffer is None or offset < 0 or length < 0 or int(offset) + int(length) > len(buffer):
        raise Error("an index or a range lies outside its buffer")
    return buffer[offset : offset + length]


def as_tensor(buffer: Array, offset: int, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """The bytes from `offset` on as an array, sharing their memory."""
    if min(shape, default=0) < 0:
        raise Error(f"a tensor cannot have the shape {tuple(map(int, shape))}")
    return span(buffer, offset, math.prod(map(int, shape)) * dtype.itemsize).view(dtype).reshape(shape)


def _allocate(size: int) -> Array:
    if size < 0:
        raise Error(f"{size} bytes cannot be allocated")
    return np.full(size, POISON, np.uint8)


def _load(buffer: Array, offset: int, size: int) -> np.int64:
    return np.int64(int.from_bytes(span(buffer, offset, size).tobytes(), "little", signed=size == 8))


def _store(value: Any, buffer: Array, offset: int, size: int) -> None:
    span(buffer, offset, size)[:] = as_bytes(value)[:size]


def _create_view(buffer: Array, offset: int, length: int, element: int, shape: Sequence[int]) -> Array:
    if int(element) not in _DTYPES:
        raise Error(f"{element} is not the number of an element type")
    return as_tensor(span(buffer, offset, length), 0, shape, _DTYPES[int(element)])


def _assert_view(view: Array, message: Any, element: int, shape: Sequence[int]) -> None:
    if element_type_code(view.dtype) != element or view.shape != tuple(shape):
        raise Error(f"{as_text(message)} has the wrong shape or element type")


def _dimension(view: Array, axis: int) -> np.int64:
    if not 0 <= axis < view.ndim:
        raise Error(f"a buffer view of rank {view.ndim} has no dimension {axis}")
    return np.int64(view.shape[axis])


def _record_copy(
    to: CommandBuffer, source: Array, start: int, target: Array, offset: int, length: int
) -> None:
    to.commands.append(
        functools.partial(np.copyto, span(target, offset, length), span(source, start, length))
    )


def _record_fill(to: CommandBuffer, target: Array, offset: int, length: int, pattern: Any, size: int) -> None:
    filled, unit = span(target, offset, length), as_bytes(pattern)[:size]
    to.commands.append(lambda: np.copyto(filled, np.tile(unit, -(-length // size))[:length]))


def _record_dispatch(to: CommandBuffer, executable: Executable, ordinal: int, *rest: Any) -> None:
    *grid, constants, ranges = rest
    bindings = [span(*ranges[start : start + 3]) for start in range(0, len(ranges), 3)]
    numbers = int(ordinal), [int(count) for count in grid], [int(constant) for constant in constants]
    to.commands.append(functools.partial(executable, *numbers, bindings))


def _execute(device: object, wait: object, signal: object, recorded: CommandBuffer) -> None:
    commands, recorded.commands = recorded.commands, []
    for command in commands:
        command()


def _query(device: object, category: Any, key: Any) -> np.int64:
    known = device_of(device).answer(as_text(category), as_text(key))
    return np.int64(UNKNOWN_KEY if known is None else known)


def _nothing(*arguments: object) -> None:
    return None


IMPORTS: Final[Mapping[str, Callable[..., Any]]] = {
    "hal.allocator.allocate": lambda allocator, size: _allocate(size),
    "hal.allocator.import": lambda allocator, source, offset, length: span(as_bytes(source), offset, length),
    "hal.buffer.length": lambda buffer: np.int64(len(buffer)),
    "hal.buffer.load": _load,
    "hal.buffer.store": _store,
    "hal.buffer.subspan": span,
    "hal.buffer_view.assert": _assert_view,
    "hal.buffer_view.buffer": as_bytes,
    "hal.buffer_view.create": _create_view,
    "hal.buffer_view.dim": _dimension,
    "hal.command_buffer.copy_buffer": _record_copy,
    "hal.command_buffer.create": lambda device: CommandBuffer(),
    "hal.command_buffer.dispatch": _record_dispatch,
    "hal.command_buffer.execution_barrier": _nothing,
    "hal.command_buffer.fill_buffer": _record_fill,
    "hal.device.allocator": lambda device: device,
    "hal.device.query.i64": _query,
    "hal.device.queue.alloca": lambda device, wait, signal, size: _allocate(size),
    "hal.device.queue.dealloca": _nothing,
    "hal.device.queue.execute": _execute,
    "hal.devices.count": lambda offered: np.int64(len(offered)),
    "hal.devices.get": lambda offered, number: offered[number] if 0 <= number < len(offered) else None,
    "hal.executable.create": lambda device, binary: device_of(device).load(binary.tobytes()).dispatch,
    "hal.fence.await": _nothing,
    "hal.fence.create": lambda device: object(),
    "hal.fence.join": lambda fences: object(),
}
