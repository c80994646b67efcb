"""Matrix products and `einsum`. Each pair of operands becomes one `dot_general`."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound import indexing
from irexplorer.frontends.sizes import Size
from irexplorer.ir import Value


def matmul(build: FunctionBuilder, a: Value, b: Value) -> Value:
    """`a @ b`. The last two axes are matrices, the others broadcast, and an operand may be a vector."""
    left, right = build.shape(a), build.shape(b)
    if not (left and right):
        raise Error("a scalar cannot be an operand of @", remedy="multiply by it with *")
    if len(left) >= len(right) > 2 and set(right[:-2]) == {1}:  # One matrix serves the whole batch.
        return matmul(build, a, build.reshape(b, right[-2:]))
    if len(left) == 1 or len(right) <= 2:
        return build.dot(a, b, [(len(left) - 1, max(len(right) - 2, 0))])
    batch = build.common_shape(left[:-2], right[:-2])
    a, b = build.broadcast(a, batch + left[-2:]), build.broadcast(b, batch + right[-2:])
    return build.dot(a, b, [(len(batch) + 1, len(batch))], [(axis, axis) for axis in range(len(batch))])


class _Term(NamedTuple):
    """An operand of `einsum`, with a different label for each of its axes."""

    value: Value
    labels: Sequence[str]


def einsum(build: FunctionBuilder, subscripts: str, operands: Sequence[Value]) -> Value:
    """Multiply from left to right, and sum over each label as soon as nothing later needs it."""
    inputs, output = _parse(subscripts, [each.type.rank for each in operands])
    sizes = _label_sizes(build, operands, inputs)
    product, *rest = [_distinct(build, *each, sizes) for each in zip(operands, inputs, strict=True)]
    while rest:
        factor, *rest = rest
        needed = {*output, *(each for term in rest for each in term.labels)}
        product = _contract(build, product, factor, needed)
    product = _sum_all_but(build, product, set(output))
    return build.transpose(product.value, [product.labels.index(label) for label in output])


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. The axes of `...` are numbered from the last."""

    def spelt_out(term: str, hidden: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(str(axis) for axis in range(-hidden, 0) if dots), *after]

    try:
        np.einsum(subscripts, *(np.zeros((1,) * rank) for rank in ranks))  # NumPy checks the string.
    except ValueError as error:
        raise Error(f"{subscripts!r} is no einsum of operands of ranks {ranks}", cause=str(error)) from None
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(each for each in string.ascii_letters if left.count(each) == 1))
    return list(map(spelt_out, terms, hidden)), spelt_out(right, max(hidden))


def _label_sizes(
    build: FunctionBuilder, operands: Sequence[Value], inputs: Sequence[Sequence[str]]
) -> dict[str, Size]:
    sizes: dict[str, Size] = {}
    for operand, labels in zip(operands, inputs, strict=True):
        for label, size in zip(labels, build.shape(operand), strict=True):
            known = sizes.get(label, 1)
            sizes[label] = size if known == 1 else known if size == 1 else _agreed(build, label, known, size)
    return sizes


def _agreed(build: FunctionBuilder, label: str, one: Size, other: Size) -> Size:
    name = label if label.isalpha() else "..."
    if isinstance(one, int) and isinstance(other, int) and one != other:
        raise Error(f"einsum's '{name}' stands for axes of sizes {one} and {other}")
    return build.same_size(one, other, f"the sizes that einsum's '{name}' stands for")


def _distinct(build: FunctionBuilder, value: Value, labels: list[str], sizes: dict[str, Size]) -> _Term:
    """Take the diagonal wherever a label repeats, and stretch axes of size 1."""
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        first = labels.index(repeated)
        second = labels.index(repeated, first + 1)
        _agreed(build, repeated, build.shape(value)[first], build.shape(value)[second])
        value = indexing.diagonal(build, value, 0, first, second)
        labels = [*(label for axis, label in enumerate(labels) if axis not in (first, second)), repeated]
    return _Term(build.broadcast(value, tuple(sizes[label] for label in labels)), labels)


def _sum_all_but(build: FunctionBuilder, term: _Term, needed: set[str]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
    return _Term(
        build.reduce(stablehlo.Add, term.value, axes), [each for each in term.labels if each in needed]
    )


def _contract(build: FunctionBuilder, left: _Term, right: _Term, needed: set[str]) -> _Term:
    left = _sum_all_but(build, left, needed | set(right.labels))
    right = _sum_all_but(build, right, needed | set(left.labels))
    shared = {
        each: (left.labels.index(each), right.labels.index(each))
        for each in left.labels
        if each in right.labels
    }
    batch = {label: pair for label, pair in shared.items() if label in needed}
    summed = [pair for label, pair in shared.items() if label not in needed]
    free = [label for label in (*left.labels, *right.labels) if label not in shared]
    return _Term(build.dot(left.value, right.value, summed, list(batch.values())), [*batch, *free])
