"""How a kernel reads its arguments, and learns which workgroup it is."""

from __future__ import annotations

from irexplorer.dialects.hal.attributes import PipelineLayout
from irexplorer.dialects.hal.types import hal
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.dialects.sized import check_sizes
from irexplorer.ir import (
    Attr,
    IndexType,
    IntegerType,
    Op,
    Operands,
    OptionalOperand,
    Pure,
    Result,
    Type,
    check_types,
    i32,
    index,
)


@hal.op("interface.constant.load", traits=[Pure])
class InterfaceConstantLoad(Op):
    """One of the 32-bit constants that the host passed to this dispatch."""

    layout: Attr[PipelineLayout]
    ordinal: Attr[int]
    result: Result[IntegerType]
    alignment: Attr[int | None]
    syntax = "layout($layout) ordinal($ordinal){? alignment($alignment)?} : type($result)"

    def infer_type(self) -> Type:
        return i32

    def verify(self) -> None:
        check_types(self, self.results, [i32], "the result")
        if not 0 <= self.ordinal < self.layout.constants:
            raise self.error(
                f"there is no constant {self.ordinal} in a layout that has {self.layout.constants}"
            )


@hal.op("interface.binding.subspan", traits=[Pure])
class InterfaceBindingSubspan(Op):
    """One of the buffers that the host passed to this dispatch, from a byte offset on, as an array."""

    layout: Attr[PipelineLayout]
    binding: Attr[int]
    offset: OptionalOperand[IndexType]
    dims: Operands[IndexType]
    result: Result
    alignment: Attr[int | None]
    syntax = (
        "layout($layout) binding($binding){? alignment($alignment)?}{? offset($offset)?}"
        " : type($result){?{$dims}?}"
    )

    def verify(self) -> None:
        _check_binding(self, self.layout, self.binding)
        type_ = self.result.type
        check_sizes(self, [type_.tensor if isinstance(type_, DispatchTensorType) else type_], self.dims)


@hal.op("interface.binding.length", traits=[Pure])
class InterfaceBindingLength(Op):
    """How many bytes the host passed as one of this dispatch's buffers. IREE has no such op."""

    layout: Attr[PipelineLayout]
    binding: Attr[int]
    result: Result[IndexType]
    syntax = "layout($layout) binding($binding) : type($result)"

    def infer_type(self) -> Type:
        return index

    def result_name(self) -> str:
        return "length"

    def verify(self) -> None:
        _check_binding(self, self.layout, self.binding)


def _check_binding(op: Op, layout: PipelineLayout, binding: int) -> None:
    if not 0 <= binding < len(layout.bindings):
        raise op.error(f"there is no binding {binding} in a layout that has {len(layout.bindings)}")


class WorkgroupOp(Op):
    """A fact about the grid of workgroups, along x (0), y (1) or z (2)."""

    dimension: Attr[int]
    result: Result[IndexType]
    syntax = "{?[$dimension]?} : type($result)"

    def infer_type(self) -> Type:
        return index

    def verify(self) -> None:
        if self.dimension not in range(3):
            raise self.error(f"a grid has the dimensions 0, 1 and 2, not {self.dimension}")

    def result_name(self) -> str:
        return f"workgroup_{self.name.rpartition('.')[2]}_{'xyz'[self.dimension % 3]}"


@hal.op("interface.workgroup.id", traits=[Pure])
class InterfaceWorkgroupId(WorkgroupOp):
    """This workgroup's position in the grid."""


@hal.op("interface.workgroup.count", traits=[Pure])
class InterfaceWorkgroupCount(WorkgroupOp):
    """The size of the grid."""


@hal.op("interface.workgroup.size", traits=[Pure])
class InterfaceWorkgroupSize(WorkgroupOp):
    """The number of threads in a workgroup. On a CPU it is 1."""
