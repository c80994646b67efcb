"""Ops that combine, rank or accumulate the elements along axes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.frontends.compound import control, scans, sorting, statistics
from irexplorer.frontends.onnx.node import Integers, Node
from irexplorer.frontends.onnx.shapes import chosen_axes, lengths, without_axes
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Op, Value

Reduction = Callable[[Term, Sequence[int]], Term]


def _by(kind: type[Op]) -> Reduction:
    return lambda x, axes: x.like(x.build.reduce(kind, x.value, axes))


_sum = _by(stablehlo.Add)


def _in_floats(reduction: Callable[..., Value], *options: float) -> Reduction:
    def reduce(x: Term, axes: Sequence[int]) -> Term:
        element = x.value.type.element
        floats = x if Kind.of(element) is Kind.FLOAT else x.cast(ir.f64)
        return x.like(reduction(x.build, floats.value, *options, axes)).cast(element)

    return reduce


_REDUCTIONS: dict[str, Reduction] = {
    "ReduceL1": lambda x, axes: _sum(x.replaced(x < 0, 0 - x), axes),
    "ReduceL2": _in_floats(statistics.norm, 2),
    "ReduceLogSum": lambda x, axes: _sum(x, axes).apply(stablehlo.Log),
    "ReduceLogSumExp": _in_floats(statistics.log_sum_exp),
    "ReduceMax": _by(stablehlo.Maximum),
    "ReduceMean": _in_floats(statistics.mean),
    "ReduceMin": _by(stablehlo.Minimum),
    "ReduceProd": _by(stablehlo.Multiply),
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(x * x, axes),
}


@translates(*_REDUCTIONS)
def reduce(
    node: Node, x: Value, axes: Integers | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Value:
    if isinstance(axes, Value) and not node.is_known(axes) and axes.type.is_static:
        return _reduce_open_axes(node, x, axes, keepdims)
    named = sorted(node.axes(() if axes is None else axes, x.type.rank))
    if not named and not noop_with_empty_axes:
        named = list(range(x.type.rank))
    result = _REDUCTIONS[node.kind](node.term(x), named).value
    result = node.build.expand_dims(result, named) if keepdims else result
    if node.kind == "ReduceSum" and named and isinstance(x.producer, stablehlo.Exponential):
        node.exponential_sums[result] = x.producer.operands[0], named
    return result


def _reduce_open_axes(node: Node, x: Value, axes: Value, keepdims: int) -> Value:
    """Each axis becomes two, (n, 1) or else (1, n) if it is chosen, and every second one is reduced."""
    shape, chosen = node.shape(x), chosen_axes(node, axes, x.type.rank)
    sizes = node.term(node.tensor(shape))
    kept, gone = (lengths(node, each.value) for each in (sizes.replaced(chosen, 1), sizes.where(chosen, 1)))
    doubled = node.build.reshape(x, [size for pair in zip(kept, gone, strict=True) for size in pair])
    result = _REDUCTIONS[node.kind](node.term(doubled), range(1, 2 * len(shape), 2)).value
    return (
        result if keepdims else node.build.reshape(result, without_axes(node, shape, chosen, axes.type.size))
    )


@translates("ArgMax", "ArgMin")
def place_of_extreme(
    node: Node, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    find = sorting.argmax if node.kind == "ArgMax" else sorting.argmin
    return find(
        node.build, x, node.axis(axis, x.type.rank), keepdims=bool(keepdims), last=bool(select_last_index)
    )


@translates("TopK")
def top_k(
    node: Node, x: Value, k: Value | int, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Value, Value]:
    [count] = lengths(node, node.build.reshape(k, (1,)) if isinstance(k, Value) else [k])
    values, places = sorting.top_k(node.build, x, count, node.axis(axis, x.type.rank), largest=bool(largest))
    return values, places


@translates("CumSum", "CumProd")
def accumulate(node: Node, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    build, shape = node.build, node.shape(x)
    kind = stablehlo.Add if node.kind == "CumSum" else stablehlo.Multiply

    def along(x: Value, axis: int) -> Value:
        return scans.cumulative(build, kind, x, axis, exclusive=bool(exclusive), reverse=bool(reverse))

    if node.is_known(axis):
        return along(x, node.axis(node.number(axis, "axis"), len(shape)))
    chosen = chosen_axes(node, node.scalar(axis), len(shape)).value

    def if_chosen(x: Value, axis: int) -> Value:
        is_chosen = build.slice(chosen, [range(axis, axis + 1)])
        return control.branch(build, is_chosen, lambda: [along(x, axis)], lambda: [x])[0]

    return functools.reduce(if_chosen, range(len(shape)), x)
