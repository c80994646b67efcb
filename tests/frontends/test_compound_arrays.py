"""The functions that front ends share for sorting, scans, padding, indexing, products and statistics."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects.stablehlo import Add, Maximum
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound import indexing, padding, products, scans, sorting, statistics
from irexplorer.frontends.sizes import symbol

X = np.array([[3, -np.nan, -0.0, 0, 3], [1, 5, -np.inf, 5, 2], [4, 4, 1, 2, 0]], np.float32)
Y = np.arange(15, dtype=np.float32).reshape(3, 5) % 4
I = np.array([[1, -1], [0, 0], [2, 1]], np.int32)  # noqa: E741
ROWS = np.arange(3)[:, None]


def added_at(key, updates):
    total = Y.copy()
    np.add.at(total, key, updates)
    return total


CASES = {
    "argsort": (lambda b, x, y, i: sorting.argsort(b, x, -1), np.argsort(X, stable=True)),
    "descending": (
        lambda b, x, y, i: sorting.argsort(b, x, 1, descending=True),
        [[1, 0, 4, 2, 3], [1, 3, 4, 0, 2], [0, 1, 3, 2, 4]],
    ),
    "largest": (lambda b, x, y, i: sorting.top_k(b, x, 2)[1], [[1, 0], [1, 3], [0, 1]]),
    "smallest": (lambda b, x, y, i: sorting.top_k(b, x, 2, 0, largest=False)[0], np.sort(X, 0)[:2]),
    "last argmax": (lambda b, x, y, i: sorting.argmax(b, x, 1, last=True), [1, 3, 1]),
    "search": (
        lambda b, x, y, i: sorting.search_sorted(b, sorting.sort(b, x, 1), y, right=True),
        [np.searchsorted(row, each, "right") for row, each in zip(np.sort(X), Y, strict=True)],
    ),
    "cumsum": (lambda b, x, y, i: scans.cumulative(b, Add, y, 0), Y.cumsum(0)),
    "cummax": (lambda b, x, y, i: scans.cumulative(b, Maximum, x, 1), np.maximum.accumulate(X, 1)),
    "sums after": (
        lambda b, x, y, i: scans.cumulative(b, Add, y, 1, exclusive=True, reverse=True),
        Y.sum(1, keepdims=True) - Y.cumsum(1),
    ),
    **{
        mode: (
            lambda b, x, y, i, mode=mode: padding.pad(b, y, [(7, 1), (-1, 2)], mode),
            np.pad(Y[:, 1:], [(7, 1), (0, 2)], mode),
        )
        for mode in padding.MODES
    },
    "tile": (lambda b, x, y, i: padding.tile(b, y, [2, 3]), np.tile(Y, [2, 3])),
    "repeat": (lambda b, x, y, i: padding.repeat(b, y, 2, 0), Y.repeat(2, 0)),
    "roll": (lambda b, x, y, i: padding.roll(b, y, -7, 1), np.roll(Y, -7, 1)),
    "triangle": (lambda b, x, y, i: padding.triangle(b, y, 1, upper=False), np.tril(Y, 1)),
    "take": (lambda b, x, y, i: indexing.take(b, y, i, 0), Y[I]),
    "take along": (lambda b, x, y, i: indexing.take_along_axis(b, y, i, 0), Y[I, [0, 1]]),
    "put along": (
        lambda b, x, y, i: indexing.put_along_axis(b, y, i, y, 1, Add),
        added_at((ROWS, I), Y[:, :2]),
    ),
    "mask": (
        lambda b, x, y, i: indexing.index_put(b, y, [b.convert(y, bool)], b.scalar(2, y), Add),
        added_at(Y != 0, 2),
    ),
    "gather_nd": (lambda b, x, y, i: indexing.gather_nd(b, y, b.expand_dims(i, [2]), 1), Y[ROWS, I]),
    "scatter_nd": (
        lambda b, x, y, i: indexing.scatter_nd(b, y, b.reshape(i, (-1, 1)), b.scalar(1, y), Add),
        added_at(I, 1),
    ),
    "one_hot": (lambda b, x, y, i: indexing.one_hot(b, i, 2), I[..., None] == [0, 1]),
    "diagonal": (lambda b, x, y, i: indexing.diagonal(b, y, -1, 1, 0), Y.diagonal(-1, 1, 0)),
    "matmul": (
        lambda b, x, y, i: products.matmul(b, b.transpose(y, [1, 0]), b.expand_dims(y, [0])),
        [Y.T @ Y],
    ),
    "einsum": (lambda b, x, y, i: products.einsum(b, "ik,jk->ji", [y, y]), Y @ Y.T),
    "variance": (lambda b, x, y, i: statistics.variance(b, y, [0], correction=1), Y.var(0, ddof=1)),
    "norm": (lambda b, x, y, i: statistics.norm(b, y, 3, [-1]), np.linalg.norm(Y, 3, -1)),
    "log_sum_exp": (lambda b, x, y, i: statistics.log_sum_exp(b, y, None), np.log(np.exp(Y).sum())),
}


def run(functions, is_dynamic, indices=I):
    build = FunctionBuilder()
    rows, columns = (symbol("rows"), symbol("columns")) if is_dynamic else X.shape
    x, y = (build.argument(name, (rows, columns), np.float32) for name in "xy")
    i = build.argument("i", (rows, 2), np.int32)
    module = build.finish([function(build, x, y, i) for function in functions])
    return ix.compile(ir.format_ir(module), target="interpreter")(X, Y, indices)


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_results(is_dynamic):
    results = run([function for function, _ in CASES.values()], is_dynamic)
    for found, (name, (_, expected)) in zip(results, CASES.items(), strict=True):
        assert found.shape == np.shape(expected), name
        np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=name)


def test_an_index_out_of_bounds_is_an_error():
    with pytest.raises(ix.Error, match="out of bounds for an axis of size 3"):
        run([CASES["take"][0]], False, I + 1)
