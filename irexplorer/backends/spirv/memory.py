"""SPIR-V for `memref`. A view exists only at compile time, as an offset with sizes and strides."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from irexplorer.backends.allocations import check_fixed_place
from irexplorer.backends.spirv.arithmetic import compare, instruction
from irexplorer.backends.spirv.control import choose, count_all
from irexplorer.backends.spirv.emitter import emit, piece_types
from irexplorer.backends.spirv.grammar import StorageClass
from irexplorer.backends.spirv.indices import add, displace, multiply
from irexplorer.backends.spirv.module import Id
from irexplorer.backends.spirv.shader import Shader
from irexplorer.backends.spirv.storage import Array, Storage
from irexplorer.backends.strides import asked_axis, back_to_back, collapsed, expanded
from irexplorer.dialects import gpu, memref, vector
from irexplorer.ir import Value
from irexplorer.runtime import Status


@dataclass(frozen=True)
class View:
    """The offset and the strides count elements."""

    storage: Storage
    offset: Id
    sizes: Sequence[Id]
    strides: Sequence[Id]

    @staticmethod
    def dense(out: Shader, storage: Storage, offset: Id, sizes: Sequence[Id]) -> View:
        return View(storage, offset, sizes, back_to_back(partial(multiply, out), sizes, out[1]))

    def offset_of(self, out: Shader, indices: Sequence[Id]) -> Id:
        return reduce(partial(add, out), map(partial(multiply, out), indices, self.strides), self.offset)


def checked(
    out: Shader,
    view: View,
    indices: Sequence[Id],
    access: Callable[[Id], Sequence[Id] | None],
    extents: Sequence[int] = (),
) -> Sequence[Id]:
    """Make an access that spans `extents` elements, given its offset. It gives the pieces of its op's result.

    Out of bounds, the kernel fails instead and the result is zeros. What ranges prove costs no check.
    """
    tests = out.is_sound()
    for index, size, extent in zip(indices, view.sizes, extents or [1] * len(indices), strict=True):
        last = displace(out, index, extent - 1)
        if index.low < 0 or last.high >= size.low:
            ends = [last] if index.low >= 0 else dict.fromkeys([index, last])
            tests += [compare(out, "ult", end, size) for end in ends]

    def proceed() -> Sequence[Id]:
        return access(view.offset_of(out, indices)) or ()

    def refuse() -> list[Id]:
        out.fail(Status.OUT_OF_RANGE)
        return [out.constant(0, piece) for type_ in out.current.result_types for piece in piece_types(type_)]

    if not tests:
        return proceed()
    return choose(out, reduce(partial(instruction, out, "LogicalAnd"), tests), proceed, refuse)


@emit.register
def load_element(op: memref.Load, out: Shader) -> Id:
    view = out[op.source]
    return checked(out, view, out.all(op.indices), lambda offset: [view.storage.load(out, offset, 1)])[0]


@emit.register
def store_element(op: memref.Store, out: Shader) -> None:
    view = out[op.dest]
    checked(out, view, out.all(op.indices), lambda offset: view.storage.store(out, offset, out[op.scalar]))


@emit.register
def copy(op: memref.Copy, out: Shader) -> None:
    source, dest = out[op.source], out[op.dest]

    def copy_element(*indices: Id) -> None:
        element = source.storage.load(out, source.offset_of(out, indices), 1)
        dest.storage.store(out, dest.offset_of(out, indices), element)

    def copy_all() -> tuple[()]:
        count_all(out, [(out[0], size, out[1]) for size in source.sizes], copy_element)
        return ()

    if tests := out.is_sound():
        choose(out, tests[0], copy_all)
    else:
        copy_all()


@emit.register
def allocate(op: memref.Allocation, out: Shader) -> View:
    """A buffer is a variable, of the workgroup or of each thread."""
    check_fixed_place(op)
    type_ = op.result.type
    is_shared = type_.space == gpu.WORKGROUP_MEMORY
    runs = list(_runs(op.result)) if is_shared else []
    lanes = next((n for n in (4, 2) if type_.size % n == 0 and any(run % n == 0 for run in runs)), 1)
    storage_class = StorageClass.Workgroup if is_shared else StorageClass.Function
    storage = Array.declare(out, type_.element, type_.size, storage_class, lanes)
    storage.variable.name = op.result.name or storage.variable.name
    return View.dense(out, storage, out[0], out.all(type_.shape))


def _runs(view: Value) -> Iterator[int]:
    """How many neighbouring elements each transfer to or from a buffer moves."""
    for user in view.users:
        if isinstance(user, memref.View):
            yield from _runs(user.result)
        elif isinstance(user, vector.TransferRead | vector.TransferWrite):
            moved = user.result if isinstance(user, vector.TransferRead) else user.value
            for along, size in zip(user.permutation_map.results, moved.type.shape, strict=True):
                if along.as_dim is not None and view.type.strides[along.as_dim] == 1:
                    yield size


@emit.register
def deallocate(op: memref.Dealloc, out: Shader) -> None:
    """There is no heap to give anything back to."""


@emit.register
def size(op: memref.Dim, out: Shader) -> Any:
    return out[op.source].sizes[asked_axis(op)]


@emit.register
def cast(op: memref.Cast, out: Shader) -> Any:
    return out[op.source]


@emit.register
def subview(op: memref.SubView, out: Shader) -> View:
    whole = out[op.source]
    offsets, sizes, steps = map(out.all, op.slice)
    strides = [multiply(out, whole.strides[axis], steps[axis]) for axis in op.kept_axes]
    return View(whole.storage, whole.offset_of(out, offsets), [sizes[axis] for axis in op.kept_axes], strides)


@emit.register
def expand(op: memref.ExpandShape, out: Shader) -> View:
    whole, sizes = out[op.source], out.all(op.shape)
    strides = expanded(op, partial(multiply, out), sizes, whole.strides)
    return View(whole.storage, whole.offset, sizes, strides or [out[1]] * len(sizes))


@emit.register
def collapse(op: memref.CollapseShape, out: Shader) -> View:
    whole = out[op.source]
    sizes, strides = collapsed(op, partial(multiply, out), whole.sizes, whole.strides)
    return View(whole.storage, whole.offset, sizes, strides)
