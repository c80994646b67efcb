"""Ops on device memory, and the two that carry tensors across a program's boundary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.hal.calls import RuntimeCall
from irexplorer.dialects.hal.types import (
    BUFFER,
    BUFFER_VIEW,
    AllocatorType,
    BufferType,
    BufferViewType,
    hal,
)
from irexplorer.dialects.sized import SizedResults, check_sizes
from irexplorer.ir import (
    Attr,
    Attribute,
    IndexType,
    MayTrap,
    Op,
    Operand,
    Operands,
    Pure,
    Reads,
    Result,
    ScalarType,
    TensorType,
    Type,
    Value,
    attribute,
    index,
)


@hal.op("tensor.import", traits=[Pure])
class TensorImport(SizedResults):
    """Read an argument from outside the program as a tensor. Nothing is copied."""

    source: Operand[BufferViewType]
    dims: Operands[IndexType]
    result: Result[TensorType]
    label: Attr[str | None] = attribute(key="name")
    affinity: Attr[Attribute | None]
    syntax = (
        "{? on($affinity)?} $source{? $label?} : type($source) -> type($result){?{$dims}?}"
        " attr-dict-with-keyword"
    )

    def sizes_of(self, result: Value) -> Sequence[Value]:
        return self.dims

    def verify(self) -> None:
        check_sizes(self, [self.result.type], self.dims)


@hal.op("tensor.export", traits=[Pure])
class TensorExport(Op):
    """Hand a tensor to the program's caller."""

    source: Operand[TensorType]
    dims: Operands[IndexType]
    result: Result[BufferViewType]
    label: Attr[str | None] = attribute(key="name")
    affinity: Attr[Attribute | None]
    syntax = (
        "{? on($affinity)?} $source{? $label?} : type($source){?{$dims}?} -> type($result)"
        " attr-dict-with-keyword"
    )

    def infer_type(self) -> Type:
        return BUFFER_VIEW

    def verify(self) -> None:
        check_sizes(self, [self.source.type], self.dims)


class _MakesBuffer(RuntimeCall):
    def infer_type(self) -> Type:
        return BUFFER

    def result_name(self) -> str:
        return "buffer"


@hal.op("allocator.allocate", traits=[Reads])
class Allocate(_MakesBuffer):
    """Allocate `size` uninitialised bytes. They are freed when nothing refers to them."""

    allocator: Operand[AllocatorType]
    size: Operand[IndexType]
    result: Result[BufferType]
    syntax = "<custom<typed>($allocator)> : type($result){$size}"


@hal.op("allocator.import", traits=[Reads])
class AllocatorImport(_MakesBuffer):
    """Make a constant's bytes readable on a device. A device that shares the host's memory copies nothing."""

    allocator: Operand[AllocatorType]
    source: Operand
    offset: Operand[IndexType]
    length: Operand[IndexType]
    result: Result[BufferType]
    syntax = "<custom<typed>($allocator)> source(custom<typed>($source))[$offset, $length] : type($result)"


@hal.op("buffer.subspan", traits=[Pure, MayTrap])
class BufferSubspan(_MakesBuffer):
    """Part of a buffer, sharing its memory."""

    buffer: Operand[BufferType]
    offset: Operand[IndexType]
    length: Operand[IndexType]
    result: Result[BufferType]
    syntax = "<custom<typed>($buffer)>[$offset, $length] : type($result)"


@hal.op("buffer.length", traits=[Pure, MayTrap])
class BufferLength(RuntimeCall):
    """The size of a buffer in bytes."""

    buffer: Operand[BufferType]
    result: Result[IndexType]
    syntax = "<custom<typed>($buffer)> : type($result)"

    def infer_type(self) -> Type:
        return index


@hal.op("buffer.load", traits=[Reads, MayTrap])
class BufferLoad(RuntimeCall):
    """Read one scalar on the host, at a byte offset."""

    buffer: Operand[BufferType]
    offset: Operand[IndexType]
    result: Result[ScalarType]
    syntax = "<custom<typed>($buffer)>[$offset] : type($result)"

    def arguments(self) -> list[Any]:
        return [*super().arguments(), self.result.type.bytes]


@hal.op("buffer.store")
class BufferStore(RuntimeCall):
    """Write one scalar from the host, at a byte offset."""

    value: Operand[ScalarType]
    buffer: Operand[BufferType]
    offset: Operand[IndexType]
    syntax = "<custom<typed>($buffer)>[$offset] value(custom<typed>($value)) attr-dict"

    def arguments(self) -> list[Any]:
        return [*super().arguments(), self.value.type.bytes]


@hal.op("buffer_view.create", traits=[Pure, MayTrap])
class BufferViewCreate(RuntimeCall):
    """Give part of a buffer a shape and an element type. Elements lie row by row."""

    buffer: Operand[BufferType]
    offset: Operand[IndexType]
    length: Operand[IndexType]
    element: Attr[ScalarType]
    shape: Operands[IndexType]
    result: Result[BufferViewType]
    syntax = (
        "buffer(custom<typed>($buffer))[$offset, $length] shape([$shape]) custom<element_type>($element)"
        " : type($result)"
    )

    def infer_type(self) -> Type:
        return BUFFER_VIEW

    def result_name(self) -> str:
        return "view"


@hal.op("buffer_view.assert")
class BufferViewAssert(RuntimeCall):
    """Fail unless a buffer view has this shape and element type. `message` says which argument it is."""

    view: Operand[BufferViewType]
    message: Attr[str]
    element: Attr[ScalarType]
    shape: Operands[IndexType]
    syntax = "<custom<typed>($view)> message($message) shape([$shape]) custom<element_type>($element)"


@hal.op("buffer_view.buffer", traits=[Pure, MayTrap])
class BufferViewBuffer(_MakesBuffer):
    """The bytes behind a buffer view."""

    view: Operand[BufferViewType]
    result: Result[BufferType]
    syntax = "<custom<typed>($view)> : type($result)"


@hal.op("buffer_view.dim", traits=[Pure])
class BufferViewDim(RuntimeCall):
    """The size of one dimension of a buffer view: this is where a `?` gets its value."""

    view: Operand[BufferViewType]
    axis: Attr[int] = attribute(key="index")
    result: Result[IndexType]
    syntax = "<custom<typed>($view)>[$axis] : type($result)"

    def infer_type(self) -> Type:
        return index
