"""Cut a long reduction with few results into chunks that threads can share.

    %s = sum(%x) : 1048576    ==>    %parts = sum of each row of (%x as 32x32768)
                                     %s = sum(%parts)

Only parallel loops are shared out, so one thread would do it all. The chunks are views, and nothing is
copied. What is left over after the last whole chunk is reduced by itself. Shorter runs of additions also
lose fewer digits, and a sum down columns reads a band of rows, which lie together, instead of a tall strip.
Why it is correct: the combining op is associative and commutative, floats aside (docs/numbers.md), and each
chunk starts from its neutral element. The chunks depend on the shapes alone, never on the number of threads.
Runs after: element-wise fusion, which would not see through the views.
"""

import math
from collections.abc import Sequence

from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.loop_nests import (
    combiner,
    estimated_extents,
    innermost_loops,
    is_laid_out_by_hand,
    largest_input_map,
    reuses_inputs,
)
from irexplorer.dialects import affine, arith, linalg, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import DYNAMIC, AffineMap, Builder, Module, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, module_pass, rewriting

# So many runs of a body are worth a workgroup. A multiply-add on registers is several times cheaper.
_CHUNK_WORK, _PRODUCT_CHUNK_WORK = 1 << 15, 1 << 20
# With fewer chunks, the second kernel would cost more than the threads gain.
_FEWEST_CHUNKS = 4
# So many rows keep the threads busy as they are, and so does a product with so many results or columns.
_ENOUGH_ROWS, _ENOUGH_PRODUCT_RESULTS, _ENOUGH_COLUMNS = 16, 1 << 13, 256
# A partial result is stored and loaded again, so it must stand for at least this many terms.
_FEWEST_TERMS, _FEWEST_PRODUCT_TERMS = 32, 1024
# With a partial result in each lane, a sum of so many terms is still good to a few units in the last place.
_ACCURATE_TERMS = 1 << 13
# Columns with no more elements than this are in the cache, in whatever order they are read.
_CACHED_COLUMNS = 1 << 18


@module_pass("iree-dispatch-creation-split-reduction-ops")
def split_reductions(module: Module) -> None:
    for op in (op for function in host_code(module) for op in function.walk(linalg.Generic)):
        if not op.reduction_loops:
            continue
        plan = _plan(op)
        if isinstance(plan, Declined):
            plan.report(split_reduction, op)
        else:
            with carrying_attributes(), rewriting(split_reduction, op):
                split_reduction(op, *plan)


