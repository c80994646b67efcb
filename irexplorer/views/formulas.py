"""Say what an op computes, in something close to NumPy: `max(%0 + %bias, 0)` for a whole `linalg.generic`.

Values keep the names that they have in the text, and constants are written out where they are used.
An op with no spelling of its own here reads as a call, so a new op needs no entry.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import singledispatch
from typing import Any, Final

from irexplorer.dialects import affine, arith, linalg, memref, scf, stablehlo, tensor, vector
from irexplorer.dialects.interfaces import Index, Yielding
from irexplorer.dialects.slices import Sliced, known, mix
from irexplorer.ir import AffineMap, Constant, Op, SymbolRef, TypedAttr, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.views.highlight import shorten
from irexplorer.views.notation import (
    ELLIPSIS,
    LONGEST_NAME,
    WIDTH,
    Formula,
    Precedence,
    bracketed,
    call,
    infix,
    joined,
    listed,
    literal,
    number,
    subscript,
    symbol,
    word,
)

_DEEPEST: Final = 8
_LOOP_LETTERS: Final = "ijklmnpqrs"


def _by_name(table: Mapping[Any, str]) -> dict[str, Any]:
    return {name: meaning for meaning, names in table.items() for name in names.split()}


# These go by an op's name without its dialect, which several dialects share.
_OPERATORS: Final = _by_name(
    {
        ("+", Precedence.SUM): "add addf addi",
        ("-", Precedence.SUM): "subtract sub subf subi",
        ("*", Precedence.PRODUCT): "multiply mul mulf muli",
        ("/", Precedence.PRODUCT): "divide div divf divsi divui",
        ("&", Precedence.LOOSE): "and andi",
        ("|", Precedence.LOOSE): "or ori",
        ("^", Precedence.LOOSE): "xor xori",
        ("<<", Precedence.LOOSE): "shift_left shli",
        (">>", Precedence.LOOSE): "shrsi shrui",
    }
)
_FUNCTIONS: Final = _by_name(
    {
        "max": "max maximum maximumf maxnumf maxsi maxui",
        "min": "min minimum minimumf minnumf minsi minui",
        "abs": "absf absi",
        "exp": "exponential",
        "pow": "power powf",
        "where": "select",
        "cast": "index_cast index_castui",
        "broadcast": "broadcast_in_dim",
        "reshape": "collapse_shape expand_shape",
    }
)
_COMPARISONS: Final = _by_name(
    {
        "==": "EQ eq oeq",
        "!=": "NE ne une",
        "<": "LT slt ult olt",
        "<=": "LE sle ule ole",
        ">": "GT sgt ugt ogt",
        ">=": "GE sge uge oge",
    }
)
_REDUCTIONS: Final = {"+": "sum", "*": "prod", "max": "max", "min": "min", "&": "all", "|": "any"}

Say = Callable[[Value], Formula]
"""Gives the formula that stands for an operand."""


def formula(op: Op, names: Mapping[Value, str]) -> Formula:
    """The right-hand side of `%result = …`."""

    def say(value: Value) -> Formula:
        producer = value.producer
        if producer and is_inlined(producer) and not _is_named_array(producer):
            return _spell(producer, say)
        return name_of(value, names)

    return _spell(op, say)


def name_of(value: Value, names: Mapping[Value, str]) -> Formula:
    return word(shorten(names.get(value, "%?"), LONGEST_NAME), "irx-value")


def is_inlined(op: Op) -> bool:
    """Whether the op is written inside its users. One constant shared by many would tangle a graph."""
    is_leaf = Constant in op.traits or (isinstance(op, tensor.Empty) and not op.operands)
    return is_leaf and bool(op.result.users)


def _is_named_array(op: Op) -> bool:
    """For weights, the name that the user gave says more than `[…]` does."""
    elements = op.attributes.get("value")
    name = op.result.name or ""
    return (
        isinstance(elements, DenseElements)
        and elements.splat is None
        and name[:1].isalpha()
        and not name.startswith("cst")
    )


def has_scalar_body(op: Op) -> bool:
    """Whether the op's region says what happens to one element, so that a formula can stand for it."""
    is_candidate = isinstance(op, linalg.Structured | stablehlo.Reduce | stablehlo.ReduceWindow)
    return is_candidate and bool(op.regions) and not any(inner.regions for inner in op.children())


@singledispatch
def _spell(op: Op, say: Say) -> Formula:
    if Constant in op.traits and isinstance(value := op.attributes["value"], TypedAttr):
        return literal(value)
    return _plainly(op, [say(value) for value in op.operands])


