"""Products, reductions and other loop nests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from irexplorer.dialects import (
    linalg,
    stablehlo,
    vector,
)
from irexplorer.ir import AffineMap, Op, Value
from irexplorer.views.formulas.spelling import (
    OPERATORS,
    Say,
    has_scalar_body,
    is_inlined,
    mnemonic_of,
    plainly,
    reduction_verb,
    spell,
)
from irexplorer.views.notation import (
    ELLIPSIS,
    WIDTH,
    Formula,
    Precedence,
    call,
    infix,
    joined,
    listed,
    number,
    word,
)

_DEEPEST: Final = 8
_LOOP_LETTERS: Final = "ijklmnpqrs"


@spell.register
def _dot(op: stablehlo.DotGeneral, say: Say) -> Formula:
    axes, batch = op.axes, tuple(range(op.rhs.type.rank - 2))
    batched = axes.lhs_batching_dimensions, axes.rhs_batching_dimensions
    contracted = axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions
    if batched == (batch, batch) and contracted == ((op.lhs.type.rank - 1,), (len(batch),)):
        return infix("@", Precedence.PRODUCT, say(op.lhs), say(op.rhs))
    return call("dot_general", map(say, op.operands))


@spell.register
def _reduce(op: stablehlo.Reduce | stablehlo.ReduceWindow, say: Say) -> Formula:
    *steps, _ = op.children()
    verb = (reduction_verb(steps[0]) if len(steps) == 1 else None) or "reduce"
    inputs = map(say, op.operands[: len(op.results)])
    if isinstance(op, stablehlo.ReduceWindow):
        return call(f"window_{verb}", inputs)
    axes = listed(map(number, op.dimensions))
    return call(verb, [*inputs, joined("axis=", axes if len(op.dimensions) == 1 else joined("(", axes, ")"))])


@spell.register
def _reduce_lanes(op: vector.MultiReduction, say: Say) -> Formula:
    lanes = say(op.source)
    kind = op.kind
    if kind == "add":
        return infix("+", Precedence.SUM, say(op.accumulator), call("sum", [lanes]))
    return call("prod" if kind == "mul" else kind[:3], [say(op.accumulator), lanes])


@spell.register
def _loop_nest(op: linalg.Structured, say: Say) -> Formula:
    inputs = [say(value) for value in op.inputs]
    if product := product_of(op, inputs):
        return _accumulated(op.scalar_body.ops[-2], op.outputs[0], product, say)
    if not has_scalar_body(op):
        return plainly(op, inputs)
    if len(op.scalar_body.ops) < _DEEPEST and (whole := _body(op, say, _DEEPEST)).width <= WIDTH:
        return whole
    # The innermost parts are left out until the rest fits.
    best = _body(op, say, depth=1)
    for depth in range(2, _DEEPEST):
        if not best.is_abridged or (deeper := _body(op, say, depth)).width > WIDTH:
            break
        best = deeper
    return best


@spell.register
def _loop_index(op: linalg.LoopIndex, say: Say) -> Formula:
    return word(f"d{op.dim}")


def _body(op: linalg.Structured, say: Say, depth: int) -> Formula:
    """What the body yields, with each of its arguments read as the operand whose element it is."""
    body = op.scalar_body
    operands = dict(zip(body.arguments, op.operands, strict=False))

    def expand(value: Value, depth: int) -> Formula:
        producer = value.producer
        if producer is None or producer.block is not body or is_inlined(producer):
            return say(operands.get(value, value))
        return spell(producer, lambda operand: expand(operand, depth - 1)) if depth > 0 else ELLIPSIS

    def result(value: Value, accumulator: Value) -> Formula:
        last = value.producer
        if value in operands:
            return call(_movement_verb(op.maps[value.index], op.maps[-1]), [expand(value, depth)])
        if last is None or last.block is not body:
            return call("fill", [say(value)])
        if op.reduction_loops and accumulator in last.operands and (verb := reduction_verb(last)):
            terms = [expand(each, depth) for each in last.operands if each is not accumulator]
            return _accumulated(last, operands.get(accumulator, op.outputs[0]), call(verb, terms), say)
        return expand(value, depth)

    return listed(map(result, body.terminator.operands, body.arguments[len(op.inputs) :]))


def _accumulated(combine: Op, start: Value, reduction: Formula, say: Say) -> Formula:
    """A reduction goes on from what its output held. That is worth saying unless it was just filled."""
    producer = start.producer
    if isinstance(producer, linalg.Fill) or start.constant is not None:
        return reduction
    return plainly(combine, [say(start), reduction])


def product_of(op: linalg.Structured, inputs: Sequence[Formula]) -> Formula | None:
    """`a @ b` or an einsum, if the op sums the products of two operands along whole axes."""
    body = op.scalar_body
    steps = [OPERATORS.get(mnemonic_of(step), [""])[0] for step in body.ops[:-1]]
    if steps != ["*", "+"]:
        return None
    loops = [[result.as_dim for result in map_.results] for map_ in op.maps]
    order = list(dict.fromkeys(loop for axes in [loops[-1], *loops] for loop in axes))
    is_simple = len(op.operands) == 3 and None not in order and len(order) <= len(_LOOP_LETTERS)
    if not (is_simple and op.reduction_loops):
        return None
    multiply, add, _ = body.ops
    if {*multiply.operands} != {*body.arguments[:2]} or {*add.operands} != {
        multiply.result,
        body.arguments[2],
    }:
        return None
    left, right, result = ("".join(_LOOP_LETTERS[order.index(loop)] for loop in axes) for axes in loops)
    inner = left[-1:]
    if len(result) >= 2 and (left, right) == (result[:-1] + inner, result[:-2] + inner + result[-1]):
        return infix("@", Precedence.PRODUCT, *inputs)
    return joined("einsum(", word(f'"{left},{right}->{result}"', "irx-literal"), ", ", listed(inputs), ")")


def _movement_verb(source: AffineMap, target: AffineMap) -> str:
    """What a loop nest does that only copies elements."""
    if source == target:
        return "copy"
    if set(source.results) == set(target.results):
        return "transpose"
    return "broadcast" if len(source.dims) < len(target.dims) else "rearrange"
