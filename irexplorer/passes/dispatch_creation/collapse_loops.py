"""Merge the inner loops of an element-wise op whose rows are too short to fill its vectors.

    tanh(%x) : 100000x3    ==>    tanh(%x as 300000) as 100000x3

A vector runs along one loop, so rows of three would use three of its lanes. The reshapes move no data.
Why it is correct: each operand either has the merged loops as its last axes, in order, or has none of them.
An input that is the same for every row, such as the mean of each colour, is first repeated for a few rows.
Leaves alone: an op that may share a kernel with a neighbour, since a reshape between them would part them.
"""

import math
from collections.abc import Sequence

from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.loop_nests import is_elementwise, is_laid_out_by_hand, reuses_inputs
from irexplorer.dialects import linalg, tensor
from irexplorer.ir import AffineMap, Builder, Module, Op, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.passes.dispatch_creation.obstacles import is_updated
from irexplorer.rewrite import Declined, module_pass, rewriting

# From this length on, a row's ragged end hardly counts.
_LONG_ROW = 32
# Fewer elements take less time than a kernel's launch, however they are laid out.
_FEWEST_ELEMENTS = 4096
# So many rows, of any length, fill whole vectors. Repeating an input for them takes a kernel of its own.
_ROWS_AT_ONCE, _FEWEST_ELEMENTS_TO_REPEAT = (32, 16, 8), 1 << 16


@module_pass("iree-dispatch-creation-collapse-dimensions")
def collapse_loops(module: Module) -> None:
    for op in (op for function in host_code(module) for op in function.walk(linalg.Generic)):
        if len(op.iterators) < 2 or not is_elementwise(op):
            continue
        if obstacle := _obstacle(op):
            obstacle.report(merge_inner_loops, op)
        else:
            with carrying_attributes(), rewriting(merge_inner_loops, op):
                merge_inner_loops(op)


def _obstacle(op: linalg.Generic) -> Declined | None:
    written = op.outputs[0].type
    if not all(each.type.is_static for each in op.operands if isinstance(each.type, TensorType)):
        return Declined("its size is not known until run time")
    if op.extents[-1] >= _LONG_ROW or written.size < _FEWEST_ELEMENTS:
        return Declined("its rows are long enough, or few")
    if op.index_ops or not (_can_merge(op) or _rows_to_repeat(op)):
        return Declined("it tells its inner loops apart")
    if is_laid_out_by_hand(op):
        return Declined("its kernel was laid out by hand")
    users = [user for result in op.results for user in result.users]
    if any(map(_is_tied_to_source, op.inputs)) or any(map(_may_take_in_producer, users)):
        return Declined("it works on a slice, or may share a kernel with a neighbour")
    return None


def _is_tied_to_source(value: Value) -> bool:
    owner = value.owner
    if isinstance(owner, tensor.ExpandShape):
        return _is_tied_to_source(owner.source)
    if isinstance(owner, linalg.Generic):
        return all(isinstance(user, linalg.Generic) for user in value.users)
    return isinstance(owner, tensor.ExtractSlice) or is_updated(value)


def _may_take_in_producer(user: Op) -> bool:
    return isinstance(user, tensor.InsertSlice) or (
        isinstance(user, linalg.Generic) and not reuses_inputs(user)
    )


def _first_merged_loop(op: linalg.Generic) -> int:
    count = len(op.iterators)

    def allows(map_: AffineMap, first: int) -> bool:
        merged = tuple(map(dim, range(first, count)))
        ahead = map_.results[: -len(merged)] if map_.results[-len(merged) :] == merged else map_.results
        return all(loop < first for index in ahead for loop in index.dims)

    return next((first for first in range(count - 1) if all(allows(m, first) for m in op.maps)), count - 1)


def _can_merge(op: linalg.Generic) -> bool:
    return _first_merged_loop(op) < len(op.iterators) - 1


def _rows_to_repeat(op: linalg.Generic) -> int | None:
    """For how many rows to repeat the inputs that are one row, if nothing else keeps two loops apart."""
    count = len(op.iterators)
    row, column = dim(count - 2), dim(count - 1)
    if op.outputs[0].type.size < _FEWEST_ELEMENTS_TO_REPEAT or op.extents[-1] % _ROWS_AT_ONCE[-1] == 0:
        return None
    for map_ in op.maps:
        is_outer = max(map_.dims, default=-1) < count - 2
        if not (is_outer or map_.results == (column,) or map_.results[-2:] == (row, column)):
            return None
    return next((rows for rows in _ROWS_AT_ONCE if op.extents[-2] % rows == 0), None)


def _in_bands(op: linalg.Generic, rows: int) -> linalg.Generic:
    """Replace the op by one that takes a band of rows at a time, and has every row's inputs in full."""
    build, count = Builder.before(op), len(op.iterators)
    band = (dim(count - 1), dim(count))
    operands, maps = [], []
    for value, map_ in zip(op.operands, op.maps, strict=True):
        indices = map_.results
        if count - 2 in map_.dims:
            *outer, length, width = value.type.shape
            value = _regrouped(build, value, [*outer, length // rows, rows, width])
            indices = (*indices[:-1], *band)
        elif count - 1 in map_.dims:
            repeated = tensor.empty(build, [rows, *value.type.shape], value.type.element)
            value, indices = linalg.copy(build, value, repeated, AffineMap.selecting(2, [1])), band
        operands.append(value)
        maps.append(AffineMap.of(count + 1, indices))
    return _replace(op, operands, maps)


def merge_inner_loops(op: linalg.Generic) -> None:
    """Run one long loop in the place of several short ones, over the same memory."""
    if not _can_merge(op) and (rows := _rows_to_repeat(op)):
        op = _in_bands(op, rows)
    build, first = Builder.before(op), _first_merged_loop(op)
    merged, length = len(op.iterators) - first, math.prod(op.extents[first:])
    operands, maps = [], []
    for value, map_ in zip(op.operands, op.maps, strict=True):
        indices = map_.results
        if first in map_.dims:
            value = _regrouped(build, value, [*value.type.shape[:-merged], length])
            indices = (*indices[:-merged], dim(first))
        operands.append(value)
        maps.append(AffineMap.of(first + 1, indices))
    _replace(op, operands, maps)


def _replace(op: linalg.Generic, operands: Sequence[Value], maps: Sequence[AffineMap]) -> linalg.Generic:
    """The same body on reshaped operands, with its results reshaped back."""
    build, inputs, outputs = Builder.before(op), operands[: len(op.inputs)], operands[len(op.inputs) :]
    new = linalg.generic(build, inputs, outputs, maps, lambda b, *each: b.clone_body(op.scalar_body, each))
    pairs = zip(new.results, op.result_types, strict=True)
    op.replace_with([_regrouped(build, result, type_.shape) for result, type_ in pairs])
    return new


def _regrouped(build: Builder, value: Value, shape: Sequence[int]) -> Value:
    """The value with some of its axes merged, or some split."""
    if isinstance(value.owner, tensor.Empty):
        return tensor.empty(build, shape, value.type.element)
    larger, smaller = sorted([value.type.shape, shape], key=len, reverse=True)
    groups = tensor.groups_between(larger, smaller)
    assert groups is not None
    return (
        tensor.expand(build, value, groups, shape)
        if larger is shape
        else tensor.collapse(build, value, groups)
    )
