"""Check that a kernel's buffers can have fixed places, and that they fit into the target's memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final

from irexplorer.analysis.allocations import escape_of, largest_shape, may_repeat
from irexplorer.dialects import gpu, hal, memref
from irexplorer.ir import Op
from irexplorer.runtime.cpu import SCRATCH_BYTES
from irexplorer.runtime.vulkan import Gpu

CPU_ALIGNMENT: Final = 64
"""Each of a CPU kernel's own buffers starts a cache line."""
# Vulkan reports no limit for private memory, and a driver that runs out of it has no way to say so.
_PRIVATE_BYTES: Final = 256 << 10
_PRIVATE_BUFFER_BYTES: Final = 64 << 10
_NO_HEAP: Final = "a thread has no heap, so the size of each buffer must be known when the kernel is compiled"


@dataclass(frozen=True)
class _Memory:
    name: str
    owner: str
    capacity: int
    footprint: Callable[[int, int], int]
    """The bytes that a buffer takes, given the number and the size of its elements."""


_STACK = _Memory(
    "stack", "a thread", SCRATCH_BYTES, lambda count, size: count * size + -(count * size) % CPU_ALIGNMENT
)
_PRIVATE = _Memory("private memory", "a GPU's thread", _PRIVATE_BYTES, lambda count, size: count * size)


def check_buffers_fit(function: Op) -> None:
    """Raise a diagnostic at the largest buffer, if together they overflow the stack or a GPU's memory.

    A dynamic size counts as its upper bound, so this may be asked before hoisting. The target is that of the
    variant around the function.
    """
    target = _gpu_of(function)
    buffers = function.walk(memref.Allocation)
    shared = [op for op in buffers if op.result.type.space == gpu.WORKGROUP_MEMORY]
    if target is None and not shared:
        _check_fit([op for op in buffers if isinstance(op, memref.Alloca)], _STACK)
        return
    # In shared memory, a narrow element may take a whole word.
    capacity = (target or Gpu()).shared_bytes
    _check_fit(
        shared, _Memory("shared memory", "a workgroup", capacity, lambda count, size: count * max(4, size))
    )
    private = [op for op in buffers if op not in shared]
    for op in private:
        _check_fit([op], replace(_PRIVATE, owner="a single buffer", capacity=_PRIVATE_BUFFER_BYTES))
    _check_fit(private, _PRIVATE)


def check_fixed_place(op: memref.Allocation) -> None:
    """A back end gives a buffer one place. That is right only if its size is static and it is made once."""
    escape = escape_of(op.result)
    if op.sizes:
        raise op.error(
            f"this {op.result.type} has no static size",
            cause=_NO_HEAP
            if isinstance(op, memref.Alloc)
            else "a kernel's stack is laid out at compile time",
            remedy="allocate for the largest size, and use a memref.subview of that",
        )
    if may_repeat(op):
        raise op.error(
            "this buffer is allocated again on every trip of a loop",
            cause=f"it escapes through {escape.name}, so it could not be hoisted" if escape else None,
            remedy="allocate it ahead of the loop",
        )


def _gpu_of(function: Op) -> Gpu | None:
    variant = function.enclosing(hal.ExecutableVariant)
    is_gpu = variant is not None and variant.target.backend == "vulkan-spirv"
    return Gpu.from_config(variant.target.settings) if variant and is_gpu else None


def _check_fit(buffers: Sequence[memref.Allocation], memory: _Memory) -> None:
    sizes = {op: memory.footprint(_most_elements(op, memory), op.result.type.element.bytes) for op in buffers}
    if (needed := sum(sizes.values())) > memory.capacity:
        largest = max(buffers, key=sizes.__getitem__)
        raise largest.error(
            f"this kernel needs {needed:,} bytes of {memory.name}, "
            f"but {memory.owner} can have {memory.capacity:,}",
            cause=f"its largest buffer is this {largest.result.type}, of {sizes[largest]:,} bytes",
            remedy="use smaller tiles" + (", or memref.alloc" if memory is _STACK else ""),
        )


def _most_elements(op: memref.Allocation, memory: _Memory) -> int:
    shape = largest_shape(op)
    if shape is None:
        raise op.error(
            f"the size of this {op.result.type} has no known limit",
            cause="a kernel's stack is laid out at compile time" if memory is _STACK else _NO_HEAP,
            remedy="tile the loops around it, or limit the size with affine.min",
        )
    return math.prod(shape)
