"""From the stream phase down a value is only bytes. This remembers which tensor each range last held."""

from __future__ import annotations

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from irexplorer.interpreter.memory import Allocation, allocation_of
from irexplorer.interpreter.strided import Array


class _Tensor(NamedTuple):
    start: int
    end: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class TypedMemory:
    def __init__(self) -> None:
        self._tensors: WeakKeyDictionary[Allocation, list[_Tensor]] = WeakKeyDictionary()

    def note(self, data: Array, dtype: np.dtype[Any], shape: tuple[int, ...] | None = None) -> Array:
        """Take these bytes to begin with such a tensor, and give it. If its shape is unknown, it is flat."""
        if shape is None or min(shape, default=0) < 0 or dtype.itemsize * np.prod(shape) > data.nbytes:
            shape = (data.nbytes // dtype.itemsize,)
        array = np.ndarray(shape, dtype, data)
        if allocation := allocation_of(data):
            new = _Tensor(_address(data), _address(data) + array.nbytes, dtype, shape)
            apart = (old for old in self._tensors.get(allocation, ()) if not _overlap(old, new))
            self._tensors[allocation] = sorted([*apart, new], key=lambda each: each.start)
        return array

    def note_copy(self, source: Array, target: Array) -> None:
        for tensor in self._overlapping(source):
            offset = tensor.start - _address(source)
            is_whole = offset >= 0 and tensor.end - _address(source) <= source.nbytes
            part = target[max(offset, 0) : tensor.end - _address(source)]
            self.note(part, tensor.dtype, tensor.shape if is_whole else None)

    def tensors_in(self, data: Array) -> list[Array]:
        """The known tensors that lie wholly within these bytes, as views of them."""
        start = _address(data)
        return [
            np.ndarray(each.shape, each.dtype, data[each.start - start :])
            for each in self._overlapping(data)
            if start <= each.start and each.end <= start + data.nbytes
        ]

    def _overlapping(self, data: Array) -> list[_Tensor]:
        allocation = allocation_of(data)
        whole = _Tensor(_address(data), _address(data) + data.nbytes, data.dtype, data.shape)
        return (
            [each for each in self._tensors.get(allocation, ()) if _overlap(each, whole)]
            if allocation
            else []
        )


def _address(data: Array) -> int:
    return int(data.__array_interface__["data"][0])


def _overlap(a: _Tensor, b: _Tensor) -> bool:
    return a.start == b.start or max(a.start, b.start) < min(a.end, b.end)
