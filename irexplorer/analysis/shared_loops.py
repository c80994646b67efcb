"""Which loops several structured ops have in common, so that they can be tiled as one."""

from collections.abc import Sequence

from irexplorer.analysis.loop_nests import innermost_loops, is_elementwise, is_gather, largest_input_map
from irexplorer.dialects import linalg
from irexplorer.ir import AffineMap


def shared_loops(ops: Sequence[linalg.Structured]) -> dict[linalg.Structured, list[int]]:
    """For each op, its loops that match the outer parallel loops of the first op, as far as all ops have one.

    Each later op must come after all its users. A tile of the shared loops then needs just that tile of
    every op.
    """
    matches: dict[linalg.Structured, list[int | None]] = {ops[0]: list(ops[0].parallel_loops)}
    for op in ops[1:]:
        by_use = [
            [_loop_behind(op, operand.index, map_, loop) for loop in loops]
            for user, loops in matches.items()
            for operand, map_ in zip(user.inputs, user.input_maps, strict=True)
            if operand.owner is op
        ]
        matches[op] = [found[0] if len(set(found)) == 1 else None for found in zip(*by_use, strict=True)]
    count = min([*loops, None].index(None) for loops in matches.values())
    return {op: [loop for loop in loops[:count] if loop is not None] for op, loops in matches.items()}


def _loop_behind(producer: linalg.Structured, result: int, map_: AffineMap, loop: int | None) -> int | None:
    """The producer's loop that writes the axis which a user, with this map, reads along its `loop`."""
    axes = [axis for axis, expression in enumerate(map_.results) if expression.as_dim == loop]
    return producer.output_maps[result].results[axes[0]].as_dim if axes and loop is not None else None


def is_epilogue(consumer: linalg.Structured, producer: linalg.Structured) -> bool:
    """Whether the consumer takes each element of a reduction's result once, in order and by itself."""
    pairs = zip(consumer.inputs, consumer.input_maps, strict=True)
    in_order = all(map_.is_identity for operand, map_ in pairs if operand.owner is producer)
    reduces_in_order = bool(producer.reduction_loops) and len(set(producer.output_maps)) == 1
    return in_order and reduces_in_order and is_elementwise(consumer) and not is_gather(consumer)


def for_sink(sink: linalg.Structured, root: linalg.Structured, sizes: Sequence[int]) -> tuple[int, ...]:
    """Sizes for the root's loops as sizes for the sink's, which are the axes of the root's result."""
    return tuple(sizes if sink is root else root.maps[-1].evaluate(sizes))


def walks_rows(op: linalg.Structured, shared: Sequence[int]) -> bool:
    """Whether, with the shared loops held still, the op's other loops still run along memory."""
    return len(shared) == len(op.iterators) or not innermost_loops(largest_input_map(op)).intersection(shared)
