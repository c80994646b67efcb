"""The base of the ops that work on each element by itself, and those of them that compare or convert."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from irexplorer.dialects.stablehlo.attributes import Direction, Ordering
from irexplorer.dialects.stablehlo.base import (
    Kind,
    Shape,
    TensorOp,
    check_same_element,
    common_shape,
    format_signature,
    parse_signature,
    signature_of,
    stablehlo,
)
from irexplorer.ir import (
    Attr,
    FunctionType,
    IntegerAttr,
    Op,
    Operand,
    Parser,
    Printer,
    Result,
    TensorType,
    Value,
    attribute,
    i1,
    i32,
    index,
)
from irexplorer.ir.types import format_types, is_complex

_FLOAT_FORMAT = re.compile(r"e([0-9]{1,4})m([0-9]{1,4})")


class Pointwise(TensorOp):
    """An op whose every element depends only on the operands' elements at the same place."""

    result: Result[TensorType]
    accepts: ClassVar[Kind] = Kind.FLOAT

    def infer_type(self) -> TensorType:
        return self.common_type(self.operands)

    def common_type(self, operands: Sequence[Value]) -> TensorType:
        check_same_element(self, operands)
        element = operands[0].type.element
        if Kind.of(element) not in self.accepts:
            raise self.error(
                f"{self.name} works on {self.accepts}, not on {element}",
                remedy="use stablehlo.convert on the operand first",
            )
        return TensorType(common_shape(self, [operand.type.shape for operand in operands]), element)

    def shape_with(self, main: Shape, *maybe_scalars: Value) -> Shape:
        """The result's shape, given operands that may also be one value for all elements."""
        return common_shape(self, [main, *(each.type.shape for each in maybe_scalars if each.type.rank)])

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        operands = parser.operands()
        attributes = cls.parse_options(parser) | parser.attr_dict()
        parser.expect(":")
        start, signature = parser.position, cls.parse_signature(parser, len(operands))
        parser.check_types(operands, signature.inputs, start)
        return cls.assemble(operands, signature.results, attributes)

    @classmethod
    def parse_options(cls, parser: Parser) -> dict[str, Any]:
        return {}

    @classmethod
    def parse_signature(cls, parser: Parser, count: int) -> FunctionType:
        return parse_signature(parser, count)

    def print(self, out: Printer) -> None:
        out.write(" ", out.values(self.operands))
        out.attr_dict(self)
        out.write(" : ", self.format_signature())

    def format_signature(self) -> str:
        return format_signature(self)


class Unary(Pointwise):
    operand: Operand[TensorType]


class Binary(Pointwise):
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]


@stablehlo.op("compare")
class Compare(Binary):
    """Compare two tensors, element by element. Only `NE` holds for a NaN, unless the order is total.

    Complex numbers are ordered by their real parts, and then by their imaginary ones.
    """

    direction: Attr[Direction] = attribute(key="comparison_direction")
    ordering: Attr[Ordering | None] = attribute(key="compare_type")
    accepts = Kind.ANY
    syntax = "$direction, $lhs, $rhs{?, $ordering?} : functional-type"

    def infer_type(self) -> TensorType:
        compared = super().infer_type()
        if Kind.of(compared.element) not in _ORDERED_KINDS.get(self.ordering, Kind.ANY):
            raise self.error(
                f"{compared.element} cannot be compared as {self.ordering}",
                remedy="leave the word out: the element type says how to compare",
            )
        return compared.with_element(i1)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return parser.declared_syntax(cls)

    def print(self, out: Printer) -> None:
        out.declared_syntax(self)


_ORDERED_KINDS: dict[Ordering | None, Kind] = {
    Ordering.FLOAT: Kind.INEXACT,
    Ordering.TOTALORDER: Kind.FLOAT,
    Ordering.SIGNED: Kind.SIGNED,
    Ordering.UNSIGNED: Kind.UNSIGNED | Kind.BOOL,
}


