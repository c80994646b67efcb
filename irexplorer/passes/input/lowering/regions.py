"""Spell out the region of a reduction, a scatter, a sort or a map on scalars.

The region becomes the body of a loop nest, where there are no tensors. So each of its tensors is held as an
array of scalar values: moving elements around builds no op, and everything else one for each element.
Nearly always all of them have rank 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import arith, scf, stablehlo, tensor, util
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import (
    Block,
    Builder,
    DenseElements,
    Diagnostic,
    Op,
    Region,
    TensorType,
    Value,
    element_type,
    index,
)
from irexplorer.passes.input.lowering.elements import compute_element, convert
from irexplorer.passes.input.lowering.indices import IndexMath, read

Scalars = Any
"""A NumPy array of values."""

_MOST_ELEMENTS = 256
_CONTROL = scf.If | scf.IndexSwitch | scf.While | scf.Yield | scf.Condition


def apply_region(build: Builder, region: Region, arguments: Sequence[Value]) -> list[Value]:
    """The region's results, from one scalar for each of its arguments."""
    return _Unroller(region.parent).apply(build, region, arguments)


class _Unroller:
    def __init__(self, owner: Op) -> None:
        self.owner = owner
        self.held: dict[Value, Scalars] = {}

    def apply(self, build: Builder, region: Region, arguments: Sequence[Value]) -> list[Value]:
        *ops, end = region.entry.ops
        self._hold(region.arguments, arguments)
        self._unroll_all(build, ops)
        return self._flat(build, end.operands)

    def _unroll_all(self, build: Builder, ops: Sequence[Op]) -> None:
        for op in ops:
            if op.results and isinstance(op.results[0].constant, DenseElements):
                continue  # Its elements are made where they are read.
            self._hold(op.results, self._unroll(Builder(build.block, build.anchor, op), op))

    def _unroll(self, build: Builder, op: Op) -> Sequence[Value]:
        """The elements of all of an op's results, in order."""
        match op:
            case stablehlo.BitcastConvert() if len(set(op.widths)) > 1:
                raise self._refusal(op)
            case stablehlo.Pointwise():
                operands = np.broadcast(*(self._scalars(build, each) for each in op.operands))
                return [compute_element(build, op, *elements) for elements in operands]
            case stablehlo.Reduce():
                return self._reduce(build, op)
            case stablehlo.DynamicSlice():
                return self._look_up(build, op)
            case stablehlo.Iota():
                counts = np.indices(self._shape(op.result))[op.dimension].ravel().tolist()
                return [arith.constant(build, count, op.result.type.element) for count in counts]
            case (
                tensor.Extract(indices=()) | tensor.Cast() | util.OptimizationBarrier() | stablehlo.Reshape()
            ):
                return self._flat(build, op.operands)
        is_scalar = isinstance(op, ScalarOp | arith.ConstantOp) and not isinstance(op.result.type, TensorType)
        if is_scalar or isinstance(op, _CONTROL):
            return self._rebuild(build, op)
        return list(self._move(op, [self._scalars(build, each) for each in op.operands]).flat)

    def _move(self, op: Op, operands: Sequence[Scalars]) -> Scalars:
        match op:
            case stablehlo.BroadcastInDim():
                (x,), shape = operands, self._shape(op.result)
                padded = x.reshape(x.shape + (1,) * (len(shape) - x.ndim))
                return np.broadcast_to(np.moveaxis(padded, range(x.ndim), op.dimensions), shape)
            case stablehlo.Transpose():
                return operands[0].transpose(op.permutation)
            case stablehlo.Reverse():
                return np.asarray(np.flip(operands[0], op.dimensions))
            case stablehlo.Slice():
                return np.asarray(operands[0][np.ix_(*op.ranges)])
            case stablehlo.Concatenate():
                return np.concatenate(operands, op.dimension)
        raise self._refusal(op)

    def _reduce(self, build: Builder, op: stablehlo.Reduce) -> list[Value]:
        def as_totals(scalars: Sequence[Value]) -> list[Value]:
            triples = zip(scalars, op.inputs, op.results, strict=True)
            return [
                convert(build, x, source.type.element, total.type.element) for x, source, total in triples
            ]

        axes = sorted(op.dimensions)
        inputs = [np.moveaxis(self._scalars(build, x), axes, range(-len(axes), 0)) for x in op.inputs]
        results = []
        for place in np.ndindex(self._shape(op.results[0])):
            totals = as_totals(self._flat(build, op.init_values))
            for elements in zip(*(np.ravel(x[place]) for x in inputs), strict=True):
                totals = self.apply(build, op.body, totals + as_totals(elements))
            results.append(totals)
        return [total for column in zip(*results, strict=True) for total in column]

    def _look_up(self, build: Builder, op: stablehlo.DynamicSlice) -> list[Value]:
        """A table that is constant, or that is made outside the region, is read where it lies."""
        table, math = op.operand, IndexMath(build)
        if table in self.held:
            raise self._refusal(op)
        if self.owner.contains(table):
            table = Builder.before(self.owner)(arith.ConstantOp(table.constant))
        wanted = (
            convert(build, self._scalars(build, x).item(), x.type.element, index) for x in op.start_indices
        )
        starts = list(map(math.clamp, wanted, map(math.subtract, math.sizes(table), op.sizes)))
        places = np.ndindex(self._shape(op.result))
        return [read(build, table, list(map(math.add, starts, place))) for place in places]

    def _rebuild(self, build: Builder, op: Op) -> Sequence[Value]:
        """The same loop or branch, with a value for each element."""
        regions = []
        for region in op.regions:
            block = Block(self._types(region.arguments))
            self._hold(region.arguments, block.arguments)
            self._unroll_all(build.inside(block), region.entry.ops)
            regions.append([block])
        operands = self._flat(build, op.operands)
        return build.add(op.assemble(operands, self._types(op.results), op.attributes, regions)).results

    def _scalars(self, build: Builder, value: Value) -> Scalars:
        if value in self.held:
            return self.held[value]
        if not isinstance(value.type, TensorType):
            return np.array(value)
        shape = self._shape(value)
        return np.array([read(build, value, place) for place in np.ndindex(shape)], object).reshape(shape)

    def _flat(self, build: Builder, values: Sequence[Value]) -> list[Value]:
        return [scalar for value in values for scalar in self._scalars(build, value).flat]

    def _hold(self, values: Sequence[Value], scalars: Sequence[Value]) -> None:
        rest = iter(scalars)
        for value in values:
            shape = self._shape(value)
            self.held[value] = np.array([next(rest) for _ in np.ndindex(shape)], object).reshape(shape)

    def _types(self, values: Sequence[Value]) -> list[Any]:
        return [element_type(value.type) for value in values for _ in np.ndindex(self._shape(value))]

    def _shape(self, value: Value) -> tuple[int, ...]:
        if not isinstance(value.type, TensorType):
            return ()
        if not value.type.is_static or value.type.size > _MOST_ELEMENTS:
            raise self._refusal(value.producer or self.owner)
        return value.type.shape

    def _refusal(self, op: Op) -> Diagnostic:
        return op.error(
            f"{op.name} is not supported inside {self.owner.name}",
            cause="this region becomes the body of a loop over single elements",
            remedy="use element-wise ops, reductions, slices, reshapes and control flow here, "
            f"on tensors of at most {_MOST_ELEMENTS} elements",
        )
