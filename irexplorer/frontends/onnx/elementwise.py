"""Ops that work element by element."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from irexplorer import ir
from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import element_of, splat_of
from irexplorer.frontends.compound import activations, formulas, indexing
from irexplorer.frontends.onnx.files import dtype_of
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Op, Value

_ONE_OP: dict[str, type[Op]] = {
    "Abs": stablehlo.Abs,
    "Acos": chlo.Acos,
    "Acosh": chlo.Acosh,
    "Add": stablehlo.Add,
    "And": stablehlo.And,
    "Asin": chlo.Asin,
    "Asinh": chlo.Asinh,
    "Atan": chlo.Atan,
    "Atanh": chlo.Atanh,
    "BitwiseAnd": stablehlo.And,
    "BitwiseNot": stablehlo.Not,
    "BitwiseOr": stablehlo.Or,
    "BitwiseXor": stablehlo.Xor,
    "Ceil": stablehlo.Ceil,
    "Cos": stablehlo.Cosine,
    "Cosh": chlo.Cosh,
    "Div": stablehlo.Divide,
    "Exp": stablehlo.Exponential,
    "Expm1": stablehlo.ExponentialMinusOne,
    "Floor": stablehlo.Floor,
    "Log1p": stablehlo.LogPlusOne,
    "Mul": stablehlo.Multiply,
    "Neg": stablehlo.Negate,
    "Not": stablehlo.Not,
    "Or": stablehlo.Or,
    "Round": stablehlo.RoundNearestEven,
    "Sign": stablehlo.Sign,
    "Sin": stablehlo.Sine,
    "Sinh": chlo.Sinh,
    "Sqrt": stablehlo.Sqrt,
    "Sub": stablehlo.Subtract,
    "Tan": stablehlo.Tan,
    "Tanh": stablehlo.Tanh,
    "Where": stablehlo.Select,
    "Xor": stablehlo.Xor,
}
_COMPARISONS = {
    "Equal": Direction.EQ,
    "Greater": Direction.GT,
    "GreaterOrEqual": Direction.GE,
    "Less": Direction.LT,
    "LessOrEqual": Direction.LE,
}
_OF_MANY: dict[str, type[Op]] = {"Max": stablehlo.Maximum, "Min": stablehlo.Minimum, "Sum": stablehlo.Add}
_ACTIVATIONS: dict[str, Callable[..., Value]] = {
    "Erf": activations.erf,
    "HardSwish": activations.hard_swish,
    "Mish": activations.mish,
    "PRelu": activations.leaky_relu,
    "Relu": activations.relu,
    "Sigmoid": activations.sigmoid,
    "Softplus": activations.softplus,
    "Softsign": activations.softsign,
}


@translates(*_ONE_OP)
def one_op(node: Node, x: Value, *others: Value) -> Value | Term:
    if node.kind in ("Abs", "Sign") and Kind.of(x.type.element) is Kind.UNSIGNED:
        return x if node.kind == "Abs" else node.term(x).apply(stablehlo.Minimum, 1)
    return node.build.elementwise(_ONE_OP[node.kind], *_stretched(node, x, *others))


def _stretched(node: Node, *operands: Value) -> Iterator[Value]:
    """A size that the model computes from its data may turn out to be 1, and then repeats to a fixed one."""
    shapes = [node.shape(each) for each in operands]
    for x, shape in zip(operands, shapes, strict=True):
        for axis, size in enumerate(shape, -len(shape)):
            others = [other[axis] for other in shapes if len(other) >= -axis]
            fixed = next((each for each in others if isinstance(each, int) and each != 1), None)
            if fixed is not None and node.is_from_data(size):
                length = node.term(node.tensor(size))
                fits = length.equals(1) | length.equals(fixed)
                node.build.require(fits.value, f"{node.kind} cannot broadcast an axis to {fixed} elements")
                places = node.term(node.build.iota((fixed,), 0)).apply(stablehlo.Minimum, length - 1)
                x = indexing.take(node.build, x, places.value, axis, check=False)
        yield x


@translates(*_COMPARISONS)
def compare(node: Node, x: Value, y: Value) -> Value:
    return node.build.compare(_COMPARISONS[node.kind], *_stretched(node, x, y))


@translates(*_OF_MANY)
def of_many(node: Node, *inputs: Value) -> Value:
    return reduce(lambda x, y: node.build.elementwise(_OF_MANY[node.kind], x, y), inputs)


@translates("Mean")
def mean(node: Node, first: Value, *others: Value) -> Term:
    return node.term(node.build.add_up(first, *others)) / (1 + len(others))


@translates("Reciprocal")
def reciprocal(node: Node, x: Value) -> Term:
    return 1 / node.term(x)


@translates("Mod")
def modulo(node: Node, x: Value, y: Value, *, fmod: int = 0) -> Term:
    """The remainder has the sign of `x` with `fmod`, and otherwise that of `y`."""
    rest, divisor = node.term(x).apply(stablehlo.Remainder, y), node.term(y)
    if fmod or Kind.of(x.type.element) is Kind.UNSIGNED:
        return rest
    rest = rest.replaced(rest.differs(0) & (rest < 0).differs(divisor < 0), rest + divisor)
    if Kind.of(x.type.element) is Kind.FLOAT:
        return rest.replaced(rest.equals(0), divisor.apply(stablehlo.Sign) * 0)
    return rest


@translates("Pow")
def power(node: Node, x: Value, y: Value) -> Term:
    """Layer norms square, and GELUs cube, with this op. A product is far cheaper."""
    base, exponent = node.term(x), None if y.type.rank else splat_of(y)
    if exponent is not None and exponent.item() in (1, 2, 3):
        return math.prod([base] * (int(exponent.item()) - 1), start=base)
    is_float = [Kind.of(each.type.element) is Kind.FLOAT for each in (x, y)]
    common = ir.f64 if is_float == [False, True] else x.type.element
    return base.cast(common).apply(stablehlo.Power, node.term(y).cast(common)).cast(x.type.element)


@translates("BitShift")
def shift(node: Node, x: Value, y: Value, *, direction: str) -> Value:
    is_signed = Kind.of(x.type.element) is Kind.SIGNED
    right = stablehlo.ShiftRightArithmetic if is_signed else stablehlo.ShiftRightLogical
    kind = one_of("direction", direction, {"LEFT": stablehlo.ShiftLeft, "RIGHT": right})
    return node.build.elementwise(kind, x, y)


@translates("IsNaN")
def is_nan(node: Node, x: Value) -> Term:
    return node.term(x).differs(x)


@translates("IsInf")
def is_infinite(node: Node, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Term:
    negative, positive = node.term(x).equals(-math.inf), node.term(x).equals(math.inf)
    return (negative & bool(detect_negative)) | (positive & bool(detect_positive))


@translates("Cast")
def cast(node: Node, x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """The last two attributes concern only floats of 8 bits."""
    return node.build.convert(x, dtype_of(to))


@translates("CastLike")
def cast_like(node: Node, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return node.build.convert(x, like.type.element.dtype)


@translates("BitCast")
def bit_cast(node: Node, x: Value, *, to: int) -> Value:
    dtype = dtype_of(to)
    if dtype.itemsize != x.type.element.dtype.itemsize:
        raise Error(f"the elements of a {x.type} are not as wide as {dtype}")
    if dtype.kind == "b" or x.type.element is ir.i1:  # ONNX keeps a boolean in a byte.
        return node.build.convert(x, dtype)
    return node.build(stablehlo.BitcastConvert(operand=x, result=x.type.with_element(element_of(dtype))))


@translates("Clip")
def clip(node: Node, x: Value, min: Any = None, max: Any = None) -> Value:
    return activations.clip(node.build, x, min, max)


@translates("Dropout")
def dropout(
    node: Node, x: Value, ratio: Any = None, training_mode: Value | None = None, *, seed: int = 0
) -> tuple[Value, Value]:
    if training_mode is not None:
        keeps_all = node.term(training_mode).equals(False)
        if ratio is not None:
            keeps_all |= node.term(ratio).equals(0)
        message = "Dropout drops nothing here, so it cannot run in training mode"
        if (known := node.known(keeps_all.value)) is None:
            node.build.require(keeps_all.value, message)
        elif not known.all():
            raise Error(message, remedy="export the model after model.eval()")
    return x, node.build.full(node.shape(x), 1, ir.i1 if node.version >= 10 else x.type.element)


@translates(*_ACTIVATIONS)
def activation(node: Node, *inputs: Value) -> Value:
    return _ACTIVATIONS[node.kind](node.build, *inputs)


@translates("LeakyRelu")
def leaky_relu(node: Node, x: Value, *, alpha: float = 0.01) -> Value:
    return activations.leaky_relu(node.build, x, alpha)


@translates("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value, *, alpha: float = 1.0) -> Term:
    return node.term(x).where(node.term(x) > alpha, 0)


@translates("Elu")
def elu(node: Node, x: Value, *, alpha: float = 1.0) -> Value:
    return activations.elu(node.build, x, alpha)


@translates("Selu")
def selu(
    node: Node, x: Value, *, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805
) -> Value:
    return activations.elu(node.build, x, alpha, gamma)


@translates("Celu")
def celu(node: Node, x: Value, *, alpha: float = 1.0) -> Value:
    return activations.celu(node.build, x, alpha)


@translates("Gelu")
def gelu(node: Node, x: Value, *, approximate: str = "none") -> Value | Term:
    """For a negative `x`, `1 + erf` would lose more digits than ONNX's tests allow."""
    if one_of("approximate", approximate, {"none": False, "tanh": True}):
        return activations.gelu(node.build, x, approximate=True)
    wide = node.term(formulas.widened(node.build, x))
    return (wide * 0.5 * (wide * -math.sqrt(0.5)).apply(chlo.Erfc)).cast(x.type.element)


@translates("HardSigmoid")
def hard_sigmoid(node: Node, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return activations.hard_sigmoid(node.build, x, alpha, beta)


@translates("Shrink")
def shrink(node: Node, x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    return activations.shrink(node.build, x, lambd, bias)
