"""The meanings of `stream` ops. A resource or a binding is an array of bytes.

Work is done at once, and `timeline.py` checks that any order which the timepoints allow would do as well.
`stream.async.*` ops never change a resource, tied or not. Commands do, so from allocation on a wrong reuse of
memory shows as a wrong result.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.analysis.devices import affinity_of
from irexplorer.dialects import hal, stream
from irexplorer.dialects.sized import UNTIED
from irexplorer.interpreter.devices import CPU
from irexplorer.interpreter.flow import run_kernel
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.hal import export_for, run_export
from irexplorer.interpreter.meanings import meaning
from irexplorer.interpreter.memory import fresh, on_device
from irexplorer.interpreter.strided import Array
from irexplorer.interpreter.timeline import Submission
from irexplorer.ir import Op, SymbolRef, TensorType, Value

_SUBMISSION = "the submission that the work is part of"


def _device(op: Op, frame: Frame) -> str | None:
    return frame.interpreter.prepared(op, _device_name)


def _device_name(op: Op) -> str | None:
    return str(affinity.device) if (affinity := affinity_of(op)) else None


def _allocate(op: Op, frame: Frame, size: int) -> Array:
    return fresh(size, op, _device(op, frame))


def _submit(op: Op, frame: Frame, after: Value | None) -> Submission:
    return frame.interpreter.timeline.submit(_device(op, frame), frame[after] if after else None)


def _made(op: Op, frame: Frame, results: Sequence[Array], inputs: Sequence[Array] = ()) -> list[Array]:
    """Check a piece of work on values, which needs no barriers. Until it is scheduled, it runs at once."""
    timeline = frame.interpreter.timeline
    submission = frame.get(_SUBMISSION) or Submission(timeline, _device(op, frame), frozenset())
    if isinstance(op, stream.AsyncTransfer):
        submission.copy(op, *inputs, *results)
    else:
        submission.use(op, inputs, results)
    submission.barrier()
    return list(results)


def _copy_of(op: Op, frame: Frame, resource: Array) -> Array:
    return on_device(resource.copy(), op, _device(op, frame))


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


def _device_running(op: Op, frame: Frame) -> object:
    """What the global of the op's device holds. Without one, it is the CPU."""
    place = affinity_of(op)
    if not isinstance(place, hal.DeviceAffinity):
        return CPU
    return frame.interpreter.globals[frame.interpreter.symbol(op, place.device)]


def _dispatch(
    op: stream.AsyncDispatch | stream.CmdDispatch,
    frame: Frame,
    entry_point: SymbolRef,
    scalars: Sequence[Any],
    bindings: Sequence[Array],
) -> None:
    export, workload = frame.interpreter.symbol(op, entry_point), frame.all(op.workload)
    if not isinstance(export, stream.ExecutableExport):
        device = _device_running(op, frame)
        run_export(frame, export_for(op, frame, device, export), device, workload, scalars, bindings)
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
    return on_device(data, op, _device(op, frame))


@meaning
def export_tensor(op: stream.TensorExport, frame: Frame) -> Any:
    frame.interpreter.timeline.use_now(op, [frame[op.source]])
    return _as_tensor(op, frame, frame[op.source], op.encoding, op.dims)


@meaning
def allocate(op: stream.ResourceAlloc | stream.AsyncAlloca, frame: Frame) -> Any:
    return _allocate(op, frame, frame.integer(op.size))


@meaning
def allocate_in_turn(op: stream.ResourceAlloca, frame: Frame) -> Any:
    resource, submission = _allocate(op, frame, frame.integer(op.size)), _submit(op, frame, op.after)
    submission.use(op, writes=[resource])
    return [resource, submission.done()]


@meaning
def free_in_turn(op: stream.ResourceDealloca, frame: Frame) -> Any:
    submission = _submit(op, frame, op.after)
    submission.free(op, frame[op.resource])
    return [submission.done()]


@meaning
def join(op: stream.TimepointImmediate | stream.TimepointJoin, frame: Frame) -> Any:
    return [frame.interpreter.timeline.join(frame.all(op.operands))]


@meaning
def wait(op: stream.TimepointAwait, frame: Frame) -> Any:
    frame.interpreter.timeline.wait([frame[op.timepoint]])
    return frame.all(op.resources)


@meaning
def size(op: stream.ResourceSize, frame: Frame) -> Any:
    return np.int64(len(frame[op.resource]))


@meaning
def load(op: stream.ResourceLoad, frame: Frame) -> Any:
    type_ = op.result.type
    element = _range(op, frame[op.resource], frame.integer(op.offset), type_.bytes)
    frame.interpreter.timeline.use_now(op, [element])
    return element.view(type_.dtype)[0]


