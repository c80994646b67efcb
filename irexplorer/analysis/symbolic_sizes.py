"""Which `?` sizes of a StableHLO function are the same.

    %s = add %x, %y : tensor<?xf32>               x: [a], y: [a], s: [a]
    %c = concatenate %s, %x                       c: [2a]

Each `?` starts as an unknown, and so does each element of a small tensor of integers, which may be a shape.
Each op then gives equations: those that define its results, and those without which it would fail. An
equation that can be solved for its newest unknown does away with that unknown.

What follows holds in every run that does not fail. A region may never run, so its equations can speak only
of its own unknowns. Integers are taken not to overflow, so code that relies on an answer still checks it.
"""

from __future__ import annotations

import math
import operator
from collections import ChainMap
from collections.abc import Hashable, Iterable, Sequence
from functools import singledispatchmethod
from itertools import takewhile
from typing import Any

import numpy as np

from irexplorer.analysis.polynomials import Polynomial
from irexplorer.dialects import stablehlo, tensor
from irexplorer.dialects.stablehlo import Direction, Kind, WindowAxis
from irexplorer.ir import DYNAMIC, Block, DenseElements, Op, TensorType, Value

Sizes = Sequence[Polynomial]

# Limits that no real shape comes near. They keep the analysis linear, whatever the program computes.
_MOST_ENTRIES, _MOST_FACTORS, _LARGEST_COEFFICIENT = 32, 16, 1 << 63
_ONE = Polynomial.constant(1)
_ARITHMETIC: dict[type[Op], Any] = {
    stablehlo.Add: operator.add,
    stablehlo.Subtract: operator.sub,
    stablehlo.Multiply: operator.mul,
}


