"""Constant tensors and vectors. Their data is shared and never copied, however often the op is."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from irexplorer.ir.attributes import Show, TypedAttr, format_scalar
from irexplorer.ir.types import ComplexType, IntegerType, ScalarType, ShapedType

# Longer constants print as hex, which is exact and a hundred times quicker to write and read.
_LONGEST_LIST = 100
_HASHED_ELEMENTS = 256


class DenseElements(TypedAttr):
    """The elements of a constant. A splat, whose elements are all the same, holds only one."""

    type: ShapedType

    def __init__(self, type_: ShapedType, values: Any) -> None:
        """Take one value, or as many as the type has elements. The caller must not change them later."""
        data = np.asarray(values, held_as(type_.element), order="C")
        self.type = type_
        self._data = data.reshape(()) if data.size == 1 else data.reshape(type_.shape)
        if self._data.size > 1 and _all_same(self._data):
            self._data = np.array(self._data.flat[0])

    @property
    def splat(self) -> np.ndarray[Any, Any] | None:
        """The one value of a splat."""
        return self._values if self._data.ndim == 0 else None

    @property
    def array(self) -> np.ndarray[Any, Any]:
        """A read-only view with the type's shape."""
        return np.broadcast_to(self._values, self.type.shape)

    @property
    def _values(self) -> np.ndarray[Any, Any]:
        """The data to compute with. Asking for the dtype refuses elements that we can only read and print."""
        return np.asarray(self._data, self.type.element.dtype)

    def with_type(self, type_: ShapedType) -> DenseElements:
        """The same bits under another shape or sign."""
        return DenseElements(type_, self._data.view(type_.element.dtype))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DenseElements):
            return NotImplemented
        return self is other or (
            self.type is other.type and np.array_equal(_raw(self._data), _raw(other._data))
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        flat = self._data.reshape(-1)
        return hash((self.type, flat[:: 1 + flat.size // _HASHED_ELEMENTS].tobytes()))

    def __repr__(self) -> str:
        return f"DenseElements({self.type})"

    def format(self, show: Show) -> str:
        if self._data.size == 0:
            body = ""
        elif self._data.size > _LONGEST_LIST and getattr(self.type.element, "width", 8) >= 8:
            body = f'"0x{self._data.tobytes().hex().upper()}"'
        else:
            body = _nested(self._data, self.type.element)
        return f"dense<{body}> : {self.type}"


def held_as(element: ScalarType) -> np.dtype[Any]:
    """How a constant holds its elements. One of 2 or 4 bits takes a byte."""
    return (
        np.dtype(np.int8) if isinstance(element, IntegerType) and element.width in (2, 4) else element.dtype
    )


def _raw(data: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return data.reshape(-1).view(np.uint8)


def _all_same(data: np.ndarray[Any, Any]) -> bool:
    elements = _raw(data).reshape(-1, data.itemsize)
    return bool((elements[:_HASHED_ELEMENTS] == elements[0]).all() and (elements == elements[0]).all())


def _nested(data: Any, element: ScalarType) -> str:
    if data.ndim:
        return f"[{', '.join(_nested(row, element) for row in data)}]"
    if isinstance(element, ComplexType):
        return f"({format_scalar(data.real, element.part)},{format_scalar(data.imag, element.part)})"
    return format_scalar(data, element)
