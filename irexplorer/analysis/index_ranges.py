"""What is known about an index at compile time, from constants, affine maps and the bounds of loops."""

import itertools

from irexplorer.dialects import affine, arith, gpu, scf
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import AffineExpr, Value
from irexplorer.ir.affine import UNBOUNDED, Range, Variable


def loop_range(value: Value) -> tuple[Index, Index, Index] | None:
    """The lower bound, upper bound and step of the loop that `value` counts."""
    loop = None if value.producer else value.block.parent
    if isinstance(loop, scf.For) and value is loop.induction:
        return loop.lower, loop.upper, loop.step
    if isinstance(loop, scf.Forall) and value in loop.inductions:
        return loop.ranges[value.index]
    return None


def bounds(index: Index) -> Range:
    """Limits that the index stays within."""
    if (number := arith.constant_int(index)) is not None:
        return number, number
    assert isinstance(index, Value)
    if loop := loop_range(index):
        return bounds(loop[0])[0], bounds(loop[1])[1] - 1
    op = index.owner
    if isinstance(op, gpu.ThreadId) and op.upper_bound:
        return 0, op.upper_bound - 1
    if isinstance(op, arith.MinSI | arith.MaxSI):
        choices = [bounds(operand) for operand in op.operands]
    elif isinstance(op, affine.MapOp):
        ranges, dims = [bounds(argument) for argument in op.arguments], op.map.dim_count
        choices = [result.bounds(ranges[:dims], ranges[dims:]) for result in op.map.results]
    else:
        return UNBOUNDED
    lows, highs = zip(*choices, strict=True)
    pick = max if isinstance(op, affine.Max | arith.MaxSI) else min
    return pick(lows), pick(highs)


def remainders(index: Index, divisor: int) -> set[int] | None:
    """All that `index % divisor` can be, or `None` if it can be anything."""
    if (number := arith.constant_int(index)) is not None:
        return {number % divisor}
    assert isinstance(index, Value)
    if divisor == 1:
        return {0}
    if loop := loop_range(index):
        return remainders(loop[0], divisor) if remainders(loop[2], divisor) == {0} else None
    op = index.owner
    if not isinstance(op, affine.MapOp):
        return None
    each = [_remainders_of(result, op, divisor) for result in op.map.results]
    return None if None in each else {remainder for found in each for remainder in found or ()}


def _remainders_of(expression: AffineExpr, op: affine.MapOp, divisor: int) -> set[int] | None:
    sums = {expression.constant % divisor}
    for atom, coefficient in expression.terms:
        if coefficient % divisor == 0:
            continue
        if not isinstance(atom, Variable):
            return None
        found = remainders(
            op.arguments[atom.position + (op.map.dim_count if atom.kind == "s" else 0)], divisor
        )
        if found is None:
            return None
        sums = {(total + coefficient * each) % divisor for total, each in itertools.product(sums, found)}
    return sums
