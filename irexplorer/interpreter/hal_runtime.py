"""The runtime's imports, in NumPy. The hal ops and the vm's calls both come here.

A buffer is an array of bytes, a buffer view is the tensor itself, and null is None. Commands run as they are
submitted, and `timeline.py` checks that any order which the fences and barriers allow would do as well.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.errors import Error
from irexplorer.interpreter.devices import device_of
from irexplorer.interpreter.memory import fresh, on_device
from irexplorer.interpreter.strided import Array
from irexplorer.interpreter.timeline import Submission, Timeline, Timepoint
from irexplorer.ir import Op, bf16, f16, f32, f64, i1, i8, i16, i32, i64
from irexplorer.runtime.array import element_type_code
from irexplorer.runtime.device import UNKNOWN_KEY

Executable = Callable[[int, Sequence[int], Sequence[int], Sequence[Array]], None]
"""Runs a kernel, given its ordinal, the grid, the constants and the bindings."""

_ELEMENTS = [type_.dtype for type_ in (i1, i8, i16, i32, i64, f16, bf16, f32, f64)]
_DTYPES = {element_type_code(dtype): dtype for dtype in [*_ELEMENTS, np.dtype("c8"), np.dtype("c16")]}


class Site(NamedTuple):
    """The op that calls an import, and the timeline of its program."""

    op: Op
    timeline: Timeline


@dataclass
class CommandBuffer:
    """What has been recorded and not yet run."""

    commands: list[Callable[[Submission], object]] = field(default_factory=list)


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


def _allocate(site: Site, device: object, size: int) -> Array:
    return fresh(size, site.op, str(device_of(device)))


def _import(site: Site, device: object, source: Any, offset: int, length: int) -> Array:
    return on_device(span(as_bytes(source), offset, length), site.op, str(device_of(device)))


def _load(site: Site, buffer: Array, offset: int, size: int) -> np.int64:
    element = span(buffer, offset, size)
    site.timeline.use_now(site.op, reads=[element])
    return np.int64(int.from_bytes(element.tobytes(), "little", signed=size == 8))


def _store(site: Site, value: Any, buffer: Array, offset: int, size: int) -> None:
    element = span(buffer, offset, size)
    site.timeline.use_now(site.op, writes=[element])
    element[:] = as_bytes(value)[:size]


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
    site: Site, to: CommandBuffer, source: Array, start: int, target: Array, offset: int, length: int
) -> None:
    read, written = span(source, start, length), span(target, offset, length)

    def copy(submission: Submission) -> None:
        submission.copy(site.op, read, written)
        np.copyto(written, read)

    to.commands.append(copy)


def _record_fill(
    site: Site, to: CommandBuffer, target: Array, offset: int, length: int, pattern: Any, size: int
) -> None:
    filled, unit = span(target, offset, length), as_bytes(pattern)[:size]

    def fill(submission: Submission) -> None:
        submission.use(site.op, writes=[filled])
        np.copyto(filled, np.tile(unit, -(-length // size))[:length])

    to.commands.append(fill)


def _record_dispatch(site: Site, to: CommandBuffer, executable: Executable, ordinal: int, *rest: Any) -> None:
    *grid, constants, ranges = rest
    bindings = [span(*ranges[start : start + 3]) for start in range(0, len(ranges), 3)]
    numbers = int(ordinal), [int(count) for count in grid], [int(constant) for constant in constants]

    def dispatch(submission: Submission) -> None:
        """A binary does not say which bindings it writes to, so look at which have changed."""
        submission.check_reach(site.op, bindings)
        before = [(each, each.tobytes()) for each in bindings if each.flags.writeable]
        executable(*numbers, bindings)
        submission.use(site.op, bindings, [each for each, old in before if each.tobytes() != old])

    to.commands.append(dispatch)


@contextmanager
def _queued(
    site: Site, device: object, wait: Timepoint | None, signal: Timepoint | None
) -> Iterator[Submission]:
    submission = site.timeline.submit(str(device_of(device)), wait)
    yield submission
    (signal or Timepoint()).submissions = submission.done().submissions


def _execute(site: Site, device: object, wait: Any, signal: Any, recorded: CommandBuffer) -> None:
    commands, recorded.commands = recorded.commands, []
    with _queued(site, device, wait, signal) as submission:
        for command in commands:
            command(submission)


def _allocate_in_turn(site: Site, device: object, wait: Any, signal: Any, size: int) -> Array:
    buffer = _allocate(site, device, size)
    with _queued(site, device, wait, signal) as submission:
        submission.use(site.op, writes=[buffer])
    return buffer


def _free_in_turn(site: Site, device: object, wait: Any, signal: Any, buffer: Array) -> None:
    with _queued(site, device, wait, signal) as submission:
        submission.free(site.op, buffer)


def with_constants(loaded: Executable, own: Sequence[Any]) -> Executable:
    """The same kernels, which get these constants after those of each dispatch."""
    numbers = [int(each) for each in own]
    return lambda ordinal, grid, constants, bindings: loaded(ordinal, grid, [*constants, *numbers], bindings)


def _query(device: object, category: Any, key: Any) -> np.int64:
    known = device_of(device).answer(as_text(category), as_text(key))
    return np.int64(UNKNOWN_KEY if known is None else known)


CHECKED_IMPORTS: Final[Mapping[str, Callable[..., Any]]] = {
    "hal.allocator.allocate": _allocate,
    "hal.allocator.import": _import,
    "hal.buffer.load": _load,
    "hal.buffer.store": _store,
    "hal.command_buffer.copy_buffer": _record_copy,
    "hal.command_buffer.dispatch": _record_dispatch,
    "hal.command_buffer.fill_buffer": _record_fill,
    "hal.device.queue.alloca": _allocate_in_turn,
    "hal.device.queue.dealloca": _free_in_turn,
    "hal.device.queue.execute": _execute,
    "hal.fence.await": lambda site, fences: site.timeline.wait(fences),
    "hal.fence.join": lambda site, fences: site.timeline.join(fences),
}
"""Those that touch memory or order work. Each takes its `Site` first."""

IMPORTS: Final[Mapping[str, Callable[..., Any]]] = {
    **CHECKED_IMPORTS,
    "hal.buffer.length": lambda buffer: np.int64(len(buffer)),
    "hal.buffer.subspan": span,
    "hal.buffer_view.assert": _assert_view,
    "hal.buffer_view.buffer": as_bytes,
    "hal.buffer_view.create": _create_view,
    "hal.buffer_view.dim": _dimension,
    "hal.command_buffer.create": lambda device: CommandBuffer(),
    "hal.command_buffer.execution_barrier": lambda to: to.commands.append(Submission.barrier),
    "hal.device.allocator": lambda device: device,
    "hal.device.query.i64": _query,
    "hal.devices.count": lambda offered: np.int64(len(offered)),
    "hal.devices.get": lambda offered, number: offered[number] if 0 <= number < len(offered) else None,
    "hal.executable.create": lambda device, binary: device_of(device).load(binary.tobytes()).dispatch,
    "hal.executable.with_constants": with_constants,
    "hal.fence.create": lambda device: Timepoint(),
}
