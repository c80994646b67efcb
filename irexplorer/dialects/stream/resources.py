"""Executables, and what the host does: make resources, pass them in and out, and wait for devices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.executables import ExecutableLike, ExportLike
from irexplorer.dialects.hal import BUFFER_VIEW, BufferViewType
from irexplorer.dialects.interfaces import Yielding
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.dialects.sized import check_sizes, format_sized_types, parse_sizes
from irexplorer.dialects.stream.types import (
    TIMEPOINT,
    BindingType,
    ResourceType,
    TimepointType,
    format_affinity,
    format_await,
    parse_affinity,
    parse_await,
    stream,
)
from irexplorer.dialects.util import BufferType
from irexplorer.ir import (
    Attr,
    Attribute,
    IndexType,
    IntegerType,
    MayTrap,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Pure,
    Reads,
    Result,
    Results,
    ScalarType,
    TensorType,
    Type,
    Value,
    directive,
    i1,
    index,
)


@stream.op("executable")
class Executable(ExecutableLike):
    """Code for a device. Its kernels take scalars and bindings, and know nothing of where those lie."""


@stream.op("executable.export")
class ExecutableExport(ExportLike):
    """A kernel that the host can dispatch. `workgroups` tells how many workgroups a workload needs."""


@stream.op("return")
class Return(Yielding):
    """Give the workgroup counts of an export."""


@stream.op("binding.subspan", traits=[Pure])
class BindingSubspan(Op):
    """In a kernel, take the bytes of a binding from `offset` on as a tensor."""

    binding: Operand[BindingType]
    offset: Operand[IndexType]
    dims: Operands[IndexType]
    result: Result[DispatchTensorType]
    syntax = "$binding[$offset] : type($binding) -> type($result)custom<sizes>($dims)"

    def verify(self) -> None:
        check_sizes(self, [self.result.type.tensor], self.dims)


@stream.op("tensor.import", traits=[Pure])
class TensorImport(Op):
    """The bytes of an argument of the program. They are the caller's, so nothing may write to them."""

    source: Operand[BufferViewType]
    encoding: Attr[TensorType]
    dims: Operands[IndexType]
    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = (
        "{? on($affinity)?} $source : type($source) -> custom<encoding>($encoding, $dims)"
        " in type($result){$size}"
    )

    def verify(self) -> None:
        check_sizes(self, [self.encoding], self.dims)


@stream.op("tensor.export", traits=[Pure])
class TensorExport(Op):
    """Give a resource its shape and element type back, to return it to the caller."""

    source: Operand[ResourceType]
    encoding: Attr[TensorType]
    dims: Operands[IndexType]
    size: Operand[IndexType]
    result: Result[BufferViewType]
    affinity: Attr[Attribute | None]
    syntax = (
        "{? on($affinity)?} $source : custom<encoding>($encoding, $dims) in type($source){$size}"
        " -> type($result)"
    )

    def infer_type(self) -> Type:
        return BUFFER_VIEW

    def verify(self) -> None:
        check_sizes(self, [self.encoding], self.dims)


def _print_encoding(out: Printer, encoding: TensorType, dims: Sequence[Value]) -> None:
    out.write(f"{encoding}{{{out.values(dims)}}}" if dims else str(encoding))


directive("encoding", lambda parser: [parser.type(), parse_sizes(parser)], _print_encoding)


@stream.op("resource.alloc", traits=[Reads])
class ResourceAlloc(Op):
    """Allocate `size` bytes, which are freed when nothing refers to them."""

    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = "uninitialized{? on($affinity)?} : type($result){$size}"


