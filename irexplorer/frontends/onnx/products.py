"""Matrix products."""

from __future__ import annotations

from irexplorer import ir
from irexplorer.dialects.stablehlo import Kind
from irexplorer.errors import Error
from irexplorer.frontends.compound import products
from irexplorer.frontends.onnx.node import Node
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Value


@translates("MatMul")
def matmul(node: Node, a: Value, b: Value) -> Value:
    return products.matmul(node.build, a, b)


@translates("Gemm")
def gemm(
    node: Node,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    trans_a: int = 0,
    trans_b: int = 0,
) -> Term:
    node.shape(b, 2)
    summed = node.axis(-2 if trans_a and a.type.rank > 1 else -1, a.type.rank)
    product = node.build.dot(a, b, [(summed, 1 if trans_b else 0)])
    result = _scaled(node.term(product), alpha)
    if c is not None and beta:
        if c.type.rank > product.type.rank:
            raise Error(f"a {c.type} cannot be added to the product, a {product.type}")
        result += _scaled(node.term(node.build.broadcast(c, node.shape(product))), beta)
    return result.cast(a.type.element)


def _scaled(x: Term, factor: float) -> Term:
    if factor == 1:
        return x
    element = x.value.type.element
    return x * factor if Kind.of(element) is Kind.FLOAT else (x.cast(ir.f64) * factor).cast(element)


@translates("Einsum")
def einsum(node: Node, *operands: Value, equation: str) -> Value:
    return products.einsum(node.build, equation.replace(" ", ""), operands)
