"""Run a step in the interpreter, and report every array that an op gives, or writes to memory.

An op that gives nothing is known by what it writes: a store by its operand, and a command by the ranges that
it has written once it has run, which in hal is long after the op recorded it. Bytes get their type from the
kernel that binds them, or from the tensor that was imported or copied into them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.dialects import hal, iree_tensor_ext, linalg, memref, stablehlo, stream, vector
from irexplorer.interpreter import Frame, MemRef
from irexplorer.interpreter.hal_runtime import CommandBuffer
from irexplorer.interpreter.lanes import Ragged, Varying, stacked, varies
from irexplorer.interpreter.machine import Action
from irexplorer.interpreter.strided import Array, Strided
from irexplorer.ir import Module, Op, Value, index
from irexplorer.trace import recording
from irexplorer.trace.dataflow.commands import Window, fields_of, windows_of
from irexplorer.trace.dataflow.kernels import Kernel, Kernels
from irexplorer.trace.inputs import Inputs
from irexplorer.trace.steps import Trace
from irexplorer.trace.values.typed_memory import TypedMemory

_STORES: Final = (memref.Store, vector.TransferWrite, iree_tensor_ext.Store)
_CONTROL_FLOW: Final = (stablehlo.While, stablehlo.If, stablehlo.Case)
_BYTES: Final = np.dtype(np.uint8)


class Place(NamedTuple):
    """The id of a value, or of an op that writes to memory; and which of its tensors, if it has several."""

    id: int
    part: int = 0


class Sighting(NamedTuple):
    holder: Value | Op
    array: Array
    """It may be a view of memory, so whoever keeps it must copy it."""
    has_lanes: bool = False
    part: int = 0

    @property
    def place(self) -> Place:
        return Place(self.holder.id, self.part)


class Event(NamedTuple):
    """An op has run once. Without an `op`, a block has been given its arguments."""

    op: Op | None
    made: Sequence[Sighting]
    read: Callable[[], list[Sighting]] | None = None
    """Gives the op's operands, unless the op only passes on the work of others that are watched too."""


class Stop(BaseException):
    """Ends a run early. It is no `Exception`, which the interpreter would report as a fault."""


