"""The meanings of `dialects.scalars`, on one piece.

SPIR-V leaves undefined much that the table defines: division by zero, a shift by the width or more, the
remainder of a negative number, the maximum of a NaN, the root of -1. Those are spelled out here.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from irexplorer.backends.spirv.emitter import Emitter, lane_count, piece_type
from irexplorer.backends.spirv.grammar import GLSL, Decoration
from irexplorer.backends.spirv.module import Id, Instruction
from irexplorer.dialects.scalars import SCALARS
from irexplorer.ir import FloatType, bf16, element_type, f64, i1, i32

Operand = Id | int | float
"""A number stands for a constant of the other operands' type."""

_ROUNDS: Final = frozenset({"FAdd", "FSub", "FMul", "FDiv", "FNegate", "Fma"})
_ON_BOOLEANS: Final = {
    "arith.andi": "LogicalAnd",
    "arith.ori": "LogicalOr",
    "arith.xori": "LogicalNotEqual",
}
_RELATIONS: Final = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}


def with_element(piece: Id, element: Any) -> Any:
    return piece_type(element, lane_count(piece.type))


def _alike(out: Emitter, *operands: Operand) -> list[Id]:
    type_ = next(each.type for each in operands if isinstance(each, Instruction))
    return [each if isinstance(each, Instruction) else out.constant(each, type_) for each in operands]


def instruction(out: Emitter, op: str, *operands: Operand) -> Id:
    """One instruction, of SPIR-V or of its GLSL set, whose operands and result all have one type."""
    values = _alike(out, *operands)
    if op in GLSL:
        made = out.let("ExtInst", values[0].type, out.module.glsl, GLSL[op], *values)
    else:
        made = out.let(op, values[0].type, *values)
    if op in _ROUNDS:
        # Or the driver may reassociate, and the expansions of math functions plan every rounding.
        made.decorations = ((Decoration.NoContraction,),)
    return made


def apply(out: Emitter, name: str, *operands: Id) -> Id:
    """The op of this name, on operands and with a result of one type."""
    if element_type(operands[0].type) is i1:
        if name in _ON_BOOLEANS:
            return instruction(out, _ON_BOOLEANS[name], *operands)
        wide = apply(out, name, *(from_boolean(out, each, -1, i32) for each in operands))
        return compare(out, "ne", instruction(out, "BitwiseAnd", wide, 1), 0)
    check_computable(out, operands[0])
    if spelling := SCALARS[name].spirv:
        return instruction(out, spelling, *operands)
    if name not in _SPELLED_OUT:
        raise out.error(
            f"{name} on {element_type(operands[0].type)} cannot be compiled for a GPU",
            cause="SPIR-V has no instruction with its meaning, and no pass has expanded it",
        )
    return _SPELLED_OUT[name](out, *operands)


def check_computable(out: Emitter, piece: Id) -> None:
    element = element_type(piece.type)
    if element is bf16 or not out.has(element):
        raise out.error(
            f"this GPU can move {element} values, but not compute with them",
            remedy="convert them to a 32-bit type first",
        )


def select(out: Emitter, condition: Id, yes: Operand, no: Operand) -> Id:
    values = _alike(out, yes, no)
    return out.let("Select", values[0].type, condition, *values)


def from_boolean(out: Emitter, condition: Id, true: int, element: Any) -> Id:
    return select(out, condition, out.constant(true, with_element(condition, element)), 0)


def compare(out: Emitter, predicate: str, x: Id, y: Operand) -> Id:
    """As `arith.cmpi` or `arith.cmpf`."""
    (x, y), flags = _alike(out, x, y), with_element(x, i1)
    if predicate in ("true", "false"):
        return out.constant(predicate == "true", flags)
    if predicate in ("uno", "ord"):
        first, second = out.let("IsNan", flags, x), out.let("IsNan", flags, y)
        either = first if first is second else instruction(out, "LogicalOr", first, second)
        return either if predicate == "uno" else instruction(out, "LogicalNot", either)
    if element_type(x.type) is i1:
        return compare(out, predicate, from_boolean(out, x, -1, i32), from_boolean(out, y, -1, i32))
    if isinstance(element_type(x.type), FloatType):
        family = "FOrd" if predicate[0] == "o" else "FUnord"
    else:
        family = predicate[:-2].upper() or "I"
    return out.let(family + _RELATIONS[predicate[-2:]], flags, x, y)


# Integers.


def divide(out: Emitter, x: Id, y: Id, signed: bool) -> tuple[Id, Id]:
    """Quotient and remainder. The divisors with no defined result, 0 and -1, never reach the GPU's."""
    op = "SDiv" if signed else "UDiv"
    if y.low > 0 or y.value not in (None, 0, -1):
        quotient = instruction(out, op, x, y)
    else:
        by_zero, dividend, divisor = compare(out, "eq", y, 0), x, y
        if signed:
            negates = compare(out, "eq", y, -1)
            dividend = select(out, negates, instruction(out, "ISub", 0, x), x)
            divisor = select(out, negates, 1, y)
        quotient = select(out, by_zero, -1, instruction(out, op, dividend, select(out, by_zero, 1, divisor)))
    return quotient, instruction(out, "ISub", x, instruction(out, "IMul", quotient, y))


