"""`iree_tensor_ext`: how a kernel on tensors reads its inputs, writes its outputs and learns its sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from irexplorer.dialects.interfaces import Index, NeverStored, Shaped, SyntaxOnly
from irexplorer.dialects.sized import check_sizes
from irexplorer.dialects.slices import Slice, Sliced, mix
from irexplorer.ir import (
    Attr,
    AttributeParser,
    Builder,
    Dialect,
    IndexType,
    Keyword,
    Op,
    Operand,
    Operands,
    Pure,
    Reads,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    check_types,
    index,
)
from irexplorer.ir.records import unique_record

iree_tensor_ext = Dialect("iree_tensor_ext")


class Access(Keyword):
    """What a kernel may do with one of its tensors."""

    READ_ONLY = "readonly"
    WRITE_ONLY = "writeonly"
    READ_WRITE = "readwrite"


@iree_tensor_ext.type("dispatch.tensor")
@unique_record
class DispatchTensorType(Type):
    """The place of a tensor that the host has given to a kernel to read, to write, or to update."""

    access: Access
    tensor: TensorType

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        access = next((each for each in Access if parser.accept(each)), None)
        if access is None:
            raise parser.expected("readonly, writeonly or readwrite")
        parser.expect(":")
        tensor = parser.checked(parser.type, TensorType, "a tensor type")
        parser.expect(">")
        return cls(access, tensor)

    def __str__(self) -> str:
        return f"{self.spelling}<{self.access}:{self.tensor}>"


_WINDOW = ", ".join(
    f"{part} = [custom<mixed>(${part}, $static_{part})]" for part in ("offsets", "sizes", "strides")
)


class _OnBinding(Op):
    binding: Operand[DispatchTensorType]
    dims: Operands[IndexType]


class WindowAccess(Sliced, _OnBinding):
    """Reads or writes a window of a dispatch tensor, whose `?`s have the sizes `dims`."""

    def _verify_window(self, window: TensorType, forbidden: Access) -> None:
        whole = self.binding.type.tensor
        check_sizes(self, [whole], self.dims)
        if self.binding.type.access is forbidden:
            raise self.error(f"{self.name} cannot use a {forbidden} tensor")
        self.check_slice(whole, window)
        if window.rank != whole.rank:
            raise self.error(f"a window of {whole} must have {whole.rank} axes")


def _whole(binding: Value, dims: Sequence[Value]) -> dict[str, Any]:
    return Slice.whole(mix(binding.type.tensor.shape, dims)).fields()


@iree_tensor_ext.op("dispatch.tensor.load", traits=[Reads])
class Load(WindowAccess, Shaped):
    """Read part or all of one of the kernel's tensors."""

    result: Result[TensorType]
    syntax = f"$binding, {_WINDOW} : type($binding)custom<sizes>($dims) -> type($result)"

    @staticmethod
    def whole(source: Value, dims: Sequence[Value]) -> Load:
        """A load of all of the tensor."""
        return Load(source, dims, result=source.type.tensor, **_whole(source, dims))

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return self.slice.sizes[axis]

    def verify(self) -> None:
        self._verify_window(self.result.type, Access.WRITE_ONLY)


@iree_tensor_ext.op("dispatch.tensor.store")
class Store(WindowAccess):
    """Write part or all of one of the kernel's tensors."""

    value: Operand[TensorType]
    syntax = f"$value, $binding, {_WINDOW} : type($value) -> type($binding)custom<sizes>($dims)"

    @staticmethod
    def whole(value: Value, target: Value, dims: Sequence[Value]) -> Store:
        """A store of all of the tensor."""
        return Store(target, dims, value=value, **_whole(target, dims))

    def verify(self) -> None:
        self._verify_window(self.value.type, Access.READ_ONLY)


@iree_tensor_ext.op("dispatch.workload.ordinal", traits=[Pure])
class WorkloadOrdinal(Op):
    """Give back the operand, and note that it is also entry `ordinal` of the dispatch's workload."""

    operand: Operand[IndexType]
    ordinal: Attr[int]
    result: Result[IndexType]
    syntax = "$operand, $ordinal : type($operand)"

    def infer_type(self) -> Type:
        return index


@iree_tensor_ext.op("dispatch.workgroup_count_from_slice", traits=[Pure])
class WorkgroupCountFromSlice(Op):
    """Stands for the number of workgroups along x, y and z until code generation has chosen the tiles."""

    workload: Operands[IndexType]
    counts: Results[IndexType]
    syntax = "($workload)"

    def infer_type(self) -> list[Type]:
        return [index] * 3


class ComputeBarrier(Op):
    """Keeps IREE from moving reshapes past this point. No pass here would, so it folds away."""

    traits = frozenset({Pure})
    value: Operand[TensorType]
    dims: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$value : type($value)custom<sizes>($dims) -> type($result)"

    def verify(self) -> None:
        check_types(self, self.results, [self.value.type], "the result")

    def fold(self) -> Value:
        return self.value


@iree_tensor_ext.op("compute_barrier.start")
class ComputeBarrierStart(ComputeBarrier):
    """Marks where a function's computation begins, in the text that IREE prints."""


@iree_tensor_ext.op("compute_barrier.end")
class ComputeBarrierEnd(ComputeBarrier):
    """Marks where a function's computation ends, in the text that IREE prints."""


@iree_tensor_ext.op("bitcast", traits=[Pure, NeverStored, SyntaxOnly])
class Bitcast(Op):
    """The same bits, read as elements of another type."""

    source: Operand[TensorType]
    result: Result[TensorType]
    syntax = "$source : type($source) -> type($result)"
