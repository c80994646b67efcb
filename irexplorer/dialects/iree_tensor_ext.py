"""`iree_tensor_ext`: how a kernel on tensors reads its inputs, writes its outputs and learns its sizes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from irexplorer.dialects.interfaces import Index, Shaped
from irexplorer.dialects.sized import check_sizes, full_shape
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    AttributeParser,
    Builder,
    Dialect,
    IndexType,
    Keyword,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Pure,
    Reads,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    directive,
    index,
)

iree_tensor_ext = Dialect("iree_tensor_ext")


class Access(Keyword):
    """What a kernel may do with one of its tensors."""

    READ_ONLY = "readonly"
    WRITE_ONLY = "writeonly"
    READ_WRITE = "readwrite"


@iree_tensor_ext.type("dispatch.tensor")
@dataclass(frozen=True, eq=False)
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


def _split(entries: Sequence[Index]) -> tuple[list[Value], tuple[int, ...]]:
    values = [entry for entry in entries if isinstance(entry, Value)]
    return values, tuple(DYNAMIC if isinstance(entry, Value) else entry for entry in entries)


def _merge(values: Sequence[Value], numbers: Sequence[int]) -> list[Index]:
    remaining = iter(values)
    return [next(remaining) if number == DYNAMIC else number for number in numbers]


def _parse_entries(parser: Parser) -> Sequence[Any]:
    return _split(parser.enclosed("[]", lambda: parser.operand() if parser.peek("%") else parser.integer()))


def _print_entries(out: Printer, values: Sequence[Value], numbers: Sequence[int]) -> None:
    entries = (out.value(each) if isinstance(each, Value) else str(each) for each in _merge(values, numbers))
    out.write(f"[{', '.join(entries)}]")


directive("window_entries", _parse_entries, _print_entries)

_WINDOW = ", ".join(
    f"{part} = custom<window_entries>($dynamic_{part}, $static_{part})"
    for part in ("offsets", "sizes", "strides")
)


class WindowAccess(Op):
    """Reads or writes a window of a dispatch tensor, whose `?`s have the sizes `dims`."""

    binding: Operand[DispatchTensorType]
    dims: Operands[IndexType]
    dynamic_offsets: Operands[IndexType]
    dynamic_sizes: Operands[IndexType]
    dynamic_strides: Operands[IndexType]
    static_offsets: Attr[tuple[int, ...]]
    static_sizes: Attr[tuple[int, ...]]
    static_strides: Attr[tuple[int, ...]]

    @property
    def offsets(self) -> list[Index]:
        return _merge(self.dynamic_offsets, self.static_offsets)

    @property
    def sizes(self) -> list[Index]:
        return _merge(self.dynamic_sizes, self.static_sizes)

    @property
    def strides(self) -> list[Index]:
        return _merge(self.dynamic_strides, self.static_strides)

    def _verify_window(self, window: TensorType, forbidden: Access) -> None:
        whole = self.binding.type.tensor
        check_sizes(self, [whole], self.dims)
        if self.binding.type.access is forbidden:
            raise self.error(f"{self.name} cannot use a {forbidden} tensor")
        for values, numbers in (
            (self.dynamic_offsets, self.static_offsets),
            (self.dynamic_sizes, self.static_sizes),
            (self.dynamic_strides, self.static_strides),
        ):
            if len(numbers) != whole.rank or numbers.count(DYNAMIC) != len(values):
                raise self.error(f"a window of {whole} needs {whole.rank} offsets, sizes and strides")
        if window is not whole.with_shape(self.static_sizes):
            raise self.error(f"this window has type {whole.with_shape(self.static_sizes)}, not {window}")


def _window_fields(offsets: Sequence[Index], sizes: Sequence[Index]) -> dict[str, Any]:
    fields: dict[str, Any] = {"static_strides": (1,) * len(sizes)}
    fields["dynamic_offsets"], fields["static_offsets"] = _split(offsets)
    fields["dynamic_sizes"], fields["static_sizes"] = _split(sizes)
    return fields


@iree_tensor_ext.op("dispatch.tensor.load", traits=[Reads])
class Load(WindowAccess, Shaped):
    """Read part or all of one of the kernel's tensors."""

    result: Result[TensorType]
    syntax = f"$binding, {_WINDOW} : type($binding)custom<sizes>($dims) -> type($result)"

    @staticmethod
    def whole(source: Value, dims: Sequence[Value]) -> Load:
        """A load of all of the tensor."""
        tensor = source.type.tensor
        return Load(
            source, dims, result=tensor, **_window_fields([0] * tensor.rank, full_shape(tensor, dims))
        )

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return self.sizes[axis]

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
        tensor = target.type.tensor
        return Store(target, dims, value=value, **_window_fields([0] * tensor.rank, full_shape(tensor, dims)))

    def verify(self) -> None:
        self._verify_window(self.value.type, Access.READ_ONLY)


@iree_tensor_ext.op("dispatch.workload.ordinal", traits=[Pure])
class WorkloadOrdinal(Op):
    """Give back the operand, and note that the host passes the same number as entry `ordinal` of the workload."""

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
