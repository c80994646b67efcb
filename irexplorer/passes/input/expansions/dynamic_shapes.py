"""Windows, padding and picks whose amounts are known only at run time.

What is a number after all, as a pooling window is when only its padding depends on the image, goes back into
an op's attributes, where it can become an indexing map.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from irexplorer.analysis.polynomials import Polynomial
from irexplorer.analysis.symbolic_sizes import SymbolicSizes
from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.scalar_ops import splat_value, typed_attr
from irexplorer.dialects.stablehlo import Direction
from irexplorer.ir import DYNAMIC, Block, Builder, TensorType, i32, i64
from irexplorer.passes.input.expansions.tensors import Size, Tensor, expansion, repeat, tensors

_BLOCK = 16
_NEUTRAL = {stablehlo.Add: 0, stablehlo.Multiply: 1, stablehlo.Xor: 0}


@expansion
def expand_set_dimension_size(op: stablehlo.SetDimensionSize, build: Builder) -> Tensor:
    """A tensor has no hidden room beyond its size. So this cuts an axis short, or fills it up with zeros."""
    x, size = tensors(op, build)
    if x.type.shape[op.dimension] != DYNAMIC:
        return x.take(op.dimension, 0, size)
    return _pad_axis(x, x.constant(0), op.dimension, 0, size - x.size(op.dimension))


@expansion
def expand_dynamic_conv(op: stablehlo.DynamicConv, build: Builder) -> Tensor:
    """Pad the input by itself. What is left is a plain convolution."""
    image, kernel, padding = tensors(op, build)
    edges = entries(padding)
    gaps = [spacing - 1 for spacing in op.lhs_dilation or [1] * (image.rank - 2)]
    amounts = (op.layouts.input.arrange(0, 0, each) for each in (edges[::2], edges[1::2], gaps))
    padded = _pad(image, image.constant(0), *amounts)
    attributes = {
        key: value for key, value in op.attributes.items() if key not in ("lhs_dilation", "padding")
    }
    return image.new(
        stablehlo.Convolution.assemble([padded.value, kernel.value], [op.result.type], attributes)
    )


def entries(integers: Tensor) -> list[Tensor]:
    """The elements of an operand that holds sizes."""
    flat = integers.convert(i32).reshape([integers.type.size])
    return [flat.take(0, position).reshape([]) for position in range(integers.type.size)]


def require(condition: Tensor, message: str) -> None:
    attributes = {"call_target_name": "shape_assertion", "error_message": message}
    condition.build.add(stablehlo.CustomCall.assemble([condition.value], [], attributes))


def _pad(x: Tensor, value: Tensor, *amounts: Sequence[Size]) -> Tensor:
    """The amounts are the low edges, the high edges and the gaps."""
    if all(isinstance(amount, int) for each in amounts for amount in each):
        return x.new(stablehlo.Pad(x.value, value.value, *map(tuple, amounts)))
    stay = [all(amount == 0 for amount in along) for along in zip(*amounts, strict=True)]
    type_ = x.type.with_shape(
        size if kept else DYNAMIC for size, kept in zip(x.type.shape, stay, strict=True)
    )
    return x.new(stablehlo.DynamicPad(x.value, value.value, *map(x.vector, amounts), type_))


def _pad_axis(x: Tensor, value: Tensor, axis: int, low: Size, high: Size) -> Tensor:
    return _pad(
        x, value, *([amount if each == axis else 0 for each in range(x.rank)] for amount in (low, high, 0))
    )


def top_k(x: Tensor, k: Tensor) -> list[Tensor]:
    """Sort, largest first, and keep `k` of the elements and of their positions."""
    inside = x.build.inside(Block(stablehlo.scalar_tensor(each) for each in [x.type.element] * 2 + [i32] * 2))
    first, second = (Tensor(each, inside) for each in inside.block.arguments[:2])
    is_float = stablehlo.Kind.of(x.type.element) is stablehlo.Kind.FLOAT
    order = {"ordering": stablehlo.Ordering.TOTALORDER} if is_float else {}
    inside.add(
        stablehlo.Return([first.apply(stablehlo.Compare, second, direction=Direction.GT, **order).value])
    )
    ordered = x.build.add(
        stablehlo.Sort([x.value, x.iota(-1).value], inside.block, x.rank - 1, is_stable=True)
    )
    return [Tensor(each, x.build).take(x.rank - 1, 0, k.convert(i32)) for each in ordered.results]


class Windows:
    """One call of `@stablehlo.dynamic_reduce_window`."""

    def __init__(self, op: stablehlo.CustomCall, build: Builder) -> None:
        self._op, self._build, count = op, build, len(op.results)
        operands, function = tensors(op, build), op.enclosing(FunctionLike)
        assert function is not None
        self._inputs, self._initial = operands[:count], operands[count : 2 * count]
        self._plain = stablehlo.applied_op(op.reducer.body)
        if isinstance(self._plain, stablehlo.Add | stablehlo.Multiply):
            self._inputs, self._initial = [self._inputs[0].widened()], [self._initial[0].widened()]
        analysis = SymbolicSizes(function.regions[0].entry)
        self._shape, amounts = analysis.shape(op.inputs[0]), operands[2 * count : 2 * count + 5]
        self._known = [analysis.entries(each.value) for each in amounts]
        self._amounts = [
            [
                entry if size.as_number is None else size.as_number
                for entry, size in zip(entries(each), known, strict=True)
            ]
            for each, known in zip(amounts, self._known, strict=True)
        ]

    def reduce(self) -> Sequence[Tensor]:
        if scan := self._scanned_axis():
            return self._scan(*scan)
        sizes, strides, spacings, dilations, edges = self._amounts
        self._require_positive([*sizes, *strides, *spacings, *dilations])
        amounts = edges[::2], edges[1::2], [spacing - 1 for spacing in spacings]
        padded = [_pad(x, value, *amounts) for x, value in zip(self._inputs, self._initial, strict=True)]
        if any(isinstance(each, Tensor) for each in (*sizes, *strides, *dilations)):
            return self._one_place_at_a_time(
                padded, *([padded[0].index(n) for n in each] for each in (sizes, strides, dilations))
            )
        return self._slide(padded, sizes, window_strides=tuple(strides), window_dilations=tuple(dilations))

    def _require_positive(self, amounts: Sequence[Size]) -> None:
        message = "the sizes, strides and dilations of a window must be positive"
        if any(isinstance(each, int) and each < 1 for each in amounts):
            raise self._op.error(message)
        for each in (amount for amount in amounts if isinstance(amount, Tensor)):
            require(each > 0, message)

    def _body(self, only: int | None = None) -> Block:
        """The function that combines two entries, or gives `only` one element of their combination."""
        if self._plain:
            return stablehlo.applying(type(self._plain), self._initial[0].type, self._op.location)
        inside = self._build.inside(Block(self._op.reducer.function_type.inputs))
        results = inside.clone_body(self._op.reducer.body.entry, inside.block.arguments)
        inside.add(stablehlo.Return(results if only is None else [results[only]]))
        return inside.block

    def _combine(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> list[Tensor]:
        values, axes = [each.value for each in (*first, *second)], tuple(range(first[0].rank))
        return [x.new(stablehlo.Map(values, self._body(only), axes, x.type)) for only, x in enumerate(first)]

    def _slide(self, inputs: Sequence[Tensor], sizes: Sequence[Size], **attributes: object) -> list[Tensor]:
        values = [each.value for each in (*inputs, *self._initial)]
        op = stablehlo.ReduceWindow(
            arguments=values, body=self._body(), window_dimensions=tuple(sizes), **attributes
        )
        return [Tensor(result, self._build) for result in self._build.add(op).results]

    def _one_place_at_a_time(
        self, inputs: Sequence[Tensor], sizes: list[Tensor], strides: list[Tensor], dilations: list[Tensor]
    ) -> list[Tensor]:
        """Each trip takes in the elements that lie at one place within the window, for all its positions."""
        lengths = [inputs[0].index(length) for length in inputs[0].sizes]
        counts = [
            _at_least_zero(length - (size - 1) * dilation - 1 + stride) / stride
            for length, size, stride, dilation in zip(lengths, sizes, strides, dilations, strict=True)
        ]
        spans = [
            _at_least_zero((count - 1) * stride + 1) for count, stride in zip(counts, strides, strict=True)
        ]

        def take_in(place: Tensor, *totals: Tensor) -> list[Tensor]:
            starts: list[Tensor] = []
            for size, dilation, length in reversed(list(zip(sizes, dilations, lengths, strict=True))):
                start = place.apply(stablehlo.Remainder, size) * dilation
                starts, place = [start.apply(stablehlo.Minimum, length), *starts], place / size
            bounds = [
                place.vector(each) for each in (starts, list(map(operator.add, starts, spans)), strides)
            ]
            parts = [x.new(stablehlo.RealDynamicSlice(x.value, *bounds)) for x in inputs]
            return self._combine(totals, parts)

        return repeat(
            reduce(operator.mul, sizes), [each.broadcast(counts) for each in self._initial], take_in
        )

    # A window as long as its axis is how JAX writes `cumsum` and its kind.

    def _scanned_axis(self) -> tuple[int, bool] | None:
        """The axis along which each window reaches to one end, and whether that is the far end."""
        zero, one = Polynomial.constant(0), Polynomial.constant(1)
        sizes, *steps, edges = self._known
        long = [axis for axis, size in enumerate(sizes) if size != one]
        if (
            len(long) != 1
            or sizes[long[0]] != self._shape[long[0]]
            or any(set(each) != {one} for each in steps)
        ):
            return None
        neutral = _NEUTRAL.get(type(self._plain))  # type: ignore[arg-type]
        start = self._op.inputs[1]
        while isinstance(start.owner, stablehlo.BroadcastInDim):  # JAX repeats a scalar to a scalar.
            start = start.owner.operand
        if neutral is not None and splat_value(start) != neutral:
            return None
        for side in (0, 1):
            wanted = [zero] * len(edges)
            wanted[2 * long[0] + side] = sizes[long[0]] - one
            if edges == wanted:
                return long[0], bool(side)
        return None

    def _scan(self, axis: int, backwards: bool) -> list[Tensor]:
        """Scan each short block, then the blocks' totals, and give each block what came before it."""

        def turned(x: Tensor) -> Tensor:
            return x.new(stablehlo.Reverse(x.value, dimensions=(axis,))) if backwards else x

        first, rank = self._inputs[0], self._inputs[0].rank
        before, length, after = first.sizes[:axis], first.index(first.size(axis)), first.sizes[axis + 1 :]
        count = (length + (_BLOCK - 1)) / _BLOCK
        blocked = [*before, count, _BLOCK, *after]
        blocks = [
            _pad_axis(turned(x), value, axis, 0, count * _BLOCK - length).reshape(blocked)
            for x, value in zip(self._inputs, self._initial, strict=True)
        ]
        window = [_BLOCK if each == axis + 1 else 1 for each in range(rank + 1)]
        padding = typed_attr([[size - 1, 0] for size in window], TensorType((rank + 1, 2), i64))
        near = self._slide(blocks, window, padding=padding)
        totals = [
            _pad_axis(x.take(axis + 1, _BLOCK - 1).reshape([*before, count, *after]), value, axis, 1, -1)
            for x, value in zip(near, self._initial, strict=True)
        ]
        others = stablehlo.other_axes(rank + 1, [axis + 1])
        far = [x.broadcast(blocked, others) for x in self._scan_by_doubling(totals, axis, count)]
        whole = [x.reshape([*before, count * _BLOCK, *after]) for x in self._combine(far, near)]
        return [turned(x.take(axis, 0, length)) for x in whole]

    def _scan_by_doubling(self, inputs: Sequence[Tensor], axis: int, length: Tensor) -> list[Tensor]:
        """After trip `t`, each element holds the total of the `2 ** (t + 1)` that end with it."""

        def double(trip: Tensor, *held: Tensor) -> list[Tensor]:
            reach = trip.constant(1).apply(stablehlo.ShiftLeft, trip)
            earlier, later = ([x.take(axis, start, length - reach) for x in held] for start in (0, reach))
            return [
                x.put(axis, reach, new) for x, new in zip(held, self._combine(earlier, later), strict=True)
            ]

        trips = length.constant(i32.width) - _at_least_zero(length - 1).apply(stablehlo.CountLeadingZeros)
        return repeat(trips, inputs, double)


def _at_least_zero(size: Tensor) -> Tensor:
    return size.apply(stablehlo.Maximum, 0)
