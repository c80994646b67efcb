"""Sorting: a bitonic network for short rows, and for long ones a network and then merges.

A network compares the same pairs whatever the data are, so each of its stages is an ordinary parallel loop
nest: every element looks at its partner, and keeps the one of the two that belongs at its own place. A row
of n elements takes about (log n)^2 / 2 stages, which two loops on the host count through. For a long row
that is too many, so the network only makes runs of 16, and log n rounds of `merging.py` do the rest.

In this variant the smaller element always goes to the lower place, so a partner beyond the end can
simply be ignored, and n need not be a power of two. Ties go by first position, so the sort is stable.
"""

from collections.abc import Sequence

from irexplorer.dialects import arith, chlo, linalg, math, scf, stablehlo, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import Block, Builder, Value, i1, i32, i64, index
from irexplorer.passes.input.lowering.elements import compare_totally
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.merging import CHUNK_BITS, Merge, Precedes
from irexplorer.passes.input.lowering.nests import filled, loop_indices, lowering, tabulate
from irexplorer.passes.input.lowering.pointwise import converted
from irexplorer.passes.input.lowering.regions import apply_region
from irexplorer.passes.input.lowering.slices import take_slice

_LONGEST_FOR_NETWORK = 64


@lowering
def lower_sort(op: stablehlo.Sort, build: Builder) -> Sequence[Value]:
    """A sorting network, in whose parallel steps pairs of elements may swap. Long rows go on by merging."""

    def precedes(at: Builder, first: Sequence[Value], second: Sequence[Value]) -> Value:
        return apply_region(at, op.comparator, [x for pair in zip(first, second, strict=True) for x in pair])[
            0
        ]

    return _sort(build, op.inputs, op.axis, precedes, with_positions=False)


@lowering
def lower_top_k(op: chlo.TopK, build: Builder) -> Sequence[Value]:
    """Sort, largest first, and keep the first `k` elements and where they came from."""
    element = op.operand.type.element

    def is_larger(at: Builder, first: Sequence[Value], second: Sequence[Value]) -> Value:
        return compare_totally(at, stablehlo.Direction.GT, element, first[0], second[0])

    *rows, length = IndexMath(build).sizes(op.operand)
    IndexMath(build).require_ordered(op.k, length, f"the last axis does not have {op.k} elements")
    values, positions = (
        take_slice(build, each, Slice.whole([*rows, op.k]))
        for each in _sort(build, [op.operand], len(rows), is_larger, with_positions=True)
    )
    return values, converted(build, positions, i32)


def _sort(
    build: Builder, inputs: Sequence[Value], axis: int, precedes: Precedes, *, with_positions: bool
) -> Sequence[Value]:
    """The sorted tensors, and perhaps one more that says where each element stood at first."""
    indices = IndexMath(build)
    sizes = list(map(indices.agree, zip(*map(indices.sizes, inputs), strict=True)))
    (positions,) = tabulate(
        build, sizes, [i64], [], lambda at: at(arith.IndexCast(at(linalg.LoopIndex(axis)), i64))
    )
    tensors = [tensor.cast(build, each, positions.type.with_element(each.type.element)) for each in inputs]

    length, count = sizes[axis], len(inputs) + with_positions
    levels = _levels(build, length)
    if isinstance(length, int) and not _LONGEST_FOR_NETWORK < length < 2**31:
        return _network(build, [*tensors, positions], sizes, axis, precedes, (0, levels))[:count]
    indices.require_ordered(length, 2**31 - 1, "a row is too long to sort")
    runs = _network(build, [*tensors, positions], sizes, axis, precedes, (0, CHUNK_BITS - 1))

    def merge(at: Builder, level: Value, failed: Value, *held: Value) -> list[Value]:
        round_ = Merge(at, sizes, axis, level)
        plan = round_.plan(held[: len(inputs)], precedes)
        return [round_.has_gaps(plan, failed), *round_.carry_out(held, plan)]

    start = [filled(build, [], arith.constant(build, 0, i1)), *runs[:count]]
    failed, *merged = scf.for_loop(build, CHUNK_BITS - 1, levels, 1, start, merge).results
    # A comparator that is no order, such as `<` with NaNs, can make a merge lose elements. A network cannot.
    redo, keep = build.inside(Block()), build.inside(Block())
    redo.add(scf.Yield(_network(redo, runs, sizes, axis, precedes, (CHUNK_BITS - 1, levels))[:count]))
    keep.add(scf.Yield(merged))
    return build.add(
        scf.If(read(build, failed), redo.block, keep.block, [each.type for each in merged])
    ).results


def _network(
    build: Builder,
    tensors: Sequence[Value],
    sizes: Sequence[Index],
    axis: int,
    precedes: Precedes,
    levels: tuple[Index, Index],
) -> Sequence[Value]:
    """Make sorted runs of `2 ** levels[0]` into runs of `2 ** levels[1]`. The last tensor breaks ties."""

    def merge(at: Builder, level: Value, *runs: Value) -> Sequence[Value]:
        """Merge sorted runs of `2 ** level` in pairs: fold each pair onto itself, then halve the distance."""
        run = at(arith.ShLI(arith.constant(at, 1), level))

        def stage(at: Builder, step: Value, *held: Value) -> Sequence[Value]:
            inner = IndexMath(at)
            is_first = inner.compare(step, IntegerPredicate.EQ, 0)
            mask = inner.select(is_first, inner.add(run, run, -1), at(arith.ShRUI(run, step)))
            elements = [each.type.element for each in held]
            return tabulate(
                at, sizes, elements, [], lambda at: _exchange(at, held, sizes, axis, mask, precedes)
            )

        return scf.for_loop(at, 0, IndexMath(at).add(level, 1), 1, runs, stage).results

    return scf.for_loop(build, *levels, 1, tensors, merge).results


def _levels(build: Builder, length: Index) -> Index:
    """How often a run of one element must double to cover the row."""
    indices = IndexMath(build)
    last = indices.at_least(indices.add(length, -1), 0)
    if isinstance(last, int):
        return last.bit_length()
    leading_zeros = build(math.CtLz(build(arith.IndexCast(last, i64))))
    return indices.subtract(i64.width, build(arith.IndexCast(leading_zeros, index)))


def _exchange(
    build: Builder,
    tensors: Sequence[Value],
    sizes: Sequence[Index],
    axis: int,
    mask: Value,
    precedes: Precedes,
) -> list[Value]:
    """Both partners ask the very same question, so no comparator can make them lose or repeat an element."""
    indices, place = IndexMath(build), loop_indices(build, len(sizes))
    own = place[axis]
    flipped = build(arith.XOrI(own, mask))
    partner = indices.select(indices.compare(flipped, IntegerPredicate.ULT, sizes[axis]), flipped, own)
    (*low, low_origin), (*high, high_origin) = entries = [
        [read(build, each, [*place[:axis], at, *place[axis + 1 :]]) for each in tensors]
        for at in (build(arith.MinUI(own, partner)), build(arith.MaxUI(own, partner)))
    ]
    was_in_order = indices.compare(low_origin, IntegerPredicate.SLE, high_origin)
    may_stay = build(arith.OrI(precedes(build, low, high), was_in_order))
    stays = build(arith.Select(precedes(build, high, low), arith.constant(build, 0, may_stay.type), may_stay))
    takes_low = indices.compare(
        stays, IntegerPredicate.EQ, indices.compare(own, IntegerPredicate.ULE, partner)
    )
    return [build(arith.Select(takes_low, *pair)) for pair in zip(*entries, strict=True)]
