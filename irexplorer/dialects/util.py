"""`util`: globals and the code that initialises them, and a few ops that every level needs."""

from __future__ import annotations

import re
from typing import Any, Self

from irexplorer.dialects import arith
from irexplorer.dialects.interfaces import CallLike, ConstantLike, FunctionLike, ReturnLike, SyntaxOnly
from irexplorer.ir import (
    Attr,
    AttributeParser,
    Body,
    Builder,
    DenseElements,
    Dialect,
    Flag,
    IndexType,
    IntegerType,
    IsolatedFromAbove,
    Op,
    Operand,
    Operands,
    Parameter,
    Parser,
    Printer,
    Pure,
    Reads,
    Result,
    Results,
    SymbolRef,
    Symbols,
    SymbolUser,
    TensorType,
    Type,
    TypedAttr,
    Value,
    VisibleSymbol,
    attribute,
    check_types,
    i1,
)
from irexplorer.ir.records import unique_record
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import shapes_may_agree
from irexplorer.rewrite import Declined, Outcome, canonical

util = Dialect("util")


@util.type("buffer")
@unique_record
class BufferType(Type):
    """A run of bytes in the host's memory."""


@util.type("list")
@unique_record
class ListType(Type):
    """Values of any types, in order. Only the caller of a public function can make one."""

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<", "?", ">")
        return cls()

    def __str__(self) -> str:
        return f"{self.spelling}<?>"


BUFFER = BufferType()
LIST = ListType()
TAKES_LIST = "irexplorer.takes_list"
"""Marks a function whose arguments are the elements of the one list that its caller passes."""


@util.op("global")
class Global(VisibleSymbol):
    """A value that lasts from one call to the next. Unless it is `mutable`, it is set once, at load time."""

    type: Attr[Type]
    initial_value: Attr[Any | None]
    mutable: Attr[Flag] = attribute(key="is_mutable")

    def verify(self) -> None:
        given = getattr(self.initial_value, "type", self.type)
        if not _can_hold(self.type, given):
            raise self.error(f"{self.reference} has type {self.type}, but its initial value has type {given}")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        visibility, mutable, name = parser.visibility(), parser.accept("mutable"), parser.symbol_name()
        attributes = parser.attr_dict()
        type_ = parser.type() if parser.accept(":") else None
        start = parser.position
        value = TypedAttr.coerce(parser.attribute()) if parser.accept("=") else None
        type_ = type_ or getattr(value, "type", None) or (parser.type() if parser.accept(":") else None)
        if type_ is None:
            raise parser.error("a global needs a type or an initial value", start)
        return cls(name, visibility, type_, value, mutable, attributes=attributes)

    def print(self, out: Printer) -> None:
        out.write(f" {self.sym_visibility}{' mutable' if self.mutable else ''} {self.reference}")
        out.attr_dict(self, self.schema.attributes)
        if getattr(self.initial_value, "type", None) is not self.type:
            out.write(f" : {self.type}")
        if self.initial_value is not None:
            out.write(f" = {out.attribute(self.initial_value)}")


def _can_hold(declared: Type, given: Type) -> bool:
    if isinstance(declared, TensorType) and isinstance(given, TensorType):
        return declared.element is given.element and shapes_may_agree(declared.shape, given.shape)
    return declared is given


@util.op("global.load")
class GlobalLoad(SymbolUser):
    """Read a global. An `immutable` load gives the same value wherever it stands."""

    variable: Attr[SymbolRef] = attribute(key="global")
    result: Result
    immutable: Attr[Flag] = attribute(key="is_immutable")
    syntax = "flag($immutable) $variable : type($result)"

    @staticmethod
    def of(variable: Global) -> GlobalLoad:
        """A load of this global."""
        return GlobalLoad(variable.reference, variable.type, immutable=not variable.mutable)

    def effects(self) -> frozenset[Trait]:
        return frozenset({Pure if self.immutable else Reads})

    def result_name(self) -> str:
        return re.sub(r"^(?=\d)|^$|[^\w$.]", "_", self.variable.leaf, flags=re.ASCII)

    def verify_symbols(self, symbols: Symbols) -> None:
        variable = symbols.require(self, self.variable, Global, "global")
        check_types(self, [self.result], [variable.type], f"the value read from {self.variable}")
        if self.immutable and variable.mutable:
            raise self.error(f"{self.variable} is mutable, so a load of it cannot be immutable")


@util.op("global.store")
class GlobalStore(SymbolUser):
    """Set a global."""

    value: Operand
    variable: Attr[SymbolRef] = attribute(key="global")
    syntax = "$value, $variable : type($value)"

    def verify_symbols(self, symbols: Symbols) -> None:
        variable = symbols.require(self, self.variable, Global, "global")
        check_types(self, [self.value], [variable.type], f"the value stored in {self.variable}")
        # A private function may be part of the initialisation, if only initializers call it.
        function = self.enclosing(FunctionLike)
        if not variable.mutable and function is not None and function.is_public:
            raise self.error(
                f"{self.variable} is not mutable", remedy="declare it mutable, or set it in an initializer"
            )


