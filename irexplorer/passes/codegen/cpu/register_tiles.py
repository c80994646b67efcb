"""Picks a loop nest's innermost tile: which loop runs along the lanes, and how much is done at once."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from irexplorer.analysis.loop_nests import (
    body_cost,
    can_vectorize,
    estimated_extents,
    innermost_loops,
    largest_input_map,
    panel_widths,
    reuses_inputs,
    why_not_vectors,
    widest_element,
)
from irexplorer.dialects import linalg
from irexplorer.ir import DYNAMIC, AffineMap
from irexplorer.rewrite import Declined
from irexplorer.runtime.cpu import Cpu

# Independent vectors to work on at once, so that one is ready while the others' results are in flight.
_UNROLL = 4
_LONG_BODY = 40
# A typical core starts two multiply-adds and two loads a cycle, and a multiply-add takes four cycles.
_PER_CYCLE, _LATENCY = 2, 4
_STALL_PER_LOAD, _STALL_PER_STEP = 0.05, 0.5
# Packing an element costs about as much as using it for this many rows.
_ROWS_TO_REPAY_PACKING = 12
# A walk down this many rows, taking a few elements of each, no longer fits in the L1 cache.
_LONG_COLUMN = 256
# An outer `?` is often 1, so a tile takes its rows from there only if the inner loops are much worse.
_RISK_OF_SMALL_BATCH = 1.5
TRANSPOSE_ROWS = 4
"""The back end transposes this many rows at a time with shuffles, instead of loading lane by lane."""


@dataclass(frozen=True)
class RegisterTile:
    sizes: tuple[int, ...]
    """One for each loop."""
    lanes: int | None = None
    packed: tuple[int, ...] = ()
    """The inputs that are worth copying into panels as wide as the tile."""
    panels: tuple[int, ...] = ()
    """The loops along which inputs are in panels, or will be."""
    transposes: bool = False


def choose_register_tile(op: linalg.Structured, cpu: Cpu, fixed: Collection[int] = ()) -> RegisterTile:
    """`fixed` lists loops that an outer level has already cut down to one iteration."""
    width = max(1, cpu.native_vector_size // widest_element(op))
    parallel = [loop for loop in op.parallel_loops if loop not in fixed]
    along_memory = innermost_loops(largest_input_map(op))
    if parallel and reuses_inputs(op) and can_vectorize(op, parallel[-1:]):
        return _tile_for_reuse(op, parallel, width, cpu.vector_registers)
    if panels := panel_widths(op):
        return RegisterTile(tile_for_packing(op, *panels.popitem()))
    reduced = [loop for loop in op.reduction_loops if loop in along_memory or not parallel][-1:]
    if (
        reduced
        and can_vectorize(op, reduced)
        and not (parallel and estimated_extents(op)[reduced[0]] < width)
    ):
        # A matrix times a vector reads several rows at once, which share each load of the vector.
        rows = [loop for loop in parallel[-1:] if len(op.inputs) > 1 and can_vectorize(op, [loop, *reduced])]
        return _tile(
            op, {reduced[0]: width * (2 if rows else _UNROLL), **dict.fromkeys(rows, _UNROLL)}, reduced[0]
        )
    if obstacle := _why_no_lanes(op, parallel[-1:] or reduced):
        obstacle.answer("vectorised", choose_register_tile, op)
        return _tile(op, {}, None)
    lanes = parallel[-1]
    transposed = [
        loop for loop in parallel[:-1] if loop in along_memory and lanes in largest_input_map(op).dims
    ]
    if transposed and can_vectorize(op, [transposed[0], lanes]):
        return replace(_tile(op, {transposed[0]: TRANSPOSE_ROWS, lanes: 2 * width}, lanes), transposes=True)
    return _tile(op, {lanes: width * (2 if body_cost(op) > _LONG_BODY else _UNROLL)}, lanes)


def _why_no_lanes(op: linalg.Structured, loops: list[int]) -> Declined | None:
    if loops:
        return why_not_vectors(op, loops)
    if op.iterators:
        return Declined("it shares all its loops with the kernel's other ops, which go a row at a time")
    return Declined("it computes a single element")


def tile_for_packing(copy: linalg.Structured, loop: int, width: int) -> tuple[int, ...]:
    """One row of a panel at a time, or several if the source has to be transposed."""
    along_memory = innermost_loops(copy.maps[0])
    rows = dict.fromkeys(along_memory, TRANSPOSE_ROWS)
    return _tile(copy, {**rows, loop: width}, loop).sizes


def _tile(op: linalg.Structured, sizes: dict[int, int], lanes: int | None) -> RegisterTile:
    return RegisterTile(tuple(sizes.get(loop, 1) for loop in range(len(op.iterators))), lanes)


def _tile_for_reuse(op: linalg.Structured, parallel: list[int], width: int, registers: int) -> RegisterTile:
    """Rows by vectors: each step loads one vector per column and one scalar per row, and uses every pair."""
    *outer, lanes = parallel
    extents, given = estimated_extents(op), panel_widths(op)
    by_lane = [map_ for map_ in op.input_maps if lanes in map_.dims]
    row_loops = [loop for loop in outer if any(loop not in map_.dims for map_ in by_lane)]
    row_loops = [loop for loop in reversed(row_loops) if can_vectorize(op, [loop, lanes])]
    if not row_loops:
        return _tile(op, {lanes: width * _UNROLL} | given, lanes)
    # Besides the sums, registers hold one row of vectors and the scalar that multiplies them.
    shapes = [
        (rows, vectors)
        for vectors in ([-(-given[lanes] // width)] if lanes in given else (2, 3, 4, 1))
        for rows in range(max(1, (registers - 1) // vectors - 1), 0, -1)
    ]

    def cost(choice: tuple[int, tuple[int, int]]) -> float:
        loop, (rows, vectors) = choice
        risk = _RISK_OF_SMALL_BATCH if op.extents[loop] == DYNAMIC and loop != row_loops[0] else 1
        return risk * _cycles(extents[loop], -(-extents[lanes] // width), rows, vectors) / extents[loop]

    row_loop, (rows, vectors) = min(((loop, shape) for loop in row_loops for shape in shapes), key=cost)
    lane_count = min(vectors * width, extents[lanes]) if op.extents[lanes] > 0 else vectors * width
    tile = _tile(op, {row_loop: rows, lanes: lane_count} | given, lanes)
    packed = {
        position: loop
        for position, map_ in enumerate(op.input_maps)
        for loop, other in ((lanes, row_loop), (row_loop, lanes))
        if map_.selected and loop in map_.dims and other not in map_.dims
        if _gains_from_packing(op, map_, loop, tile)
    }
    return replace(tile, packed=tuple(packed), panels=tuple({*packed.values(), *given}))


def _gains_from_packing(op: linalg.Structured, map_: AffineMap, loop: int, tile: RegisterTile) -> bool:
    """Whether an input that the tile reads along this loop is better read from panels."""
    extents, is_contiguous = estimated_extents(op), loop in innermost_loops(map_)
    reuse = math.prod(extents[other] for other in op.parallel_loops if other not in map_.dims)
    is_strip = is_contiguous and extents[loop] > tile.sizes[loop]
    if loop == tile.lanes:
        return not is_contiguous or (is_strip and reuse > _ROWS_TO_REPAY_PACKING)
    depth = math.prod(extents[each] for each in op.reduction_loops)
    return is_strip and depth > _LONG_COLUMN and reuse > _LONG_COLUMN


def _cycles(all_rows: int, all_vectors: int, rows: int, vectors: int) -> float:
    """The time for one step of the reduction over the whole result, its ragged edges included."""

    def pieces(total: int, size: int) -> list[tuple[int, int]]:
        return [(size, total // size), (total % size, total % size > 0)]

    def step(height: int, length: int) -> float:
        loads = height + length
        busy = max(height * length / _PER_CYCLE, loads / _PER_CYCLE, _LATENCY)
        return busy + loads * _STALL_PER_LOAD + _STALL_PER_STEP

    return sum(
        row_tiles * column_tiles * step(height, length)
        for height, row_tiles in pieces(all_rows, rows)
        for length, column_tiles in pieces(all_vectors, vectors)
    )
