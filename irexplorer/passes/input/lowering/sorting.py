"""Sorting, by a bitonic network.

A network compares the same pairs whatever the data are, so each of its stages is an ordinary parallel loop
nest: every element looks at its partner, and keeps the one of the two that belongs at its own place. A row
of n elements takes about (log n)^2 / 2 stages, which two loops on the host count through.

In this variant the smaller element always goes to the lower place, so a partner beyond the end can
simply be ignored, and n need not be a power of two. Ties go by first position, so the sort is stable.
"""

from collections.abc import Callable, Sequence

from irexplorer.dialects import arith, chlo, linalg, math, scf, stablehlo, tensor
from irexplorer.dialects.arith import IntegerPredicate
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import Builder, Value, i32, i64, index
from irexplorer.passes.input.lowering.elements import apply_region, compare_totally
from irexplorer.passes.input.lowering.indices import IndexMath, read
from irexplorer.passes.input.lowering.nests import loop_indices, lowering, tabulate
from irexplorer.passes.input.lowering.pointwise import converted
from irexplorer.passes.input.lowering.slices import take_slice

Precedes = Callable[[Builder, Sequence[Value], Sequence[Value]], Value]
"""Whether one entry, which has an element of each tensor, comes before another."""


@lowering
def lower_sort(op: stablehlo.Sort, build: Builder) -> Sequence[Value]:
    """A sorting network: a fixed series of parallel steps, in each of which pairs of elements may swap."""

    def precedes(at: Builder, first: Sequence[Value], second: Sequence[Value]) -> Value:
        return apply_region(at, op.comparator, [x for pair in zip(first, second, strict=True) for x in pair])[
            0
        ]

    return _sort(build, op.inputs, op.axis, precedes)[:-1]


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
        for each in _sort(build, [op.operand], len(rows), is_larger)
    )
    return values, converted(build, positions, i32)


def _sort(build: Builder, inputs: Sequence[Value], axis: int, precedes: Precedes) -> Sequence[Value]:
    """The sorted tensors, and one more that says where each element stood at first."""
    indices = IndexMath(build)
    sizes = list(map(indices.agree, zip(*map(indices.sizes, inputs), strict=True)))
    (positions,) = tabulate(
        build, sizes, [i64], [], lambda at: at(arith.IndexCast(at(linalg.LoopIndex(axis)), i64))
    )
    tensors = [tensor.cast(build, each, positions.type.with_element(each.type.element)) for each in inputs]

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

    return scf.for_loop(build, 0, _levels(build, sizes[axis]), 1, [*tensors, positions], merge).results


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
