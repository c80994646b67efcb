"""The ops on tensors that the host does by itself, or with a plain copy or fill, and so need no kernel."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.hal import Placement
from irexplorer.dialects.interfaces import ConstantLike, NeverStored, SyntaxOnly
from irexplorer.dialects.iree_tensor_ext import Bitcast
from irexplorer.dialects.sized import SizedResults, check_sizes
from irexplorer.ir import (
    Attr,
    Builder,
    DenseElements,
    Dialect,
    IndexType,
    MayTrap,
    Op,
    Operand,
    Operands,
    Parameter,
    Pure,
    Result,
    ScalarType,
    TensorType,
    Type,
    Value,
    check_types,
)
from irexplorer.ir.types import shapes_may_agree
from irexplorer.rewrite import Declined, Outcome, canonical

flow = Dialect("flow")


class _MakesTensor(SizedResults):
    """Its result's `?`s have the sizes `dims`."""

    traits = frozenset({Pure})

    def sizes_of(self, result: Value) -> Sequence[Value]:
        dims: Sequence[Value] = self.dims  # type: ignore[attr-defined]
        return dims

    def verify(self) -> None:
        check_sizes(self, self.result_types, self.sizes_of(self.result))


class _KeepsTensor(_MakesTensor):
    source: Operand[TensorType]
    dims: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$source : type($source)custom<sizes>($dims)"

    def infer_type(self) -> Type:
        return self.source.type


@flow.op("tensor.tie_shape", traits=[NeverStored])
class TensorTieShape(_KeepsTensor):
    """The same tensor, with a note of which values hold its dynamic sizes."""


@flow.op("tensor.clone", traits=[NeverStored])
class TensorClone(_KeepsTensor):
    """A copy of a tensor."""


@flow.op("tensor.transfer", traits=[NeverStored])
class TensorTransfer(_KeepsTensor):
    """The same tensor, on another device. Work that uses it carries on there."""

    target: Attr[Placement]
    syntax = "$source : type($source)custom<sizes>($dims) to $target attr-dict-with-keyword"


@flow.op("tensor.empty", traits=[NeverStored])
class TensorEmpty(_MakesTensor):
    """A tensor whose elements are not defined."""

    dims: Operands[IndexType]
    result: Result[TensorType]
    syntax = " attr-dict : type($result)custom<sizes>($dims)"


@flow.op("tensor.splat", traits=[NeverStored])
class TensorSplat(_MakesTensor):
    """A tensor with the same value in every element."""

    value: Operand[ScalarType]
    dims: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$value : type($result)custom<sizes>($dims)"

    def verify(self) -> None:
        super().verify()
        check_types(self, [self.value], [self.result.type.element], "the value")


@flow.op("tensor.reshape", traits=[NeverStored])
class TensorReshape(_MakesTensor):
    """The same elements in the same order, under another shape. It moves no data."""

    source: Operand[TensorType]
    source_dims: Operands[IndexType]
    dims: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$source : type($source)custom<sizes>($source_dims) -> type($result)custom<sizes>($dims)"

    def verify(self) -> None:
        super().verify()
        source, result = self.source.type, self.result.type
        check_sizes(self, [source], self.source_dims)
        counts_differ = source.is_static and result.is_static and source.size != result.size
        if counts_differ or source.element is not result.element:
            raise self.error(f"{source} and {result} do not have the same elements")


@flow.op("tensor.bitcast")
class TensorBitcast(Bitcast):
    """The same bits, read as elements of another type."""


flow.attribute("parameter.named")(Parameter)


@flow.op("tensor.constant", traits=[Pure, ConstantLike, SyntaxOnly])
class TensorConstant(Op):
    """A tensor whose elements are a parameter's."""

    value: Attr[Parameter]
    result: Result[TensorType]
    syntax = "attr-dict $value"

    def infer_type(self) -> TensorType:
        return self.value.type


@flow.op("tensor.dynamic_constant")
class TensorDynamicConstant(Op):
    """A constant whose elements, and whose sizes where its type has a `?`, no pass can find out."""

    value: Attr[DenseElements]
    result: Result[TensorType]
    syntax = "attr-dict $value -> type($result)"

    def verify(self) -> None:
        held, result = self.value.type, self.result.type
        if held is not result.with_shape(held.shape) or not shapes_may_agree(held.shape, result.shape):
            raise self.error(f"a {held} can never be a {result}")


def _check_position(op: Op, tensor: TensorType, indices: Sequence[Value]) -> None:
    if len(indices) != tensor.rank:
        raise op.error(f"an element of {tensor} has {tensor.rank} indices, not {len(indices)}")


@flow.op("tensor.load", traits=[Pure, MayTrap])
class TensorLoad(Op):
    """Read one element on the host, which must first wait for the device to compute it."""

    source: Operand[TensorType]
    dims: Operands[IndexType]
    indices: Operands[IndexType]
    result: Result[ScalarType]
    syntax = "$source{?[$indices]?} : type($source)custom<sizes>($dims)"

    def infer_type(self) -> Type:
        return self.source.type.element

    def verify(self) -> None:
        check_sizes(self, [self.source.type], self.dims)
        _check_position(self, self.source.type, self.indices)


@flow.op("tensor.store", traits=[MayTrap])
class TensorStore(_MakesTensor):
    """The tensor with one element replaced."""

    value: Operand[ScalarType]
    target: Operand[TensorType]
    dims: Operands[IndexType]
    indices: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$value, $target{?[$indices]?} : type($target)custom<sizes>($dims)"

    def infer_type(self) -> Type:
        return self.target.type

    def verify(self) -> None:
        super().verify()
        _check_position(self, self.target.type, self.indices)
        check_types(self, [self.value], [self.target.type.element], "the value")


@canonical
def shorten_transfer(op: TensorTransfer, build: Builder) -> Outcome:
    """A tensor that is transferred twice can go straight to where it ends up."""
    earlier = op.source.producer
    if not isinstance(earlier, TensorTransfer):
        return Declined("the tensor does not come from a transfer")
    if earlier.target == op.target:
        return op.source
    op.source = earlier.source
    return op


@canonical
def shorten_reshape(op: TensorReshape, build: Builder) -> Outcome:
    """Of several reshapes in a row only the last counts, and not even that if it restores the shape."""
    if op.source.type is op.result.type and op.source_dims == op.dims:
        return op.source
    earlier = op.source.producer
    if not isinstance(earlier, TensorReshape):
        return Declined("the tensor does not come from a reshape")
    return build(TensorReshape(earlier.source, earlier.source_dims, op.dims, op.result.type))


@canonical
def load_from_splat(op: TensorLoad, build: Builder) -> Outcome:
    """The host already has the value with which it filled a tensor."""
    splat = op.source.producer
    return splat.value if isinstance(splat, TensorSplat) else Declined("the tensor is not a splat")
