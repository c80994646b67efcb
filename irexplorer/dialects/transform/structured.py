"""Transforms of linalg ops.

Options that MLIR lacks, such as `peel`, go in the attribute dictionary, where MLIR's parser lets them pass.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.transform.base import Consuming, HandleType, transform, with_properties
from irexplorer.ir import Attr, Flag, Operand, Result, Results, TypedAttr, Value, attribute
from irexplorer.ir.strings import plural

Numbers = tuple[int, ...]


class Tiling(Consuming):
    """A size for each loop, from the first. A size of 0, or none, leaves its loop whole."""

    tile_sizes: Attr[Numbers] = attribute(())
    peel: Attr[Flag]
    """Whether the ragged edge gets a loop of its own, so that every tile has a static size."""

    def verify(self) -> None:
        super().verify()
        if not all(0 <= size < 1 << 31 for size in self.tile_sizes):
            raise self.error("a tile's size must be from 0, for the whole loop, to 2^31 - 1")

    def check_loop_count(self, loops: Sequence[Value], count: int) -> None:
        if len(loops) != count:
            raise self.error(
                f"{self.name} makes {plural(count, 'loop')} here, but has results for {len(loops)}",
                remedy="give it one result for the tiled op, and one for each loop",
            )


class ParallelTiling(Tiling):
    mapping: Attr[tuple[Any, ...] | None]
    """What runs the iterations: workgroups, or a GPU's threads."""
    overlapping: Attr[Numbers] = attribute(())
    """The loops whose last tile moves back to be whole."""


@transform.op("structured.tile_using_for")
class TileUsingFor(Tiling):
    """Turn an op into loops, which run in order, around the same op on a tile of its operands."""

    interchange: Attr[Numbers] = attribute(())
    tiled: Result[HandleType]
    loops: Results[HandleType]
    syntax = "$target tile_sizes $tile_sizes{? interchange = $interchange?} : functional-type"

    def verify(self) -> None:
        super().verify()
        self.check_loop_count(self.loops, sum(map(bool, self.tile_sizes)))


@transform.op("structured.tile_using_forall")
class TileUsingForall(ParallelTiling):
    """Turn an op into one loop whose iterations are independent, so that threads can share them."""

    num_threads: Attr[Numbers] = attribute(())
    tiled: Result[HandleType]
    loop: Result[HandleType]
    syntax = (
        "$target{? num_threads $num_threads?}{? tile_sizes $tile_sizes?}{? (mapping = $mapping)?}"
        " : functional-type"
    )

    def verify(self) -> None:
        super().verify()
        if bool(self.tile_sizes) == bool(self.num_threads) or min(self.num_threads, default=0) < 0:
            raise self.error("give either tile_sizes or num_threads, none of them negative")


@transform.op("structured.fuse")
class Fuse(ParallelTiling):
    """Tile an op, and compute inside the loops just the part of each producer that a tile needs."""

    interchange: Attr[Numbers] = attribute(())
    use_forall: Attr[Flag]
    producers: Attr[tuple[str, ...] | None]
    """Fuse only the ops that have one of these annotations."""
    tiled: Result[HandleType]
    loops: Results[HandleType]
    syntax = "$target tile_sizes $tile_sizes{? interchange $interchange?} flag($use_forall) : functional-type"

    def verify(self) -> None:
        super().verify()
        self.check_loop_count(self.loops, 1 if self.use_forall else sum(map(bool, self.tile_sizes)))
        if self.interchange if self.use_forall else self.mapping or self.overlapping:
            raise self.error("use_forall is needed for mapping and overlapping, and rules out interchange")


@transform.op("structured.tile_reduction_using_for")
class TileReduction(Consuming):
    """Reduce a vector at a time: each lane keeps a partial result, and those are combined after the loop."""

    tile_sizes: Attr[Numbers]
    producers: Attr[tuple[str, ...]] = attribute(())
    across_threads: Attr[int | None]
    """The loop whose steps a GPU's threads share."""
    fill: Result[HandleType]
    partial: Result[HandleType]
    combine: Result[HandleType]
    loop: Result[HandleType]
    syntax = "$target by tile_sizes = $tile_sizes : functional-type"


@transform.op("structured.fuse_into_containing_op")
class FuseIntoLoop(Consuming):
    """Move a producer into a loop, where it computes just the slice that each iteration uses."""

    container: Operand[HandleType]
    fused: Result[HandleType]
    new_container: Result[HandleType]
    syntax = "$target into $container : functional-type"


class Replacing(Consuming):
    """It gives a handle to what takes each op's place."""

    result: Result[HandleType]


@transform.op("structured.generalize")
class Generalize(Replacing):
    """Write out the indexing maps and the body that a named op stands for."""

    syntax = "$target : functional-type"


@transform.op("structured.interchange")
class Interchange(Replacing):
    """Reorder an op's loops: loop `i` becomes the one that was `iterator_interchange[i]`."""

    iterator_interchange: Attr[Numbers]
    syntax = "$target iterator_interchange = $iterator_interchange : functional-type"


@with_properties("padding_values", "padding_dimensions")
@transform.op("structured.pad")
class Pad(Consuming):
    """Run an op on larger copies of its operands, so that its loops have static, round lengths."""

    pad_to_multiple_of: Attr[Numbers] = attribute(())
    padding_values: Attr[tuple[TypedAttr, ...]] = attribute(())
    padding_dimensions: Attr[Numbers] = attribute(())
    padded: Result[HandleType]
    fills: Result[HandleType]
    copies: Result[HandleType]
    syntax = "$target{? pad_to_multiple_of $pad_to_multiple_of?} <properties> : functional-type"


@transform.op("structured.pack")
class Pack(Replacing):
    """Copy each input that runs along one of these loops into contiguous panels of that width."""

    packed_sizes: Attr[Numbers]
    inputs: Attr[Numbers | None]
    """Pack only these."""
    syntax = "$target packed_sizes = $packed_sizes : functional-type"


@with_properties("operands_to_promote", "use_alloca")
@transform.op("structured.promote")
class Promote(Replacing):
    """Read inputs from copies. In a loop over a GPU's threads, one copy serves the whole workgroup."""

    operands_to_promote: Attr[Numbers | None]
    use_alloca: Attr[Flag]
    syntax = "$target <properties> : functional-type"


@transform.op("structured.vectorize")
class Vectorize(Consuming):
    """Run every iteration of a small op at once, as the rows and lanes of vectors."""

    vector_sizes: Attr[Numbers | None]
    syntax = "$target{? vector_sizes $vector_sizes?} : type($target)"


@transform.op("structured.vectorize_children_and_apply_patterns")
class VectorizeChildren(Replacing):
    """Vectorise each op inside these that is small enough, and keep the vectors in registers."""

    syntax = "$target : functional-type"
