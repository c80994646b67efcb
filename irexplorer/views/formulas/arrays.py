"""Reading and writing parts of an array."""

from __future__ import annotations

from irexplorer.dialects import (
    iree_tensor_ext,
    memref,
    stablehlo,
    tensor,
    vector,
)
from irexplorer.dialects.slices import Sliced, known, mix
from irexplorer.ir import Op, Value
from irexplorer.views.formulas.spelling import (
    Say,
    spell,
    spell_index,
)
from irexplorer.views.notation import (
    Formula,
    call,
    joined,
    subscript,
    word,
)


@spell.register
def _read(op: tensor.Extract | memref.Load, say: Say) -> Formula:
    return subscript(say(op.source), [say(index) for index in op.indices])


@spell.register
def _write(op: tensor.Insert | memref.Store, say: Say) -> Formula:
    return _assignment(op, subscript(say(op.dest), [say(index) for index in op.indices]), say)


@spell.register
def _read_vector(op: vector.TransferRead, say: Say) -> Formula:
    return subscript(say(op.source), _lanes(op, op.result, say))


@spell.register
def _write_vector(op: vector.TransferWrite, say: Say) -> Formula:
    return _assignment(op, subscript(say(op.dest), _lanes(op, op.value, say)), say)


def _lanes(op: vector.TransferRead | vector.TransferWrite, lanes: Value, say: Say) -> list[Formula]:
    """The indices, with `:+16` on each axis that the vector runs along."""
    axes = (result.as_dim for result in op.permutation_map.results)
    sizes = dict(zip(axes, lanes.type.shape, strict=True))
    starts = enumerate(map(say, op.indices))
    return [joined(start, f":+{sizes[axis]}") if sizes.get(axis, 1) > 1 else start for axis, start in starts]


@spell.register
def _read_slice(op: tensor.ExtractSlice | memref.SubView, say: Say) -> Formula:
    return subscript(say(op.source), ranges_of(op, say))


@spell.register
def _write_slice(op: tensor.InsertSlice | tensor.ParallelInsertSlice, say: Say) -> Formula:
    return _assignment(op, subscript(say(op.dest), ranges_of(op, say)), say)


@spell.register
def _static_slice(op: stablehlo.Slice, say: Say) -> Formula:
    axes = zip(op.start_indices, op.limit_indices, op.strides, strict=True)
    ranges = [word(f"{start}:{stop}" + (f":{step}" if step != 1 else "")) for start, stop, step in axes]
    return subscript(say(op.operand), ranges)


def _assignment(op: Op, target: Formula, say: Say) -> Formula:
    """A buffer is changed in place, while a tensor gives a changed copy."""
    value = say(op.operands[0])
    return joined(target, ".set(", value, ")") if op.results else joined(target, " = ", value)


def ranges_of(op: Sliced, say: Say) -> list[Formula]:
    """`start:stop` as in Python, or `%start:+size` where they are not known."""
    ranges = []
    for start, size, step in zip(*(map(known, part) for part in op.slice), strict=True):
        if isinstance(start, int) and isinstance(size, int) and step == 1:
            ranges.append(word(f"{start}:{start + size}"))
        else:
            stride = [] if step == 1 else [word(":"), spell_index(step, say)]
            ranges.append(joined(spell_index(start, say), ":+", spell_index(size, say), *stride))
    return ranges


@spell.register
def _read_binding(op: iree_tensor_ext.Load, say: Say) -> Formula:
    return call("load", [_window(op, say)])


@spell.register
def _write_binding(op: iree_tensor_ext.Store, say: Say) -> Formula:
    return joined(_window(op, say), "[:] = " if is_whole(op) else " = ", say(op.value))


def _window(op: iree_tensor_ext.WindowAccess, say: Say) -> Formula:
    return say(op.binding) if is_whole(op) else subscript(say(op.binding), ranges_of(op, say))


def is_whole(op: iree_tensor_ext.WindowAccess) -> bool:
    """Whether a kernel's load or store covers all of its tensor."""
    sizes = mix(op.binding.type.tensor.shape, op.dims)
    return tuple(op.slice.sizes) == sizes and all(known(offset) == 0 for offset in op.slice.offsets)
