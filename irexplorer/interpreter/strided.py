"""Views of flat storage whose start may differ from lane to lane: memrefs, and tensors sliced in a batch.

Slicing a view, or handing it to more lanes, computes new starts and moves no element. So ten thousand
tiles of one matrix cost ten thousand integers until somebody reads them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

Array = Any
Offset = Any
"""An `int` that holds for every lane, or an array with an entry for each."""


@dataclass(slots=True, eq=False)
class Strided:
    """Element `[i, j]` of a lane is `storage[start + i * strides[0] + j * strides[1]]`."""

    storage: Array
    start: Offset
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> Self:
        """A view of an array's own memory, the same in every lane."""
        return cls.of_stack(np.asarray(array)[None])

    @classmethod
    def of_stack(cls, stack: Array) -> Self:
        """A view in which each lane sees its own entry along an array's first axis."""
        width = stack.itemsize
        if stack.flags.c_contiguous or any(step < 0 or step % width for step in stack.strides):
            storage, strides = stack.reshape(-1), dense_strides(stack.shape)
        else:
            strides = tuple(step // width for step in stack.strides)
            extent = 1 + sum((size - 1) * step for size, step in zip(stack.shape, strides, strict=True))
            storage = as_strided(stack.view(f"V{width}"), (extent,), (width,)).view(stack.dtype)
        start = np.arange(len(stack)) * strides[0] if len(stack) > 1 else 0
        return cls(np.ascontiguousarray(storage), start, stack.shape[1:], strides[1:])

    @property
    def varies(self) -> bool:
        return not isinstance(self.start, int)

    def at(self, offsets: Sequence[Offset], shape: Sequence[int], strides: Sequence[int]) -> Self:
        """Another view of the same storage, which begins at element `offsets` of this one."""
        shared, varying = 0, self.start
        for offset, stride in zip(offsets, self.strides, strict=True):
            if isinstance(offset, int):
                shared += offset * stride
            else:
                varying = varying + offset * stride
        return type(self)(self.storage, varying + shared, tuple(shape), tuple(strides))

    def take(self, lanes: Array) -> Self:
        if not self.varies:
            return self
        start = self.start[lanes] if len(lanes) > 1 else int(self.start[lanes[0]])
        return type(self)(self.storage, start, self.shape, self.strides)

    def read(self) -> Array:
        """The elements, under a first axis of lanes. If the start does not vary, they are not a copy."""
        if 0 in self.shape:
            return np.empty((1, *self.shape), self.storage.dtype)
        windows, positions = self._windows()
        return windows[positions] if self.varies else windows[positions : positions + 1]

    def write(self, stack: Array) -> None:
        """Store each lane's elements. Where lanes overlap, the last one wins."""
        if 0 not in self.shape:
            windows, positions = self._windows()
            windows[positions] = stack if self.varies else stack[-1]

    def _windows(self) -> tuple[Array, Offset]:
        """Every window of this shape that the storage holds, and which of them each lane means."""
        below = above = 0
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                below -= (size - 1) * stride
            else:
                above += (size - 1) * stride
        storage, width = self.storage, self.storage.itemsize
        shape = (len(storage) - below - above, *self.shape)
        strides = (width, *[stride * width for stride in self.strides])
        windows = np.ndarray(shape, storage.dtype, storage, below * width, strides)
        return windows, self.start - below if below else self.start


class MemRef(Strided):
    """A view through which memory may change. A plain `Strided` is a tensor, and is never written to."""

    __slots__ = ()


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