class Watch:
    """One run of the IR at a position in a trace. Making it reads the trace; running it does not."""

    def __init__(self, trace: Trace, module: Module, inputs: Inputs) -> None:
        self._module, self._inputs = module, inputs
        self._memory = TypedMemory()
        self._watched = {op for op in module.walk() if not any(map(_is_opaque, list(op.ancestors())[1:]))}
        self._reached: set[Op] = set()
        kernels = Kernels(trace)
        self._commands = {
            op: (windows, kernels.launched_by(op))
            for op in self._watched
            if (windows := windows_of(op, kernels))
        }
        self._bindings_seen = 0
        self._listener: Callable[[Event], None] = lambda event: None
        self.is_wanted: Callable[[], bool] = lambda: True
        """Asked before each op. The run stops once it says no."""

    @property
    def progress(self) -> float:
        """The share of the ops that have run at least once."""
        return len(self._reached) / len(self._watched)

    def run(self, listener: Callable[[Event], None]) -> list[Array]:
        self._listener = listener
        return recording.call(self._module, self._inputs.arguments, self._inputs.function, self._intercept)

    def _intercept(self, op: Op, action: Action) -> Action:
        is_watched = op in self._watched
        arguments = op.block.arguments if is_watched and op.previous is None else ()
        watch = self._watch_command if op in self._commands else self._watch_op

        def run(op: Op, frame: Frame) -> Any:
            if not self.is_wanted():
                raise Stop
            if is_watched:
                self._reached.add(op)
            # The body of a loop nest mostly runs without a frame, on arrays with an axis for each loop.
            if not (is_watched and isinstance(frame, Frame)):
                return action(op, frame)
            if arguments:
                self._listener(Event(None, self._sightings(arguments, frame.all(arguments))))
            return watch(op, action, frame)

        return run

    # Ops.

    def _watch_op(self, op: Op, action: Action, frame: Frame) -> Any:
        outputs = op.outputs if isinstance(op, linalg.Structured) and not op.results else ()
        former = {each: stacked(frame[each]).copy() for each in outputs}
        outcome = action(op, frame)
        results = recording.results_in(outcome) if op.results else ()
        self._note_types(op, frame, results)
        made = self._sightings(op.results, results)
        for part, each in enumerate(
            op.operands[:1] if isinstance(op, _STORES) and not op.results else outputs
        ):
            made.append(_sighting(op, frame[each])._replace(part=part))

        def read() -> list[Sighting]:
            operands = [*op.operands, *(op.captures() if op.regions else ())]
            held = (Varying(former[each]) if each in former else frame[each] for each in operands)
            return [_sighting(*each) for each in zip(operands, held, strict=True) if _has_elements(each[1])]

        if made:
            self._listener(Event(op, made, read if _computes(op) else None))
        return outcome

    def _sightings(self, values: Iterable[Value], contents: Iterable[Any]) -> list[Sighting]:
        found = []
        for value, held in zip(values, contents, strict=True):
            if _is_memory(value) and isinstance(held, np.ndarray):
                tensors = self._memory.tensors_in(held)
                found += [Sighting(value, each, part=part) for part, each in enumerate(tensors)]
            elif _is_shown(value):
                found += [_sighting(value, each) for each in _distinct(held) if _has_elements(each)]
        return found

    def _note_types(self, op: Op, frame: Frame, results: Sequence[Any]) -> None:
        match op:
            case stream.BindingSubspan() | hal.InterfaceBindingSubspan() if not varies(view := results[0]):
                data = view.storage if isinstance(view, MemRef) else view.reshape(-1)
                self._memory.note(data.view(_BYTES), data.dtype, view.shape)
                self._bindings_seen += 1
            case stream.TensorImport() | stream.AsyncConstant() | stream.AsyncSplat():
                source = op.value.array if isinstance(op, stream.AsyncConstant) else frame[op.operands[0]]
                shape = None if isinstance(op, stream.AsyncSplat) else source.shape
                self._memory.note(results[0], source.dtype, shape)
            case stream.AsyncClone() | stream.AsyncTransfer() | stream.AsyncFill():
                self._memory.note_copy(frame[op.operands[0]], results[0])

    # Commands.

    def _watch_command(self, op: Op, action: Action, frame: Frame) -> Any:
        windows, _ = self._commands[op]
        bounds = [
            (frame[each.buffer], frame.integer(each.offset), frame.integer(each.length)) for each in windows
        ]
        pattern = frame[fields_of(op)["pattern"]] if "pattern" in fields_of(op) else None
        recorder = frame[op.operands[0]]
        if not isinstance(recorder, CommandBuffer):
            return self._carry_out(op, bounds, pattern, lambda: action(op, frame))
        outcome = action(op, frame)
        command = recorder.commands[-1]
        recorder.commands[-1] = lambda work: self._carry_out(op, bounds, pattern, lambda: command(work))
        return outcome

    def _carry_out(
        self, op: Op, bounds: Sequence[tuple[Array, int, int]], pattern: Any, work: Callable[[], Any]
    ) -> Any:
        windows, kernel = self._commands[op]
        ranges = [buffer[offset : offset + length] for buffer, offset, length in bounds]
        pairs = list(zip(windows, ranges, strict=True))
        before = [data.copy() if window.writes and window.reads else data for window, data in pairs]
        bindings_seen = self._bindings_seen
        outcome = work()
        is_binary = kernel is not None and bindings_seen == self._bindings_seen
        if kernel is None and pattern is None:
            self._memory.note_copy(*ranges)
        elif kernel is None:
            self._memory.note(ranges[0], pattern.dtype)
        read, written = [], []
        for position, (window, data) in enumerate(pairs):
            tensors = self._bound(kernel, position, data) if kernel and is_binary else []
            if window.reads:
                olds = (np.ndarray(each.shape, each.dtype, before[position]) for each in tensors)
                read += [Sighting(window.buffer, each, part=position) for each in olds]
            if _was_written(window, kernel, data, before[position]):
                written += tensors or self._memory.tensors_in(data) or [data]
        made = [Sighting(op, each, part=part) for part, each in enumerate(written)]
        self._listener(Event(op, made, (lambda: read) if is_binary else None))
        return outcome

    def _bound(self, kernel: Kernel, position: int, data: Array) -> list[Array]:
        """Machine code does not say what a binding is, but the kernel did at the end of the stream phase."""
        types = [value.type.tensor for value, at in kernel.bindings.items() if at == position]
        return [self._memory.note(data, each.element.dtype, each.shape) for each in types[:1]]


def _was_written(window: Window, kernel: Kernel | None, data: Array, before: Array) -> bool:
    """A kernel of which only the name is known may write to anything, so see what has changed."""
    is_unknown = kernel is not None and not kernel.bindings
    return window.writes and not (is_unknown and window.reads and np.array_equal(data, before))


def _is_opaque(op: Op) -> bool:
    """Whether its regions are formulas for one element, which the interpreter runs on arrays of its own."""
    return isinstance(op, stablehlo.TensorOp) and not isinstance(op, _CONTROL_FLOW) and bool(op.regions)


def _computes(op: Op) -> bool:
    if isinstance(op, linalg.Structured) or _is_opaque(op):
        return True
    is_on_data = bool(op.results) and all(map(recording.is_data, [*op.operands, *op.results]))
    return is_on_data and not op.regions and not {"callee", "entry_point", "variable"} & op.attributes.keys()


def _is_memory(value: Value) -> bool:
    return stream.is_resource(value) or value.type is hal.BUFFER


def _is_shown(value: Value) -> bool:
    """Indices are most of a kernel's values, and say nothing of the data."""
    return (recording.is_data(value) and value.type is not index) or value.type is hal.BUFFER_VIEW


def _has_elements(held: Any) -> bool:
    return isinstance(held, np.ndarray | np.generic | Varying | Strided)


def _distinct(held: Any) -> Sequence[Any]:
    """Thousands of workgroups may slice the same few panels, which need reading only once."""
    if isinstance(held, Strided) and held.varies:
        return [replace(held, start=np.unique(held.start))]
    return held.values if isinstance(held, Ragged) else [held]


def _sighting(holder: Value | Op, held: Any) -> Sighting:
    stack = stacked(held)
    return Sighting(holder, stack, True) if len(stack) > 1 else Sighting(holder, stack[0, ...])
