"""Ops that see how a tensor lies in memory, or that step through it at regular places.

Values have no layout. The strides that PyTorch has inferred say in which order its own tensor would lie.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from irexplorer.dialects import stablehlo
from irexplorer.frontends.builder import Span
from irexplorer.frontends.compound import indexing, padding
from irexplorer.frontends.sizes import Size, minimum
from irexplorer.frontends.torch.building import AtenBuilder, axis_of, undoing
from irexplorer.frontends.torch.table import Unsupported, translates
from irexplorer.ir import Value


def memory_order(tensor: Any) -> list[int]:
    """A tensor's axes, from the one with the longest stride to the one with the shortest."""
    strides = [int(each.node.hint or 0) if hasattr(each, "node") else each for each in tensor.stride()]
    return sorted(range(len(strides)), key=lambda axis: -strides[axis])


def _memory(build: AtenBuilder, x: Value) -> tuple[Value, Size]:
    """The elements of the op's first operand as they lie in memory, and the place of the first."""
    like, step = build.operands[0], 1
    order = memory_order(like)
    for axis in reversed(order):
        size = build.symbols.number(like.shape[axis])
        if size != 1 and build.symbols.number(like.stride(axis)) != step:
            raise Unsupported("of a view with gaps or repeats", remedy="call .contiguous() on it first")
        step *= size
    return build.flatten(build.transpose(x, order)), build.symbols.number(like.storage_offset())


def _strided_places(build: AtenBuilder, shape: Sequence[Size], strides: Sequence[Size], first: Size) -> Value:
    places = build.broadcast(build.size_value(first), tuple(shape))
    for axis, stride in enumerate(strides):
        places = build.apply(stablehlo.Add, places, build.scaled(build.iota(tuple(shape), axis), stride))
    return places


@translates("as_strided prims.as_strided")
def _as_strided(
    build: AtenBuilder, x: Value, shape: Sequence[Size], strides: Sequence[Size], offset: Size | None
) -> Value:
    memory, start = _memory(build, x)
    places = _strided_places(build, shape, strides, 0 if offset is None else offset - start)
    inside = indexing.checked(build, places, build.shape(memory)[0], negative=False)
    return indexing.take(build, memory, inside, 0, check=False)


@translates("as_strided_scatter")
def _put_strided(
    build: AtenBuilder,
    x: Value,
    update: Value,
    shape: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None,
) -> Value:
    memory, start = _memory(build, x)
    places = _strided_places(build, shape, strides, 0 if offset is None else offset - start)
    memory, order = indexing.index_put(build, memory, [places], update), memory_order(build.operands[0])
    stored = build.reshape(memory, [build.shape(x)[axis] for axis in order])
    return build.transpose(stored, undoing(order))


@translates("resize")
def _resize(build: AtenBuilder, x: Value, shape: Sequence[Size], **_: object) -> Value:
    memory, _start = _memory(build, x)
    count, kept = math.prod(shape), minimum(math.prod(shape), build.shape(memory)[0])
    return build.reshape(padding.pad(build, build.slice(memory, [Span(0, kept)]), [(0, count - kept)]), shape)


@translates("unfold")
def _sliding_windows(build: AtenBuilder, x: Value, dim: int, length: Size, step: Size) -> Value:
    x, axis = build.with_axis(x), axis_of(x, dim)
    build.require_at_most(length, build.shape(x)[axis], "a window of {0} does not fit in an axis of {1}")
    count = (build.shape(x)[axis] - length) // step + 1
    windows = indexing.take(
        build, x, _strided_places(build, (count, length), (step, 1), 0), axis, check=False
    )
    order = [*range(axis + 1), *range(axis + 2, windows.type.rank), axis + 1]
    return build.reshape(build.transpose(windows, order), build.result_shape)


@translates("diagonal_scatter")
def _put_diagonal(build: AtenBuilder, x: Value, update: Value, offset: int, first: int, second: int) -> Value:
    axes = [axis_of(x, first), axis_of(x, second)]
    order = [*(axis for axis in range(x.type.rank) if axis not in axes), *axes]
    places = [
        _strided_places(build, build.shape(update)[-1:], [1], max(start, 0)) for start in (-offset, offset)
    ]
    indices = [*[None] * (x.type.rank - 2), *places]
    updated = indexing.index_put(
        build, build.transpose(x, order), indices, build.as_result(update), check=False
    )
    return build.transpose(updated, undoing(order))
