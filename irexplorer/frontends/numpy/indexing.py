"""NumPy's indexing, as a slice, then a gather for any arrays of indices, then a reshape."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, Shape, common_shape
from irexplorer.ir import Value, i1, i64


class Selection:
    """The elements that a key picks from an array of some shape. A traced part of the key is a `Value`."""

    def __init__(self, build: FunctionBuilder, shape: Shape, key: tuple[object, ...]) -> None:
        self._build = build
        parts = [_normalised(part) for part in key]
        # NumPy checks the key, and says what shape it gives.
        picked = np.broadcast_to(False, shape)[tuple(map(_stand_in, parts))]
        self._shape: Shape = picked.shape
        parts = [each for part in parts for each in (part.nonzero() if _is_mask(part) else [part])]
        has_arrays = any(isinstance(part, np.ndarray | Value) for part in parts)
        copies = any(isinstance(part, np.ndarray) for part in map(_stand_in, parts))
        self.is_view = not copies and isinstance(picked, np.ndarray)

        self._ranges = [range(size) for size in shape]
        self._indices: dict[int, Value] = {}
        for axis, part in enumerate(_one_for_each_axis(parts, len(shape))):
            if isinstance(part, slice):
                self._ranges[axis] = self._ranges[axis][part]
            elif has_arrays:
                self._indices[axis] = self._from_the_start(part, shape[axis])
            else:
                self._ranges[axis] = range(part % shape[axis], part % shape[axis] + 1)
        # Arrays that stand side by side put their axes where they stand. Otherwise those come first.
        places = [place for place, part in enumerate(parts) if isinstance(part, int | np.ndarray | Value)]
        side_by_side = has_arrays and places[-1] - places[0] < len(places)
        self._position = min(self._indices) if side_by_side else 0

    def read(self, x: Value) -> Value:
        if 0 in self._shape:
            return self._build.full(self._shape, 0, x.type.element)
        part = self._build.slice(x, self._ranges)
        if self._indices:
            part = self._build.gather(part, self._indices, self._position)
        return self._build.reshape(part, self._shape)

    def write(self, x: Value, update: Value) -> Value:
        build = self._build
        update = _stretched(build, update, self._shape)
        if 0 in self._shape:
            return x
        sizes = [len(each) for axis, each in enumerate(self._ranges) if axis not in self._indices]
        sizes[self._position : self._position] = common_shape(*(i.type.shape for i in self._indices.values()))
        update = build.reshape(update, sizes)
        if self._indices:
            update = build.scatter(build.slice(x, self._ranges), self._indices, self._position, update)
        return build.update_slice(x, self._ranges, update)

    def _from_the_start(self, index: Any, size: int) -> Value:
        """Indices with none negative. Bounds are checked, since StableHLO would only clamp."""
        build = self._build
        if not isinstance(index, Value):
            return build.constant(np.asarray(np.asarray(index, np.int64) % max(size, 1)))
        given = build.convert(index, np.int64)
        zero, end = build.full((), 0, i64), build.full((), size, i64)
        wrapped = build.elementwise(stablehlo.Add, given, end)
        place = build.elementwise(stablehlo.Select, build.compare(Direction.LT, given, zero), wrapped, given)
        limits = build.compare(Direction.GE, place, zero), build.compare(Direction.LT, place, end)
        message = f"an index is out of bounds for an axis of size {size}"
        build.require(build.elementwise(stablehlo.And, *limits), message)
        return place


def assign(build: FunctionBuilder, x: Value, key: tuple[object, ...], update: Value) -> Value:
    """What `x` holds after `x[key] = update`."""
    match key:
        case [Value() as mask] if (
            mask.type.element is i1 and update.type.rank <= x.type.rank - mask.type.rank
        ):
            covered, rest = x.type.shape[: mask.type.rank], x.type.shape[mask.type.rank :]
            if mask.type.shape != covered:
                raise Error(
                    f"a mask of shape {mask.type.shape} cannot index an array of shape {x.type.shape}"
                )
            mask = build.reshape(mask, covered + (1,) * len(rest))
            return build.elementwise(stablehlo.Select, mask, _stretched(build, update, rest), x)
    return Selection(build, x.type.shape, key).write(x, update)


def _stretched(build: FunctionBuilder, update: Value, shape: Shape) -> Value:
    """Broadcast as an assignment does, which also drops leading axes of size 1."""
    own = update.type.shape
    while len(own) > len(shape) and own[0] == 1:
        own = own[1:]
    if common_shape(own, shape) != shape:
        raise Error(f"an array of shape {update.type.shape} cannot be assigned to a part of shape {shape}")
    return build.broadcast(build.reshape(update, own), shape)


def _normalised(part: Any) -> Any:
    """A part of a key as `None`, `...`, a slice, an int, an array or a value."""
    if isinstance(part, Value) and part.type.element is i1:
        raise Error(
            "a traced mask cannot pick elements",
            cause="the size of the result would depend on the data, and a compiled array has a fixed size",
            remedy="keep the shape, as in np.where(mask, x, 0)",
        )
    if part is None or part is Ellipsis or isinstance(part, slice | Value):
        return part
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return operator.index(part)
    array = np.asarray(part)
    if _is_mask(array) and not array.ndim:
        raise Error("True and False cannot be indices", remedy="write None to add an axis")
    return array if array.size or _is_mask(array) else array.astype(np.int64)


def _is_mask(part: object) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == bool


def _stand_in(part: object) -> Any:
    if not isinstance(part, Value):
        return part
    if Kind.of(part.type.element) is Kind.FLOAT:
        raise Error("an index must be an integer, not a float", remedy="convert it with .astype(int)")
    return np.broadcast_to(0, part.type.shape) if part.type.rank else 0


def _one_for_each_axis(parts: list[Any], rank: int) -> list[Any]:
    """With `...` spelt out, and without the `None`s, which only change the final shape."""
    parts = [part for part in parts if part is not None]
    whole = [slice(None)] * (rank - len(parts) + 1)
    return [each for part in parts for each in (whole if part is Ellipsis else [part])]