class SymbolicSizes:
    """The sizes in a block, and in the regions of its ops."""

    def __init__(self, block: Block) -> None:
        self._unknowns = self._first_local = 0
        self._solved: dict[int, Polynomial] = {}
        self._shapes: dict[Value, Sizes] = {}
        self._entries: dict[Value, Any] = {}
        self._computed = ChainMap[Hashable, Polynomial]()
        self._visit(block)

    def shape(self, value: Value) -> list[Polynomial]:
        if value not in self._shapes:
            self._declare(value)
        return [self._simplest(size) for size in self._shapes[value]]

    def entries(self, value: Value) -> list[Polynomial]:
        """The elements of a small tensor of integers, in row-major order."""
        return [self._simplest(entry) for entry in self._array(value).flat]

    def holder(self, op: Op, axis: int) -> tuple[Value, int] | int | None:
        """Where a size of an op's result can be had before the op runs: an axis of a tensor, or a number."""
        wanted = self.shape(op.result)[axis]
        if wanted.as_number is not None:
            return wanted.as_number
        around = [op]
        while around[-1].parent is not None and around[-1].parent.is_placed:
            around.append(around[-1].parent)
        blocks = {each.block for each in around}
        for value in takewhile(lambda each: each is not op.result, self._shapes):
            if value.block in blocks and value.owner not in around and wanted in (sizes := self.shape(value)):
                return value, sizes.index(wanted)
        return None

    # Equations.

    def _new(self) -> Polynomial:
        self._unknowns += 1
        return Polynomial.unknown(self._unknowns - 1)

    def _declare(self, value: Value) -> None:
        shape = value.type.shape if isinstance(value.type, TensorType) else ()
        self._shapes[value] = [
            self._new() if size == DYNAMIC else Polynomial.constant(size) for size in shape
        ]

    def _array(self, value: Value) -> Any:
        if value not in self._entries:
            if isinstance(held := value.constant, DenseElements):
                entries = [Polynomial.constant(int(each)) for each in held.array.flat]
            else:
                entries = [self._new() for _ in range(value.type.size)]
            self._entries[value] = np.array(entries, object).reshape(value.type.shape)
        return self._entries[value]

    def _simplest(self, size: Polynomial) -> Polynomial:
        while _is_small(size) and (solved := self._solved.keys() & size.unknowns):
            size = size.with_value(max(solved), self._solved[max(solved)])
        return size

    def _equate(self, left: Iterable[Polynomial], right: Iterable[Polynomial]) -> None:
        for first, second in zip(left, right, strict=False):
            if first == second:
                continue
            difference = self._simplest(first - second)
            for unknown in sorted(difference.unknowns, reverse=True):
                if unknown < self._first_local or not _is_small(difference):
                    break
                if (value := difference.solved_for(unknown)) is not None:
                    self._solved[unknown] = value
                    break

    def _define(self, op: Op, sizes: Sizes) -> None:
        for result in op.results:
            self._equate(self.shape(result), sizes)

    def _visit(self, block: Block) -> None:
        for argument in block.arguments:
            self._declare(argument)
            if _may_be_shape(argument):
                self._array(argument)
        for op in block.ops:
            for result in op.results:
                self._declare(result)
            if isinstance(op, stablehlo.TensorOp) and len(op.results) == 1 and _may_be_shape(op.result):
                self._compute(op)
            if not isinstance(op, stablehlo.TensorOp) or any(map(_is_dynamic, op.operands + op.results)):
                self._relate(op)
            for result in filter(_may_be_shape, op.results):
                self._array(result)

    def _visit_inner(self, block: Block, initial: Sequence[Value] = ()) -> list[bool]:
        """With `initial`, it is a loop's body. Says which carried tensors keep their shapes."""
        outside = self._first_local, self._computed
        self._first_local, self._computed = self._unknowns, self._computed.new_child()
        self._visit(block)
        kept = []
        for first, argument, last in zip(initial, block.arguments, block.terminator.operands, strict=False):
            pairs = zip(self.shape(first), self.shape(argument), strict=True)
            kept.append(all(map(operator.contains, pairs, self.shape(last))))
            if kept[-1]:
                self._equate(self.shape(argument), self.shape(first))
        self._first_local, self._computed = outside
        return kept

    # The elements of shapes.

    def _compute(self, op: stablehlo.TensorOp) -> None:
        if isinstance(op, stablehlo.GetDimensionSize):
            self._entries[op.result] = np.array(self.shape(op.operand)[op.dimension], object)
        elif op.operands and all(map(_may_be_shape, op.operands)):
            arrays = [self._array(operand) for operand in op.operands]
            if isinstance(op, stablehlo.Pointwise) and not isinstance(op, stablehlo.BitcastConvert):
                entries = np.frompyfunc(lambda *each: self._apply(op, each), len(arrays), 1)(*arrays)
            else:
                entries = stablehlo.rearranged(op, arrays)
            if entries is not None:
                self._entries[op.result] = np.asarray(entries, object)

    def _apply(self, op: Op, operands: Sizes) -> Polynomial:
        """What no polynomial can say is an unknown, and the same one whenever the operands are the same."""
        is_wide = all(each.type.element.bytes >= 4 for each in op.operands + op.results)
        if is_wide and isinstance(op, stablehlo.Convert):
            return operands[0]
        if is_wide and type(op) in _ARITHMETIC and _is_small(result := _ARITHMETIC[type(op)](*operands)):
            return result  # type: ignore[no-any-return]
        if isinstance(op, stablehlo.Select) and self._simplest(operands[1]) == self._simplest(operands[2]):
            return operands[1]
        types = tuple(each.type.element for each in op.operands + op.results)
        key = op.name, types, tuple(op.attributes.items()), tuple(map(self._simplest, operands))
        return self._computed.get(key) or self._computed.setdefault(key, self._new())

    # What each op says of sizes.

    @singledispatchmethod
    def _relate(self, op: Op) -> None:
        for region in op.regions if not isinstance(op, stablehlo.TensorOp) else ():
            for block in region.blocks[:1]:
                self._visit_inner(block)

    @_relate.register
    def _assertion(self, op: stablehlo.CustomCall) -> None:
        test = op.inputs[0].owner if op.target == "shape_assertion" and op.inputs else None
        if isinstance(test, stablehlo.Compare) and test.direction is Direction.EQ and _may_be_shape(test.lhs):
            self._equate(self.entries(test.lhs), self.entries(test.rhs))

    @_relate.register
    def _loop(self, op: stablehlo.While) -> None:
        self._visit_inner(op.cond.entry)
        for first, last, kept in zip(
            op.initial, op.results, self._visit_inner(op.body.entry, op.initial), strict=True
        ):
            if kept:
                self._equate(self.shape(last), self.shape(first))

    @_relate.register
    def _choice(self, op: stablehlo.If | stablehlo.Case) -> None:
        for branch in op.regions:
            self._visit_inner(branch.entry)
        for result, *choices in zip(
            op.results, *(each.entry.terminator.operands for each in op.regions), strict=True
        ):
            if all(self.shape(each) == self.shape(choices[0]) for each in choices):
                self._equate(self.shape(result), self.shape(choices[0]))

    @_relate.register
    def _barrier(self, op: stablehlo.OptimizationBarrier) -> None:
        for result, operand in zip(op.results, op.inputs, strict=True):
            self._equate(self.shape(result), self.shape(operand))

    @_relate.register
    def _same_shape(
        self, op: stablehlo.Pointwise | stablehlo.Map | stablehlo.Sort | stablehlo.Reverse | tensor.Cast
    ) -> None:
        for operand in op.operands:
            self._define(op, self.shape(operand))

    @_relate.register
    def _update(
        self, op: stablehlo.DynamicUpdateSlice | stablehlo.Scatter | stablehlo.SelectAndScatter
    ) -> None:
        self._define(op, self.shape(op.operands[0]))

    @_relate.register
    def _stated(self, op: stablehlo.Counting | stablehlo.Broadcasting | stablehlo.Reshaping) -> None:
        if isinstance(op, stablehlo.DynamicallyShaped) and _may_be_shape(op.shape_operands[0]):
            self._define(op, self.entries(op.shape_operands[0]))
        result = self.shape(op.result)
        if isinstance(op, stablehlo.Reshaping):
            self._equate([math.prod(result, start=_ONE)], [math.prod(self.shape(op.operand), start=_ONE)])
        elif isinstance(op, stablehlo.Broadcasting):
            for own, size, axis in zip(
                op.operand.type.shape, self.shape(op.operand), op.dimensions, strict=True
            ):
                if own != 1 and (own != DYNAMIC or isinstance(op, stablehlo.BroadcastInDim)):
                    self._equate([result[axis]], [size])

    @_relate.register
    def _transpose(self, op: stablehlo.Transpose) -> None:
        self._define(op, _picked(self.shape(op.operand), op.permutation))

    @_relate.register
    def _reduce(self, op: stablehlo.Reduce) -> None:
        shape = self.shape(op.inputs[0])
        for other in op.inputs[1:]:
            self._equate(self.shape(other), shape)
        self._define(op, _picked(shape, stablehlo.other_axes(len(shape), op.dimensions)))

    @_relate.register
    def _product(self, op: stablehlo.Product) -> None:
        lhs, rhs, axes, (rows, columns) = self.shape(op.lhs), self.shape(op.rhs), op.axes, op.free_axes
        self._equate(
            _picked(lhs, axes.lhs_batching_dimensions + axes.lhs_contracting_dimensions),
            _picked(rhs, axes.rhs_batching_dimensions + axes.rhs_contracting_dimensions),
        )
        self._define(op, _picked(lhs, axes.lhs_batching_dimensions + rows) + _picked(rhs, columns))

    @_relate.register
    def _concatenate(self, op: stablehlo.Concatenate) -> None:
        shapes = [self.shape(each) for each in op.inputs]
        length = Polynomial.of(term for shape in shapes for term in shape[op.dimension].terms)
        for shape in shapes:
            self._define(op, [*shape[: op.dimension], length, *shape[op.dimension + 1 :]])

    @_relate.register
    def _slice(self, op: stablehlo.RealDynamicSlice) -> None:
        if all(map(_may_be_shape, op.shape_operands)):
            ranges = zip(*map(self.entries, op.shape_operands), strict=True)
            self._define(op, [end - start if step == _ONE else self._new() for start, end, step in ranges])

    @_relate.register
    def _pad(self, op: stablehlo.Pad) -> None:
        edges = (map(Polynomial.constant, each) for each in (op.low, op.high, op.interior))
        self._define(op, list(map(_padded, self.shape(op.operand), *edges)))

    @_relate.register
    def _dynamic_pad(self, op: stablehlo.DynamicPad) -> None:
        if all(map(_may_be_shape, op.shape_operands)):
            self._define(
                op, list(map(_padded, self.shape(op.operand), *map(self.entries, op.shape_operands)))
            )

    @_relate.register
    def _gather(self, op: stablehlo.Gather | stablehlo.DynamicGather) -> None:
        given = op.slice_sizes
        if not isinstance(given, Value) or _may_be_shape(given):
            sizes = self.entries(given) if isinstance(given, Value) else list(map(Polynomial.constant, given))
            self._define(op, op.arrange_slices(_picked(sizes, op.window_axes), self.shape(op.indices)))

    @_relate.register
    def _pool(self, op: stablehlo.ReduceWindow) -> None:
        self._define(op, list(map(self._positions, op.window, self.shape(op.inputs[0]))))

    @_relate.register
    def _convolution(self, op: stablehlo.Convolution) -> None:
        layouts = op.layouts
        batch, _, *lengths = _picked(self.shape(op.lhs), layouts.input.axes)
        batch = batch if op.batch_group_count == 1 else self._new()
        positions = list(map(self._positions, op.window, lengths))
        self._define(op, layouts.output.arrange(batch, self.shape(op.rhs)[layouts.kernel.outer], positions))

    def _positions(self, window: WindowAxis, length: Polynomial) -> Polynomial:
        """Only a window that keeps the length is told. Others divide it, or stop at 0."""
        reach = (window.size - 1) * window.dilation
        keeps = window.stride == window.spacing == 1 and window.size > 0 and window.low + window.high == reach
        return length if keeps else self._new()


def _picked(sizes: Sizes, axes: Iterable[int]) -> list[Polynomial]:
    return [sizes[axis] for axis in axes]


def _padded(size: Polynomial, low: Polynomial, high: Polynomial, interior: Polynomial) -> Polynomial:
    return low + size + (size - _ONE) * interior + high


def _is_small(size: Polynomial) -> bool:
    return len(size.unknowns) <= _MOST_FACTORS and all(
        abs(each) < _LARGEST_COEFFICIENT for _, each in size.terms
    )


def _is_dynamic(value: Value) -> bool:
    return not value.type.is_static


def _may_be_shape(value: Value) -> bool:
    type_ = value.type
    is_static = isinstance(type_, TensorType) and type_.is_static
    return bool(is_static and 0 < type_.size <= _MOST_ENTRIES and Kind.of(type_.element) in Kind.BITS)
