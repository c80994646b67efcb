"""Matrix products, attention, and distances between rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.frontends.compound import indexing, normalizing, products, sorting, statistics
from irexplorer.frontends.torch.building import AtenBuilder, Operand
from irexplorer.frontends.torch.table import Unsupported, translates
from irexplorer.ir import Value


@translates("matmul mm.default bmm.default mv dot")
def _matmul(build: AtenBuilder, x: Value, y: Value) -> Value:
    return products.matmul(build, build.as_result(x), build.as_result(y))


@translates("linear")
def linear(build: AtenBuilder, x: Value, weight: Value, bias: Value | None) -> Value:
    x, weight = build.as_result(x), build.as_result(weight)
    product = build.dot(x, weight, [(x.type.rank - 1, weight.type.rank - 1)])
    return build.apply(stablehlo.Add, product, bias) if bias else product


@translates("addmm.default baddbmm.default addmv")
def _add_product(
    build: AtenBuilder, addend: Value, x: Value, y: Value, beta: Operand = 1, alpha: Operand = 1
) -> Value:
    product = build.scaled(_matmul(build, x, y), alpha)
    # With a factor of 0 the addend is not read, so its NaNs do not spread.
    return product if beta == 0 else build.apply(stablehlo.Add, product, build.scaled(addend, beta))


@translates("addbmm")
def _add_products(
    build: AtenBuilder, addend: Value, x: Value, y: Value, beta: Operand = 1, alpha: Operand = 1
) -> Value:
    product = build.scaled(build.dot(x, y, [(0, 0), (2, 1)]), alpha)
    return product if beta == 0 else build.apply(stablehlo.Add, product, build.scaled(addend, beta))


@translates("_grouped_mm transformers.grouped_mm_fallback")
def _grouped_product(
    build: AtenBuilder, x: Value, weights: Value, ends: Value | None, bias: Value | None = None, *_: object
) -> Value:
    """Runs of rows, each times its own matrix, as in a mixture of experts."""
    if ends is None or bias or (x.type.rank, weights.type.rank) != (2, 3):
        raise Unsupported("other than of runs of rows")
    groups = sorting.search_sorted(
        build, build.cast(ends, ir.i64), build.iota(build.shape(x)[:1], 0), right=True
    )
    chosen = build.expand_dims(indexing.one_hot(build, groups, build.shape(weights)[0]), [2])
    return build.reduce(stablehlo.Add, build.where(chosen, build.dot(x, weights, [(1, 1)]), 0), [1])


@translates("einsum")
def _einsum(build: AtenBuilder, subscripts: str, operands: Sequence[Value], **_: object) -> Value:
    inputs, arrow, output = subscripts.partition("->")
    if arrow and "..." in inputs and "..." not in output:
        raise Unsupported("that sums over an ellipsis")
    return products.einsum(build, subscripts, [build.as_result(each) for each in operands])


@translates("scaled_dot_product_attention")
def _attention(
    build: AtenBuilder,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None,
    dropout: float,
    causal: bool,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Value:
    if dropout:
        raise Unsupported("with dropout", remedy="call model.eval() first")
    return normalizing.attention(build, query, key, value, mask, scale=scale, causal=causal)


@translates("_cdist_forward")
def _distances(build: AtenBuilder, x: Value, y: Value, order: float, *_: object) -> Value:
    x, y = build.expand_dims(x, [x.type.rank - 1]), build.expand_dims(y, [y.type.rank - 2])
    return statistics.norm(build, build.apply(stablehlo.Subtract, x, y), order, [-1])


@translates("_pdist_forward")
def _distances_within(build: AtenBuilder, x: Value, order: float) -> Value:
    if not isinstance(count := build.shape(x)[0], int):
        raise Unsupported("of a dynamic number of rows", remedy="use torch.cdist(x, x)")
    pairs = (
        indexing.take(build, x, build.constant(rows), 0, check=False) for rows in np.triu_indices(count, 1)
    )
    return statistics.norm(build, build.apply(stablehlo.Subtract, *pairs), order, [-1])


@translates("_scaled_dot_product_flash_attention_for_cpu")
def _fused_attention(
    build: AtenBuilder,
    query: Value,
    key: Value,
    value: Value,
    dropout: float,
    causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Value | None]:
    return [_attention(build, query, key, value, attn_mask, dropout, causal, scale), None]
