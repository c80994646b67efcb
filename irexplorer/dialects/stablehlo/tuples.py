"""Tuples, which only group values, and tokens, which only order effects."""

from __future__ import annotations

from irexplorer.dialects.stablehlo.base import parse_functional_type, signature_of, stablehlo
from irexplorer.ir import Attr, IntegerAttr, Op, Operand, Operands, Parser, Printer, Pure, Result, Type, i32
from irexplorer.ir.records import unique_record
from irexplorer.ir.types import TupleType


@stablehlo.type("token")
@unique_record
class TokenType(TupleType):
    """Says that one effect comes after another. Our effects happen in program order, so it holds nothing."""

    def __str__(self) -> str:
        return self.spelling


class Grouping(Op):
    """An op whose result's type says what the types of its operands are."""

    traits = frozenset({Pure})
    members: Operands
    result: Result[TupleType]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        members, attributes = parser.operands(), parser.attr_dict()
        parser.expect(":")
        return cls.assemble(
            members, parser.function_type().results if parser.peek("(") else [parser.type()], attributes
        )

    def print(self, out: Printer) -> None:
        out.write(f" {out.values(self.members)}" if self.members else "")
        out.attr_dict(self)
        out.write(f" : {self.result.type}")


@stablehlo.op("tuple")
class Tuple(Grouping):
    """Make one value of several."""

    def infer_type(self) -> TupleType:
        return TupleType(tuple(member.type for member in self.members))


@stablehlo.op("after_all")
class AfterAll(Grouping):
    """A token that comes after all of these."""

    def infer_type(self) -> TupleType:
        if any(member.type is not TokenType() for member in self.members):
            raise self.error(f"the operands of {self.name} must be tokens")
        return TokenType()


@stablehlo.op("create_token")
class CreateToken(AfterAll):
    """A token that comes after nothing."""


@stablehlo.op("get_tuple_element", traits=[Pure])
class GetTupleElement(Op):
    """One member of a tuple."""

    operand: Operand[TupleType]
    index: Attr[IntegerAttr]
    result: Result

    def infer_type(self) -> Type:
        if not 0 <= self.index.value < len(self.operand.type.members):
            raise self.error(f"{self.operand.type} has no member {self.index.value}")
        return self.operand.type.members[self.index.value]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        operand = parser.operand()
        parser.expect("[")
        index = IntegerAttr(parser.integer(), i32)
        parser.expect("]")
        attributes = {"index": index, **parser.attr_dict()}
        return cls.assemble([operand], parse_functional_type(parser, [operand]), attributes)

    def print(self, out: Printer) -> None:
        out.write(f" {out.value(self.operand)}[{self.index.value}]")
        out.attr_dict(self, ["index"])
        out.write(f" : {signature_of(self)}")
