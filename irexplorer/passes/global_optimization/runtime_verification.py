"""Check at run time what the verifier cannot: that sizes and offsets which are `?` or computed fit together.

    %c = generic(%a, %b) : tensor<?xf32>    ==>    cf.assert (size of %a == size of %b)
                                                   %c = generic(%a, %b) : tensor<?xf32>

A kernel trusts its sizes, and would run off the end of a shorter operand. The checks are a few comparisons on
the host; those that compare a size with itself fold away, and a slice that is provably inside needs none.
Leaves alone: reads of single elements, which check their own indices.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from irexplorer.analysis.index_ranges import bounds
from irexplorer.dialects import affine, arith, cf, linalg, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import kept_axes
from irexplorer.ir import DYNAMIC, AffineExpr, Builder, Module, Op, TensorType, Value, i1
from irexplorer.ir.affine import dim
from irexplorer.rewrite import module_pass, rewriting

# Far more than any memory holds, yet small enough that a size in bytes cannot overflow.
_MOST_ELEMENTS = 1 << 56


@module_pass("generate-runtime-verification")
def generate_runtime_verification(module: Module) -> None:
    checks: dict[type[Op], Callable[[Any, Builder], None]] = {
        linalg.Generic: check_loops,
        tensor.ExtractSlice: check_slice,
        tensor.InsertSlice: check_slice,
        tensor.Cast: check_reshape,
        tensor.ExpandShape: check_reshape,
        tensor.Empty: check_allocation,
    }
    for op in module.walk():
        if type(op) in checks and _is_dynamic(op):
            with rewriting(checks[type(op)], op):
                checks[type(op)](op, Builder.before(op))


def _is_dynamic(op: Op) -> bool:
    types = [value.type for value in (*op.operands, *op.results)]
    has_offsets = isinstance(op, tensor.ExtractSlice | tensor.InsertSlice) and bool(op.offsets or op.strides)
    return has_offsets or any(isinstance(type_, TensorType) and not type_.is_static for type_ in types)


def _compare(build: Builder, predicate: IntegerPredicate, left: Index, right: Index) -> Value:
    return build(arith.CmpI(predicate, arith.as_value(build, left), arith.as_value(build, right)))


def _require_equal(build: Builder, left: Index, right: Index, message: str) -> None:
    if left != right:
        build.add(cf.Assert(_compare(build, IntegerPredicate.EQ, left, right), message))


def _require_inside(
    build: Builder, indices: Sequence[Index], size: Index, counts: Sequence[Index], message: str
) -> None:
    """Each index must be below `size`, unless a count of 0 means that none is used."""
    holds = arith.constant(build, True, i1)
    for index in indices:
        # Compared as unsigned, a negative index is too large.
        holds = build(arith.AndI(_compare(build, IntegerPredicate.ULT, index, size), holds))
    for count in counts:
        holds = build(arith.OrI(holds, _compare(build, IntegerPredicate.EQ, count, 0)))
    build.add(cf.Assert(holds, message))


def check_loops(op: linalg.Generic, build: Builder) -> None:
    """Make the host check that each operand is as large as the op's loops take it to be."""
    loops = op.loop_sizes(build)
    for position, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
        for axis, expression in enumerate(map_.results):
            size = tensor.size_of(build, operand, axis)
            message = f"the size of axis {axis} of operand {position} does not fit the other operands"
            if expression.as_dim is not None:
                _require_equal(build, loops[expression.as_dim], size, message)
            elif expression.strides is not None and expression.constant >= 0:
                last = AffineExpr.of(expression.evaluate([dim(loop) - 1 for loop in range(len(loops))]))
                _require_inside(build, [affine.apply(build, last, loops)], size, loops, message)


def check_slice(op: tensor.ExtractSlice | tensor.InsertSlice, build: Builder) -> None:
    """Make the host check that a slice lies inside its tensor, and is as large as what goes into it."""
    whole = op.dest if isinstance(op, tensor.InsertSlice) else op.source
    for axis, (offset, size, stride) in enumerate(zip(*op.slice, strict=True)):
        extent = tensor.size_of(build, whole, axis)
        if (offset, size, stride) == (0, extent, 1):
            continue
        last = affine.apply(build, dim(0) + (dim(1) - 1) * dim(2), [offset, size, stride])
        (lowest, highest), known = zip(*map(bounds, (offset, last)), strict=True), bounds(extent)[0]
        if min(lowest) < 0 or max(highest) >= known or bounds(size)[0] < 0:
            indices = [offset, last, affine.apply(build, dim(0) - 1, [size])]
            _require_inside(
                build, indices, extent, [size], f"the slice runs outside axis {axis} of its tensor"
            )
    if isinstance(op, tensor.InsertSlice):
        kept = kept_axes(op.static_sizes, op.source.type.shape) or []
        for axis, size in zip(kept, tensor.sizes_of(build, op.source), strict=True):
            _require_equal(
                build, size, op.slice.sizes[axis], f"the source does not fill axis {axis} of the slice"
            )


def check_reshape(op: tensor.Cast | tensor.ExpandShape, build: Builder) -> None:
    """Make the host check that a tensor has the sizes that it is about to be taken to have."""
    algebra = affine.Algebra()
    for axis, size in enumerate(tensor.sizes_of(build, op.source)):
        if isinstance(op, tensor.ExpandShape):
            stated = algebra.build(
                build, math.prod(algebra[op.shape[each]] for each in op.reassociation[axis])
            )
        else:
            stated = size if op.result.type.shape[axis] == DYNAMIC else op.result.type.shape[axis]
        _require_equal(build, size, stated, f"axis {axis} does not have the size that this op gives it")


def check_allocation(op: tensor.Empty, build: Builder) -> None:
    """Make the host check that a new tensor's sizes are not negative, nor so large that they overflow."""
    room = arith.constant(
        build, _MOST_ELEMENTS // max(1, math.prod(s for s in op.shape if isinstance(s, int)))
    )
    for size in op.sizes:
        build.add(
            cf.Assert(
                _compare(build, IntegerPredicate.ULE, size, room), "a size is negative or far too large"
            )
        )
        room = build(arith.DivUI(room, build(arith.MaxUI(size, arith.constant(build, 1)))))
