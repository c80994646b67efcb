"""Check at run time what the verifier cannot: that the `?` sizes of an op's operands fit together.

    %c = arith.addf %a, %b : tensor<?xf32>    ==>    cf.assert (size of %a == size of %b)
                                                     %c = arith.addf %a, %b : tensor<?xf32>

A kernel takes each loop's length from one operand, and would run off the end of a shorter one.
The checks are a few comparisons on the host, and those of a size with itself fold away.
Leaves alone: slices at computed offsets, and indices with a division in them.
"""

from collections.abc import Sequence

from irexplorer.dialects import affine, arith, cf, linalg, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import AffineExpr, AffineMap, Builder, Module, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.rewrite import module_pass, rewriting


@module_pass("generate-runtime-verification")
def generate_runtime_verification(module: Module) -> None:
    for op in module.walk():
        dynamic = any(isinstance(each.type, TensorType) and not each.type.is_static for each in op.operands)
        if dynamic and isinstance(op, linalg.Structured | ScalarOp):
            with rewriting(check_sizes, op):
                check_sizes(op, Builder.before(op))


def check_sizes(op: linalg.Structured | ScalarOp, build: Builder) -> None:
    """Make the host check that each operand is as large as the op's loops take it to be."""
    if isinstance(op, linalg.Structured):
        operands, maps, loops = op.operands, op.maps, op.loop_sizes(build)
    else:
        operands = tuple(each for each in op.operands if isinstance(each.type, TensorType))
        loops = [tensor.size_of(build, operands[0], axis) for axis in range(operands[0].type.rank)]
        maps = (AffineMap.identity(len(loops)),) * len(operands)
    for operand, map_ in zip(operands, maps, strict=True):
        for axis, expression in enumerate(map_.results):
            size = tensor.size_of(build, operand, axis)
            if fits := _fits(build, expression, loops, size):
                place = f"axis {axis} of operand {op.operands.index(operand)} of {op.name}"
                build.add(cf.Assert(fits, f"the size of {place} does not fit the other operands"))


def _fits(build: Builder, expression: AffineExpr, loops: Sequence[Index], size: Index) -> Value | None:
    """Whether an axis of this size suits the index `expression`, or None if there is nothing to check."""

    def compare(predicate: IntegerPredicate, left: Index, right: Index) -> Value:
        return build(arith.CmpI(predicate, arith.as_value(build, left), arith.as_value(build, right)))

    if expression.as_dim is not None:
        loop = loops[expression.as_dim]
        return None if loop == size else compare(IntegerPredicate.EQ, loop, size)
    if expression.strides is None:
        return None
    # A linear index is highest and lowest at opposite corners. Unsigned, a negative one is too large.
    extremes = []
    for sign in (1, -1):
        corner = [dim(i) - 1 if sign * expression.strides.get(i, 0) > 0 else 0 for i in range(len(loops))]
        reached = affine.apply(build, AffineExpr.of(expression.evaluate(corner)), loops)
        extremes.append(compare(IntegerPredicate.ULT, reached, size))
    fits = build(arith.AndI(*extremes))
    for loop in loops:
        fits = build(arith.OrI(fits, compare(IntegerPredicate.EQ, loop, 0)))
    return fits
