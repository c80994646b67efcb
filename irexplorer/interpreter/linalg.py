"""The meaning of `linalg`'s structured ops, on whole arrays.

Each operand is laid out with an axis for every loop, of length 1 where it does not depend on that loop,
and the body runs once on those arrays. A reduction with a known combiner is folded by halves, and a sum
of products is a matrix multiplication. Any other reduction steps through its loops one point at a time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import arith, linalg, scalars
from irexplorer.dialects.linalg.packing import Pack, Relayout, Unpack
from irexplorer.interpreter import reductions, windows
from irexplorer.interpreter.accesses import Box, along
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.lanes import stacked, unstacked, varies
from irexplorer.interpreter.loop_nest import Accumulation, LoopNest
from irexplorer.interpreter.meanings import Meaning, batched_meaning, meaning
from irexplorer.interpreter.strided import Array, MemRef
from irexplorer.ir import Value


@batched_meaning
def structured(op: linalg.Structured, frame: Frame) -> list[Any]:
    nest = frame.interpreter.prepared(op, LoopNest)
    per_lane = not nest.is_arithmetic or any(varies(frame[each]) for each in nest.reads)
    outputs = [windows.private_copy(frame, output, per_lane=per_lane) for output in nest.outputs]
    stacks = [*map(frame.stack, nest.inputs), *outputs]
    run_body = _run_on_arrays if nest.is_arithmetic else _run_as_lanes
    for box, accesses in nest.tiles([stack.shape for stack in stacks]):
        elements = [access.read(stack) for access, stack in zip(accesses, stacks, strict=True)]
        # A yielded value may be a view of one output, so copy before writing to another.
        results = [each.copy() if len(outputs) > 1 else each for each in run_body(frame, nest, box, elements)]
        for access, output, result in zip(accesses[nest.input_count :], outputs, results, strict=True):
            access.write(output, result)
    tensors = []
    for destination, output in zip(frame.all(nest.outputs), outputs, strict=True):
        if isinstance(destination, MemRef):
            destination.write(output)
        else:
            tensors.append(unstacked(output))
    return tensors


@batched_meaning
def loop_index(op: linalg.LoopIndex, frame: Frame) -> Any:
    return frame["index of loop", op.dim]


@meaning
def softmax(op: linalg.Softmax, frame: Frame) -> Any:
    given = frame[op.input]
    windows.check_shape(op, frame[op.output].shape, given.shape)
    wide = given.astype(np.float64)
    powers = np.exp(wide - wide.max(op.dimension, keepdims=True, initial=-np.inf))
    return (powers / powers.sum(op.dimension, keepdims=True)).astype(given.dtype)


@meaning
def pack(op: Pack, frame: Frame) -> Any:
    source, packed = frame[op.source], np.empty_like(frame[op.dest])
    op.check_sizes(source.shape, packed.shape, frame.integers(op.tiles))
    if op.padding_value is not None:
        packed[...] = frame[op.padding_value]
    packed[_packed_indices(op, source.shape, packed.shape)] = source
    return packed


@meaning
def unpack(op: Unpack, frame: Frame) -> Any:
    packed, shape = frame[op.source], frame[op.dest].shape
    op.check_sizes(shape, packed.shape, frame.integers(op.tiles))
    return packed[_packed_indices(op, shape, packed.shape)]


def _packed_indices(op: Relayout, plain: Sequence[int], packed: Sequence[int]) -> tuple[Array, ...]:
    """Where each element of the plain tensor lies in the packed one."""
    indices: dict[int, Array] = {}
    for along_axis, (outer, *inner) in zip(np.indices(plain, sparse=True), op.packed_axes, strict=True):
        indices[outer] = along_axis
        if inner:
            indices[outer], indices[inner[0]] = np.divmod(along_axis, packed[inner[0]])
    return tuple(indices[axis] for axis in sorted(indices))


_ON_ARRAYS = Meaning(lambda op, arrays: scalars.evaluate(op, *[arrays[each] for each in op.operands]), True)
"""The meaning of an op of a body. In place of a frame, it gets a plain mapping of values to arrays."""


def _run_on_arrays(frame: Frame, nest: LoopNest, box: Box, elements: Sequence[Array]) -> list[Array]:
    arrays: dict[Value, Array] = dict(zip(nest.body.arguments, elements, strict=True))
    everywhere = (-1, *[1] * nest.rank)
    arrays.update({value: frame.stack(value).reshape(everywhere) for value in nest.captures})
    for op in nest.ops:
        if isinstance(op, arith.ConstantOp):
            arrays[op.result] = np.reshape(op.value.array, everywhere)
        elif isinstance(op, linalg.LoopIndex):
            arrays[op.result] = along(box, op.dim)[None]
        else:
            arrays[op.result] = frame.interpreter.intercepted(op, _ON_ARRAYS)[1].function(op, arrays)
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

    factors = [arrays[factor] for factor in how.factors]
    first, *second = map(spanning, factors) if max(lengths.values()) > 1 else factors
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
