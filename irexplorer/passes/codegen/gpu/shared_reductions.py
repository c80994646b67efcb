"""Sharing a reduction: each thread reduces every so-manyth element, and then they combine their results.

for k step 4: s += x[k]    ==>    for k from 4 * thread step 4 * threads: part += x[k]
                                  s += gpu.all_reduce add part
"""

from irexplorer.dialects import affine, arith, gpu, scf, vector
from irexplorer.dialects.scalar_ops import Binary, splat_value
from irexplorer.ir import Builder, Op, Value, VectorType
from irexplorer.ir.affine import dim
from irexplorer.rewrite import Declined


def share_reduction(loop: scf.For, thread: Value, threads: int) -> None:
    """Neighbouring threads take neighbouring steps of this reduction, and combine their results after it."""
    loop.set_attribute("mapping", None)
    combine, outermost = _combiner(loop), _outermost(loop)
    user = next(iter(outermost.result.users), None) if combine else None
    if combine is None or (
        isinstance(loop.result.type, VectorType) and not _reduces_lanes(user, outermost, combine)
    ):
        Declined("it does not fold one number in any order, so every thread runs all of it").report(
            share_reduction, loop
        )
        return
    build = Builder.before(loop)
    first = affine.apply(build, dim(0) + dim(1) * dim(2), [loop.lower, thread, loop.step])
    stride = affine.apply(build, dim(0) * threads, [loop.step])
    loop.lower, loop.step = arith.as_value(build, first), arith.as_value(build, stride)
    if isinstance(user, vector.MultiReduction) and isinstance(loop.result.type, VectorType):
        _combine_threads(user, 1, combine)
    else:
        _combine_threads(outermost, outermost.destination_positions[0], combine)


def _combiner(loop: scf.For) -> type[Binary] | None:
    """The op by which each trip, or each of the loops inside, folds something into the one carried value."""
    if len(loop.results) != 1 or len(loop.carried[0].users) != 1:
        return None
    last = loop.body.entry.terminator.operands[0].owner
    if last not in loop.carried[0].users or len(last.result.users) != 1:
        return None
    if isinstance(last, scf.For):
        return _combiner(last)
    if isinstance(last, Binary) and last.lhs is not last.rhs and type(last) in vector.COMBINERS:
        return type(last)
    return None


def _outermost(loop: scf.For) -> scf.For:
    """The loop around all that carry the same reduction."""
    outer = loop.parent
    while isinstance(outer, scf.For) and _combiner(outer) and loop in outer.carried[0].users:
        loop, outer = outer, outer.parent
    return loop


def _reduces_lanes(user: Op | None, loop: scf.For, combine: type[Binary]) -> bool:
    """Whether the loop's lanes start from nothing, and are only combined into one number."""
    neutral = combine.neutral_attr(loop.result.type.element)
    start = splat_value(loop.inits[0])
    if neutral is None or start is None or not isinstance(user, vector.MultiReduction):
        return False
    starts_empty = start.tobytes() == neutral.array.tobytes()
    return (
        starts_empty
        and len(loop.result.users) == 1
        and user.combiner is combine
        and loop.result.type.rank == 1
    )


def _combine_threads(op: Op, position: int, combine: type[Binary]) -> None:
    """`op` folds a thread's part into its operand at `position`. That must count once, not once a thread."""
    start, users = op.operands[position], list(op.result.users)
    op.set_operand(position, Builder.before(op)(arith.ConstantOp(combine.neutral_attr(start.type))))
    after = Builder.after(op)
    total = after(combine(start, after(gpu.AllReduce(vector.COMBINERS[combine], op.result))))
    op.result.replace_uses(total, users.__contains__)