def _divide_rounding(out: Emitter, x: Id, y: Id, signed: bool, up: bool) -> Id:
    quotient, remainder = divide(out, x, y, signed)
    adjust = compare(out, "ne", remainder, 0)
    if not y.value:
        adjust = instruction(out, "LogicalAnd", adjust, compare(out, "ne", y, 0))
    if signed:
        # Truncation has already rounded up if the signs differ, and down if they agree.
        wrong_way = compare(out, "sge" if up else "slt", instruction(out, "BitwiseXor", x, y), 0)
        adjust = instruction(out, "LogicalAnd", adjust, wrong_way)
    return select(out, adjust, instruction(out, "IAdd", quotient, 1 if up else -1), quotient)


def _shift(out: Emitter, x: Id, amount: Id, op: str) -> Id:
    width = element_type(x.type).width
    if amount.value is not None and 0 <= amount.value < width:
        return instruction(out, op, x, amount)
    shifted = instruction(out, op, x, instruction(out, "UMin", amount, width - 1))
    keeps_sign = op == "ShiftRightArithmetic"
    return shifted if keeps_sign else select(out, compare(out, "ult", amount, width), shifted, 0)


def _count_bits(out: Emitter, x: Id, leading_zeros: bool) -> Id:
    """Vulkan counts the bits of 32-bit integers only."""
    width = element_type(x.type).width

    def count(part: Id) -> Id:
        word = part if width == 32 else out.let("UConvert", with_element(x, i32), part)
        if leading_zeros:
            return instruction(out, "ISub", min(width, 32) - 1, instruction(out, "FindUMsb", word))
        return instruction(out, "BitCount", word)

    total = count(x)
    if width == 64:
        high = count(instruction(out, "ShiftRightLogical", x, 32))
        total = instruction(out, "IAdd", high, total)
        total = select(out, compare(out, "eq", high, 32), total, high) if leading_zeros else total
    return total if width == 32 else out.let("UConvert", x.type, total)


# Floats.


def _on_bits(out: Emitter, op: str, x: Id, y: Operand) -> Id:
    """A bitwise instruction on floats. An f64 is two words, since the GPU may have no i64."""
    x, y = _alike(out, x, y)
    element = element_type(x.type)
    if element is f64 and x.type is not f64:
        return out.vector([_on_bits(out, op, *pair) for pair in zip(out.lanes(x), out.lanes(y), strict=True)])
    if element.width < 32:
        raise out.error(f"{out.current.name} on {element} cannot be compiled for a GPU", remedy="use f32")
    words = piece_type(i32, 2) if element is f64 else with_element(x, i32)
    return out.let("Bitcast", x.type, instruction(out, op, *(out.let("Bitcast", words, v) for v in (x, y))))


def _square_root(out: Emitter, x: Id) -> Id:
    return select(out, compare(out, "olt", x, 0), math.nan, instruction(out, "Sqrt", x))


def _copy_sign(out: Emitter, x: Id, sign: Id) -> Id:
    return _on_bits(out, "BitwiseOr", instruction(out, "FAbs", x), _on_bits(out, "BitwiseAnd", sign, -0.0))


def _extreme(out: Emitter, x: Id, y: Id, greatest: bool) -> Id:
    """NaN wins, and -0 is less than +0."""
    bound, loses = y.value, "ole" if greatest else "oge"
    loses_ties = bound == 0 and (math.copysign(1, bound) < 0) == greatest
    if bound is not None and not math.isnan(bound) and not loses_ties:
        return select(out, compare(out, loses, x, y), y, x)
    gives_way = instruction(out, "LogicalOr", compare(out, loses, x, y), compare(out, "uno", y, y))
    tie = _on_bits(out, "BitwiseAnd" if greatest else "BitwiseOr", x, y)
    return select(out, compare(out, "oeq", x, y), tie, select(out, gives_way, y, x))


def _extreme_number(out: Emitter, x: Id, y: Id, loses: str) -> Id:
    """NaN loses."""
    gives_way = instruction(out, "LogicalOr", compare(out, loses, x, y), compare(out, "uno", x, x))
    return select(out, gives_way, y, x)


_SPELLED_OUT: Final[dict[str, Callable[..., Id]]] = {
    "arith.divsi": lambda out, x, y: divide(out, x, y, signed=True)[0],
    "arith.divui": lambda out, x, y: divide(out, x, y, signed=False)[0],
    "arith.remsi": lambda out, x, y: divide(out, x, y, signed=True)[1],
    "arith.remui": lambda out, x, y: divide(out, x, y, signed=False)[1],
    "arith.floordivsi": partial(_divide_rounding, signed=True, up=False),
    "arith.ceildivsi": partial(_divide_rounding, signed=True, up=True),
    "arith.ceildivui": partial(_divide_rounding, signed=False, up=True),
    "arith.shli": partial(_shift, op="ShiftLeftLogical"),
    "arith.shrui": partial(_shift, op="ShiftRightLogical"),
    "arith.shrsi": partial(_shift, op="ShiftRightArithmetic"),
    "arith.maximumf": partial(_extreme, greatest=True),
    "arith.minimumf": partial(_extreme, greatest=False),
    "arith.maxnumf": partial(_extreme_number, loses="olt"),
    "arith.minnumf": partial(_extreme_number, loses="ogt"),
    "math.sqrt": _square_root,
    "math.copysign": _copy_sign,
    "math.ctpop": partial(_count_bits, leading_zeros=False),
    "math.ctlz": partial(_count_bits, leading_zeros=True),
}
