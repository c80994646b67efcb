"""Find out which `?` sizes are the same, and write down what follows from that.

    %b = dynamic_broadcast_in_dim %max, %shape    ==>    ... {known_nonexpanding_dimensions = [0]}
    %z = broadcast_in_dim %zero : tensor<?xf32>          %z = dynamic_broadcast_in_dim %zero, (shape of %x)
    maximum %x, %z                                       maximum %x, %z

A broadcast repeats a `?` axis if that turns out to be 1. No indexing map can say so, and without a map
nothing fuses. Nearly always the axis has the result's size already, and the program's own checks prove it.

The second case is not StableHLO, which wants a static result there. It is what one gets by putting `?` into
an exported program, and it has only one meaning that does not fail.
Why it is correct: the lowering still compares the sizes at run time, unless they come from the same axis.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import TYPE_CHECKING

from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.ir import DYNAMIC, Builder, Module, Op, TensorType, Value, i32
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import module_pass, rewriting

if TYPE_CHECKING:
    from irexplorer.analysis.symbolic_sizes import SymbolicSizes

Open = stablehlo.Iota | stablehlo.BroadcastInDim | stablehlo.Reshape
Holder = tuple[Value, int] | int | None


@module_pass("irexplorer-infer-sizes")
def infer_sizes(module: Module) -> None:
    for function in module.children():
        if isinstance(function, FunctionLike) and (ops := list(filter(_has_doubt, function.walk()))):
            # A static program is spared the import.
            from irexplorer.analysis.symbolic_sizes import SymbolicSizes

            _settle(ops, SymbolicSizes(function.regions[0].entry))


def _has_doubt(op: Op) -> bool:
    if isinstance(op, stablehlo.DynamicBroadcastInDim):
        return not op.operand.type.is_static
    return isinstance(op, Open) and not op.result.type.is_static


def _settle(ops: list[Op], sizes: SymbolicSizes) -> None:
    holders = {
        op: [sizes.holder(op, axis) for axis in range(op.result.type.rank)]
        for op in ops
        if isinstance(op, Open)
    }
    for op in ops:
        if isinstance(op, stablehlo.DynamicBroadcastInDim):
            with rewriting(mark_kept_axes, op):
                mark_kept_axes(op, sizes)
    # From the last up, since a size may be taken from an earlier op that is to be replaced too.
    for op in reversed(holders):
        with carrying_attributes(), rewriting(give_shape_operand, op):
            give_shape_operand(op, holders[op])


def mark_kept_axes(op: stablehlo.DynamicBroadcastInDim, sizes: SymbolicSizes) -> None:
    """A `?` axis that has the size of the result's is not repeated."""
    own, wanted = sizes.shape(op.operand), sizes.shape(op.result)
    kept = {axis for axis in op.operand.type.dynamic_axes if own[axis] == wanted[op.dimensions[axis]]}
    if kept:
        op.known_nonexpanding_dimensions = tuple(sorted(kept.union(op.known_nonexpanding_dimensions or ())))


def give_shape_operand(op: Open, holders: list[Holder]) -> None:
    """Take each `?` of the result from a tensor that must have the same size."""
    build, type_, entries = Builder.before(op), op.result.type, []
    for axis, holder in enumerate(holders):
        if isinstance(op, stablehlo.Reshape) and type_.dynamic_axes == (axis,) and 0 not in type_.shape:
            size = _size_left_over(build, op)
        elif holder is None:
            raise stablehlo.open_size_error(op, axis)
        else:
            size = (
                _number(build, holder)
                if isinstance(holder, int)
                else build(stablehlo.GetDimensionSize(*holder))
            )
        entries.append(build(stablehlo.Reshape(size, TensorType((1,), i32))))
    shape = build(stablehlo.Concatenate(entries, 0))
    if isinstance(op, stablehlo.Iota):
        result = build(stablehlo.DynamicIota(op.dimension, type_, shape))
    elif isinstance(op, stablehlo.Reshape):
        result = build(stablehlo.DynamicReshape(op.operand, type_, shape))
    else:
        kept = tuple(op.operand.type.dynamic_axes) or None
        result = build(
            stablehlo.DynamicBroadcastInDim(
                op.operand, type_, op.dimensions, shape, known_nonexpanding_dimensions=kept
            )
        )
    op.replace_with([result])


def _size_left_over(build: Builder, op: stablehlo.Reshape) -> Value:
    """The size of the one `?` axis that gives the result as many elements as the operand."""
    source = op.operand.type
    have, want = (
        math.prod(size for size in each.shape if size != DYNAMIC) for each in (source, op.result.type)
    )
    shared = math.gcd(have, want)
    factors = [build(stablehlo.GetDimensionSize(op.operand, axis)) for axis in source.dynamic_axes]
    if have != shared or not factors:
        factors.append(_number(build, have // shared))
    count = reduce(lambda a, b: build(stablehlo.Multiply(lhs=a, rhs=b)), factors)
    return count if want == shared else build(stablehlo.Divide(lhs=count, rhs=_number(build, want // shared)))


def _number(build: Builder, number: int) -> Value:
    return build(stablehlo.ConstantOp(typed_attr(number, stablehlo.scalar_tensor(i32))))