@stablehlo.op("select")
class Select(Pointwise):
    """Elements of `on_true` where the predicate holds, and of `on_false` where it does not."""

    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]
    accepts = Kind.ANY

    def infer_type(self) -> TensorType:
        if self.pred.type.element is not i1:
            raise self.error(
                f"the predicate of {self.name} must hold booleans, not {self.pred.type.element}",
                remedy="make one with stablehlo.compare",
            )
        chosen = self.common_type([self.on_true, self.on_false])
        return chosen.with_shape(self.shape_with(chosen.shape, self.pred))

    @classmethod
    def parse_signature(cls, parser: Parser, count: int) -> FunctionType:
        if parser.peek("("):
            return parser.function_type()
        predicate = parser.type()
        parser.expect(",")
        chosen = parser.type()
        return FunctionType((predicate, chosen, chosen), (chosen,))

    def format_signature(self) -> str:
        if self.on_true.type is self.on_false.type is self.result.type:
            return format_types([self.pred.type, self.result.type])
        return str(signature_of(self))


@stablehlo.op("clamp")
class Clamp(Pointwise):
    """`minimum(maximum(operand, low), high)`. Each bound may be a single value."""

    low: Operand[TensorType]
    operand: Operand[TensorType]
    high: Operand[TensorType]

    def infer_type(self) -> TensorType:
        check_same_element(self, self.operands)
        return self.operand.type.with_shape(self.shape_with(self.operand.type.shape, self.low, self.high))


@stablehlo.op("convert")
class Convert(Unary):
    """Convert to another element type. Floats become integers by truncation, saturating; NaN gives 0.

    A complex number that becomes anything else loses its imaginary part.
    """

    def infer_type(self) -> TensorType:
        return self.operand.type.with_element(self.result.type.element)

    def fold(self) -> Value | None:
        return self.operand if self.operand.type is self.result.type else None


@stablehlo.op("bitcast_convert")
class BitcastConvert(Unary):
    """Read the same bits as another type. A narrower type adds a last axis, low bits first."""

    @property
    def widths(self) -> tuple[int, int]:
        """The bits in an element of the operand, and in one of the result."""
        return self.operands[0].type.element.width, self.results[0].type.element.width

    def infer_type(self) -> TensorType:
        (source, target), shape = self.widths, self.operand.type.shape
        elements = self.operand.type.element, self.result.type.element
        mixes = is_complex(elements[0]) != is_complex(elements[1])
        if mixes or index in elements or (i1 in elements and source != target):
            raise self.error(f"{self.name} from {elements[0]} to {elements[1]} is not supported")
        if source < target and shape[-1:] != (target // source,):
            raise self.error(
                f"the last axis of {self.operand.type} must have size {target // source}",
                cause=f"that many elements make up one {self.result.type.element}",
            )
        shape = shape[:-1] if source < target else (*shape, source // target) if source > target else shape
        return self.result.type.with_shape(shape)

    def format_signature(self) -> str:
        return str(signature_of(self))


@stablehlo.op("is_finite")
class IsFinite(Unary):
    """Whether a float is neither infinite nor NaN."""

    def infer_type(self) -> TensorType:
        return super().infer_type().with_element(i1)


@stablehlo.op("reduce_precision")
class ReducePrecision(Unary):
    """Round as if to a float with fewer bits, keeping the type. What is too small becomes zero."""

    exponent_bits: Attr[IntegerAttr]
    mantissa_bits: Attr[IntegerAttr]

    @property
    def own_format(self) -> Any:
        """The `finfo` of the operand's elements."""
        import ml_dtypes  # Slow to import, and seldom needed.

        return ml_dtypes.finfo(self.operand.type.element.dtype)  # type: ignore[no-untyped-call]

    def infer_type(self) -> TensorType:
        if self.exponent_bits.value < 1 or self.mantissa_bits.value < 0:
            raise self.error("a float needs at least 1 bit of exponent and 0 bits of mantissa")
        return super().infer_type()

    @classmethod
    def parse_options(cls, parser: Parser) -> dict[str, Any]:
        parser.expect(",", "format", "=")
        exponent, mantissa = map(int, parser.require(_FLOAT_FORMAT, "a format such as e5m10").groups())
        return {"exponent_bits": IntegerAttr(exponent, i32), "mantissa_bits": IntegerAttr(mantissa, i32)}

    def print(self, out: Printer) -> None:
        out.write(
            f" {out.value(self.operand)}, format = e{self.exponent_bits.value}m{self.mantissa_bits.value}"
        )
        out.attr_dict(self, self.schema.attributes)
        out.write(" : ", self.format_signature())
