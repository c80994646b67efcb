"""Nests of loops that run in order, made one loop at a time by the tiling that the pipeline uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from irexplorer.dialects import linalg, scf
from irexplorer.ir import Builder, Op
from irexplorer.ir.observer import Observer, observed_by
from irexplorer.passes.codegen.tiles.reduction_tiling import tile_reduction
from irexplorer.passes.codegen.tiles.tiling import ShouldFuse, tile_parallel
from irexplorer.passes.codegen.vectorize import vectorize_tile
from irexplorer.passes.transform.legality import tileable
from irexplorer.passes.transform.loops import run_in_order
from irexplorer.rewrite import Declined, rewriting


class _Heirs(Observer):
    def __init__(self, origin: Op) -> None:
        self.origin, self.ops = origin, list[Op]()

    def op_derived(self, op: Op, origin: Op) -> None:
        if origin is self.origin:
            self.ops.append(op)


@contextmanager
def tiles_of(op: linalg.Structured) -> Iterator[list[linalg.Structured]]:
    """Fills in, at the end, the linalg ops that were made from `op`; or `op` itself, if it stayed."""
    heirs, tiles = _Heirs(op), list[linalg.Structured]()
    with observed_by(heirs):
        yield tiles
    made = [each for each in heirs.ops if isinstance(each, linalg.Structured) and each.is_placed]
    tiles += [op] if op.is_placed else made


def tile_in_order(
    op: linalg.Structured, sizes: Sequence[int], order: Sequence[int], should_fuse: ShouldFuse, peel: bool
) -> tuple[list[linalg.Structured], dict[int, list[scf.For]]]:
    """Gives the tiles, and the new loops by the op's loop that they walk."""
    tiles, loops = [op], {loop: list[scf.For]() for loop in order if sizes[loop]}
    for group in _groups(op, list(loops)):
        only = [size if loop in group else 0 for loop, size in enumerate(sizes)]
        outer, tiles = tiles, []
        for tile in outer:
            with tiles_of(tile) as made:
                if group[0] in tile.reduction_loops:
                    for loop, made_loop in tile_reduction(
                        tile, only, should_fuse, peel=peel, by_lane=False
                    ).items():
                        loops[loop].append(made_loop)
                else:
                    for forall in tile_parallel(tile, only, should_fuse, peel=peel):
                        loops[group[0]] += run_in_order(forall)
            tiles += made
    return tiles, loops


def _groups(op: linalg.Structured, order: Sequence[int]) -> list[list[int]]:
    """Reduction loops that follow each other in their own order are tiled together, and others alone."""
    groups: list[list[int]] = []
    for loop in order:
        if groups and groups[-1][-1] < loop and {groups[-1][-1], loop} <= set(op.reduction_loops):
            groups[-1].append(loop)
        else:
            groups.append([loop])
    return groups


def vectorize_op(op: linalg.Structured) -> None:
    outcome = vectorize_tile(op, Builder.before(op))
    assert not isinstance(outcome, Declined)
    op.replace_with(outcome)  # type: ignore[arg-type]


def lower_to_loops(root: Op) -> None:
    for op in root.walk(linalg.Structured):
        if op.results:
            with rewriting(write_out_loops, op):
                write_out_loops(op)


def write_out_loops(op: linalg.Structured) -> None:
    """Nothing was asked for this op, so it gets its own loops, in their order, around its body on scalars."""
    if 0 in op.extents:
        op.replace_with(op.outputs)
        return
    count = len(tileable(op).iterators)
    for tile in tile_in_order(op, [1] * count, range(count), lambda _: False, peel=False)[0]:
        vectorize_op(tile)
