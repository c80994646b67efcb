"""What all StableHLO ops share: the element types that they take, and the checks on their shapes."""

from __future__ import annotations

import enum
from collections.abc import Sequence

from irexplorer.dialects.interfaces import FunctionLike, Yielding
from irexplorer.ir import (
    DYNAMIC,
    ComplexType,
    Diagnostic,
    Dialect,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    Location,
    Op,
    Parser,
    Pure,
    Region,
    ScalarType,
    TensorType,
    Type,
    Value,
    check_types,
    i1,
    single_block,
)
from irexplorer.ir.strings import plural
from irexplorer.ir.types import format_size, shapes_may_agree

stablehlo = Dialect("stablehlo")

Axes = tuple[int, ...]
Shape = tuple[int, ...]


class Kind(enum.Flag):
    """The sorts of element. Here the type, not the op, says how bits are read: `i32` is signed."""

    BOOL = enum.auto()
    SIGNED = enum.auto()
    UNSIGNED = enum.auto()
    FLOAT = enum.auto()
    COMPLEX = enum.auto()
    INTEGER = SIGNED | UNSIGNED
    BITS = BOOL | INTEGER
    NUMBER = INTEGER | FLOAT
    INEXACT = FLOAT | COMPLEX
    ANY = BOOL | NUMBER | COMPLEX

    @staticmethod
    def of(element: Type) -> Kind:
        if isinstance(element, FloatType):
            return Kind.FLOAT
        if isinstance(element, ComplexType):
            return Kind.COMPLEX
        if element is i1:
            return Kind.BOOL
        return Kind.UNSIGNED if isinstance(element, IntegerType) and element.sign == "u" else Kind.SIGNED

    def __str__(self) -> str:
        words = {"BOOL": "booleans", "SIGNED": "signed integers", "UNSIGNED": "unsigned integers"}
        words["COMPLEX"] = "complex numbers"
        return " or ".join(words.get(str(kind.name), "floats") for kind in self)


class TensorOp(Op):
    """An op of StableHLO or CHLO that computes tensors from tensors."""

    traits = frozenset({Pure})

    def verify(self) -> None:
        for value in (*self.operands, *self.results):
            check_element(self, value.type.element)


class DynamicallyShaped(TensorOp):
    """An op whose last operands are not data, but hold one number for each axis."""

    @property
    def shape_operands(self) -> Sequence[Value[TensorType]]:
        return self.operands[-1:]


@stablehlo.op("return")
class Return(Yielding):
    """End a region, with the operands as its results."""

    def verify(self) -> None:
        if isinstance(self.parent, FunctionLike):  # JAX ends a comparator so.
            check_types(self, self.values, self.parent.function_type.results, "the returned values")
        elif self.parent is None or self.parent.dialect not in ("stablehlo", "chlo"):
            raise self.error("stablehlo.return must end a function or a region of a StableHLO op")


def check_element(op: Op, element: Type) -> None:
    """Refuse the element types that StableHLO has and irexplorer has not."""
    is_integer = isinstance(element, IntegerType) and (element is i1 or element.width in (8, 16, 32, 64))
    is_complex = isinstance(element, ComplexType) and element.part.width >= 32
    if not (is_integer or is_complex or isinstance(element, FloatType | IndexType)):
        raise op.error(
            f"{op.name} on {element} is not supported",
            remedy="use i1, an integer of 8 to 64 bits, f16, bf16, f32, f64, complex<f32> or complex<f64>",
        )


def scalar_tensor(element: ScalarType) -> TensorType:
    """StableHLO has no scalars: one number is a tensor of rank 0."""
    return TensorType((), element)


def other_axes(rank: int, *taken: Sequence[int]) -> Axes:
    """The axes, in order, that none of the lists names."""
    return tuple(axis for axis in range(rank) if not any(axis in axes for axes in taken))


def format_shape(shape: Sequence[int]) -> str:
    return f"[{', '.join(map(format_size, shape))}]"


def check_axes(axes: Sequence[int], rank: int, at: Location) -> None:
    for axis in axes:
        if not 0 <= axis < rank:
            raise Diagnostic(
                at,
                f"a tensor of rank {rank} has no axis {axis}",
                remedy=f"choose from {list(range(rank))}" if rank else None,
            )
        if axes.count(axis) > 1:
            raise Diagnostic(
                at, f"{list(axes)} names axis {axis} twice", remedy="name each axis at most once"
            )


def check_length(op: Op, field: str, wanted: int, each: str = "axis of the operand") -> None:
    """Check that a list of attributes or operands has one entry for each of something."""
    found = len(getattr(op, field))
    if found != wanted:
        raise Diagnostic(
            op.span(field),
            f"{field} of {op.name} must list {plural(wanted, 'value')}, not {found}",
            remedy=f"give one for each {each}",
        )


def check_same_element(op: Op, values: Sequence[Value]) -> None:
    first = values[0].type.element
    for value in values:
        if value.type.element is not first:
            raise op.error(
                f"{op.name} cannot mix {first} with {value.type.element}",
                cause="StableHLO never converts silently",
                remedy="use stablehlo.convert on one of them",
            )


def check_index_vector(op: Op, field: str, length: int) -> None:
    """Check an operand that holds a shape, or one number for each axis."""
    type_ = getattr(op, field).type
    if type_.shape != (length,) or Kind.of(type_.element) not in Kind.INTEGER:
        raise Diagnostic(
            op.span(field), f"{field} of {op.name} must hold {plural(length, 'integer')}, but is {type_}"
        )


def common_shape(op: Op, shapes: Sequence[Shape], what: str = "operands") -> Shape:
    """The one shape that all of these must have at run time, with every size that any of them knows."""
    merged = shapes[0]
    for shape in shapes[1:]:
        if not shapes_may_agree(merged, shape):
            raise op.error(
                f"the {what} of {op.name} must agree in size, "
                f"but {format_shape(merged)} is not {format_shape(shape)}",
                cause="StableHLO never broadcasts silently",
                remedy="bring them to one shape with stablehlo.broadcast_in_dim, reshape or transpose",
            )
        merged = tuple(b if a == DYNAMIC else a for a, b in zip(merged, shape, strict=True))
    return merged


def check_region(op: Op, region: Region, takes: Sequence[Type], gives: Sequence[Type]) -> None:
    block = single_block(op, region, Return)
    check_types(op, block.arguments, takes, f"the arguments of a region of {op.name}")
    check_types(block.terminator, block.terminator.operands, gives, "the returned values")


def parse_signature(parser: Parser, count: int) -> FunctionType:
    """`(operand types) -> result type`, or the one type that `count` operands and the result share."""
    if parser.peek("("):
        return parser.function_type()
    shared = parser.type()
    return FunctionType((shared,) * count, (shared,))


def signature_of(op: Op) -> FunctionType:
    return FunctionType(tuple(operand.type for operand in op.operands), tuple(op.result_types))


def format_signature(op: Op) -> str:
    """The shortest text that `parse_signature` reads."""
    shared = all(operand.type is op.result.type for operand in op.operands)
    return str(op.result.type if shared else signature_of(op))


def parse_functional_type(parser: Parser, operands: Sequence[Value]) -> Sequence[Type]:
    """Read `: (operand types) -> result types`, and give the result types."""
    parser.expect(":")
    start, signature = parser.position, parser.function_type()
    parser.check_types(operands, signature.inputs, start)
    return signature.results
