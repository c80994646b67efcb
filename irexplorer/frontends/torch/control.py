"""Ops that take graphs. The walker gives each graph as a function from values to values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.compound import control, indexing
from irexplorer.frontends.torch.building import AtenBuilder, Operand, element_for
from irexplorer.frontends.torch.table import translates
from irexplorer.ir import Value

Graph = Callable[..., Any]


def _truth(build: AtenBuilder, condition: Operand) -> Value:
    return build.reshape(build.tensor(condition, ir.i1), ())


def _tensors(build: AtenBuilder, values: Sequence[Operand]) -> list[Value]:
    return [each if isinstance(each, Value) else build.tensor(each, ir.i64) for each in values]


def _like(build: AtenBuilder, values: Sequence[Value], originals: Sequence[Operand]) -> list[Operand]:
    """Regions carry only tensors, so a Python integer has to be made a size again."""
    pairs = zip(values, originals, strict=True)
    return [value if isinstance(original, Value) else build.size_from(value) for value, original in pairs]


@translates("higher_order.cond")
def _cond(
    build: AtenBuilder, condition: Operand, if_true: Graph, if_false: Graph, operands: Sequence[Operand]
) -> list[Value]:
    def branch(graph: Graph) -> Callable[[], list[Value]]:
        def results() -> list[Value]:
            with build.symbols.scope():
                return _tensors(build, graph(*operands))

        return results

    return control.branch(build, _truth(build, condition), branch(if_true), branch(if_false))


@translates("higher_order.while_loop")
def _while_loop(
    build: AtenBuilder, condition: Graph, body: Graph, initial: Sequence[Operand], others: Sequence[Operand]
) -> list[Operand]:
    def goes_on(*carried: Value) -> Value:
        with build.symbols.scope():
            answer = condition(*_like(build, carried, initial), *others)
            return _truth(build, answer[0] if isinstance(answer, Sequence) else answer)

    def trip(*carried: Value) -> list[Value]:
        with build.symbols.scope():
            return _tensors(build, body(*_like(build, carried, initial), *others))

    return _like(build, control.loop(build, _tensors(build, initial), goes_on, trip), initial)


@translates("higher_order.scan")
def _scan(
    build: AtenBuilder,
    body: Graph,
    initial: Sequence[Value],
    rows: Sequence[Value],
    others: Sequence[Operand],
) -> list[Value]:
    stacks = [
        build.full(build.symbols.shape(each), 0, element_for(each.dtype))
        for each in build.all_expected[len(initial) :]
    ]
    return scan(build, lambda *values: body(*values, *others), initial, rows, stacks)


def scan(
    build: AtenBuilder, body: Graph, initial: Sequence[Value], rows: Sequence[Value], stacks: Sequence[Value]
) -> list[Value]:
    """A loop over the first axis of `rows`. It carries a counter, `initial`, and the stacks that it fills."""
    kept = len(initial)

    def trip(step: Value, *carried: Value) -> list[Value]:
        current = [indexing.take(build, each, step, 0, check=False) for each in rows]
        with build.symbols.scope():
            results = body(*carried[:kept], *current)
        pairs = zip(carried[kept:], results[kept:], strict=True)
        filled = [_with_row(build, stack, step, row) for stack, row in pairs]
        return [build.apply(stablehlo.Add, step, 1), *results[:kept], *filled]

    def goes_on(step: Value, *_: Value) -> Value:
        return build.test(step, Direction.LT, build.shape(rows[0])[0])

    return control.loop(build, [build.full((), 0, ir.i64), *initial, *stacks], goes_on, trip)[1:]


def _with_row(build: AtenBuilder, stack: Value, place: Value, row: Value) -> Value:
    corner = [place, *[build.full((), 0, ir.i64)] * row.type.rank]
    return build(stablehlo.DynamicUpdateSlice(stack, build.expand_dims(row, [0]), corner))


@translates("higher_order.map_impl")
def _map(build: AtenBuilder, body: Graph, rows: Sequence[Value], others: Sequence[Operand]) -> list[Value]:
    return _scan(build, body, [], rows, others)


@translates("higher_order.wrap_with_set_grad_enabled")
def _with_gradients(build: AtenBuilder, enabled: bool, body: Graph, *operands: Operand) -> Any:
    return body(*operands)


@translates("higher_order.wrap_with_autocast")
def _with_autocast(
    build: AtenBuilder,
    device: str,
    dtype: object,
    enabled: bool,
    cached: object,
    body: Graph,
    *operands: Operand,
) -> Any:
    """Each op inside has the dtype that autocast gave its result, and converts its operands to that."""
    return body(*operands)