@util.op("initializer", traits=[IsolatedFromAbove])
class Initializer(Op):
    """Code that runs once, when the program loads, in the order of the module."""

    body: Body
    syntax = "attr-dict-with-keyword $body"

    def verify(self) -> None:
        if not self.body.blocks or self.body.arguments:
            raise self.error("an initializer must have a body, and takes no arguments")


@util.op("func")
class Func(FunctionLike):
    """IREE's spelling of `func.func`."""


@util.op("call")
class Call(CallLike):
    """IREE's spelling of `func.call`."""


@util.op("return")
class Return(ReturnLike):
    """Leave a `util.func` or an initializer."""


@util.op("optimization_barrier")
class OptimizationBarrier(Op):
    """Give back the operands unchanged, but let no pass find that out."""

    inputs: Operands
    outputs: Results
    syntax = "attr-dict{? $inputs : type($inputs)?}"

    def infer_type(self) -> list[Type]:
        return [value.type for value in self.inputs]


@util.op("unfoldable_constant")
class UnfoldableConstant(Op):
    """A constant that is never folded into its users, so that a test's arithmetic really runs."""

    value: Attr[TypedAttr]
    result: Result
    syntax = "attr-dict $value"

    def infer_type(self) -> Type:
        return self.value.type  # type: ignore[no-any-return]


@util.op("buffer.constant", traits=[Pure, ConstantLike])
class BufferConstant(Op):
    """Read-only bytes that are part of the program."""

    value: Attr[DenseElements | Parameter | str]
    result: Result[BufferType]
    syntax = " attr-dict : type($result) = $value"

    def infer_type(self) -> Type:
        return BUFFER

    def result_name(self) -> str:
        return "buffer_cst"


@util.op("string.format", traits=[Pure, SyntaxOnly])
class StringFormat(Op):
    """The template's text, with each `{}` replaced by the next argument."""

    template: Attr[str] = attribute(key="format")
    arguments: Operands
    result: Result[BufferType]
    syntax = "$template($arguments) attr-dict : functional-type"


@util.op("list.get", traits=[Reads])
class ListGet(Op):
    """One element of a list."""

    source: Operand[ListType]
    index: Operand[IndexType]
    result: Result
    syntax = "$source[$index] : type($source) -> type($result)"

    @property
    def constant_index(self) -> int:
        """The position that it reads, which compiling needs to know."""
        if (known := arith.constant_int(self.index)) is None or known < 0:
            raise self.error("a list can only be read at a constant position, from 0 up")
        return known


def list_elements(function: FunctionLike) -> tuple[Type, ...]:
    """The types in the list that a function takes, which its reads of the list reveal."""
    if function.function_type.inputs != (LIST,) or not function.is_public:
        raise function.error(f"a {LIST} must be the only argument of a public function")
    types: dict[int, Type] = {}
    for user in function.arguments[0].users:
        if not isinstance(user, ListGet):
            raise user.error("a list can only be read, by util.list.get")
        check_types(
            user, [user.result], [types.setdefault(user.constant_index, user.result.type)], "the element"
        )
    if (unread := next(at for at in range(len(types) + 1) if at not in types)) < len(types):
        raise function.error(f"element {unread} of the list is never read, so its type is not known")
    return tuple(types[at] for at in range(len(types)))


@util.op("align", traits=[Pure])
class Align(Op):
    """Round up to a multiple of `alignment`, which is a power of two."""

    value: Operand[IndexType]
    alignment: Operand[IndexType]
    result: Result[IndexType]
    syntax = "$value, $alignment : type($result)"

    def infer_type(self) -> Type:
        return self.value.type


@util.op("null", traits=[Pure])
class NullOp(Op):
    """A handle that refers to nothing."""

    result: Result
    syntax = " attr-dict : type($result)"


@util.op("cmp.eq", traits=[Pure])
class CmpEq(Op):
    """Whether two handles refer to the same object."""

    lhs: Operand
    rhs: Operand
    result: Result[IntegerType]
    syntax = "$lhs, $rhs : type($lhs, $rhs)"

    def infer_type(self) -> Type:
        return i1


@util.op("status.check_ok")
class StatusCheckOk(Op):
    """Stop the program with a message unless the status is zero."""

    status: Operand[IntegerType]
    message: Attr[str | None]
    syntax = "$status{?, $message?}"


@canonical
def hide_constant_behind_barrier(op: UnfoldableConstant, build: Builder) -> Value:
    """An unfoldable constant is short for a constant and a barrier."""
    return build(OptimizationBarrier([build(arith.ConstantOp(op.value))]))


@canonical
def drop_passed_check(op: StatusCheckOk, build: Builder) -> Outcome:
    """A status that is known to be zero need not be checked."""
    return () if arith.constant_int(op.status) == 0 else Declined("the status is not known to be zero")