def _plainly(op: Op, operands: Sequence[Formula]) -> Formula:
    mnemonic = _mnemonic(op)
    if mnemonic in _OPERATORS and len(operands) == 2:
        sign, precedence = _OPERATORS[mnemonic]
        return infix(sign, precedence, *operands)
    name = word(_FUNCTIONS.get(mnemonic, mnemonic if op.regions else mnemonic.rpartition(".")[2]))
    attributes = (
        each for value in op.attributes.values() for each in (value if type(value) is tuple else [value])
    )
    if reference := next((each for each in attributes if isinstance(each, SymbolRef)), None):
        name = joined(name, " ", symbol(reference))
    return call(name, operands) if operands else name


def _mnemonic(op: Op) -> str:
    return op.name.partition(".")[2]


@_spell.register
def _negation(op: arith.NegF | stablehlo.Negate, say: Say) -> Formula:
    return joined("-", bracketed(say(op.operands[0]), Precedence.ATOM), precedence=Precedence.PRODUCT)


@_spell.register
def _comparison(op: arith.CmpI | arith.CmpF | stablehlo.Compare, say: Say) -> Formula:
    predicate = (op.direction if isinstance(op, stablehlo.Compare) else op.predicate).value
    if predicate not in _COMPARISONS:
        return call(predicate, map(say, op.operands))
    return infix(_COMPARISONS[predicate], Precedence.LOOSE, *map(say, op.operands))


@_spell.register
def _affine(op: affine.Apply | affine.Min | affine.Max, say: Say) -> Formula:
    def piece(text: str) -> Formula:
        if re.fullmatch(r"[ds]\d+", text):
            return say(op.arguments[int(text[1:]) + (op.map.dim_count if text[0] == "s" else 0)])
        return number(int(text)) if text.isdigit() else word(text.replace("floordiv", "//"))

    pieces = [re.split(r"\b([ds]?\d+)\b", str(result)) for result in op.map.results]
    results = [joined(*map(piece, each), precedence=Precedence.SUM) for each in pieces]
    return results[0] if isinstance(op, affine.Apply) else call(_mnemonic(op), results)


# Reading and writing parts of an array.


@_spell.register
def _read(op: tensor.Extract | memref.Load | vector.TransferRead, say: Say) -> Formula:
    return subscript(say(op.source), [say(index) for index in op.indices])


@_spell.register
def _write(op: tensor.Insert | memref.Store | vector.TransferWrite, say: Say) -> Formula:
    return _assignment(op, subscript(say(op.dest), [say(index) for index in op.indices]), say)


@_spell.register
def _read_slice(op: tensor.ExtractSlice | memref.SubView, say: Say) -> Formula:
    return subscript(say(op.source), _ranges(op, say))


@_spell.register
def _write_slice(op: tensor.InsertSlice | tensor.ParallelInsertSlice, say: Say) -> Formula:
    return _assignment(op, subscript(say(op.dest), _ranges(op, say)), say)


@_spell.register
def _static_slice(op: stablehlo.Slice, say: Say) -> Formula:
    axes = zip(op.start_indices, op.limit_indices, op.strides, strict=True)
    ranges = [word(f"{start}:{stop}" + (f":{step}" if step != 1 else "")) for start, stop, step in axes]
    return subscript(say(op.operand), ranges)


def _assignment(op: Op, target: Formula, say: Say) -> Formula:
    """A buffer is changed in place, while a tensor gives a changed copy."""
    value = say(op.operands[0])
    return joined(target, ".set(", value, ")") if op.results else joined(target, " = ", value)


def _ranges(op: Sliced, say: Say) -> list[Formula]:
    """`start:stop` as in Python, or `%start:+size` where they are not known."""
    ranges = []
    for start, size, step in zip(*(map(known, part) for part in op.slice), strict=True):
        if isinstance(start, int) and isinstance(size, int) and step == 1:
            ranges.append(word(f"{start}:{start + size}"))
        else:
            stride = [] if step == 1 else [word(":"), _index(step, say)]
            ranges.append(joined(_index(start, say), ":+", _index(size, say), *stride))
    return ranges


def _index(index: Index, say: Say) -> Formula:
    return number(index) if isinstance(index, int) else say(index)


# Control flow.


@_spell.register
def _passing(op: Yielding, say: Say) -> Formula:
    return joined(_mnemonic(op).rpartition(".")[2], " ", listed(map(say, op.operands)))


