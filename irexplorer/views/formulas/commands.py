"""Dispatches, copies and fills, as what they do to tensors or to ranges of bytes.

A formula full of `%arena[786944:1966592]` cannot be read. So each range that is only part of its buffer gets
a short name, `part3`, which is the same throughout a function, and the node's hint says where it lies.
"""

from __future__ import annotations

from weakref import WeakKeyDictionary

from irexplorer.dialects import flow, hal, stream
from irexplorer.dialects.slices import known
from irexplorer.ir import DenseElements, IsolatedFromAbove, Op, SymbolRef, TensorType, Value
from irexplorer.trace.dataflow.commands import Window, fields_of, meaning_of, windows_of
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.formulas.kernels import Summary, letters, summary_of
from irexplorer.views.formulas.spelling import Say, is_inlined
from irexplorer.views.notation import Formula, byte_count, call, joined, listed, symbol, word

_Place = tuple[int | str, ...]
_part_numbers: WeakKeyDictionary[Kernels, dict[Op, dict[_Place, int]]] = WeakKeyDictionary()
"""By function. They last as long as one drawing's `Kernels`, since a later step may reuse the same ops."""


def command(op: Op, say: Say, kernels: Kernels) -> Formula | None:
    """`max(%0 @ %1, 0)`, or, once memory is allocated, `part1[:] = max(%0 @ %1, 0)`."""
    windows = windows_of(op, kernels)
    ranges = [_name(window, op, say, kernels) for window in windows]
    if launch := _launch(op, ranges, say, kernels):
        summary, operands = launch
        value = summary.formula(operands)
    elif kernel := kernels.launched_by(op):
        return call(symbol(SymbolRef.to(kernel.name)), ranges or map(say, fields_of(op).get("inputs", ())))
    elif windows:
        value = ranges[0] if windows[0].reads else call("fill", [say(fields_of(op)["pattern"])])
    else:
        return None
    pairs = zip(ranges, windows, strict=True)
    written = [joined(range_, "[:]") for range_, window in pairs if window.writes]
    return joined(listed(written), " = ", value) if written else value


def footnotes(op: Op, say: Say, kernels: Kernels) -> list[Formula]:
    """What the formula of a command or an executable leaves out: the kernel's steps, and where parts lie."""
    if kernel := kernels.held_by(op):
        return summary_of(kernel).steps(letters(kernel))
    windows = windows_of(op, kernels)
    ranges = [_name(window, op, say, kernels) for window in windows]
    launch = _launch(op, ranges, say, kernels)
    parts = {name: window for name, window in zip(ranges, windows, strict=True) if not _is_all(window)}
    places = [joined(name, " is ", _range(window, say)) for name, window in parts.items()]
    return (launch[0].steps(launch[1]) if launch else []) + places


def _launch(
    op: Op, ranges: list[Formula], say: Say, kernels: Kernels
) -> tuple[Summary, list[Formula]] | None:
    """The summary of the op's kernel, if that can be read, and what goes into its slots."""
    if isinstance(op, flow.DispatchRegion):
        tensors = [value for value in op.captures() if _is_array(value) and not _is_written_out(value)]
        return Summary(op.children(), {v: at for at, v in enumerate(tensors)}), list(map(say, tensors))
    kernel = kernels.launched_by(op)
    if not (kernel and kernel.bindings):
        return None
    if isinstance(op, flow.Dispatch | stream.AsyncDispatch):
        return summary_of(kernel), [say(value) for value in op.inputs if _is_array(value)]
    return summary_of(kernel), ranges


def _is_array(value: Value) -> bool:
    return isinstance(value.type, TensorType | stream.ResourceType)


def _is_written_out(value: Value) -> bool:
    """Whether the kernel's formula had better spell it: `0` or `empty`, but not an array of weights."""
    is_uniform = not isinstance(value.constant, DenseElements) or value.constant.splat is not None
    return value.producer is not None and is_inlined(value.producer) and is_uniform


def _name(window: Window, op: Op, say: Say, kernels: Kernels) -> Formula:
    if _is_all(window):
        return say(window.buffer)
    function = next((outer for outer in op.ancestors() if IsolatedFromAbove in outer.traits), op)
    numbers = _part_numbers.setdefault(kernels, {})
    if function not in numbers:
        windows = (each for inner in function.walk() for each in windows_of(inner, kernels))
        places = dict.fromkeys(_place(each) for each in windows if not _is_all(each))
        numbers[function] = {place: number for number, place in enumerate(places, 1)}
    return word(f"part{numbers[function][_place(window)]}", "irx-value")


def _place(window: Window) -> _Place:
    bounds = known(window.offset), known(window.length)
    return window.buffer.id, *(each if isinstance(each, int) else f"%{each.id}" for each in bounds)


def _range(window: Window, say: Say) -> Formula:
    start, length = known(window.offset), known(window.length)
    size = word(byte_count(length)) if isinstance(length, int) else joined(say(window.length), " bytes")
    offset = word(f"{start:,}") if isinstance(start, int) else say(window.offset)
    return joined(size, " of ", say(window.buffer), ", from byte ", offset)


def _is_all(window: Window) -> bool:
    """Whether the window is its whole buffer. One at the start of a buffer of unknown size is taken to be."""
    if known(window.offset) != 0:
        return False
    buffer, size = window.buffer, None
    if buffer.producer and meaning_of(buffer.producer) in (hal.Allocate, hal.QueueAlloca):
        size = fields_of(buffer.producer)["size"]
    elif not buffer.producer and isinstance(execute := buffer.block.parent, stream.CmdExecute):
        size = execute.sizes[buffer.index]
    return size is None or known(size) == known(window.length)
