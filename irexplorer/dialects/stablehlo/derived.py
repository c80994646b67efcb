"""Ops that simpler ones can spell out: batch normalisation, linear algebra, and the deprecated ops."""

from __future__ import annotations

import re
from collections.abc import Sequence

from irexplorer.dialects.stablehlo.base import (
    Axes,
    Kind,
    Shape,
    TensorOp,
    check_axes,
    check_region,
    check_same_element,
    common_shape,
    scalar_tensor,
    stablehlo,
)
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Body,
    DenseElements,
    Diagnostic,
    FloatAttr,
    FloatType,
    Keyword,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Result,
    TensorType,
    Value,
    attribute,
)


class Derived(Op):
    """An op that `irexplorer-expand-derived-ops` writes with other ops. Few have a lowering of their own."""


class BatchNorm(TensorOp, Derived):
    """An op that treats each position along `feature_index` by itself."""

    operand: Operand[TensorType]
    scale: Operand[TensorType]
    epsilon: Attr[FloatAttr]
    feature_index: Attr[int]

    def checked_types(self, whole: Sequence[Value], per_feature: Sequence[Value]) -> list[TensorType]:
        """The type of the data, and that of one number for each feature."""
        check_same_element(self, self.operands)
        element = self.operand.type.element
        if not isinstance(element, FloatType):
            raise self.error(f"{self.name} works on floats, not on {element}")
        shape = common_shape(self, [each.type.shape for each in whole])
        check_axes([self.feature_index], len(shape), self.location)
        lengths = [(shape[self.feature_index],), *(each.type.shape for each in per_feature)]
        return [TensorType(shape, element), TensorType(common_shape(self, lengths, "features"), element)]


@stablehlo.op("batch_norm_inference")
class BatchNormInference(BatchNorm):
    """`(operand - mean) / sqrt(variance + epsilon) * scale + offset`, with numbers for each feature."""

    offset: Operand[TensorType]
    mean: Operand[TensorType]
    variance: Operand[TensorType]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        return self.checked_types([self.operand], self.operands[1:])[0]


@stablehlo.op("batch_norm_training")
class BatchNormTraining(BatchNorm):
    """Normalise each feature by its own mean and variance, and give those too."""

    offset: Operand[TensorType]
    output: Result[TensorType]
    batch_mean: Result[TensorType]
    batch_variance: Result[TensorType]

    def infer_type(self) -> list[TensorType]:
        whole, features = self.checked_types([self.operand], self.operands[1:])
        return [whole, features, features]


@stablehlo.op("batch_norm_grad")
class BatchNormGrad(BatchNorm):
    """The gradients of `batch_norm_training` for its operand, its scale and its offset."""

    mean: Operand[TensorType]
    variance: Operand[TensorType]
    grad_output: Operand[TensorType]
    grad_operand: Result[TensorType]
    grad_scale: Result[TensorType]
    grad_offset: Result[TensorType]

    def infer_type(self) -> list[TensorType]:
        whole, features = self.checked_types([self.operand, self.grad_output], self.operands[1:4])
        return [whole, features, features]


def check_matrices(op: Op, matrices: Value, *, square: bool) -> None:
    """The last two axes make a matrix, and any before them are a batch."""
    type_ = matrices.type
    if type_.rank < 2 or Kind.of(type_.element) in Kind.BITS:
        raise op.error(f"{op.name} works on matrices of floats or complex numbers, not on {type_}")
    if square:
        common_shape(op, [type_.shape[-2:-1], type_.shape[-1:]], "rows and columns")


@stablehlo.op("cholesky")
class Cholesky(TensorOp, Derived):
    """The triangular L with `a = L Lᴴ`, or U with `a = Uᴴ U`. It reads only that triangle of `a`."""

    a: Operand[TensorType]
    lower: Attr[bool] = attribute(False)
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        check_matrices(self, self.a, square=True)
        return self.a.type

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        a, attributes = parser.operand(), {}
        if parser.accept(","):
            parser.expect("lower", "=")
            attributes["lower"] = parser.attribute()
        attributes |= parser.attr_dict()
        parser.expect(":")
        start = parser.position
        signature = parser.function_type() if parser.peek("(") else None
        parser.check_types([a], signature.inputs if signature else [parser.type()], start)
        return cls.assemble([a], signature.results if signature else [a.type], attributes)

    def print(self, out: Printer) -> None:
        out.write(f" {out.value(self.a)}", ", lower = true" if self.lower else "")
        out.attr_dict(self, ["lower"])
        same = self.a.type is self.result.type
        out.write(f" : {self.a.type}" if same else f" : ({self.a.type}) -> {self.result.type}")


class Transposition(Keyword):
    NO_TRANSPOSE = "NO_TRANSPOSE"
    TRANSPOSE = "TRANSPOSE"
    ADJOINT = "ADJOINT"

    def format_generic(self) -> str:
        return f"#stablehlo<transpose {self}>"


