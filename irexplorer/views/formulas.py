"""Say what an op computes, in something close to NumPy: `max(%0 + %bias, 0)` for a whole `linalg.generic`.

Values keep the names that they have in the text, and constants are written out where they are used.
An op that no table here knows reads as a call, so a new op needs no entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.ir import Constant, DenseElements, Op, SymbolRef, TypedAttr, Value
from irexplorer.views.highlight import Token, merge, shorten

WIDTH: Final = 46
"""A formula longer than this gives up its innermost parts."""
_LONGEST_NAME: Final = 32
_DEEPEST: Final = 8

_COMPARISON, _BITS, _SUM, _PRODUCT, _PREFIX, _ATOM = range(6)


def _spellings(table: Mapping[Any, str]) -> dict[str, Any]:
    return {name: meaning for meaning, names in table.items() for name in names.split()}


_OPERATORS: Final = _spellings(
    {
        ("+", _SUM): "add addf addi",
        ("-", _SUM): "subtract subf subi",
        ("*", _PRODUCT): "multiply mulf muli",
        ("/", _PRODUCT): "divide divf divsi divui",
        ("%", _PRODUCT): "remainder remf remsi remui",
        ("@", _PRODUCT): "matmul batch_matmul",
        ("&", _BITS): "and andi",
        ("|", _BITS): "or ori",
        ("^", _BITS): "xor xori",
        ("<<", _BITS): "shift_left shli",
        (">>", _BITS): "shrsi shrui",
    }
)
_PREDICATES: Final = _spellings(
    {
        "==": "EQ eq oeq",
        "!=": "NE ne une",
        "<": "LT slt ult olt",
        "<=": "LE sle ule ole",
        ">": "GT sgt ugt ogt",
        ">=": "GE sge uge oge",
    }
)
_FUNCTIONS: Final = _spellings(
    {
        "max": "maximum maximumf maxnumf maxsi maxui",
        "min": "minimum minimumf minnumf minsi minui",
        "abs": "absf absi",
        "exp": "exponential",
        "pow": "power powf",
        "where": "select",
        "broadcast": "broadcast_in_dim",
    }
)
_REDUCTIONS: Final = {"+": "sum", "*": "prod", "max": "max", "min": "min", "&": "all", "|": "any"}


class Formula(NamedTuple):
    """Tokens, and how tightly their outermost operator binds."""

    tokens: list[Token]
    precedence: int = _ATOM

    @property
    def width(self) -> int:
        return sum(len(token.text) for token in self.tokens)


_ELLIPSIS: Final = Formula([Token("…", "irx-comment")])


def is_inlined(op: Op) -> bool:
    """Whether the op is written inside its users. One constant shared by many would tangle a graph."""
    is_leaf = Constant in op.traits or (op.name == "tensor.empty" and not op.operands)
    return is_leaf and bool(op.result.users)


def has_scalar_body(op: Op) -> bool:
    """Whether the op's region says what happens to one element, so that a formula can stand for it."""
    is_candidate = op.dialect == "linalg" or op.name in ("stablehlo.reduce", "stablehlo.reduce_window")
    return is_candidate and bool(op.regions) and not any(inner.regions for inner in op.children())


def formula(op: Op, names: Mapping[Value, str]) -> list[Token]:
    """The right-hand side of `%result = …`."""
    writer = _Writer(names)
    best = writer.op(op, depth=1)
    for depth in range(2, _DEEPEST if has_scalar_body(op) else 0):
        deeper = writer.op(op, depth)
        if deeper.width > WIDTH:
            break
        best = deeper
    return merge(best.tokens)


def value_name(value: Value, names: Mapping[Value, str]) -> Token:
    return Token(shorten(names.get(value, "%?"), _LONGEST_NAME), "irx-value")


def symbol_name(symbol: SymbolRef) -> Token:
    """The last part of a reference, which is the one that tells symbols apart."""
    return Token(shorten(str(SymbolRef.to(symbol.path[-1])), _LONGEST_NAME), "irx-symbol")


