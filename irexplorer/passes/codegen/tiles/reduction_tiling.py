"""Tiling of reductions: loops that run in order, each trip adding to what the last one left.

sum(A) : 4096    ==>    for k step 32: total += sum(A[k:k+32])
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from irexplorer.analysis.loop_nests import combiner
from irexplorer.dialects import arith, linalg, scf, tensor
from irexplorer.ir import AffineMap, Builder, Op, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.codegen.tiles.primitives import primitive
from irexplorer.passes.codegen.tiles.tiling import (
    ShouldFuse,
    Stretch,
    Tile,
    TileMaker,
    check_sizes,
    erase_unused,
    rebuild,
    split_loops,
)


@primitive
def tile_reduction(
    op: linalg.Structured,
    sizes: Sequence[int],
    should_fuse: ShouldFuse = lambda _: False,
    *,
    peel: bool = False,
    by_lane: bool = True,
) -> dict[int, scf.For]:
    """Replace `op` by loops that add one tile at a time into the outputs. Gives them by the op's loops."""
    check_sizes(op, sizes, op.reduction_loops, "reduction")
    build = Builder.before(op)
    extents = op.loop_sizes(build)
    split = split_loops(build, extents, sizes, peel)
    if not split:
        return {}
    steps = _Steps(op, should_fuse)
    results: Sequence[Value] = op.outputs
    for stretches in itertools.product(*split):
        whole: Tile = [(0, extent) for extent in extents]
        across = [each for each in stretches if each.step == sizes[each.loop] > 1]
        if peel and by_lane and len(across) == 1 and combiner(op):
            results = _reduce_lane_by_lane(build, steps, whole, stretches, across[0], results[0])
        else:
            results = steps.nest(build, whole, stretches, results, steps.accumulate)
    op.replace_with(results)
    erase_unused(steps.fused)
    return steps.loops


class _Steps:
    """Builds the loops of one reduction, and what each trip does."""

    def __init__(self, op: linalg.Structured, should_fuse: ShouldFuse) -> None:
        self.op, self.should_fuse = op, should_fuse
        self.loops: dict[int, scf.For] = {}
        self.fused: dict[Op, None] = {}

    def nest(
        self,
        build: Builder,
        tile: Tile,
        stretches: Sequence[Stretch],
        carried: Sequence[Value],
        body: Callable[[Builder, Tile, Sequence[Value]], Op],
    ) -> Sequence[Value]:
        if not stretches:
            return body(build, tile, carried).results
        outer, *inner = stretches

        def trip(inside: Builder, offset: Value, *arguments: Value) -> Sequence[Value]:
            narrowed = [
                outer.tile_at(inside, offset) if loop == outer.loop else part
                for loop, part in enumerate(tile)
            ]
            return self.nest(inside, narrowed, inner, arguments, body)

        self.loops[outer.loop] = scf.for_loop(build, outer.lower, outer.upper, outer.step, carried, trip)
        return self.loops[outer.loop].results

    def accumulate(self, build: Builder, tile: Tile, sums: Sequence[Value]) -> linalg.Structured:
        op, maker = self.op, TileMaker(build, self.should_fuse)
        inputs = [
            maker.part(value, maker.slice_of(map_, tile))
            for value, map_ in zip(op.inputs, op.maps, strict=False)
        ]
        self.fused |= maker.fused
        return rebuild(build, op, [*inputs, *sums], tile)


def _reduce_lane_by_lane(
    build: Builder,
    steps: _Steps,
    tile: Tile,
    stretches: Sequence[Stretch],
    lanes: Stretch,
    total: Value,
) -> Sequence[Value]:
    """Give each lane a partial result of its own, and combine those once, after the loop.

    Combining across a vector is slow and combining two vectors is quick. The order of the reduction changes,
    but it depends only on the tile size, so results do not change from run to run.
    """
    op = steps.op
    combine, element, rank = combiner(op), total.type.element, total.type.rank
    assert combine is not None
    neutral = build(arith.ConstantOp(combine.neutral_attr(element)))
    start = linalg.fill(
        build, neutral, tensor.empty(build, [*tensor.sizes_of(build, total), lanes.step], element)
    )
    by_lane = AffineMap(len(tile), (*op.maps[-1].results, dim(lanes.loop)))
    kinds = tuple(
        linalg.Iterator.PARALLEL if loop == lanes.loop else kind for loop, kind in enumerate(op.iterators)
    )

    def accumulate(inside: Builder, tile: Tile, partials: Sequence[Value]) -> Op:
        step = steps.accumulate(inside, tile, partials)
        assert isinstance(step, linalg.Generic)
        step.indexing_maps, step.iterator_types = (*op.input_maps, by_lane), kinds
        return step

    partials = steps.nest(build, tile, stretches, [start], accumulate)
    maps = [AffineMap.identity(rank + 1), AffineMap.selecting(rank + 1, range(rank))]
    return linalg.generic(
        build, partials, [total], maps, lambda b, part, sum_: b(type(combine)(sum_, part))
    ).results