def _plan(op: linalg.Generic) -> tuple[int, int] | Declined:
    """The loop to cut, and how many of its trips make a chunk."""
    extents = op.extents
    if not all(each.type.is_static for each in op.operands if isinstance(each.type, TensorType)):
        return _plan_for_any_length(op)
    chunks = _chunks_wanted(op) if math.prod(extents) >= _FEWEST_CHUNKS * _CHUNK_WORK else 1
    if (chunks := chunks if chunks >= _FEWEST_CHUNKS else _chunks_for_accuracy(op)) < _FEWEST_CHUNKS:
        return Declined("it is short, or has results enough to share out")
    if obstacle := _obstacle(op):
        return obstacle
    sliding = {
        loop for map_ in op.maps for index in map_.results if index.as_dim is None for loop in index.dims
    }
    loops = [loop for loop in op.reduction_loops if loop not in sliding and extents[loop] >= _FEWEST_CHUNKS]
    if not loops:
        return Declined("its long loops slide a window, so the chunks would overlap")
    # The outermost loop keeps each chunk in one piece, unless it is far too short.
    loop = max(loops, key=lambda each: min(extents[each], chunks // _FEWEST_CHUNKS))
    return loop, _chunk_length(extents[loop], -(-extents[loop] // chunks))


def _plan_for_any_length(op: linalg.Generic) -> tuple[int, int] | Declined:
    """Chunks of a fixed length, of which a short run has none."""
    loops = [loop for loop in op.reduction_loops if op.extents[loop] == DYNAMIC]
    if not loops or not op.outputs[0].type.is_static or reuses_inputs(op):
        return Declined("it is a product, or only a run can tell whether it has results enough to share out")
    across = innermost_loops(largest_input_map(op))
    if math.prod(op.extents[loop] for loop in op.parallel_loops if loop not in across) >= _ENOUGH_ROWS:
        return Declined("it is short, or has results enough to share out")
    if obstacle := _obstacle(op):
        return obstacle
    if any(map_.selected is None for map_ in op.maps):
        return Declined("it does not read its inputs axis by axis")
    work = math.prod(extent for loop, extent in enumerate(estimated_extents(op)) if loop != loops[0])
    return loops[0], max(_FEWEST_TERMS, _CHUNK_WORK // max(1, work))


def _obstacle(op: linalg.Generic) -> Declined | None:
    if combiner(op) is None:
        return Declined("the order of its steps may matter")
    if is_laid_out_by_hand(op):
        return Declined("its kernel was laid out by hand")
    return None


def _chunks_wanted(op: linalg.Generic) -> int:
    extents = op.extents
    results = math.prod(extents[loop] for loop in op.parallel_loops)
    terms = math.prod(extents[loop] for loop in op.reduction_loops)
    if _is_wide_product(op):
        return 1
    if reuses_inputs(op):
        chunks = min(results * terms // _PRODUCT_CHUNK_WORK, terms // _FEWEST_PRODUCT_TERMS)
        return chunks if results < _ENOUGH_PRODUCT_RESULTS else 1
    across = innermost_loops(largest_input_map(op)).intersection(op.parallel_loops)
    rows = results // math.prod(extents[loop] for loop in across)
    if rows >= _ENOUGH_ROWS or (across and results * terms <= _CACHED_COLUMNS):
        return 1
    return min(results * terms // rows // _CHUNK_WORK, terms // _FEWEST_TERMS)


def _chunks_for_accuracy(op: linalg.Generic) -> int:
    """A few long sums of floats are cut even if no thread gains, since their error grows with length."""
    extents = op.extents
    terms, results = (
        math.prod(extents[d] for d in loops) for loops in (op.reduction_loops, op.parallel_loops)
    )
    is_cheap_to_cut = results < _ENOUGH_ROWS and not reuses_inputs(op)
    return terms // _ACCURATE_TERMS if is_cheap_to_cut and isinstance(combiner(op), arith.AddF) else 1


def _is_wide_product(op: linalg.Generic) -> bool:
    """Whether it is like a few rows times a matrix, whose many columns the schedule shares out."""
    wide = {loop for loop in op.parallel_loops if op.extents[loop] >= _ENOUGH_COLUMNS}
    return any(wide - map_.dims and map_.dims.intersection(op.reduction_loops) for map_ in op.input_maps)


def _chunk_length(extent: int, wanted: int) -> int:
    """A length near the wanted one that leaves nothing over, if there is one."""
    longest = min(2 * wanted, extent // _FEWEST_CHUNKS)
    nearby = [*range(wanted, longest + 1), *range(wanted, wanted // 2, -1)]
    return next((length for length in nearby if extent % length == 0), wanted)


def split_reduction(op: linalg.Generic, loop: int, length: int) -> None:
    """Reduce each chunk to a partial result, all at once, and then combine those."""
    build, combine = Builder.before(op), combiner(op)
    assert combine is not None
    extent = [op.loop_sizes(build)[loop]]
    count, covered, left_over = (
        affine.apply(build, each, extent)
        for each in (dim(0) // length, dim(0) // length * length, dim(0) % length)
    )
    if count == 0:  # The `?` came from a cast, and the axis is known to be short.
        return
    total = op.outputs[0]
    neutral = build(arith.ConstantOp(combine.neutral_attr(total.type.element)))
    starts = linalg.fill(build, neutral, tensor.empty(build, [count, *total.type.shape], neutral.type))
    parts = _reduce_chunks(build, op, loop, length, covered, starts)
    if left_over != 0:
        total = _reduce_tail(build, op, loop, covered, left_over)
    rank = total.type.rank
    maps = [AffineMap.selecting(rank + 1, [rank, *range(rank)]), AffineMap.selecting(rank + 1, range(rank))]
    whole = linalg.generic(build, [parts], [total], maps, lambda b, part, sum_: b(type(combine)(sum_, part)))
    op.replace_with(whole.results)


def _reduce_chunks(
    build: Builder, op: linalg.Generic, loop: int, length: int, covered: Index, starts: Value
) -> Value:
    """The same loop nest inside a new loop over chunks. A chunk of one trip needs no loop of its own."""
    kept = [each for each in range(len(op.iterators)) if each != loop or length > 1]
    renumbered = [kept.index(each) + 1 if each in kept else 0 for each in range(len(op.iterators))]
    renumbering = AffineMap.selecting(len(kept) + 1, renumbered)
    inputs, maps = [], []
    for value, map_ in zip(_narrowed(build, op, loop, 0, covered), op.input_maps, strict=True):
        indices = list(map_.compose(renumbering).results)
        if loop in map_.dims and length > 1:
            axis = map_.results.index(dim(loop))
            value = _in_chunks(build, value, axis, length)
            indices.insert(axis, dim(0))
        inputs.append(value)
        maps.append(AffineMap.of(renumbering.dim_count, indices))
    maps.append(AffineMap.of(renumbering.dim_count, [dim(0), *op.maps[-1].compose(renumbering).results]))
    chunks = linalg.generic(
        build, inputs, [starts], maps, lambda b, *each: b.clone_body(op.scalar_body, each)
    )
    for counter in chunks.index_ops:
        is_cut, counter.dim = counter.dim == loop, renumbered[counter.dim]
        if is_cut and length > 1:
            at = Builder.before(counter)
            _shift(counter, at(arith.MulI(at(linalg.LoopIndex(0)), arith.constant(at, length))))
    return chunks.result


def _reduce_tail(build: Builder, op: linalg.Generic, loop: int, start: Index, length: Index) -> Value:
    inputs = _narrowed(build, op, loop, start, length)
    tail = linalg.generic(
        build, inputs, op.outputs, op.maps, lambda b, *each: b.clone_body(op.scalar_body, each)
    )
    for counter in tail.index_ops:
        if counter.dim == loop:
            _shift(counter, arith.as_value(Builder.before(counter), start))
    return tail.result


def _shift(counter: linalg.LoopIndex, offset: Value) -> None:
    shifted = Builder.after(counter).add(arith.AddI(counter.result, offset))
    counter.result.replace_uses(shifted.result, lambda user: user is not shifted)


def _narrowed(build: Builder, op: linalg.Generic, loop: int, start: Index, length: Index) -> Sequence[Value]:
    """What so many trips of the loop read of each input."""

    def narrow(value: Value, map_: AffineMap) -> Value:
        if loop not in map_.dims or length == op.extents[loop]:
            return value
        axis, sizes = map_.results.index(dim(loop)), tensor.sizes_of(build, value)
        sizes[axis] = length
        if isinstance(value.owner, tensor.Empty):
            return tensor.empty(build, sizes, value.type.element)
        offsets = [start if each == axis else 0 for each in range(len(sizes))]
        return tensor.extract_slice(build, value, Slice.of(offsets, sizes))

    return list(map(narrow, op.inputs, op.input_maps))


def _in_chunks(build: Builder, value: Value, axis: int, length: int) -> Value:
    sizes = tensor.sizes_of(build, value)
    sizes[axis : axis + 1] = affine.apply(build, dim(0) // length, [sizes[axis]]), length
    if isinstance(value.owner, tensor.Empty):
        return tensor.empty(build, sizes, value.type.element)
    groups = tuple((a, a + 1) if a == axis else (a + (a > axis),) for a in range(value.type.rank))
    return tensor.expand(build, value, groups, sizes)
