"""Ops on quantised tensors, whose integers `q` stand for `(q - zero_point) * scale`."""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import element_of
from irexplorer.frontends.compound import padding, products
from irexplorer.frontends.onnx.files import dtype_of
from irexplorer.frontends.onnx.node import Node
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.frontends.onnx.windows import convolution
from irexplorer.ir import Value


def _spread(node: Node, numbers: Value, x: Value, axis: int, block_size: int = 0) -> Term:
    """Scales or zero points, to be broadcast: one for all of `x`, one for each slice, or one a block."""
    build, shape = node.build, node.shape(x)
    if numbers.type.shape in ((), (1,)):
        return node.term(node.scalar(numbers))
    axis = node.axis(axis, len(shape))
    if block_size > 0:
        node.shape(numbers, len(shape))
        return node.term(
            build.slice_axis(padding.repeat(build, numbers, block_size, axis), axis, 0, shape[axis])
        )
    node.shape(numbers, 1)
    return node.term(build.broadcast(numbers, shape, [axis]))


def _rounded(x: Term, zero_point: Term | None, element: ir.ScalarType) -> Term:
    limits, whole = np.iinfo(element.dtype), x.cast(ir.f32).apply(stablehlo.RoundNearestEven)
    moved = whole if zero_point is None else whole + zero_point.cast(ir.f32)
    return moved.clip(limits.min, limits.max).cast(element)


@translates("QuantizeLinear")
def quantize(
    node: Node,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Term:
    element = element_of(dtype_of(output_dtype) if output_dtype else np.uint8)
    working = element_of(dtype_of(precision)) if precision else scale.type.element
    if not isinstance(element, ir.IntegerType) or element is ir.i1:
        raise Error(f"quantised elements cannot be {element}")
    if isinstance(working, ir.IntegerType):
        working = ir.f64
    quotient = node.term(x).cast(working) / _spread(node, scale, x, axis, block_size).cast(working)
    if zero_point is None:
        return _rounded(quotient, None, element)
    return _rounded(quotient, _spread(node, zero_point, x, axis, block_size), zero_point.type.element)


@translates("DequantizeLinear")
def dequantize(
    node: Node,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Term:
    centred = _centred(node, x, zero_point, axis, block_size).cast(ir.f32)
    result = centred * _spread(node, scale, x, axis, block_size).cast(ir.f32)
    return result.cast(element_of(dtype_of(output_dtype)) if output_dtype else scale.type.element)


def _centred(node: Node, x: Value, zero_point: Value | None, axis: int, block_size: int = 0) -> Term:
    wide = node.term(x).cast(ir.i32)
    return wide if zero_point is None else wide - _spread(node, zero_point, x, axis, block_size).cast(ir.i32)


@translates("DynamicQuantizeLinear")
def quantize_by_range(node: Node, x: Value) -> tuple[Term, Term, Term]:
    """The range is widened to hold 0. If it is nothing but 0, any scale would do."""
    least, greatest = (
        node.term(node.build.reduce(kind, x, range(x.type.rank))).apply(kind, 0)
        for kind in (stablehlo.Minimum, stablehlo.Maximum)
    )
    scale = ((greatest - least) / 255).replaced(greatest.equals(least), 1)
    zero_point = _rounded(0 - least / scale, None, element_of(np.uint8))
    return _rounded(node.term(x) / scale, zero_point, element_of(np.uint8)), scale, zero_point


def _of_matrix(node: Node, numbers: Value, axis: int) -> Term:
    """One number, or one for each row of a left factor (axis -2) or each column of a right one (-1)."""
    if numbers.type.shape == (1,):
        return node.term(node.scalar(numbers))
    return node.term(
        node.build.expand_dims(numbers, [1]) if (numbers.type.rank, axis) == (1, -2) else numbers
    )


@translates("MatMulInteger")
def integer_matmul(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    factors = [
        node.term(x).cast(ir.i32) - (0 if zero is None else _of_matrix(node, zero, axis).cast(ir.i32))
        for x, zero, axis in ((a, a_zero, -2), (b, b_zero, -1))
    ]
    return products.matmul(node.build, factors[0].value, factors[1].value)


@translates("QLinearMatMul")
def quantized_matmul(node: Node, *inputs: Value) -> Term:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    product = node.term(integer_matmul(node, a, b, a_zero, b_zero)).cast(ir.f32)
    factor = _of_matrix(node, a_scale, -2) * _of_matrix(node, b_scale, -1) / _of_matrix(node, scale, -2)
    return _rounded(product * factor.cast(ir.f32), _of_matrix(node, zero, -2), zero.type.element)


@translates("ConvInteger")
def integer_convolution(
    node: Node,
    x: Value,
    kernel: Value,
    x_zero: Value | None = None,
    kernel_zero: Value | None = None,
    **attributes: Any,
) -> Value:
    x, kernel = _centred(node, x, x_zero, 1).value, _centred(node, kernel, kernel_zero, 0).value
    return convolution(node, x, kernel, **attributes)


@translates("QLinearConv")
def quantized_convolution(node: Node, *inputs: Value, **attributes: Any) -> Term:
    x, x_scale, x_zero, kernel, kernel_scale, kernel_zero, scale, zero, *bias = inputs
    x, kernel = _centred(node, x, x_zero, 1).value, _centred(node, kernel, kernel_zero, 0).value
    sums = convolution(node, x, kernel, *bias, **attributes)
    factor = _spread(node, kernel_scale, sums, 1) * node.scalar(x_scale) / node.scalar(scale)
    return _rounded(node.term(sums).cast(ir.f32) * factor, node.term(node.scalar(zero)), zero.type.element)
