"""Reading and replacing parts of a tensor: evenly spaced ones, and those that tensors of indices pick."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder.shaping import Shaping
from irexplorer.frontends.sizes import Shape, Size, at_most, ceil_divide, is_static, maximum, minimum
from irexplorer.ir import Op, Value


class Span(NamedTuple):
    """A `range` whose ends may be known only at run time. It does not end before it starts."""

    start: Size
    stop: Size
    step: int = 1

    @property
    def length(self) -> Size:
        distance = self.stop - self.start
        return ceil_divide(distance if self.step > 0 else -distance, abs(self.step))


class _Places(NamedTuple):
    """Where a slice lies, going forwards, and the axes along which it was meant to go backwards."""

    starts: Shape
    limits: Shape
    strides: tuple[int, ...]
    shape: Shape
    backwards: list[int]


class Slicing(Shaping):
    def span(self, size: Size, part: builtins.slice) -> range | Span:
        """The places that a slice takes from an axis by Python's rules, which count back and cut short."""
        size, start, stop = self.simplified((size, part.start, part.stop))
        step = 1 if part.step is None else int(part.step)
        if not step:
            raise Error("the step of a slice cannot be 0")
        if is_static((size, start, stop)):
            return range(*builtins.slice(start, stop, step).indices(size))
        first, last = (0, size) if step > 0 else (-1, size - 1)

        def placed(end: Size | None, default: Size) -> Size:
            if end is None:
                return default
            is_negative = minimum(maximum(-end, 0), 1)
            return (
                minimum(maximum(end + is_negative * size, first), last)
                if is_negative != 0
                else minimum(end, last)
            )

        if step > 0:
            return Span(start := placed(start, first), maximum(placed(stop, last), start), step)
        return Span(start := placed(start, last), minimum(placed(stop, first), start), step)

    def slice_axis(
        self, x: Value, axis: int, start: Size | None = None, stop: Size | None = None, step: int = 1
    ) -> Value:
        """`x[start:stop:step]`, along any axis."""
        spans: list[range | Span] = [Span(0, size) for size in self.shape(x)]
        spans[axis] = self.span(self.shape(x)[axis], builtins.slice(start, stop, step))
        return self.slice(x, spans)

    def slice(self, x: Value, ranges: Sequence[range | Span]) -> Value:
        """The elements at one range of places along each axis. A range may run backwards."""
        starts, limits, strides, shape, backwards = self._places(ranges)
        if is_static(starts + limits):
            x = self(stablehlo.Slice(x, starts, limits, strides))
        elif shape != self.shape(x):
            bounds = map(self.shape_operand, (starts, limits, strides))
            x = self(stablehlo.RealDynamicSlice(x, *bounds, self.type_of(shape, x.type.element)), shape)
        return self.reverse(x, backwards)

    def update_slice(self, x: Value, ranges: Sequence[range | Span], update: Value) -> Value:
        """`x`, with `update` in place of what `slice` would give."""
        starts, limits, strides, shape, backwards = self._places(ranges)
        for room, size in zip(shape, self.shape(update), strict=True):
            self.same_size(room, size, "the sizes of a slice and of what is put there")
        if 0 in shape:
            return x
        update = self.reverse(update, backwards)
        if self.shape(update) == self.shape(x):
            return update
        if set(strides) == {1}:
            return self(stablehlo.DynamicUpdateSlice(x, update, list(map(self.size_value, starts))))

        def spread_out(part: Value) -> Value:
            after = [size - limit for size, limit in zip(self.shape(x), limits, strict=True)]
            gaps = [stride - 1 for stride in strides]
            return self.pad(part, self.scalar(0, part), starts, after, gaps)

        is_updated = spread_out(self.full(shape, True, ir.i1))
        chosen = stablehlo.Select.assemble([is_updated, spread_out(update), x], [x.type], {})
        return self(chosen, self.shape(x))

    def _places(self, ranges: Sequence[range | Span]) -> _Places:
        rows, backwards = [], []
        for axis, each in enumerate(ranges):
            start, stop = self.simplified((each.start, each.stop))
            length = len(each) if isinstance(each, range) else Span(start, stop, each.step).length
            stride = 1 if at_most(length, 1) else abs(each.step)
            reach = length if stride == 1 else maximum((length - 1) * stride + 1, 0)
            start = 0 if length == 0 else start + 1 - reach if each.step < 0 else start
            rows.append((start, start + reach, stride, length))
            backwards += [axis] if each.step < 0 and not at_most(length, 1) else []
        starts, limits, strides, shape = zip(*rows, strict=True) if rows else [()] * 4
        return _Places(starts, limits, strides, shape, backwards)

    def gather(self, x: Value, indices: Mapping[int, Value], position: int) -> Value:
        """Index some axes by tensors, which broadcast together. Theirs go at `position` among the rest."""
        stacked, axes = self._index_vectors(x, indices, position)
        sizes = tuple(1 if axis in indices else size for axis, size in enumerate(self.shape(x)))
        shape = [size for axis, size in enumerate(sizes) if axis not in indices]
        shape[position:position] = self.shape(stacked)[: axes.index_vector_dim]
        if is_static(sizes):
            return self(stablehlo.Gather(x, stacked, dimension_numbers=axes, slice_sizes=sizes), shape)
        wanted, type_ = self.shape_operand(sizes), self.type_of(shape, x.type.element)
        op = stablehlo.DynamicGather(x, stacked, dimension_numbers=axes, slice_sizes=wanted, result=type_)
        return self(op, shape)

    def scatter(
        self,
        x: Value,
        indices: Mapping[int, Value],
        position: int,
        update: Value,
        combine: type[Op] | None = None,
    ) -> Value:
        """`x`, with `update` in place of what `gather` would give, or combined with it by a binary op."""
        stacked, axes = self._index_vectors(x, indices, position)
        if combine:
            body = stablehlo.applying(combine, x.type.with_shape(()), self.location)
        else:
            body = ir.Block([x.type.with_shape(())] * 2)
            stablehlo.Return(body.arguments[1:], location=self.location).place(body)
        return self(
            stablehlo.Scatter([x, stacked, update], body, stablehlo.ScatterAxes(*vars(axes).values()))
        )

    def _index_vectors(
        self, x: Value, indices: Mapping[int, Value], position: int
    ) -> tuple[Value, stablehlo.GatherAxes]:
        columns = self.broadcast_together(list(indices.values()))
        shape, indexed = self.shape(columns[0]), tuple(indices)
        if len(columns) > 1:
            columns = [self.reshape(column, (*shape, 1)) for column in columns]
        kept = range(x.type.rank - len(indexed))
        axes = stablehlo.GatherAxes(
            offset_dims=tuple(axis if axis < position else axis + len(shape) for axis in kept),
            collapsed_slice_dims=indexed,
            start_index_map=indexed,
            index_vector_dim=len(shape),
        )
        return self.concatenate(columns, len(shape)), axes