class _Writer:
    def __init__(self, names: Mapping[Value, str]) -> None:
        self._names = names

    def op(self, op: Op, depth: int) -> Formula:
        if Constant in op.traits:
            return _literal(op.attributes["value"])
        if has_scalar_body(op):
            return self._linalg(op, depth) if op.dialect == "linalg" else self._reduce(op)
        return _apply(op, [self._operand(value) for value in op.operands])

    def _operand(self, value: Value) -> Formula:
        producer = value.producer
        if producer is None or not is_inlined(producer):
            return Formula([value_name(value, self._names)])
        return (
            Formula([Token("empty", "irx-comment")]) if value.constant is None else _literal(value.constant)
        )

    def _reduce(self, op: Op) -> Formula:
        *steps, _ = op.children()
        verb = _reduction_verb(steps[0]) if len(steps) == 1 else None
        inputs = [self._operand(value) for value in op.operands[: len(op.results)]]
        name = (verb or "reduce") if op.name == "stablehlo.reduce" else f"window_{verb or 'reduce'}"
        return _call(name, inputs)

    def _linalg(self, op: Op, depth: int) -> Formula:
        """The body, with each of its arguments read as the operand whose element it is."""
        body = op.regions[0].entry
        operands = dict(zip(body.arguments, op.operands, strict=False))
        accumulators = body.arguments[len(body.arguments) - len(body.terminator.operands) :]

        def expand(value: Value, depth: int) -> Formula:
            producer = value.producer
            if producer is None or producer.block is not body or is_inlined(producer):
                return self._operand(operands.get(value, value))
            return (
                _apply(producer, [expand(each, depth - 1) for each in producer.operands])
                if depth
                else _ELLIPSIS
            )

        def result(value: Value, accumulator: Value) -> Formula:
            last = value.producer
            if value in operands:
                return _call(_movement_verb(op, value.index), [expand(value, depth)])
            if last and accumulator in last.operands and _reduces(op) and (verb := _reduction_verb(last)):
                return _call(verb, [expand(each, depth) for each in last.operands if each is not accumulator])
            return expand(value, depth)

        if op.name != "linalg.generic":
            return _apply(op, [self._operand(value) for value in op.operands[: -len(accumulators)]])
        return _listed(map(result, body.terminator.operands, accumulators), WIDTH)


def _reduces(op: Op) -> bool:
    return any("reduction" in str(kind) for kind in op.attributes.get("iterator_types", ()))


def _movement_verb(op: Op, operand: int) -> str:
    """What a loop nest does that only copies elements from one of its operands."""
    source, *_, target = [op.attributes["indexing_maps"][at] for at in (operand, -1)]
    if len(source.results) < len(target.results):
        return "broadcast"
    if source == target:
        return "copy"
    return "transpose" if set(source.results) == set(target.results) else "rearrange"


def _reduction_verb(op: Op) -> str | None:
    mnemonic = _mnemonic(op)
    return _REDUCTIONS.get(
        _OPERATORS[mnemonic][0] if mnemonic in _OPERATORS else _FUNCTIONS.get(mnemonic, "")
    )


def _mnemonic(op: Op) -> str:
    return op.name.partition(".")[2]


def _apply(op: Op, operands: Sequence[Formula]) -> Formula:
    mnemonic = _mnemonic(op)
    if mnemonic in _SPECIAL and (special := _SPECIAL[mnemonic](op, operands)):
        return special
    if mnemonic in _OPERATORS and len(operands) == 2:
        return _infix(*_OPERATORS[mnemonic], *operands)
    symbol = next(_symbols(op.attributes.values()), None)
    name = [Token(_FUNCTIONS.get(mnemonic, mnemonic.rpartition(".")[2]))]
    if symbol is None:
        return _call(name, operands) if operands or op.results else Formula(name)
    name += [Token(" "), symbol_name(symbol)]
    return _call(name, operands) if operands else Formula(name)