@stream.op("resource.alloca", traits=[Reads])
class ResourceAlloca(Op):
    """Allocate `size` bytes in the device's own time. They can be used once `ready` is reached."""

    size: Operand[IndexType]
    after: OptionalOperand[TimepointType]
    resource: Result[ResourceType]
    ready: Result[TimepointType]
    affinity: Attr[Attribute | None]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("uninitialized")
        affinity, after = parse_affinity(parser), parse_await(parser)
        if after is None:
            parser.expect(":")
        type_, (size,) = parser.type(), parse_sizes(parser)
        parser.expect("=>")
        return cls(size, after, type_, parser.type(), affinity, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        out.write(
            " uninitialized", format_affinity(out, self.affinity), format_await(out, self.after) or " :"
        )
        out.write(f" {format_sized_types(out, [self.resource], [self.size])} => {TIMEPOINT}")
        out.attr_dict(self, self.schema.attributes, keyword=True)


@stream.op("resource.dealloca")
class ResourceDealloca(Op):
    """Free a resource as soon as `after` is reached, without making the host wait for that."""

    resource: Operand[ResourceType]
    size: Operand[IndexType]
    after: OptionalOperand[TimepointType]
    result: Result[TimepointType]
    affinity: Attr[Attribute | None]
    syntax = "{? on($affinity)?}custom<await>($after) $resource : type($resource){$size} => type($result)"

    def infer_type(self) -> Type:
        return TIMEPOINT


@stream.op("resource.size", traits=[Pure])
class ResourceSize(Op):
    """The number of bytes in a resource."""

    resource: Operand[ResourceType]
    result: Result[IndexType]
    syntax = "$resource : type($resource)"

    def infer_type(self) -> Type:
        return index


@stream.op("resource.load", traits=[Reads, MayTrap])
class ResourceLoad(Op):
    """Read one scalar on the host, at a byte offset."""

    resource: Operand[ResourceType]
    size: Operand[IndexType]
    offset: Operand[IndexType]
    result: Result[ScalarType]
    syntax = "$resource[$offset] : type($resource){$size} -> type($result)"


@stream.op("resource.try_map", traits=[Reads])
class ResourceTryMap(Op):
    """Make some of the program's constant bytes readable on a device, without a copy if it can."""

    source: Operand[BufferType]
    offset: Operand[IndexType]
    size: Operand[IndexType]
    did_map: Result[IntegerType]
    resource: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = "{? on($affinity)?} $source[$offset] : type($source) -> type($did_map), type($resource){$size}"

    def verify(self) -> None:
        if self.did_map.type is not i1:
            raise self.error("the first result says whether the bytes were mapped, so it must be an i1")


@stream.op("resource.pack", traits=[Pure])
class ResourcePack(Op):
    """Find an offset in one arena for each slice, so that slices whose lifetimes overlap share no byte.

    A slice is written `[first, last] = %size`. The results are the arena's size, then the offsets.
    """

    sizes: Operands[IndexType]
    lifetime_intervals: Attr[tuple[int, ...]]
    outputs: Results[IndexType]
    affinity: Attr[Attribute | None]

    @property
    def lifetimes(self) -> list[tuple[int, int]]:
        """The first and the last step in which each slice is used."""
        return list(zip(self.lifetime_intervals[::2], self.lifetime_intervals[1::2], strict=True))

    def infer_type(self) -> list[Type]:
        return [index] * (1 + len(self.sizes))

    def verify(self) -> None:
        if len(self.lifetime_intervals) != 2 * len(self.sizes) or any(a > b for a, b in self.lifetimes):
            raise self.error("each slice needs a lifetime [first, last] that does not end before it starts")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def one_slice() -> tuple[Any, Value]:
            lifetime = parser.integers()
            parser.expect("=")
            return lifetime, parser.operand()

        affinity = parse_affinity(parser)
        parser.expect("slices", "(")
        slices = parser.enclosed("{}", one_slice)
        parser.expect(")", ":", "index")
        intervals = [step for lifetime, _ in slices for step in lifetime]
        sizes = [size for _, size in slices]
        return cls(sizes, intervals, affinity=affinity, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        out.write(format_affinity(out, self.affinity), " slices({")
        for position, ((first, last), size) in enumerate(zip(self.lifetimes, self.sizes, strict=True)):
            out.write("," if position else "")
            out.newline(1)
            out.write(f"[{first}, {last}] = {out.value(size)}")
        out.newline()
        out.write("}) : index")
        out.attr_dict(self, self.schema.attributes, keyword=True)


@stream.op("timepoint.immediate", traits=[Pure])
class TimepointImmediate(Op):
    """A timepoint that has been reached already."""

    result: Result[TimepointType]
    syntax = "=> type($result)"

    def infer_type(self) -> Type:
        return TIMEPOINT


@stream.op("timepoint.join", traits=[Pure])
class TimepointJoin(Op):
    """The timepoint that is reached when all of these are."""

    timepoints: Operands[TimepointType]
    result: Result[TimepointType]
    syntax = "max($timepoints) => type($result)"

    def infer_type(self) -> Type:
        return TIMEPOINT


@stream.op("timepoint.await")
class TimepointAwait(Op):
    """Make the host wait for a timepoint, and give back the resources, which it may now use."""

    timepoint: Operand[TimepointType]
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    outputs: Results[ResourceType]
    syntax = "$timepoint{? =>custom<sized_values>($resources, $sizes)?} attr-dict-with-keyword"

    def infer_type(self) -> list[Type]:
        return [resource.type for resource in self.resources]

    def verify(self) -> None:
        check_sizes(self, self.result_types, self.sizes)
