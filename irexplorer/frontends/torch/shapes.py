"""Ops that move elements about. A view is a new value like any other, since values are never changed."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.builder import Span
from irexplorer.frontends.compound import indexing, padding
from irexplorer.frontends.sizes import Size, Symbolic, ceil_divide, maximum
from irexplorer.frontends.torch.building import AtenBuilder, Operand, axes_of, axis_of
from irexplorer.frontends.torch.table import Translation, Unsupported, translates
from irexplorer.ir import Value

_TO_THE_END = 2**63 - 1


@translates("view.default _unsafe_view reshape _reshape_alias view_as reshape_as flatten.using_ints")
@translates("unflatten.int unsqueeze prims.squeeze prims.collapse_view prims.split_dim prims.reshape")
def _reshape(build: AtenBuilder, x: Value, *_: object) -> Value:
    return build.reshape(x, build.result_shape)


@translates("squeeze")
def _squeeze(build: AtenBuilder, x: Value, dims: int | Sequence[int] | None = None) -> Value:
    """PyTorch keeps a dynamic axis, though it would drop that too when its size is 1."""
    for axis in [] if dims == [] else axes_of(x, dims):
        if isinstance(size := build.shape(x)[axis], Symbolic):
            build.require(
                build.test(build.size_value(size), Direction.NE, 1),
                f"squeeze would drop axis {axis}, since {size} is 1, but a program's ranks are fixed. "
                "Name the axes to drop, as in x.squeeze(-1), or leave this one out of dynamic=",
            )
    return build.reshape(x, build.result_shape)


@translates("expand expand_as broadcast_to")
def _expand(build: AtenBuilder, x: Value, *_: object, **__: object) -> Value:
    return build.broadcast(x, build.result_shape)


@translates("prims.broadcast_in_dim")
def _broadcast(build: AtenBuilder, x: Value, shape: Sequence[Size], axes: Sequence[int]) -> Value:
    return build.broadcast(x, tuple(shape), axes)


@translates("permute prims.transpose")
def _permute(build: AtenBuilder, x: Value, dims: Sequence[int]) -> Value:
    return build.transpose(x, [axis_of(x, dim) for dim in dims])


@translates("transpose.int t")
def _swap(build: AtenBuilder, x: Value, first: int = 0, second: int = -1) -> Value:
    swapped = {axis_of(x, first): axis_of(x, second), axis_of(x, second): axis_of(x, first)}
    return build.transpose(x, [swapped.get(axis, axis) for axis in range(x.type.rank)])


@translates("flip prims.rev")
def _flip(build: AtenBuilder, x: Value, dims: Sequence[int]) -> Value:
    return build.reverse(x, [axis_of(x, dim) for dim in dims]) if x.type.rank else x


@translates("cat")
def _concatenate(build: AtenBuilder, parts: Sequence[Value], dim: int) -> Value:
    # A tensor of shape [0] joins those of any rank.
    kept = [build.as_result(part) for part in parts if build.shape(part) != (0,)]
    return build.concatenate(kept, axis_of(kept[0], dim)) if kept else parts[0]


@translates("stack")
def _stack(build: AtenBuilder, parts: Sequence[Value], dim: int) -> Value:
    axis = dim % (parts[0].type.rank + 1)
    return build.concatenate([build.expand_dims(build.as_result(part), [axis]) for part in parts], axis)


@translates("repeat")
def _tile(build: AtenBuilder, x: Value, counts: Sequence[Size]) -> Value:
    return padding.tile(build, build.expand_dims(x, range(len(counts) - x.type.rank)), counts)


@translates("roll")
def _roll(build: AtenBuilder, x: Value, shifts: Sequence[Size], dims: Sequence[int]) -> Value:
    if not dims:
        return build.reshape(padding.roll(build, build.flatten(x), shifts[0], 0), build.shape(x))
    for shift, dim in zip(shifts, dims, strict=True):
        x = padding.roll(build, x, shift, dim)
    return x


translates("triu")(lambda build, x, offset: padding.triangle(build, x, offset, upper=True))
translates("tril")(lambda build, x, offset: padding.triangle(build, x, offset, upper=False))
translates("diagonal.default")(indexing.diagonal)


# Slices.


def _along(build: AtenBuilder, x: Value, dim: int, span: Span | range) -> list[Span | range]:
    """All of every axis but one."""
    whole = enumerate(build.shape(x))
    return [span if axis == axis_of(x, dim) else build.span(size, slice(None)) for axis, size in whole]


def _span(build: AtenBuilder, size: Size, start: Size | None, stop: Size | None, step: Size) -> Span | range:
    if not isinstance(step, int):
        raise Unsupported("with a step that is known only at run time")
    return build.span(size, slice(start, None if stop == _TO_THE_END else stop, step))


@translates("slice.Tensor")
def _slice(
    build: AtenBuilder, x: Value, dim: int, start: Size | None, stop: Size | None, step: Size
) -> Value:
    size, start = build.shape(x)[dim], 0 if start is None else start
    if step == 1 and isinstance(start, int) and not any(map(build.symbols.is_new, build.expected.shape)):
        # PyTorch has decided whether the end is clamped, and its length is the simpler one.
        length = build.result_shape[dim]
        first = size - length if start < 0 and stop in (None, _TO_THE_END) else start
        if not isinstance(first, int) or first >= 0:
            first = first if length != 0 else 0
            build.require_at_most(first + length, size, "a slice is longer than the model was exported for")
            return build.slice(x, _along(build, x, dim, Span(first, first + length)))
    return build.slice(x, _along(build, x, dim, _span(build, size, start, stop, step)))


@translates("slice_scatter")
def _put_slice(
    build: AtenBuilder, x: Value, update: Value, dim: int, start: Size | None, stop: Size | None, step: Size
) -> Value:
    span = _span(build, build.shape(x)[dim], start, stop, step)
    return build.update_slice(x, _along(build, x, dim, span), build.as_result(update))


@translates("select.int")
def _select(build: AtenBuilder, x: Value, dim: int, index: Size) -> Value:
    if not isinstance(index, int):
        return indexing.take(build, x, build.size_value(index), dim)
    return build.squeeze(build.slice(x, _one_place(build, x, dim, index)), [axis_of(x, dim)])


@translates("select_scatter")
def _put_at(build: AtenBuilder, x: Value, update: Value, dim: int, index: Size) -> Value:
    axis, update = axis_of(x, dim), build.as_result(update)
    if not isinstance(index, int):
        return indexing.index_put(build, x, [*[None] * axis, build.size_value(index)], update)
    return build.update_slice(x, _one_place(build, x, dim, index), build.expand_dims(update, [axis]))


def _one_place(build: AtenBuilder, x: Value, dim: int, index: int) -> list[Span | range]:
    size = build.shape(x)[dim]
    build.require_at_most(max(index + 1, -index), size, f"the index {index} is out of range")
    place = index if index >= 0 else size + index
    return _along(build, x, dim, Span(place, place + 1))


@translates("split_with_sizes split.sizes unsafe_split_with_sizes")
def _split(build: AtenBuilder, x: Value, lengths: Sequence[Size], dim: int) -> list[Value]:
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [build.slice(x, _along(build, x, dim, Span(start, stop))) for start, stop in bounds]


@translates("split.Tensor unsafe_split.Tensor")
def _split_evenly(build: AtenBuilder, x: Value, length: Size, dim: int) -> list[Value]:
    whole = build.result_count - 1
    return _split(build, x, [*[length] * whole, build.shape(x)[dim] - length * whole], dim)


@translates("chunk unsafe_chunk")
def _chunk(build: AtenBuilder, x: Value, count: int, dim: int) -> list[Value]:
    return _split_evenly(build, x, ceil_divide(build.shape(x)[dim], count), dim)


@translates("unbind.int")
def _unbind(build: AtenBuilder, x: Value, dim: int) -> list[Value]:
    return [_select(build, x, dim, index) for index in range(build.result_count)]


# Padding.


def _padding(mode: str) -> Translation:
    def pad(build: AtenBuilder, x: Value, amounts: Sequence[Size], value: Operand | None = None) -> Value:
        """The amounts come in pairs, from the last axis backwards."""
        widths = [
            *zip(amounts[::2], amounts[1::2], strict=True),
            *[(0, 0)] * (x.type.rank - len(amounts) // 2),
        ]
        for size, sides in zip(build.shape(x)[::-1], widths, strict=True):
            if mode in ("reflect", "wrap") and any(side != 0 for side in sides):
                least = maximum(*sides) + (mode == "reflect")
                build.require_at_most(least, size, "this padding needs an axis of at least {0}, not {1}")
        return padding.pad(build, x, widths[::-1], mode, None if value is None else build.as_result(value))

    return pad


translates("constant_pad_nd")(_padding("constant"))
translates("reflection_pad1d reflection_pad2d reflection_pad3d")(_padding("reflect"))
translates("replication_pad1d replication_pad2d replication_pad3d")(_padding("edge"))


@translates("pad")
def _pad(build: AtenBuilder, x: Value, amounts: Sequence[Size], mode: str, value: float | None) -> Value:
    result: Value = _padding({"replicate": "edge", "circular": "wrap"}.get(mode, mode))(
        build, x, amounts, value
    )
    return result
