"""The meaning of `linalg`'s structured ops, on whole arrays.

Each operand is laid out with an axis for every loop, of length 1 where it does not depend on that loop,
and the body runs once on those arrays. A reduction with a known combiner is folded by halves, and a sum
of products is a matrix multiplication. Any other reduction steps through its loops one point at a time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import arith, linalg, scalars
from irexplorer.interpreter import reductions, windows
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import stacked, unstacked, varies
from irexplorer.interpreter.loop_nest import Accumulation, Box, LoopNest
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.interpreter.strided import Array, MemRef
from irexplorer.ir import AffineMap, Op, Value


@batched_meaning
def structured(op: linalg.Structured, frame: Frame) -> list[Any]:
    nest = frame.interpreter.prepared(op, LoopNest)
    per_lane = not nest.is_arithmetic or any(varies(frame[each]) for each in (*op.operands, *nest.captures))
    outputs = [windows.private_copy(frame, output, per_lane=per_lane) for output in op.outputs]
    stacks = [*map(frame.stack, op.inputs), *outputs]
    extents = _extents(op, nest, stacks)
    run_body = _run_on_arrays if nest.is_arithmetic else _run_as_lanes
    for box in nest.boxes(extents, len(outputs[0])) if 0 not in extents else ():
        elements = [_gather(op, stack, map_, box) for stack, map_ in zip(stacks, nest.maps, strict=True)]
        # A yielded value may be a view of one output, so copy before writing to another.
        results = [each.copy() if len(outputs) > 1 else each for each in run_body(frame, nest, box, elements)]
        for output, map_, result in zip(outputs, nest.maps[nest.input_count :], results, strict=True):
            _scatter(op, output, map_, box, result)
    pairs = list(zip(frame.all(op.outputs), outputs, strict=True))
    for destination, output in pairs:
        if isinstance(destination, MemRef):
            destination.write(output)
    return [unstacked(output) for destination, output in pairs if not isinstance(destination, MemRef)]


@batched_meaning
def loop_index(op: linalg.LoopIndex, frame: Frame) -> Any:
    return frame["index of loop", op.dim]


def _extents(op: Op, nest: LoopNest, stacks: Sequence[Array]) -> list[int]:
    extents: dict[int, int] = {}
    for stack, map_ in zip(stacks, nest.maps, strict=True):
        for size, index in zip(stack.shape[1:], map_.results, strict=True):
            if index.as_dim is not None and extents.setdefault(index.as_dim, size) != size:
                raise op.error(
                    f"the operands do not agree on how often loop d{index.as_dim} runs",
                    cause=f"at run time their shapes are {', '.join(str(each.shape[1:]) for each in stacks)}",
                )
    return [extents[loop] for loop in range(nest.rank)]


def _gather(op: Op, stack: Array, map_: AffineMap, box: Box) -> Array:
    """The elements that a box reads, with an axis for lanes and one for each loop. A view, if it can be."""
    if (loops := map_.selected) is None:
        return stack[:, *_indices(op, stack, map_, box)]
    part = stack[:, *[slice(box[loop].start, box[loop].stop) for loop in loops]]
    part = part.transpose(0, *[1 + loops.index(loop) for loop in sorted(loops)])
    return part[:, *[slice(None) if loop in loops else None for loop in range(len(box))]]


def _scatter(op: Op, stack: Array, map_: AffineMap, box: Box, elements: Array) -> None:
    if map_.selected is None:
        stack[:, *_indices(op, stack, map_, box)] = elements
    else:
        _gather(op, stack, map_, box)[...] = elements


def _indices(op: Op, stack: Array, map_: AffineMap, box: Box) -> list[Array]:
    origin = np.zeros([1] * len(box), np.int64)
    indices = [origin + index for index in map_.evaluate([_along(box, loop) for loop in range(len(box))])]
    for axis, index in enumerate(indices):
        windows.check_bounds(op, stack.shape[1:], axis, index)
    return indices


def _along(box: Box, loop: int) -> Array:
    """The indices of one loop, on that loop's axis."""
    indices = np.arange(box[loop].start, box[loop].stop, dtype=np.int64)
    return indices.reshape([-1 if axis == loop else 1 for axis in range(len(box))])


def _run_on_arrays(frame: Frame, nest: LoopNest, box: Box, elements: Sequence[Array]) -> list[Array]:
    arrays: dict[Value, Array] = dict(zip(nest.body.arguments, elements, strict=True))
    everywhere = (-1, *[1] * nest.rank)
    arrays.update({value: frame.stack(value).reshape(everywhere) for value in nest.captures})
    for op in nest.ops:
        if isinstance(op, arith.ConstantOp):
            arrays[op.result] = np.reshape(op.value.array, everywhere)
        elif isinstance(op, linalg.LoopIndex):
            arrays[op.result] = _along(box, op.dim)[None]
        else:
            arrays[op.result] = scalars.evaluate(op, *[arrays[operand] for operand in op.operands])
    if not nest.accumulations:
        return [arrays[value] for value in nest.body.terminator.operands]
    lengths = {1 + loop: len(box[loop]) for loop in nest.carried}
    pairs = zip(nest.accumulations, elements[nest.input_count :], strict=True)
    return [_accumulate(accumulation, start, arrays, lengths) for accumulation, start in pairs]


def _accumulate(
    how: Accumulation, start: Array, arrays: dict[Value, Array], lengths: dict[int, int]
) -> Array:
    def spanning(array: Array) -> Array:
        shape = tuple([lengths.get(axis, size) for axis, size in enumerate(array.shape)])
        return array if shape == array.shape else np.broadcast_to(array, shape)

    first, *second = [spanning(arrays[factor]) for factor in how.factors]
    if second:
        return reductions.add_products(start, first, second[0], list(lengths))
    return reductions.fold(how.combiner, start, first, list(lengths))


def _run_as_lanes(frame: Frame, nest: LoopNest, box: Box, elements: Sequence[Array]) -> list[Array]:
    """Any body at all, such as one that reads a tensor or branches, can run with a lane for each point."""
    assert nest.body.region is not None
    shape = (frame.lanes, *map(len, box))
    results = [np.empty(shape, start.dtype) for start in elements[nest.input_count :]]
    for inner, lanes, points in frame.spread(shape[1:]):
        for loop, point in enumerate(points):
            inner["index of loop", loop] = unstacked(point + box[loop].start)
        arguments = [unstacked(np.broadcast_to(each, shape)[lanes, *points]) for each in elements]
        for result, value in zip(results, inner.run(nest.body.region, *arguments), strict=True):
            result[lanes, *points] = stacked(value)
    return results