@stablehlo.op("triangular_solve")
class TriangularSolve(TensorOp, Derived):
    """The x with `a x = b`, or with `x a = b`. It reads only one triangle of `a`, which it may transpose."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    left_side: Attr[bool]
    lower: Attr[bool]
    unit_diagonal: Attr[bool]
    transpose_a: Attr[Transposition]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        check_same_element(self, self.operands)
        check_matrices(self, self.a, square=True)
        check_matrices(self, self.b, square=False)
        *batch, rows, columns = self.b.type.shape
        common_shape(
            self, [self.a.type.shape[:-1], (*batch, rows if self.left_side else columns)], "matrices"
        )
        return self.b.type


@stablehlo.op("map")
class Map(TensorOp):
    """Apply the region to the inputs' elements at each place."""

    inputs: Operands[TensorType]
    body: Body
    dimensions: Attr[Axes]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        if not self.inputs:
            raise self.error(f"{self.name} needs at least one operand")
        shape = common_shape(self, [each.type.shape for each in self.inputs])
        if self.dimensions != tuple(range(len(shape))):
            raise self.error(f"the dimensions of {self.name} must be {list(range(len(shape)))}")
        takes = [scalar_tensor(each.type.element) for each in self.inputs]
        check_region(self, self.body, takes, [scalar_tensor(self.result.type.element)])
        return self.result.type.with_shape(shape)


@stablehlo.op("broadcast")
class Broadcast(TensorOp, Derived):
    """Repeat a tensor along new axes in front of its own."""

    operand: Operand[TensorType]
    sizes: Attr[Shape] = attribute(key="broadcast_sizes")
    result: Result[TensorType]
    syntax = "$operand, sizes = $sizes : functional-type"

    def infer_type(self) -> TensorType:
        if min(self.sizes, default=0) < 0:
            raise Diagnostic(self.span("sizes"), "the sizes of a broadcast cannot be negative")
        return self.operand.type.with_shape(self.sizes + self.operand.type.shape)


@stablehlo.op("cross-replica-sum")
class CrossReplicaSum(TensorOp, Derived):
    """The sum over all replicas. There is only one, so this is the operand."""

    operand: Operand[TensorType]
    replica_groups: Attr[DenseElements]
    result: Result[TensorType]

    def infer_type(self) -> TensorType:
        if self.replica_groups.array.any():
            raise self.error(
                f"{self.name} names a replica other than 0",
                cause="irexplorer runs one process",
                remedy="export the program for one device",
            )
        return self.operand.type


class Summation(TensorOp, Derived):
    """Einstein's notation: a letter names each axis, and those that the result lacks are summed over."""

    config: Attr[str] = attribute(key="einsum_config")
    result: Result[TensorType]

    @property
    def labels(self) -> list[str]:
        """The letters of each operand, and then those of the result."""
        return re.split(",|->", self.config.replace(" ", ""))

    def infer_type(self) -> TensorType:
        check_same_element(self, self.operands)
        pattern = ",".join(f"[a-zA-Z]{{{each.type.rank}}}" for each in self.operands) + "->[a-zA-Z]*"
        if not re.fullmatch(pattern, self.config.replace(" ", "")):
            raise Diagnostic(
                self.span("config"),
                f"the config of {self.name} must have a letter for each axis of each operand",
                remedy='write it like "ab,bc->ac", without an ellipsis',
            )
        *inputs, output = self.labels
        sizes: dict[str, Shape] = {}
        for letters, operand in zip(inputs, self.operands, strict=True):
            for letter, size in zip(letters, operand.type.shape, strict=True):
                sizes[letter] = common_shape(self, [sizes.get(letter, (DYNAMIC,)), (size,)], f"axes {letter}")
        if len(sizes.keys() & set(output)) != len(output):
            raise Diagnostic(
                self.span("config"), "each letter of the result must be an operand's, and stand once"
            )
        return self.result.type.with_shape(sizes[letter][0] for letter in output)


@stablehlo.op("einsum")
class Einsum(Summation):
    """A sum of products of two tensors, in Einstein's notation."""

    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    syntax = "$lhs, $rhs, config = $config : functional-type"


@stablehlo.op("unary_einsum")
class UnaryEinsum(Summation):
    """Transpose, sum or take a diagonal of one tensor, in Einstein's notation."""

    operand: Operand[TensorType]
    syntax = "$operand, config = $config : functional-type"


@stablehlo.op("torch_index_select")
class TorchIndexSelect(TensorOp, Derived):
    """Index axis `dim` of the operand by a tensor. The first `batch_dims` axes of the two go in step."""

    operand: Operand[TensorType]
    index: Operand[TensorType]
    dim: Attr[int]
    batch_dims: Attr[int]
    result: Result[TensorType]

    @property
    def axis(self) -> int:
        return self.dim + self.operand.type.rank * (self.dim < 0)

    @property
    def batch_rank(self) -> int:
        return self.batch_dims + self.index.type.rank * (self.batch_dims < 0)

    def infer_type(self) -> TensorType:
        shape, index, axis, batch = self.operand.type.shape, self.index.type, self.axis, self.batch_rank
        check_axes([axis], len(shape), self.location)
        if Kind.of(index.element) not in Kind.INTEGER:
            raise self.error(f"the indices of {self.name} must be integers, not {index.element}")
        if not 0 <= batch <= min(axis, index.rank):
            raise self.error("batch_dims cannot be more than dim, or than the rank of the indices")
        common_shape(self, [shape[:batch], index.shape[:batch]], "batch axes")
        return self.operand.type.with_shape(shape[:axis] + index.shape[batch:] + shape[axis + 1 :])
