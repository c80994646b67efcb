"""LLVM for `memref`. A view exists only at compile time, as a pointer with sizes and strides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from irexplorer.backends.llvm.arithmetic import add, multiply
from irexplorer.backends.llvm.control import loop_nest
from irexplorer.backends.llvm.emitter import Emitter, emits, llvm_type
from irexplorer.backends.strides import asked_axis, back_to_back, collapsed, expanded
from irexplorer.dialects import memref
from irexplorer.dialects.slices import mix
from irexplorer.ir import DYNAMIC, MemRefType, ScalarType, Type, Value, element_type, i1, i8, like
from irexplorer.runtime import Status

SCRATCH = ("ptr", "%scratch")
"""By this argument, the runtime knows which thread a kernel calls it from."""


@dataclass(frozen=True)
class View:
    """Strides count elements. Like sizes, they are LLVM operands."""

    pointer: str
    element: ScalarType
    sizes: Sequence[str]
    strides: Sequence[str]

    @staticmethod
    def dense(out: Emitter, pointer: str, type_: MemRefType, dynamic_sizes: Sequence[Value]) -> View:
        sizes = out.all(mix(type_.shape, dynamic_sizes))
        return View(pointer, type_.element, sizes, back_to_back(partial(multiply, out), sizes, "1"))

    def address(self, out: Emitter, indices: Sequence[str]) -> str:
        offset = reduce(partial(add, out), map(partial(multiply, out), indices, self.strides), "0")
        return advance(out, self.pointer, self.element, offset)


def checked_address(out: Emitter, base: Value, indices: Sequence[Value], extents: Sequence[int] = ()) -> str:
    """The address of an access that spans `extents` elements. The kernel fails if that is out of bounds.

    The accesses that tiling makes are at constant indices of a static view, so they cost no check.
    """
    view = out[base]
    for index, size, extent in zip(out.all(indices), view.sizes, extents or [1] * len(indices), strict=True):
        if "%" in index + size or not 0 <= int(index) <= int(size) - extent:
            for end in dict.fromkeys([index, add(out, index, str(extent - 1))]):
                out.fail_unless(out.let(f"icmp ult i64 {end}, {size}"), Status.OUT_OF_RANGE)
    return str(view.address(out, out.all(indices)))


def _stored_type(type_: Type) -> str:
    """In memory, a boolean takes a byte."""
    return llvm_type(like(type_, i8) if element_type(type_) is i1 else type_)


def advance(out: Emitter, pointer: str, element: ScalarType, count: str) -> str:
    return (
        pointer
        if count == "0"
        else out.let(f"getelementptr {_stored_type(element)}, ptr {pointer}, i64 {count}")
    )


def load(out: Emitter, type_: Type, pointer: str) -> str:
    """Load a scalar, or one row of a vector."""
    stored = _stored_type(type_)
    value = out.let(f"load {stored}, ptr {pointer}, align {element_type(type_).bytes}")
    return out.let(f"icmp ne {stored} {value}, zeroinitializer") if element_type(type_) is i1 else value


def store(out: Emitter, type_: Type, value: str, pointer: str) -> None:
    stored = _stored_type(type_)
    if element_type(type_) is i1:
        value = out.let(f"zext {llvm_type(type_)} {value} to {stored}")
    out.do(f"store {stored} {value}, ptr {pointer}, align {element_type(type_).bytes}")


@emits
def load_element(op: memref.Load, out: Emitter) -> str:
    return load(out, op.result.type, checked_address(out, op.source, op.indices))


@emits
def store_element(op: memref.Store, out: Emitter) -> None:
    store(out, op.scalar.type, out[op.scalar], checked_address(out, op.dest, op.indices))


@emits
def prefetch(op: memref.Prefetch, out: Emitter) -> None:
    pointer = out[op.source].address(out, out.all(op.indices))
    reading, keep_close, data = ("i32", "0"), ("i32", "3"), ("i32", "1")
    out.call("void", "@llvm.prefetch.p0", ("ptr", pointer), reading, keep_close, data)


@emits
def copy(op: memref.Copy, out: Emitter) -> None:
    source, dest = out[op.source], out[op.dest]

    def copy_element(*indices: str) -> None:
        store(
            out,
            source.element,
            load(out, source.element, source.address(out, indices)),
            dest.address(out, indices),
        )

    loop_nest(out, [("0", size, "1") for size in source.sizes], out.pacing.paces(op), copy_element)


@emits
def allocate(op: memref.Alloc, out: Emitter) -> View:
    type_ = op.result.type
    fixed = type_.element.bytes * math.prod(size for size in type_.shape if size != DYNAMIC)
    byte_count = reduce(partial(_multiply_saturating, out), out.all(op.sizes), str(min(fixed, 2**63 - 1)))
    pointer = out.call("ptr", "@kernel.allocate", SCRATCH, ("i64", byte_count))
    out.fail_unless(out.let(f"icmp ne ptr {pointer}, null"), Status.RESOURCE_EXHAUSTED)
    return View.dense(out, pointer, type_, op.sizes)


def _multiply_saturating(out: Emitter, x: str, y: str) -> str:
    """A product that overflows becomes a size that no allocation can have."""
    product = out.call("{i64, i1}", "@llvm.umul.with.overflow.i64", ("i64", x), ("i64", y))
    value, overflows = (out.let(f"extractvalue {{i64, i1}} {product}, {part}") for part in range(2))
    return out.let(f"select i1 {overflows}, i64 -1, i64 {value}")


@emits
def deallocate(op: memref.Dealloc, out: Emitter) -> None:
    out.call("void", "@kernel.deallocate", SCRATCH, ("ptr", out[op.buffer].pointer))


@emits
def size(op: memref.Dim, out: Emitter) -> str:
    return str(out[op.source].sizes[asked_axis(op)])


@emits
def cast(op: memref.Cast, out: Emitter) -> View:
    return out[op.source]  # type: ignore[no-any-return]


@emits
def subview(op: memref.SubView, out: Emitter) -> View:
    whole = out[op.source]
    offsets, sizes, steps = map(out.all, op.slice)
    strides = [multiply(out, whole.strides[axis], steps[axis]) for axis in op.kept_axes]
    return View(whole.address(out, offsets), whole.element, [sizes[axis] for axis in op.kept_axes], strides)


@emits
def expand(op: memref.ExpandShape, out: Emitter) -> View:
    whole, sizes = out[op.source], out.all(op.shape)
    strides = expanded(op, partial(multiply, out), sizes, whole.strides)
    return View(whole.pointer, whole.element, sizes, strides or ["1"] * len(sizes))


@emits
def collapse(op: memref.CollapseShape, out: Emitter) -> View:
    whole = out[op.source]
    sizes, strides = collapsed(op, partial(multiply, out), whole.sizes, whole.strides)
    return View(whole.pointer, whole.element, sizes, strides)
