"""LLVM for `arith`, `math` and `affine`. An op on a vector is written once for each distinct piece."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from irexplorer.backends.llvm.emitter import (
    Emitter,
    emits,
    lane_count,
    literal,
    llvm_type,
    piece_types,
    pieces,
    spans,
)
from irexplorer.dialects import affine, arith
from irexplorer.dialects.scalar_ops import ScalarOp, splat_value
from irexplorer.dialects.scalars import CASTS, SCALARS
from irexplorer.ir import (
    AffineExpr,
    FloatType,
    IntegerAttr,
    Type,
    VectorType,
    element_type,
    f32,
    i1,
    index,
    like,
)
from irexplorer.ir.affine import Variable


@emits
def constant(op: arith.ConstantOp, out: Emitter) -> Any:
    if isinstance(op.value, IntegerAttr):
        return str(op.value.value)
    type_, splat = op.result.type, splat_value(op.result)
    if not isinstance(type_, VectorType):
        return literal(splat, type_)
    if splat is not None:
        spelled = {piece: literal(splat, piece) for piece in set(piece_types(type_))}
        return [spelled[piece] for piece in piece_types(type_)]
    lane, made = llvm_type(type_.element), []
    for row in op.value.array.reshape(-1, lane_count(type_)):
        for first, _, width in spans(type_):
            values = np.resize(row[first : first + width], width)
            made.append(f"<{', '.join(f'{lane} {literal(each, type_.element)}' for each in values)}>")
    return made


@emits
def scalar_op(op: ScalarOp, out: Emitter) -> Any:
    if not isinstance(op.result.type, VectorType):
        return _instruction(op, out, op.operands[0].type, op.result.type, *out.all(op.operands))
    types = piece_types(op.result.type)
    columns: list[list[Any]] = [piece_types(op.operands[0].type), types, *map(pieces, out.all(op.operands))]
    # A select may have one condition for the whole vector.
    jobs = list(zip(*(column * (len(types) // len(column)) for column in columns), strict=True))
    made = {job: _instruction(op, out, *job) for job in dict.fromkeys(jobs)}
    return [made[job] for job in jobs]


def _instruction(op: ScalarOp, out: Emitter, first: Type, result: Type, *operands: str) -> str:
    """`op` on one piece, given the types of its first operand's piece and its result's."""
    if isinstance(op, arith.Cast):
        return _cast(out, op.name, first, result, operands[0])
    if isinstance(op, arith.CmpI | arith.CmpF):
        return out.let(f"{op.name[-1]}cmp {op.predicate} {llvm_type(first)} {', '.join(operands)}")
    if isinstance(op, arith.Select):
        return _select(out, result, operands[0], operands[1], operands[2], condition_type=first)
    return apply(out, op.name, first, *operands)


def apply(out: Emitter, name: str, type_: Type, *operands: str) -> str:
    """The op of this name on operands, and with a result, of one type."""
    spelling, text = SCALARS[name].llvm, llvm_type(type_)
    if spelling is None:
        return _SPELLED_OUT[name](out, type_, *operands)
    if spelling.startswith("@llvm."):
        return out.call(text, f"{spelling}.{mangled(type_)}", *((text, operand) for operand in operands))
    if spelling.startswith("@"):
        return _call_c(out, spelling, type_, operands)
    return out.let(f"{spelling} {text} {', '.join(operands)}")


def mangled(type_: Type) -> str:
    """A type as the name of an intrinsic spells it."""
    element = element_type(type_)
    lanes = f"v{lane_count(type_)}" if isinstance(type_, VectorType) else ""
    return f"{lanes}{'f' if isinstance(element, FloatType) else 'i'}{element.width}"


def _call_c(out: Emitter, function: str, type_: Type, operands: Sequence[str]) -> str:
    """The C library works on one number at a time."""
    text, element = llvm_type(type_), element_type(type_)
    if not isinstance(type_, VectorType):
        return out.call(text, function + "f" * (element is f32), *((text, operand) for operand in operands))
    result = "poison"
    for lane in range(lane_count(type_)):
        scalars = [out.let(f"extractelement {text} {operand}, i32 {lane}") for operand in operands]
        value = _call_c(out, function, element, scalars)
        result = out.let(f"insertelement {text} {result}, {llvm_type(element)} {value}, i32 {lane}")
    return result


def _cast(out: Emitter, name: str, source: Type, target: Type, operand: str) -> str:
    spelling = str(CASTS[name].llvm)
    if llvm_type(source) == llvm_type(target):
        return operand
    if spelling.startswith("@"):
        function = f"{spelling}.{mangled(target)}.{mangled(source)}"
        return out.call(llvm_type(target), function, (llvm_type(source), operand))
    if spelling in ("sext", "zext") and element_type(target).width < element_type(source).width:
        spelling = "trunc"
    return out.let(f"{spelling} {llvm_type(source)} {operand} to {llvm_type(target)}")


def _select(
    out: Emitter, type_: Type, condition: str, yes: str, no: str, condition_type: Type | None = None
) -> str:
    text, condition_text = llvm_type(type_), llvm_type(condition_type or like(type_, i1))
    return out.let(f"select {condition_text} {condition}, {text} {yes}, {text} {no}")


def _compare(out: Emitter, predicate: str, type_: Type, value: str, number: int) -> str:
    return out.let(f"icmp {predicate} {llvm_type(type_)} {value}, {literal(number, type_)}")


def _divide(out: Emitter, type_: Type, x: str, y: str, signed: bool) -> tuple[str, str]:
    """Quotient and remainder. The divisors on which a processor traps, 0 and -1, never reach it."""
    text, sign = llvm_type(type_), "s" if signed else "u"
    by_zero, dividend = _compare(out, "eq", type_, y, 0), x
    if signed:
        negates = _compare(out, "eq", type_, y, -1)
        y = _select(out, type_, negates, literal(1, type_), y)
        dividend = _select(out, type_, negates, out.let(f"sub {text} zeroinitializer, {x}"), x)
    operands = f"{text} {dividend}, {_select(out, type_, by_zero, literal(1, type_), y)}"
    quotient, remainder = out.let(f"{sign}div {operands}"), out.let(f"{sign}rem {operands}")
    return _select(out, type_, by_zero, literal(-1, type_), quotient), _select(
        out, type_, by_zero, x, remainder
    )


def _divide_rounding(out: Emitter, type_: Type, x: str, y: str, signed: bool, up: bool) -> str:
    text, flags = llvm_type(type_), llvm_type(like(type_, i1))
    quotient, remainder = _divide(out, type_, x, y, signed)
    adjust = out.let(
        f"and {flags} {_compare(out, 'ne', type_, remainder, 0)}, {_compare(out, 'ne', type_, y, 0)}"
    )
    if signed:
        # Truncation has already rounded up if the signs differ, and down if they agree.
        right_way = _compare(out, "sge" if up else "slt", type_, out.let(f"xor {text} {x}, {y}"), 0)
        adjust = out.let(f"and {flags} {adjust}, {right_way}")
    return _select(
        out, type_, adjust, out.let(f"add {text} {quotient}, {literal(1 if up else -1, type_)}"), quotient
    )


def _shift(out: Emitter, type_: Type, x: str, amount: str, instruction: str) -> str:
    width = element_type(type_).width
    in_range = _compare(out, "ule", type_, amount, width - 1)
    amount = _select(out, type_, in_range, amount, literal(width - 1, type_))
    shifted = out.let(f"{instruction} {llvm_type(type_)} {x}, {amount}")
    return shifted if instruction == "ashr" else _select(out, type_, in_range, shifted, "zeroinitializer")


def _total_intrinsic(out: Emitter, type_: Type, x: str, name: str) -> str:
    """An intrinsic whose last argument asks whether its edge case may be left undefined."""
    return out.call(
        llvm_type(type_), f"@llvm.{name}.{mangled(type_)}", (llvm_type(type_), x), ("i1", "false")
    )


def _integer_power(out: Emitter, type_: Type, base: str, exponent: str) -> str:
    """Square and multiply. A negative exponent gives 0, unless the base is 1 or -1."""
    text, one = llvm_type(type_), literal(1, type_)
    power, square = one, base
    for bit in range(element_type(type_).width - 1):
        is_set = _compare(out, "ne", type_, out.let(f"and {text} {exponent}, {literal(1 << bit, type_)}"), 0)
        power = _select(out, type_, is_set, out.let(f"mul {text} {power}, {square}"), power)
        square = out.let(f"mul {text} {square}, {square}")
    is_unit = _compare(out, "eq", type_, _total_intrinsic(out, type_, base, "abs"), 1)
    defined = out.let(
        f"or {llvm_type(like(type_, i1))} {is_unit}, {_compare(out, 'sge', type_, exponent, 0)}"
    )
    return _select(out, type_, defined, power, "zeroinitializer")


_SPELLED_OUT: dict[str, Callable[..., str]] = {
    "arith.divsi": lambda out, type_, x, y: _divide(out, type_, x, y, signed=True)[0],
    "arith.divui": lambda out, type_, x, y: _divide(out, type_, x, y, signed=False)[0],
    "arith.remsi": lambda out, type_, x, y: _divide(out, type_, x, y, signed=True)[1],
    "arith.remui": lambda out, type_, x, y: _divide(out, type_, x, y, signed=False)[1],
    "arith.floordivsi": partial(_divide_rounding, signed=True, up=False),
    "arith.ceildivsi": partial(_divide_rounding, signed=True, up=True),
    "arith.ceildivui": partial(_divide_rounding, signed=False, up=True),
    "arith.shli": partial(_shift, instruction="shl"),
    "arith.shrui": partial(_shift, instruction="lshr"),
    "arith.shrsi": partial(_shift, instruction="ashr"),
    "math.absi": partial(_total_intrinsic, name="abs"),
    "math.ctlz": partial(_total_intrinsic, name="ctlz"),
    "math.ipowi": _integer_power,
    "math.rsqrt": lambda out, type_, x: apply(
        out, "arith.divf", type_, literal(1, type_), apply(out, "math.sqrt", type_, x)
    ),
}


def add(out: Emitter, x: str, y: str) -> str:
    """Add two indices, with no instruction if one is 0 or both are numbers."""
    if "%" not in x + y:
        return str(int(x) + int(y))
    return y if x == "0" else x if y == "0" else out.let(f"add nsw i64 {x}, {y}")


def multiply(out: Emitter, x: str, y: str) -> str:
    if "%" not in x + y:
        return str(int(x) * int(y))
    return "0" if "0" in (x, y) else y if x == "1" else x if y == "1" else out.let(f"mul nsw i64 {x}, {y}")


@emits
def affine_map(op: affine.MapOp, out: Emitter) -> str:
    operands = out.all(op.arguments)

    def evaluate(expression: AffineExpr) -> str:
        total = str(expression.constant)
        for atom, coefficient in expression.terms:
            if isinstance(atom, Variable):
                value = operands[atom.position + (op.map.dim_count if atom.kind == "s" else 0)]
            else:
                value = _affine_operator(out, atom.operator, evaluate(atom.lhs), evaluate(atom.rhs))
            total = add(out, multiply(out, value, str(coefficient)), total)
        return total

    extreme = "arith.maxsi" if isinstance(op, affine.Max) else "arith.minsi"
    return reduce(partial(apply, out, extreme, index), map(evaluate, op.map.results))


def _affine_operator(out: Emitter, operator: str, x: str, y: str) -> str:
    if operator == "*":
        return multiply(out, x, y)
    quotient = apply(out, "arith.ceildivsi" if operator == "ceildiv" else "arith.floordivsi", index, x, y)
    return out.let(f"sub i64 {x}, {multiply(out, quotient, y)}") if operator == "mod" else quotient
