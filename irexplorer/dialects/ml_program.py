"""`ml_program`: the variables of a model, as front ends export them."""

from __future__ import annotations

from typing import Any, Self

from irexplorer.ir import (
    Attr,
    Attribute,
    AttributeParser,
    Dialect,
    Flag,
    Op,
    Operand,
    Parser,
    Printer,
    Pure,
    Reads,
    Result,
    SymbolRef,
    Symbols,
    SymbolUser,
    Type,
    TypedAttr,
    Value,
    VisibleSymbol,
    attribute,
    check_types,
)
from irexplorer.ir.attributes import Show
from irexplorer.ir.records import record

ml_program = Dialect("ml_program")


@ml_program.attribute("extern")
@record
class Extern(Attribute):
    """Stands for a value that the user supplies once the program is loaded."""

    type: Type

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        """MLIR has two spellings: `<type>` and `: type`."""
        if parser.accept(":"):
            return cls(parser.type())
        parser.expect("<")
        extern = cls(parser.type())
        parser.expect(">")
        return extern

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{self.type}>"


@ml_program.op("global")
class Global(VisibleSymbol):
    """A variable that lives as long as the program. Only a mutable one can be stored to."""

    type: Attr[Type]
    is_mutable: Attr[Flag]
    value: Attr[TypedAttr | Extern | None]

    def verify(self) -> None:
        if self.value is not None:
            check_types(self, [self.value.type], [self.type], "the initial value")
        elif not self.is_mutable:
            raise self.error(
                f"{self.reference} can never have a value",
                remedy="give it one in parentheses, or make it mutable",
            )

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        visibility, is_mutable, name = parser.visibility(), parser.accept("mutable"), parser.symbol_name()
        value = _parse_initial_value(parser) if parser.accept("(") else None
        parser.expect(":")
        return cls(name, visibility, parser.type(), is_mutable, value, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        out.write(f" {self.sym_visibility}", " mutable" if self.is_mutable else "", f" {self.reference}")
        out.write("" if self.value is None else f"({out.attribute(self.value)})", f" : {self.type}")
        out.attr_dict(self, self.schema.attributes)


def _parse_initial_value(parser: Parser) -> Any:
    value = TypedAttr.coerce(parser.attribute())
    parser.expect(")")
    return value


class Access(SymbolUser):
    variable: Attr[SymbolRef] = attribute(key="global")

    def checked_global(self, symbols: Symbols, value: Value) -> Global:
        found = symbols.require(self, self.variable, Global, "global")
        check_types(self, [value], [found.type], f"a value of {self.variable}")
        return found


@ml_program.op("global_load", traits=[Reads])
class GlobalLoad(Access):
    """The value that a global holds now."""

    result: Result
    syntax = "$variable : type($result) attr-dict"

    def verify_symbols(self, symbols: Symbols) -> None:
        self.checked_global(symbols, self.result)


@ml_program.op("global_load_const", traits=[Pure])
class GlobalLoadConst(Access):
    """The value of a global that never changes."""

    result: Result
    syntax = "$variable : type($result) attr-dict"

    def verify_symbols(self, symbols: Symbols) -> None:
        if self.checked_global(symbols, self.result).is_mutable:
            raise self.error(f"{self.variable} is mutable", remedy="read it with ml_program.global_load")


@ml_program.op("global_store")
class GlobalStore(Access):
    """Give a mutable global a new value."""

    value: Operand
    syntax = "$variable = $value : type($value) attr-dict"

    def verify_symbols(self, symbols: Symbols) -> None:
        if not self.checked_global(symbols, self.value).is_mutable:
            raise self.error(f"{self.variable} cannot be changed", remedy="declare it `mutable`")