def _symbols(attributes: Iterable[Any]) -> Any:
    for attribute in attributes:
        yield from (
            each
            for each in (attribute if isinstance(attribute, tuple) else [attribute])
            if isinstance(each, SymbolRef)
        )


def _infix(sign: str, precedence: int, left: Formula, right: Formula) -> Formula:
    # Float arithmetic is not associative, so `a + (b + c)` keeps its brackets.
    loosest_left = max(precedence, _SUM)
    tokens = [*_bracket(left, loosest_left), Token(f" {sign} "), *_bracket(right, max(precedence + 1, _SUM))]
    return Formula(tokens, precedence)


def _bracket(inner: Formula, loosest: int) -> list[Token]:
    return inner.tokens if inner.precedence >= loosest else [Token("("), *inner.tokens, Token(")")]


def _call(name: str | list[Token], operands: Sequence[Formula], brackets: str = "()") -> Formula:
    head = Formula([Token(name)] if isinstance(name, str) else name)
    inside = _listed(operands, WIDTH - head.width)
    return Formula([*head.tokens, Token(brackets[0]), *inside.tokens, Token(brackets[1])])


def _listed(items: Iterable[Formula], room: int) -> Formula:
    """The items with commas between them, as far as there is room. Three are always given."""
    tokens: list[Token] = []
    for count, item in enumerate(items):
        if count >= 3 and Formula(tokens).width + item.width > room:
            return Formula([*tokens, Token(", "), *_ELLIPSIS.tokens])
        tokens += [Token(", "), *item.tokens] if count else item.tokens
    return Formula(tokens)


def _literal(constant: Any) -> Formula:
    if isinstance(constant, DenseElements) and constant.splat is None:
        is_short = constant.type.rank == 1 and constant.type.size <= 4
        text = f"[{', '.join(map(_number, constant.array))}]" if is_short else "[…]"
    elif isinstance(constant, TypedAttr):
        text = _number(constant.splat if isinstance(constant, DenseElements) else constant.array)
    else:
        text = "constant"
    return Formula([Token(text, "irx-literal")])


def _number(scalar: Any) -> str:
    value = np.asarray(scalar).item()
    return str(value) if isinstance(value, int) else f"{value:.4g}"


def _comparison(op: Op, operands: Sequence[Formula]) -> Formula | None:
    predicate = op.attributes.get("predicate", op.attributes.get("comparison_direction"))
    sign = _PREDICATES.get(getattr(predicate, "value", predicate))
    return _infix(sign, _COMPARISON, *operands) if sign else None


def _negation(op: Op, operands: Sequence[Formula]) -> Formula:
    return Formula([Token("-"), *_bracket(operands[0], _ATOM)], _PREFIX)


def _element(op: Op, operands: Sequence[Formula]) -> Formula | None:
    """`%buffer[%i, %j]`, for a read by plain indices."""
    is_indexed = op.dialect in ("memref", "tensor") or op.name == "vector.load"
    return _call(operands[0].tokens, operands[1:], "[]") if is_indexed else None


def _store(op: Op, operands: Sequence[Formula]) -> Formula | None:
    target = _element(op, operands[1:]) if op.dialect in ("memref", "vector") else None
    if op.dialect == "vector":
        target = _call(operands[1].tokens, operands[2:], "[]")
    return target and Formula([*target.tokens, Token(" = "), *operands[0].tokens])


def _loop(op: Op, operands: Sequence[Formula]) -> Formula:
    return Formula([Token("for "), *_call("range", operands[:3]).tokens])


def _passing(op: Op, operands: Sequence[Formula]) -> Formula:
    verb = _mnemonic(op)
    return Formula([Token(f"{verb} "), *_listed(operands, WIDTH - len(verb)).tokens])


_SPECIAL: Final[Mapping[str, Callable[[Op, Sequence[Formula]], Formula | None]]] = _spellings(
    {
        _comparison: "compare cmpf cmpi",
        _negation: "negate negf",
        _element: "load extract",
        _store: "store",
        _loop: "for",
        _passing: "return yield",
    }
)
