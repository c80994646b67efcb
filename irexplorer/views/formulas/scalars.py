"""Arithmetic that is neither a plain operator nor a call."""

from __future__ import annotations

import re
from typing import Final

from irexplorer.dialects import (
    affine,
    arith,
    math,
    stablehlo,
    util,
    vm,
)
from irexplorer.views.formulas.spelling import (
    Say,
    by_name,
    mnemonic_of,
    spell,
)
from irexplorer.views.notation import (
    Formula,
    Precedence,
    bracketed,
    call,
    infix,
    joined,
    number,
    word,
)

_COMPARISONS: Final = by_name(
    {
        "==": "EQ eq oeq",
        "!=": "NE ne une",
        "<": "LT slt ult olt",
        "<=": "LE sle ule ole",
        ">": "GT sgt ugt ogt",
        ">=": "GE sge uge oge",
    }
)


@spell.register
def _negation(op: arith.NegF | stablehlo.Negate, say: Say) -> Formula:
    return joined("-", bracketed(say(op.operands[0]), Precedence.ATOM), precedence=Precedence.PRODUCT)


@spell.register
def _comparison(op: arith.CmpI | arith.CmpF | stablehlo.Compare, say: Say) -> Formula:
    predicate = (op.direction if isinstance(op, stablehlo.Compare) else op.predicate).value
    if predicate not in _COMPARISONS:
        return call(predicate, map(say, op.operands))
    return infix(_COMPARISONS[predicate], Precedence.LOOSE, *map(say, op.operands))


@spell.register
def _affine(op: affine.Apply | affine.Min | affine.Max, say: Say) -> Formula:
    def piece(text: str) -> Formula:
        if re.fullmatch(r"[ds]\d+", text):
            return say(op.arguments[int(text[1:]) + (op.map.dim_count if text[0] == "s" else 0)])
        return number(int(text)) if text.isdigit() else word(text.replace("floordiv", "//"))

    pieces = [re.split(r"\b([ds]?\d+)\b", str(result)) for result in op.map.results]
    results = [joined(*map(piece, each), precedence=Precedence.SUM) for each in pieces]
    return results[0] if isinstance(op, affine.Apply) else call(mnemonic_of(op), results)


@spell.register
def _fused_multiply_add(op: math.Fma, say: Say) -> Formula:
    left, right, addend = map(say, op.operands)
    return infix("+", Precedence.SUM, infix("*", Precedence.PRODUCT, left, right), addend)


@spell.register
def _same_handle(op: util.CmpEq | vm.SameRef, say: Say) -> Formula:
    return infix("is", Precedence.LOOSE, *map(say, op.operands))


@spell.register
def _selection(op: vm.SelectRef, say: Say) -> Formula:
    return call("where", map(say, op.operands))
