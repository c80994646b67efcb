"""Comparisons, and the choice that they feed."""

from enum import auto

from irexplorer.dialects.arith.constants import arith
from irexplorer.dialects.scalar_ops import INTEGERS, ScalarOp, splat_value
from irexplorer.ir import (
    Attr,
    Keyword,
    Op,
    Operand,
    Parser,
    Printer,
    Result,
    Type,
    TypedAttr,
    Value,
    check_types,
    i1,
    like,
)


class Predicate(Keyword):
    def format_generic(self) -> str:
        return f"{list(type(self)).index(self)} : i64"


class IntegerPredicate(Predicate):
    """`s` compares as signed numbers, and `u` as unsigned ones."""

    EQ = auto()
    NE = auto()
    SLT = auto()
    SLE = auto()
    SGT = auto()
    SGE = auto()
    ULT = auto()
    ULE = auto()
    UGT = auto()
    UGE = auto()


class FloatPredicate(Predicate):
    """If either operand is NaN, an `o` (ordered) comparison is false and a `u` (unordered) one is true."""

    FALSE = auto()
    OEQ = auto()
    OGT = auto()
    OGE = auto()
    OLT = auto()
    OLE = auto()
    ONE = auto()
    ORD = auto()
    UEQ = auto()
    UGT = auto()
    UGE = auto()
    ULT = auto()
    ULE = auto()
    UNE = auto()
    UNO = auto()
    TRUE = auto()


class Comparison(ScalarOp):
    syntax = "$predicate, $lhs, $rhs hints : type($lhs, $rhs)"

    def infer_type(self) -> Type:
        return like(self.operands[0].type, i1)  # type: ignore[no-any-return]


@arith.op("cmpi")
class CmpI(Comparison):
    """Compare two integers."""

    predicate: Attr[IntegerPredicate]
    lhs: Operand
    rhs: Operand
    result: Result
    accepts = INTEGERS


@arith.op("cmpf")
class CmpF(Comparison):
    """Compare two floats."""

    predicate: Attr[FloatPredicate]
    lhs: Operand
    rhs: Operand
    result: Result


@arith.op("select")
class Select(ScalarOp):
    """The first value where the condition holds, and the second where it does not."""

    condition: Operand
    if_true: Operand
    if_false: Operand
    result: Result

    def infer_type(self) -> Type:
        return self.if_true.type  # type: ignore[no-any-return]

    def verify(self) -> None:
        check_types(self, [self.if_false], [self.if_true], "both choices")
        if self.condition.type is not i1:
            check_types(self, [self.condition], [like(self.result.type, i1)], "the condition")

    def fold(self) -> Value | TypedAttr | None:
        condition = splat_value(self.condition)
        if condition is not None:
            return self.if_true if condition else self.if_false
        return self.if_true if self.if_true is self.if_false else super().fold()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        start, operands = parser.position, parser.operands()
        attributes = parser.attr_dict()
        parser.expect(":")
        *condition, type_ = parser.types()
        parser.check_types(operands, [*(condition or [i1]), type_, type_], start)
        return cls(*operands, attributes=attributes)

    def print(self, out: Printer) -> None:
        out.write(" ", out.values(self.operands))
        out.attr_dict(self)
        out.write(
            " : " if self.condition.type is i1 else f" : {self.condition.type}, ", str(self.result.type)
        )
