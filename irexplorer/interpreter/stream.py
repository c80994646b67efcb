"""The meanings of `stream` ops. A resource or a binding is an array of bytes.

Work is done at once, so a timepoint has always been reached, and is `None`. `stream.async.*` ops never change
a resource, tied or not. Commands do, so from allocation on a wrong reuse of memory shows as a wrong result.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import stream
from irexplorer.dialects.sized import UNTIED
from irexplorer.interpreter.flow import run_kernel
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.hal import run_export
from irexplorer.interpreter.meanings import meaning
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Op, SymbolRef, TensorType, Value

# Fresh memory reads as NaN or -1, so that a use of it stands out.
_POISON = 0xFF


def _allocate(op: Op, size: int) -> Array:
    if size < 0:
        raise op.error(f"a resource cannot have {size} bytes")
    return np.full(size, _POISON, np.uint8)


def _bytes_of(array: Any) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _range(op: Op, resource: Array, offset: int, length: int) -> Array:
    if not 0 <= offset <= offset + length <= len(resource):
        raise op.error(
            f"{length} bytes at offset {offset} are out of bounds for a resource of {len(resource)}"
        )
    return resource[offset : offset + length]


def _operand_range(op: Op, frame: Frame, resource: Value, offset: Value, length: Value) -> Array:
    return _range(op, frame[resource], frame.integer(offset), frame.integer(length))


def _as_tensor(op: Op, frame: Frame, data: Array, type_: TensorType, dims: Sequence[Value]) -> Array:
    shape = frame.shape(type_.shape, dims)
    return (
        _range(op, data, 0, math.prod(shape) * type_.element.bytes).view(type_.element.dtype).reshape(shape)
    )


def _fill(op: Op, target: Array, pattern: Any) -> Array:
    if len(target) % pattern.itemsize:
        raise op.error(f"{len(target)} bytes cannot be filled with a pattern of {pattern.itemsize}")
    target.view(pattern.dtype)[...] = pattern
    return target


def _dispatch(
    op: stream.AsyncDispatch | stream.CmdDispatch,
    frame: Frame,
    entry_point: SymbolRef,
    scalars: Sequence[Any],
    bindings: Sequence[Array],
) -> None:
    export, workload = frame.interpreter.symbol(op, entry_point), frame.all(op.workload)
    if not isinstance(export, stream.ExecutableExport):
        run_export(frame, export, workload, scalars, bindings)
        return
    parameters = export.function.arguments if export.function else ()
    next_scalar, next_binding = iter(scalars).__next__, iter(bindings).__next__
    arguments = [next_binding() if each.type is stream.BINDING else next_scalar() for each in parameters]
    run_kernel(export, frame, workload, arguments)


# The host.


@meaning
def import_tensor(op: stream.TensorImport, frame: Frame) -> Any:
    data = _bytes_of(frame[op.source])
    data.flags.writeable = False
    return data


@meaning
def export_tensor(op: stream.TensorExport, frame: Frame) -> Any:
    return _as_tensor(op, frame, frame[op.source], op.encoding, op.dims)


@meaning
def allocate(op: stream.ResourceAlloc | stream.AsyncAlloca, frame: Frame) -> Any:
    return _allocate(op, frame.integer(op.size))


@meaning
def allocate_in_turn(op: stream.ResourceAlloca, frame: Frame) -> Any:
    return [_allocate(op, frame.integer(op.size)), None]


@meaning
def reached(
    op: stream.ResourceDealloca | stream.TimepointImmediate | stream.TimepointJoin, frame: Frame
) -> Any:
    return [None]


@meaning
def wait(op: stream.TimepointAwait, frame: Frame) -> Any:
    return frame.all(op.resources)


@meaning
def size(op: stream.ResourceSize, frame: Frame) -> Any:
    return np.int64(len(frame[op.resource]))


@meaning
def load(op: stream.ResourceLoad, frame: Frame) -> Any:
    type_ = op.result.type
    return _range(op, frame[op.resource], frame.integer(op.offset), type_.bytes).view(type_.dtype)[0]


@meaning
def try_map(op: stream.ResourceTryMap, frame: Frame) -> Any:
    return [np.True_, _operand_range(op, frame, op.source, op.offset, op.size)]


@meaning
def pack(op: stream.ResourcePack, frame: Frame) -> Any:
    """Any layout without overlaps will do, so the slices go end to end."""
    *offsets, total = map(np.int64, itertools.accumulate(frame.integers(op.sizes), initial=0))
    return [total, *offsets]


# Work on values.


@meaning
def constant(op: stream.AsyncConstant, frame: Frame) -> Any:
    return _bytes_of(op.value.array)


@meaning
def splat(op: stream.AsyncSplat, frame: Frame) -> Any:
    return _fill(op, _allocate(op, frame.integer(op.size)), frame[op.pattern])


@meaning
def clone(op: stream.AsyncClone | stream.AsyncTransfer, frame: Frame) -> Any:
    return frame[op.source].copy()


@meaning
def filled(op: stream.AsyncFill, frame: Frame) -> Any:
    result = frame[op.target].copy()
    _fill(op, _range(op, result, *frame.integers([op.offset, op.length])), frame[op.pattern])
    return result


@meaning
def dispatch_on_values(op: stream.AsyncDispatch, frame: Frame) -> Any:
    inputs = [frame[each].copy() if i in op.ties else frame[each] for i, each in enumerate(op.inputs)]
    sizes = zip(op.ties, frame.integers(op.output_sizes), strict=True)
    results = [_allocate(op, size) if tie == UNTIED else inputs[tie] for tie, size in sizes]
    resources = [held for held, each in zip(inputs, op.inputs, strict=True) if stream.is_resource(each)]
    bounds = frame.integers(op.ranges)
    bindings = [_range(op, *each) for each in zip(resources, bounds[::3], bounds[2::3], strict=True)]
    bindings += [result for result, tie in zip(results, op.ties, strict=True) if tie == UNTIED]
    scalars = [frame[each] for each in op.inputs if not stream.is_resource(each)]
    _dispatch(op, frame, op.entry_point, scalars, bindings)
    return results


@meaning
def work_region(op: stream.WorkRegion, frame: Frame) -> Any:
    results = frame.run(op.body, *frame.all(op.inputs))[: len(op.outputs)]
    return [*results, None] if isinstance(op, stream.AsyncExecute) else results


# Commands.


@meaning
def execute(op: stream.CmdExecute, frame: Frame) -> Any:
    frame.run(op.body, *frame.all(op.resources))
    return [None]


@meaning
def concurrent(op: stream.CmdConcurrent, frame: Frame) -> None:
    """Any order is allowed. The last goes first, to show up commands that depend on each other after all."""
    for command in reversed(op.children()[:-1]):
        frame.execute(command)


@meaning
def fill(op: stream.CmdFill, frame: Frame) -> None:
    _fill(op, _operand_range(op, frame, op.target, op.offset, op.length), frame[op.pattern])


@meaning
def copy(op: stream.CmdCopy, frame: Frame) -> None:
    source = _operand_range(op, frame, op.source, op.source_offset, op.length)
    _operand_range(op, frame, op.target, op.target_offset, op.length)[...] = source


@meaning
def dispatch(op: stream.CmdDispatch, frame: Frame) -> None:
    bindings = [_operand_range(op, frame, each.resource, each.offset, each.length) for each in op.bindings]
    _dispatch(op, frame, op.entry_points[0], frame.all(op.scalars), bindings)


# Kernels.


@meaning
def subspan(op: stream.BindingSubspan, frame: Frame) -> Any:
    return _as_tensor(
        op, frame, frame[op.binding][frame.integer(op.offset) :], op.result.type.tensor, op.dims
    )
