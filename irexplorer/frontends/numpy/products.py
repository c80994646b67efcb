"""Matrix products and `einsum`. Each pair of operands becomes one `dot_general`."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import common_shape
from irexplorer.frontends.numpy.array import Tracer
from irexplorer.frontends.numpy.shapes import promoted
from irexplorer.frontends.numpy.table import translates
from irexplorer.ir import Value


@translates(np.matmul)
def _matmul(tracer: Tracer, a: Any, b: Any) -> Value:
    if not (a.ndim and b.ndim):
        raise Error("a scalar cannot be an operand of @", remedy="multiply by it with *")
    if a.ndim == 1 or b.ndim <= 2:
        return _dot(tracer, a, b)
    batch = common_shape(a.shape[:-2], b.shape[:-2])
    lhs, rhs = (tracer.broadcast(each.value, batch + each.shape[-2:]) for each in (a, b))
    return tracer.dot(lhs, rhs, [(len(batch) + 1, len(batch))], [(axis, axis) for axis in range(len(batch))])


@translates(np.dot)
def _dot(tracer: Tracer, a: Any, b: Any) -> Value:
    lhs, rhs = promoted(tracer, [a, b])
    if not (lhs.type.rank and rhs.type.rank):
        return tracer.elementwise(stablehlo.Multiply, lhs, rhs)
    return tracer.dot(lhs, rhs, [(lhs.type.rank - 1, max(rhs.type.rank - 2, 0))])


@translates(np.tensordot)
def _tensordot(tracer: Tracer, a: Any, b: Any, axes: Any = 2) -> Value:
    lhs, rhs = promoted(tracer, [a, b])
    left, right = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = normalize_axis_tuple(left, lhs.type.rank), normalize_axis_tuple(right, rhs.type.rank)
    if len(left) != len(right):
        raise Error("np.tensordot must sum over as many axes of one array as of the other")
    return tracer.dot(lhs, rhs, list(zip(left, right, strict=True)))


@translates(np.inner)
def _inner(tracer: Tracer, a: Any, b: Any) -> Value:
    a, b = tracer.array(a), tracer.array(b)
    return _tensordot(tracer, a, b, (-1, -1)) if a.ndim and b.ndim else _dot(tracer, a, b)


@translates(np.outer)
def _outer(tracer: Tracer, a: Any, b: Any) -> Any:
    return tracer.array(a).reshape(-1, 1) * tracer.array(b).ravel()


class _Term(NamedTuple):
    """An operand of `einsum`, with a different label for each of its axes."""

    value: Value
    labels: Sequence[str]


@translates(np.einsum)
def _einsum(tracer: Tracer, subscripts: Any, *operands: Any, optimize: object = False) -> Any:
    """Multiply from left to right, and sum over each label as soon as nothing later needs it."""
    if not isinstance(subscripts, str):
        raise Error("np.einsum can be traced only with a string", remedy='write np.einsum("ij,jk->ik", a, b)')
    values = promoted(tracer, operands)
    np.einsum(subscripts, *(np.zeros((1,) * each.type.rank) for each in values))  # NumPy checks the string.
    inputs, output = _parse(subscripts, [each.type.rank for each in values])
    sizes = _label_sizes(values, inputs)
    terms = [_distinct(tracer, *each, sizes) for each in zip(values, inputs, strict=True)]
    product, *rest = terms
    while rest:
        factor, *rest = rest
        product = _contract(
            tracer, product, factor, {*output, *(each for term in rest for each in term.labels)}
        )
    product = _sum_all_but(tracer, product, set(output))
    result = tracer.transpose(product.value, [product.labels.index(label) for label in output])
    return tracer.view(operands[0], result) if len(operands) == 1 else result


def _parse(subscripts: str, ranks: Sequence[int]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand and of the result. The axes of `...` are numbered from the last."""

    def spelt_out(term: str, hidden: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(str(axis) for axis in range(-hidden, 0) if dots), *after]

    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    if not arrow:
        right = "..." + "".join(sorted(each for each in string.ascii_letters if left.count(each) == 1))
    return list(map(spelt_out, terms, hidden)), spelt_out(right, max(hidden))


def _label_sizes(values: Sequence[Value], inputs: Sequence[Sequence[str]]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for value, labels in zip(values, inputs, strict=True):
        for label, size in zip(labels, value.type.shape, strict=True):
            known = sizes.get(label, 1)
            if size != known and 1 not in (size, known):
                name = label if label.isalpha() else "..."
                raise Error(f"np.einsum's '{name}' stands for axes of sizes {known} and {size}")
            sizes[label] = known if size == 1 else size
    return sizes


def _distinct(tracer: Tracer, value: Value, labels: list[str], sizes: dict[str, int]) -> _Term:
    """Take the diagonal wherever a label repeats, and stretch axes of size 1."""
    while repeated := next((label for label in labels if labels.count(label) > 1), None):
        first = labels.index(repeated)
        second = labels.index(repeated, first + 1)
        if value.type.shape[first] != value.type.shape[second]:
            raise Error(f"np.einsum's '{repeated}' stands for axes of different sizes in one operand")
        value = tracer.array(value).diagonal(0, first, second).value
        labels = [*(label for axis, label in enumerate(labels) if axis not in (first, second)), repeated]
    return _Term(tracer.broadcast(value, tuple(sizes[label] for label in labels)), labels)


def _sum_all_but(tracer: Tracer, term: _Term, needed: set[str]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
    return _Term(
        tracer.reduce(stablehlo.Add, term.value, axes), [each for each in term.labels if each in needed]
    )


def _contract(tracer: Tracer, left: _Term, right: _Term, needed: set[str]) -> _Term:
    left = _sum_all_but(tracer, left, needed | set(right.labels))
    right = _sum_all_but(tracer, right, needed | set(left.labels))
    shared = {
        each: (left.labels.index(each), right.labels.index(each))
        for each in left.labels
        if each in right.labels
    }
    batch = {label: pair for label, pair in shared.items() if label in needed}
    summed = [pair for label, pair in shared.items() if label not in needed]
    free = [label for label in (*left.labels, *right.labels) if label not in shared]
    return _Term(tracer.dot(left.value, right.value, summed, list(batch.values())), [*batch, *free])
