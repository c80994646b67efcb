"""NumPy's indexing, as a slice, then a gather for any arrays of indices, then a reshape."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, Shape, Size, Span
from irexplorer.frontends.compound import indexing, sorting
from irexplorer.frontends.sizes import Symbolic, at_most, is_static
from irexplorer.ir import Value, i1


class Selection:
    """The elements that a key picks from an array of some shape. A traced part of the key is a `Value`."""

    def __init__(self, build: FunctionBuilder, shape: Shape, key: tuple[object, ...]) -> None:
        self._build = build
        key = tuple(map(_normalised, key))
        _check(shape, key)
        copies = any(isinstance(_stand_in(part), np.ndarray) for part in key)
        has_arrays = any(isinstance(part, np.ndarray | Value) for part in key)

        self._ranges: list[range | Span] = []
        self._indices: dict[int, Value] = {}
        kept: list[Size] = []
        before_arrays = None
        for part in self._spelt_out(shape, key):
            axis = len(self._ranges)
            if part is None:
                kept.append(1)
            elif isinstance(part, slice):
                self._ranges.append(build.span(shape[axis], part))
                kept.append(_length(self._ranges[-1]))
            elif has_arrays:
                self._ranges.append(Span(0, shape[axis]))
                self._indices[axis] = indexing.checked(build, self._as_value(part), shape[axis])
                before_arrays = len(kept) if before_arrays is None else before_arrays
            else:
                self._ranges.append(self._one_place(part, shape[axis]))
        # Arrays that stand side by side put their axes where they stand. Otherwise those come first.
        places = [at for at, part in enumerate(key) if isinstance(part, int | Symbolic | np.ndarray | Value)]
        side_by_side = has_arrays and places[-1] - places[0] < len(places)
        self._position, at = (min(self._indices), before_arrays) if side_by_side else (0, 0)
        self._picked = build.common_shape(*map(build.shape, self._indices.values()))
        self._shape = (*kept[:at], *self._picked, *kept[at:])
        self.is_view = not copies and (bool(self._shape) or any(part is Ellipsis for part in key))

    def read(self, x: Value) -> Value:
        if 0 in self._shape or 0 in self._build.shape(x):
            return self._build.full(self._shape, 0, x.type.element)
        part = self._build.slice(x, self._ranges)
        if self._indices:
            part = self._build.gather(part, self._indices, self._position)
        return self._build.reshape(part, self._shape)

    def write(self, x: Value, update: Value, combine: indexing.Combiner = None) -> Value:
        build = self._build
        update = indexing.stretched(build, update, self._shape)
        if 0 in self._shape or 0 in build.shape(x):
            return x
        sizes = [_length(each) for axis, each in enumerate(self._ranges) if axis not in self._indices]
        sizes[self._position : self._position] = self._picked
        update = build.reshape(update, sizes)
        if self._indices:
            update = build.scatter(
                build.slice(x, self._ranges), self._indices, self._position, update, combine
            )
        elif combine:
            update = build.elementwise(combine, build.slice(x, self._ranges), update)
        return build.update_slice(x, self._ranges, update)

    def _spelt_out(self, shape: Shape, key: tuple[Any, ...]) -> list[Any]:
        """One part for each axis, and the `None`s. A mask becomes the places at which it is true."""
        rest = [slice(None)] * (len(shape) - sum(map(_axes_taken, key)))
        parts: list[Any] = []
        for part in key:
            if _is_mask(part):
                sizes = self._build.shape(part) if isinstance(part, Value) else part.shape
                for own, size in zip(sizes, shape[sum(map(_axes_taken, parts)) :], strict=False):
                    if isinstance(part, Value) or own:
                        self._build.same_size(own, size, "the sizes of a mask and of its array")
                parts += sorting.true_places(self._build, part) if isinstance(part, Value) else part.nonzero()
            else:
                parts += rest if part is Ellipsis else [part]
        return parts if any(part is Ellipsis for part in key) else parts + rest

    def _as_value(self, part: Any) -> Value:
        if isinstance(part, Symbolic):
            return self._build.size_value(part)
        return part if isinstance(part, Value) else self._build.constant(np.array(part, np.int64, order="C"))

    def _one_place(self, place: Size, size: Size) -> Span:
        message = f"index {place} is out of bounds for an axis of size {size}"
        self._build.require_at_most(place + 1, size, message)
        self._build.require_at_most(-size, place, message)
        start = place if at_most(0, place) else place + size if at_most(place, -1) else place % size
        return Span(start, start + 1)


def assign(build: FunctionBuilder, x: Value, key: tuple[object, ...], update: Value) -> Value:
    """What `x` holds after `x[key] = update`. If all that a mask picks gets one value, that is a `select`."""
    masks = [at for at, part in enumerate(key) if isinstance(part, Value) and _is_mask(part)]
    if len(masks) != 1 or not all(
        part is Ellipsis or isinstance(part, slice) for part in _but(key, masks[0])
    ):
        return Selection(build, build.shape(x), key).write(x, update)
    mask: Any = key[masks[0]]
    before, after = key[: masks[0]], key[masks[0] + 1 :]
    first = x.type.rank - mask.type.rank - len(after) if Ellipsis in before else len(before)
    counted = first + mask.type.rank - x.type.rank - 1  # The axis that runs over the picked elements.
    if update.type.rank >= -counted and build.shape(update)[counted] != 1:
        return Selection(build, build.shape(x), key).write(x, update)
    region = Selection(build, build.shape(x), (*before, *[slice(None)] * mask.type.rank, *after))
    return region.write(x, indexing.index_put(build, region.read(x), [*[None] * first, mask], update))


def _but(key: tuple[object, ...], place: int) -> tuple[object, ...]:
    return key[:place] + key[place + 1 :]


def _length(places: range | Span) -> Size:
    return len(places) if isinstance(places, range) else places.length


def _axes_taken(part: Any) -> int:
    return 0 if part is None or part is Ellipsis else _stand_in(part).ndim if _is_mask(part) else 1


def _check(shape: Shape, key: tuple[Any, ...]) -> None:
    """NumPy checks the key. If any size is dynamic, it sees only what kinds of part there are."""
    ends = [end for part in key if isinstance(part, slice) for end in (part.start, part.stop, part.step)]
    is_known = all(part.type.is_static and not _is_mask(part) for part in key if isinstance(part, Value))
    if is_known and is_static([*shape, *key, *ends]):
        np.broadcast_to(False, shape)[tuple(map(_stand_in, key))]  # type: ignore[arg-type]
    else:
        np.zeros((1,) * len(shape))[tuple(map(_outline, key))]


def _outline(part: Any) -> Any:
    if isinstance(part := _stand_in(part), np.ndarray):
        return np.zeros((1,) * part.ndim, part.dtype)
    return slice(None) if isinstance(part, slice) else 0 if isinstance(part, int | Symbolic) else part


def _normalised(part: Any) -> Any:
    """A part of a key as `None`, `...`, a slice, an int, an array or a value."""
    if isinstance(part, Value) and _is_mask(part) and not part.type.rank:
        raise Error("one traced boolean cannot be an index", remedy="write np.where(condition, x, y)")
    if part is None or part is Ellipsis or isinstance(part, slice | Symbolic | Value):
        return part
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return operator.index(part)
    array = np.asarray(part)
    if _is_mask(array) and not array.ndim:
        raise Error("True and False cannot be indices", remedy="write None to add an axis")
    return array if array.size or _is_mask(array) else array.astype(np.int64)


def _is_mask(part: object) -> bool:
    if isinstance(part, Value):
        return part.type.element is i1
    return isinstance(part, np.ndarray) and part.dtype == bool


def _stand_in(part: object) -> Any:
    if not isinstance(part, Value):
        return part
    if Kind.of(part.type.element) in Kind.INEXACT:
        raise Error("an index must be an integer, not a float", remedy="convert it with .astype(int)")
    if _is_mask(part):
        return np.zeros((1,) * part.type.rank, bool)
    return np.broadcast_to(0, part.type.shape if part.type.is_static else 1) if part.type.rank else 0
