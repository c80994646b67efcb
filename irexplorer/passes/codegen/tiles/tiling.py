"""Tiling: turn one structured op into loops around the same op on a slice of its operands.

    matmul(A, B) : 64x512    ==>    forall (i, j) step (6, 16):
                                        matmul(A[i:i+6, :], B[:, j:j+16])

The indexing maps say which slice of each operand a tile of the loops touches, so nothing here knows what a
matmul or a convolution is. Read backwards, an output's map says which tile of the loops makes a given slice,
and that is all it takes to fuse a producer: compute just that slice, inside the loop.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from irexplorer.analysis.index_ranges import remainders
from irexplorer.analysis.loop_nests import panel_widths
from irexplorer.dialects import affine, arith, linalg, scf, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice, static_part
from irexplorer.ir import (
    AffineExpr,
    AffineMap,
    Block,
    Builder,
    Op,
    TensorType,
    Value,
    clone_blocks,
    index,
    is_dead,
)
from irexplorer.ir.affine import Compound, dim
from irexplorer.passes.codegen.tiles.primitives import primitive

Tile = list[tuple[Index, Index]]
"""The first index and the number of iterations of each loop."""
ShouldFuse = Callable[[linalg.Structured], bool]


class Stretch(NamedTuple):
    """Part of one loop's range, to be walked in tiles of `step`.

    Unless `exact`, the last one may be short; or, if it `overlaps`, it moves back to end at `upper`.
    """

    loop: int
    lower: Index
    upper: Index
    step: int
    exact: bool
    overlaps: bool = False

    def tile_at(self, build: Builder, offset: Value) -> tuple[Index, Index]:
        algebra = affine.Algebra()
        if self.overlaps and not self.exact:
            return algebra.build(build, algebra[offset], algebra[self.upper] - self.step), self.step
        return offset, self.step if self.exact else algebra.build(
            build, self.step, algebra[self.upper] - algebra[offset]
        )


def _stretches(build: Builder, loop: int, extent: Index, size: int, peel: bool) -> list[Stretch]:
    """Peeling gives what is left over a loop of its own, so that every tile has a static size."""
    leftovers = remainders(extent, size)
    if leftovers == {0} or not peel:
        return [Stretch(loop, 0, extent, size, exact=leftovers == {0})]
    steps = [size, math.gcd(*leftovers)] if leftovers else shrinking_steps(size)
    ends = [affine.apply(build, dim(0) // step * step, [extent]) for step in steps[:-1]]
    spans = itertools.pairwise([0, *ends, extent])
    return [Stretch(loop, *span, step, True) for span, step in zip(spans, steps, strict=True)]


def shrinking_steps(size: int) -> list[int]:
    """The tiles that cover a loop of unknown length, such as 32, 8 and 1. Each divides the one before it.

    Each costs a copy of the loop's body, so there are three at most. A middle one near the square root
    leaves the fewest trips.
    """
    divisors = [each for each in range(2, size) if size % each == 0]
    whole_vectors = [each for each in divisors if each.bit_count() == 1]
    middle = (
        [each for each in whole_vectors if each * each >= size][:1] or whole_vectors[-1:] or divisors[-1:]
    )
    return [size, *middle, 1]


def split_loops(
    build: Builder, extents: Sequence[Index], sizes: Sequence[int], peel: bool
) -> list[list[Stretch]]:
    """The stretches of each loop that is longer than its tile."""
    return [
        _stretches(build, loop, extent, size, peel)
        for loop, (extent, size) in enumerate(zip(extents, sizes, strict=True))
        if size and not (isinstance(extent, int) and extent <= size)
    ]


def check_sizes(op: linalg.Structured, sizes: Sequence[int], allowed: Sequence[int], kind: str) -> None:
    if len(sizes) != len(op.iterators) or any(
        size and loop not in allowed for loop, size in enumerate(sizes)
    ):
        raise op.error(f"{list(sizes)} are not tile sizes for the {kind} loops, {list(allowed)}, of this op")
    for loop, width in panel_widths(op).items():
        size = sizes[loop]
        if size % width and width % size and not 0 <= op.extents[loop] <= size:
            raise op.error(
                f"a tile of {size} along loop d{loop} would straddle panels that are {width} wide",
                remedy=f"use a multiple of {width}, or a divisor",
            )


def _slice_of(build: Builder, map_: AffineMap, tile: Tile) -> Slice:
    """The part of an operand that a tile touches: along each axis, from its first index to its last."""
    offsets, sizes = zip(*tile, strict=True) if tile else ((), ())
    firsts, counts = [], []
    for result in map_.results:
        if result.as_dim is not None:
            firsts.append(offsets[result.as_dim])
            counts.append(sizes[result.as_dim])
        elif width := _width_across_panel(result):
            # A tile that covers several panels takes all of each, even if the last is not full.
            (loop,), algebra = result.dims, affine.Algebra()
            firsts.append(affine.apply(build, result, offsets))
            counts.append(algebra.build(build, width, algebra[sizes[loop]]))
        else:
            firsts.append(affine.apply(build, result - result.constant, offsets))
            counts.append(
                affine.apply(build, result.substitute([dim(d) - 1 for d in range(len(tile))]) + 1, sizes)
            )
    return Slice.of(firsts, counts)


def _width_across_panel(index: AffineExpr) -> int | None:
    """`width`, if the index is `loop mod width`."""
    match index.terms:
        case ((Compound("mod", loop, width), 1),) if loop.as_dim is not None and not index.constant:
            return width.constant
    return None


class TileMaker:
    """Builds the ops of one tile, and of the producers that are fused into it."""

    def __init__(self, build: Builder, should_fuse: ShouldFuse) -> None:
        self.build = build
        self.should_fuse = should_fuse
        self.made: dict[tuple[Op, Any], Op] = {}
        self.fused: dict[Op, None] = {}
        self._slices: dict[tuple[Any, ...], Slice] = {}

    def slice_of(self, map_: AffineMap, tile: Tile) -> Slice:
        """Asked twice, it gives the very same values, so later passes can tell that they are one."""
        key = map_, *tile
        if key not in self._slices:
            self._slices[key] = _slice_of(self.build, map_, tile)
        return self._slices[key]

    def compute(self, op: linalg.Structured, tile: Tile, destinations: Sequence[Value | None]) -> Op:
        """`op` on one tile. A destination, where given, holds the memory that the result should go to."""
        slices = [self.slice_of(map_, tile) for map_ in op.maps]
        operands = [self.part(value, slice_) for value, slice_ in zip(op.inputs, slices, strict=False)]
        operands += map(self.part, op.outputs, slices[len(op.inputs) :], destinations)
        return rebuild(self.build, op, operands, tile)

    def part(self, value: Value, slice_: Slice, destination: Value | None = None) -> Value:
        if not isinstance(value.type, TensorType):
            return value
        producer = value.owner
        if isinstance(producer, linalg.Structured) and self.should_fuse(producer):
            return self._fuse(producer, value.index, slice_, destination).results[value.index]
        if destination is None and isinstance(producer, tensor.Empty):
            return tensor.empty(self.build, slice_.sizes, value.type.element)
        source = destination or value
        if source.type.is_static and static_part(slice_.sizes) == source.type.shape:
            return source
        return tensor.extract_slice(self.build, source, slice_)

    def _fuse(self, producer: linalg.Structured, result: int, slice_: Slice, destination: Value | None) -> Op:
        tile: Tile = [(0, size) for size in producer.loop_sizes(self.build)]
        for expression, offset, size in zip(producer.output_maps[result].results, *slice_[:2], strict=True):
            assert expression.as_dim is not None
            tile[expression.as_dim] = offset, size
        key = producer, (*tile, destination)
        if key not in self.made:
            destinations = [destination if each == result else None for each in range(len(producer.results))]
            self.made[key] = self.compute(producer, tile, destinations)
            self.fused[producer] = None
        return self.made[key]


def rebuild(
    build: Builder, op: linalg.Structured, operands: Sequence[Value], tile: Tile
) -> linalg.Structured:
    """A copy of `op` on the slices of one tile. Its body still sees the indices of the whole loops."""
    types = [operand.type for operand in operands[len(op.inputs) :]]
    regions = [clone_blocks(region, {}) for region in op.regions]
    copy = op.assemble(operands, types, op.attributes, regions, (), op.segments, op.location)
    # It derives from `op` alone, even if it is a producer that is fused into the builder's origin.
    Builder(build.block, build.anchor, op).add(copy)
    for index_op in copy.index_ops:
        if (offset := tile[index_op.dim][0]) != 0:
            after, users = Builder.after(index_op), list(index_op.result.users)
            index_op.result.replace_uses(
                after(arith.AddI(index_op.result, arith.as_value(after, offset))), users.__contains__
            )
    return copy


@primitive
def tile_parallel(
    op: linalg.Structured,
    sizes: Sequence[int],
    should_fuse: ShouldFuse,
    *,
    peel: bool = False,
    overlapping: Collection[int] = (),
) -> list[scf.Forall]:
    """Replace `op` by `scf.forall` loops over tiles, with the producers that `should_fuse` inside.

    The last tile of an `overlapping` loop is whole, and computes some of its neighbour's elements again.
    """
    check_sizes(op, sizes, op.parallel_loops, "parallel")
    if overlapping and not can_overlap(op, overlapping):
        raise op.error(
            f"the tiles of the loops {list(overlapping)} cannot overlap",
            cause="that takes loops of static length, and an output that is only written",
        )
    build = Builder.before(op)
    extents = op.loop_sizes(build)
    split = split_loops(build, extents, sizes, peel)
    if not split:
        return []
    split = [[each._replace(overlaps=each.loop in overlapping) for each in loop] for loop in split]
    results = [_first_unfused(output, should_fuse) for output in op.outputs]
    loops, fused = [], {}
    for stretches in itertools.product(*split):
        body = Block([*[index] * len(stretches), *(result.type for result in results)])
        maker, tile = (
            TileMaker(build.inside(body), should_fuse),
            list[tuple[Index, Index]]((0, e) for e in extents),
        )
        for stretch, offset in zip(stretches, body.arguments, strict=False):
            tile[stretch.loop] = stretch.tile_at(maker.build, offset)
        shared, inserts = body.arguments[len(stretches) :], Block()
        for value, dest, map_ in zip(
            maker.compute(op, tile, shared).results, shared, op.output_maps, strict=True
        ):
            build.inside(inserts).add(
                tensor.ParallelInsertSlice(value, dest, **maker.slice_of(map_, tile).fields())
            )
        maker.build.add(scf.InParallel(inserts))
        loops.append(
            build.add(
                scf.Forall.over([(each.lower, each.upper, each.step) for each in stretches], results, body)
            )
        )
        results, fused = list(loops[-1].results), maker.fused
    op.replace_with(results)
    erase_unused(fused)
    return loops


def can_overlap(op: linalg.Structured, loops: Collection[int]) -> bool:
    """Whether computing some elements twice does no harm: both times give the same, and store it once."""
    is_fresh = all(isinstance(tensor.root_destination(each).owner, tensor.Empty) for each in op.outputs)
    return is_fresh and all(loop in op.parallel_loops and op.extents[loop] > 0 for loop in loops)


def erase_unused(producers: Iterable[Op]) -> None:
    for producer in reversed(list(producers)):
        if producer.is_placed and is_dead(producer):
            producer.erase()


def _first_unfused(output: Value, should_fuse: ShouldFuse) -> Value:
    """The tensor that the loop will update: a fused fill moves inside, and leaves only its destination."""
    while isinstance(output.owner, linalg.Structured) and should_fuse(output.owner):
        output = output.owner.destination(output)
    return output