@_spell.register
def _loop(op: scf.For, say: Say) -> Formula:
    return joined("for ", say(op.body.arguments[0]), " in ", _range(op.lower, op.upper, op.step, say))


@_spell.register
def _parallel_loop(op: scf.Forall, say: Say) -> Formula:
    axes = zip(
        mix(op.static_lowers, op.lowers),
        mix(op.static_uppers, op.uppers),
        mix(op.static_steps, op.steps),
        strict=True,
    )
    ranges = [_range(*bounds, say) for bounds in axes]
    return joined("forall ", listed(map(say, op.body.arguments[: len(ranges)])), " in ", listed(ranges))


def _range(lower: Index, upper: Index, step: Index, say: Say) -> Formula:
    bounds = [upper] if (known(lower), known(step)) == (0, 1) else [lower, upper, step]
    return call("range", [_index(bound, say) for bound in bounds])


# Products, reductions and other loop nests.


@_spell.register
def _dot(op: stablehlo.DotGeneral, say: Say) -> Formula:
    axes, batch = op.axes, tuple(range(op.rhs.type.rank - 2))
    batched = axes.lhs_batching_dimensions, axes.rhs_batching_dimensions
    contracted = axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions
    if batched == (batch, batch) and contracted == ((op.lhs.type.rank - 1,), (len(batch),)):
        return infix("@", Precedence.PRODUCT, say(op.lhs), say(op.rhs))
    return call("dot_general", map(say, op.operands))


@_spell.register
def _reduce(op: stablehlo.Reduce | stablehlo.ReduceWindow, say: Say) -> Formula:
    *steps, _ = op.children()
    verb = (_reduction_verb(steps[0]) if len(steps) == 1 else None) or "reduce"
    inputs = map(say, op.operands[: len(op.results)])
    return call(verb if isinstance(op, stablehlo.Reduce) else f"window_{verb}", inputs)


@_spell.register
def _loop_nest(op: linalg.Structured, say: Say) -> Formula:
    inputs = [say(value) for value in op.inputs]
    if product := _product(op, inputs):
        return _accumulated(op.scalar_body.ops[-2], op.outputs[0], product, say)
    if not has_scalar_body(op):
        return _plainly(op, inputs)
    # The innermost parts are left out until the rest fits.
    best = _body(op, say, depth=1)
    for depth in range(2, _DEEPEST):
        deeper = _body(op, say, depth)
        if deeper.width > WIDTH:
            break
        best = deeper
    return best


@_spell.register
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
        return _spell(producer, lambda operand: expand(operand, depth - 1)) if depth > 0 else ELLIPSIS

    def result(value: Value, accumulator: Value) -> Formula:
        last = value.producer
        if value in operands:
            return call(_movement_verb(op.maps[value.index], op.maps[-1]), [expand(value, depth)])
        if last is None or last.block is not body:
            return call("fill", [say(value)])
        if op.reduction_loops and accumulator in last.operands and (verb := _reduction_verb(last)):
            terms = [expand(each, depth) for each in last.operands if each is not accumulator]
            return _accumulated(last, operands.get(accumulator, op.outputs[0]), call(verb, terms), say)
        return expand(value, depth)

    return listed(map(result, body.terminator.operands, body.arguments[len(op.inputs) :]))


def _accumulated(combine: Op, start: Value, reduction: Formula, say: Say) -> Formula:
    """A reduction goes on from what its output held. That is worth saying unless it was just filled."""
    producer = start.producer
    if isinstance(producer, linalg.Fill) or start.constant is not None:
        return reduction
    return _plainly(combine, [say(start), reduction])


def _product(op: linalg.Structured, inputs: Sequence[Formula]) -> Formula | None:
    """`a @ b` or an einsum, if the op sums the products of two operands along whole axes."""
    body = op.scalar_body
    steps = [_OPERATORS.get(_mnemonic(step), [""])[0] for step in body.ops[:-1]]
    loops = [[result.as_dim for result in map_.results] for map_ in op.maps]
    order = list(dict.fromkeys(loop for axes in [loops[-1], *loops] for loop in axes))
    is_simple = len(op.operands) == 3 and None not in order and len(order) <= len(_LOOP_LETTERS)
    if not (is_simple and op.reduction_loops and steps == ["*", "+"]):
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


def _reduction_verb(op: Op) -> str | None:
    mnemonic = _mnemonic(op)
    return _REDUCTIONS.get(
        _OPERATORS[mnemonic][0] if mnemonic in _OPERATORS else _FUNCTIONS.get(mnemonic, "")
    )
