"""Constants and element-wise ops."""

from functools import reduce
from typing import Any

from irexplorer.dialects import arith, linalg, stablehlo
from irexplorer.ir import AffineMap, Builder, IntegerType, Value, index
from irexplorer.passes.input.lowering.elements import bitcast, compute_element, convert
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import loop_indices, loop_sizes, lowering, tabulate
from irexplorer.passes.input.lowering.regions import apply_region
from irexplorer.rewrite import Declined


@lowering
def lower_constant(op: stablehlo.ConstantOp, build: Builder) -> Value:
    """`arith.constant` holds the same data."""
    return build(arith.ConstantOp(op.value))


@lowering
def split_bits(op: stablehlo.BitcastConvert, build: Builder) -> Value | Declined:
    """Shift each narrow element down out of the wide one that holds it."""
    (wide, narrow), rank = op.widths, op.operand.type.rank
    if wide <= narrow:
        return Declined("the elements do not get narrower")

    def piece(at: Builder, x: Value) -> Value:
        offset = at(arith.MulI(at(linalg.LoopIndex(rank)), arith.constant(at, narrow)))
        bits = bitcast(at, x, IntegerType(wide))
        shifted = at(arith.ShRUI(bits, convert(at, offset, index, IntegerType(wide))))
        return bitcast(at, at(arith.TruncI(shifted, IntegerType(narrow))), op.result.type.element)

    sizes = [*IndexMath(build).sizes(op.operand), wide // narrow]
    whole = op.operand, AffineMap.selecting(rank + 1, range(rank))
    return tabulate(build, sizes, [op.result.type.element], [whole], piece)[0]


@lowering
def join_bits(op: stablehlo.BitcastConvert, build: Builder) -> Value | Declined:
    """Shift each narrow element up to its place in the wide one."""
    narrow, wide = op.widths
    if wide <= narrow:
        return Declined("the elements do not get wider")

    def joined(at: Builder) -> Value:
        place, pieces = loop_indices(at, op.result.type.rank), []
        for piece in range(wide // narrow):
            bits = bitcast(at, read(at, op.operand, [*place, piece]), IntegerType(narrow))
            widened = at(arith.ExtUI(bits, IntegerType(wide)))
            pieces.append(at(arith.ShLI(widened, arith.constant(at, piece * narrow, widened.type))))
        return bitcast(at, reduce(lambda a, b: at(arith.OrI(a, b)), pieces), op.result.type.element)

    return tabulate(build, IndexMath(build).sizes(op.operand)[:-1], [op.result.type.element], [], joined)[0]


@lowering
def lower_pointwise(op: stablehlo.Pointwise, build: Builder) -> Value:
    """One parallel loop for each axis, around the op's formula for a single element."""
    rank = op.result.type.rank
    reads = [(operand, AffineMap.selecting(rank, range(operand.type.rank))) for operand in op.operands]
    sizes = list(loop_sizes(build, reads).values())
    return tabulate(
        build, sizes, [op.result.type.element], reads, lambda at, *x: compute_element(at, op, *x)
    )[0]


def converted(build: Builder, source: Value, target: Any) -> Value:
    """A tensor with another element type."""
    element = source.type.element
    if element is target:
        return source
    sizes, each = IndexMath(build).sizes(source), (source, AffineMap.identity(source.type.rank))
    return tabulate(build, sizes, [target], [each], lambda at, x: convert(at, x, element, target))[0]


@lowering
def lower_map(op: stablehlo.Map, build: Builder) -> Value:
    """One parallel loop for each axis, around the region."""
    reads = [(each, AffineMap.identity(each.type.rank)) for each in op.inputs]
    sizes, elements = list(loop_sizes(build, reads).values()), [op.result.type.element]
    return tabulate(build, sizes, elements, reads, lambda at, *x: apply_region(at, op.body, x))[0]