@meaning
def try_map(op: stream.ResourceTryMap, frame: Frame) -> Any:
    data = _operand_range(op, frame, op.source, op.offset, op.size)
    return [np.True_, on_device(data, op, _device(op, frame))]


@meaning
def pack(op: stream.ResourcePack, frame: Frame) -> Any:
    """Any layout without overlaps will do, so the slices go end to end."""
    *offsets, total = map(np.int64, itertools.accumulate(frame.integers(op.sizes), initial=0))
    return [total, *offsets]


# Work on values.


@meaning
def constant(op: stream.AsyncConstant, frame: Frame) -> Any:
    return on_device(_bytes_of(op.value.array), op, _device(op, frame))


@meaning
def splat(op: stream.AsyncSplat, frame: Frame) -> Any:
    return _made(op, frame, [_fill(op, _allocate(op, frame, frame.integer(op.size)), frame[op.pattern])])


@meaning
def clone(op: stream.AsyncClone | stream.AsyncTransfer, frame: Frame) -> Any:
    return _made(op, frame, [_copy_of(op, frame, frame[op.source])], [frame[op.source]])


@meaning
def filled(op: stream.AsyncFill, frame: Frame) -> Any:
    result = _copy_of(op, frame, frame[op.target])
    _fill(op, _range(op, result, *frame.integers([op.offset, op.length])), frame[op.pattern])
    return _made(op, frame, [result], [frame[op.target]])


@meaning
def dispatch_on_values(op: stream.AsyncDispatch, frame: Frame) -> Any:
    inputs = [
        _copy_of(op, frame, each) if i in op.ties else each for i, each in enumerate(frame.all(op.inputs))
    ]
    sizes = zip(op.ties, frame.integers(op.output_sizes), strict=True)
    results = [_allocate(op, frame, size) if tie == UNTIED else inputs[tie] for tie, size in sizes]
    resources = [held for held, each in zip(inputs, op.inputs, strict=True) if stream.is_resource(each)]
    bounds = frame.integers(op.ranges)
    bindings = [_range(op, *each) for each in zip(resources, bounds[::3], bounds[2::3], strict=True)]
    bindings += [result for result, tie in zip(results, op.ties, strict=True) if tie == UNTIED]
    scalars = [frame[each] for each in op.inputs if not stream.is_resource(each)]
    _made(op, frame, results, frame.all(filter(stream.is_resource, op.inputs)))
    _dispatch(op, frame, op.entry_point, scalars, bindings)
    return results


@meaning
def together(op: stream.AsyncConcurrent, frame: Frame) -> Any:
    return frame.run(op.body, *frame.all(op.inputs))[: len(op.outputs)]


@meaning
def execute_work(op: stream.AsyncExecute, frame: Frame) -> Any:
    frame[_SUBMISSION] = _submit(op, frame, op.after)
    results = frame.run(op.body, *frame.all(op.inputs))[: len(op.outputs)]
    return [*results, frame.pop(_SUBMISSION).done()]


# Commands.


@meaning
def execute(op: stream.CmdExecute, frame: Frame) -> Any:
    submission = frame[_SUBMISSION] = _submit(op, frame, op.after)
    frame.update(zip(op.body.arguments, frame.all(op.resources), strict=True))
    for command in op.children()[:-1]:
        frame.execute(command)
        submission.barrier()
    return [frame.pop(_SUBMISSION).done()]


@meaning
def concurrent(op: stream.CmdConcurrent, frame: Frame) -> None:
    """No barrier comes between these, so any two that depend on each other are reported."""
    for command in op.children()[:-1]:
        frame.execute(command)


@meaning
def fill(op: stream.CmdFill, frame: Frame) -> None:
    target = _operand_range(op, frame, op.target, op.offset, op.length)
    frame[_SUBMISSION].use(op, writes=[target])
    _fill(op, target, frame[op.pattern])


@meaning
def copy(op: stream.CmdCopy, frame: Frame) -> None:
    source = _operand_range(op, frame, op.source, op.source_offset, op.length)
    target = _operand_range(op, frame, op.target, op.target_offset, op.length)
    frame[_SUBMISSION].copy(op, source, target)
    target[...] = source


@meaning
def dispatch(op: stream.CmdDispatch, frame: Frame) -> None:
    bindings = [_operand_range(op, frame, each.resource, each.offset, each.length) for each in op.bindings]
    written = (each.access is not stream.Access.READ for each in op.bindings)
    frame[_SUBMISSION].use(op, bindings, itertools.compress(bindings, written))
    _dispatch(op, frame, op.entry_points[0], frame.all(op.scalars), bindings)


# Kernels.


@meaning
def subspan(op: stream.BindingSubspan, frame: Frame) -> Any:
    return _as_tensor(
        op, frame, frame[op.binding][frame.integer(op.offset) :], op.result.type.tensor, op.dims
    )
