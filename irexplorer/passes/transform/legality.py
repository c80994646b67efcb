"""What a script may ask for. The default schedules are legal by construction; a script can be anything."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.analysis.loop_nests import combiner
from irexplorer.dialects import gpu, linalg, scf
from irexplorer.errors import Error
from irexplorer.ir import AffineExpr, Op, Value
from irexplorer.ir.affine import Compound
from irexplorer.ir.strings import plural
from irexplorer.passes.codegen.tiles.tiling import ShouldFuse
from irexplorer.passes.codegen.workgroups import is_over_workgroups
from irexplorer.passes.transform.effects import require
from irexplorer.passes.transform.handles import describe

ANYWHERE = -1
"""In place of a tile size: the tiles may start at any index."""


def tileable(op: Op) -> linalg.Structured:
    """The op, if each tile of its loops reads and writes a slice of each operand."""
    found = require(op, linalg.Structured, "a linalg op")
    if not found.results:
        raise Error("it works on memory", remedy="transform it while it is still on tensors")
    for map_ in found.maps:
        for index in map_.results:
            is_output = map_ in found.output_maps
            is_regular = index.as_dim is not None if is_output else index.strides and index.constant >= 0
            if not (is_regular or _panel_of(index) or not index.dims):
                raise Error(f"a tile of it would not touch a slice of the operand that it indexes by {index}")
        if len(plain := [d for index in map_.results if not _panel_of(index) for d in index.dims]) > len(
            set(plain)
        ):
            raise Error(f"a tile of it would not touch a slice of the operand that it indexes by {map_}")
    return found


def _panel_of(index: AffineExpr) -> tuple[int, int] | None:
    """The loop and the width, if this is the number of a panel or the place in one."""
    match index.terms:
        case ((Compound("mod" | "floordiv", loop, width), 1),) if loop.as_dim is not None:
            return None if index.constant or width.terms else (loop.as_dim, width.constant)
    return None


def panels(op: linalg.Structured) -> set[tuple[int, int]]:
    """Each loop along which an operand is packed, with the width."""
    return {panel for map_ in op.maps for index in map_.results if (panel := _panel_of(index))}


def can_fuse(producer: linalg.Structured) -> bool:
    """Whether each slice of its results is made by one tile of its loops."""
    try:
        return all(map_.selected is not None for map_ in tileable(producer).output_maps)
    except Error:
        return False


def sizes_for(op: linalg.Structured, sizes: Sequence[int]) -> tuple[int, ...]:
    """One for each loop."""
    if len(sizes) > len(op.iterators):
        raise Error(f"it has {plural(len(op.iterators), 'loop')}, but {len(sizes)} sizes are given")
    return (*sizes, *[0] * (len(op.iterators) - len(sizes)))


def check_panels(op: linalg.Structured, sizes: Sequence[int], should_fuse: ShouldFuse, peel: bool) -> None:
    """A tile must lie inside one panel or start where one does, in this op and in those fused into it."""
    for loop, width in panels(op):
        size, extent = sizes[loop], op.extents[loop]
        is_aligned = size > 0 and (width % size == 0 or (size % width == 0 and (extent >= 0 or not peel)))
        if size and not is_aligned and not 0 <= extent <= max(width, size):
            raise Error(
                f"these tiles would straddle the panels of {describe(op)}",
                cause=f"an operand is packed in panels of {width} along its loop d{loop}",
                remedy=f"tile that loop by a divisor or a multiple of {width}, or tile before packing",
            )
    for operand, map_ in zip(op.operands, op.maps, strict=True):
        if isinstance(producer := operand.owner, linalg.Structured) and should_fuse(producer):
            inner = [0] * len(producer.iterators)
            for index, loop in zip(
                map_.results, producer.output_maps[operand.index].selected or (), strict=True
            ):
                moves = any(sizes[each] for each in index.dims)
                inner[loop] = sizes[index.as_dim] if index.as_dim is not None else ANYWHERE * moves
            check_panels(producer, inner, should_fuse, peel)


def full_order(op: linalg.Structured, order: Sequence[int]) -> list[int]:
    """A permutation of all the loops, from one of the first few."""
    count = len(op.iterators)
    if sorted(order) != list(range(len(order))) or len(order) > count:
        raise Error(
            f"{list(order)} is not an ordering of its {plural(count, 'loop')}",
            remedy=f"name each of {list(range(count))} exactly once",
        )
    return [*order, *range(len(order), count)]


def check_reduction_order(op: linalg.Structured, order: Sequence[int], sizes: Sequence[int]) -> None:
    """Loops over tiles, in this order, around the rest of each loop: do they reduce in the same order?"""
    long = [loop for loop in op.reduction_loops if op.extents[loop] != 1]
    outer = [loop for loop in order if loop in long and sizes[loop]]
    in_order = outer == long[: len(outer)] and all(sizes[loop] == 1 for loop in outer[:-1])
    if not in_order and combiner(op) is None:
        raise Error(
            "that would change the order in which it reduces",
            cause="its body is not one sum, product, minimum or maximum, so the order may change the result",
            remedy="keep its reduction loops in their order, and tile all but the last of them by 1",
        )


def check_workgroups(function: Op) -> None:
    """Workgroups cannot wait for each other, so their loop must be all that the kernel does."""
    loop = next(filter(is_over_workgroups, function.walk()), None)
    if loop is None:
        return
    work = linalg.Structured | scf.Loop
    for op in function.walk():
        if op is not loop and (is_over_workgroups(op) or (isinstance(op, work) and not loop.contains(op))):
            place = "inside" if loop.contains(op) else "outside"
            raise op.error(
                f"{describe(op)} lies {place} the loop over workgroups",
                cause="a kernel is one such loop, since its workgroups cannot wait for each other",
                remedy="map only the outermost loop, without peel, and fuse every other op into it",
            )


def check_threads(function: Op) -> None:
    """A loop over threads inside another is one that they all share, so it must be the same for each."""
    for outer in filter(gpu.is_over_threads, function.walk()):
        own = _varying(outer)
        for inner in filter(gpu.is_over_threads, outer.walk()[1:]):
            between = [op for op in list(inner.ancestors())[1:] if outer.contains(op) and op is not outer]
            bounds = [value for op in between for value in op.operands[: len(op.operands) - len(op.results)]]
            if own.intersection([*inner.operands, *inner.captures(), *bounds]):
                raise inner.error(
                    "a loop over threads depends on which thread of an outer one runs it",
                    cause="the threads run the inner loop together, so it must be the same for them all",
                    remedy="map only one of the two loops, or use thread tiles that divide the workgroup's",
                )


def _varying(loop: Op) -> set[Value]:
    varying = set(loop.regions[0].arguments)
    for op in loop.walk()[1:]:
        if varying.intersection([*op.operands, *op.captures()]):
            carried = op.carried if isinstance(op, scf.Loop) else ()
            varying.update(op.results, carried)
    return varying
