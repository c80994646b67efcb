"""Combine a number from every thread of a workgroup, with what the hardware has.

    all_reduce add %x    ==>    %part = subgroup_reduce add %x       (in registers)
                                one lane of each subgroup stores %part in shared memory;  barrier
                                every thread adds up those few parts

Where subgroups cannot do it, half of the threads fold the other half's numbers into their own, through shared
memory, until one is left.
"""

from irexplorer.backends.allocations import check_buffers_fit
from irexplorer.dialects import arith, func, gpu, hal, memref, scf
from irexplorer.dialects.scalar_ops import Binary
from irexplorer.ir import Builder, MemRefType, Op, Value, f32, i32
from irexplorer.passes.codegen.gpu.distribute_threads import only_if
from irexplorer.passes.codegen.gpu.shared_memory import target_of
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule

_LARGEST = 2**31 - 1


@op_pass("iree-codegen-expand-gpu-ops", func.Func)
def expand_all_reduce(function: func.Func) -> None:
    apply_rules(function, [reduce_by_subgroups, reduce_by_halves], erase_dead=False)
    check_buffers_fit(function)


@rule
def reduce_by_subgroups(op: gpu.AllReduce, build: Builder) -> Outcome:
    """Each subgroup combines its lanes in registers, so only one number a subgroup goes through memory."""
    combine, element = op.combiner, op.value.type
    if not target_of(op).subgroup_arithmetic:
        return Declined("this GPU has no subgroup arithmetic")
    if _thread_count(op.enclosing(func.Func) or op).bit_count() > 1:
        return Declined("the last subgroup may be partly empty, and some drivers then leave it out")
    if element not in (f32, i32) or combine in (None, arith.MaxNumF, arith.MinNumF):
        return Declined("subgroups cannot be relied on to do {} on {}", op.kind, element)
    assert combine is not None
    is_extreme = combine in (arith.MaximumF, arith.MinimumF)
    part = _extreme_of_subgroup(build, op) if is_extreme else build(gpu.SubgroupReduce(op.kind, op.value))
    parts = _shared_array(op, build)
    is_first = build(arith.CmpI(arith.IntegerPredicate.EQ, build(gpu.LaneId()), arith.constant(build, 0)))
    subgroup = build(gpu.SubgroupId())
    only_if(build, is_first).add(memref.Store(part, parts, [subgroup]))
    build.add(gpu.Barrier())
    return scf.for_loop(
        build,
        1,
        build(gpu.NumSubgroups()),
        1,
        [build(memref.Load(parts, [arith.constant(build, 0)]))],
        lambda inside, each, total: [inside(combine(total, inside(memref.Load(parts, [each]))))],
    ).results


def _extreme_of_subgroup(build: Builder, op: gpu.AllReduce) -> Value:
    """A subgroup's float maximum skips NaN and ignores -0, so compare integers that sort like the floats."""

    def flip_negatives(bits: Value) -> Value:
        sign = build(arith.ShRSI(bits, arith.constant(build, 31, i32)))
        return build(arith.XOrI(bits, build(arith.AndI(sign, arith.constant(build, _LARGEST, i32)))))

    kind, winner = ("maxsi", _LARGEST) if op.combiner is arith.MaximumF else ("minsi", ~_LARGEST)
    is_nan = build(arith.CmpF(arith.FloatPredicate.UNO, op.value, op.value))
    key = flip_negatives(build(arith.Bitcast(op.value, i32)))
    best = build(
        gpu.SubgroupReduce(kind, build(arith.Select(is_nan, arith.constant(build, winner, i32), key)))
    )
    return build(arith.Bitcast(flip_negatives(best), f32))


@rule
def reduce_by_halves(op: gpu.AllReduce, build: Builder) -> Outcome:
    """Fold the upper half of the threads' numbers into the lower half, until one is left."""
    combine: type[Binary] | None = op.combiner
    assert combine is not None
    parts = _shared_array(op, build)
    count = parts.type.size
    thread = build(gpu.ThreadId(dimension=gpu.Dimension.X, upper_bound=count))
    build.add(memref.Store(op.value, parts, [thread]))
    build.add(gpu.Barrier())
    while count > 1:
        folded, count = count // 2, count - count // 2
        inside = only_if(
            build, build(arith.CmpI(arith.IntegerPredicate.SLT, thread, arith.constant(build, folded)))
        )
        other = inside(arith.AddI(thread, arith.constant(inside, count)))
        pair = [inside(memref.Load(parts, [each])) for each in (thread, other)]
        inside.add(memref.Store(inside(combine(*pair)), parts, [thread]))
        build.add(gpu.Barrier())
    return build(memref.Load(parts, [arith.constant(build, 0)]))


def _shared_array(op: gpu.AllReduce, build: Builder) -> Value:
    """A place for each thread, free to be written."""
    function = op.enclosing(func.Func)
    assert function is not None
    if op.enclosing(scf.Loop) or op.enclosing(scf.While):
        build.add(gpu.Barrier())  # or a quick thread would overwrite what the last trip is still reading
    type_ = MemRefType((_thread_count(function),), op.value.type, None, gpu.WORKGROUP_MEMORY)
    return Builder.at_start(function.body.entry, op)(memref.Alloca([], type_))


def _thread_count(function: Op) -> int:
    variant = function.enclosing(hal.ExecutableVariant)
    exports = variant.exports if variant else []
    return next((export.thread_count for export in exports if export.function is function), 1)
