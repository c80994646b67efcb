"""The vm dialect's types and ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.dialects.vm.imports import known_imports
from irexplorer.errors import did_you_mean
from irexplorer.ir import (
    Attr,
    AttributeParser,
    Body,
    DenseElements,
    Dialect,
    Flag,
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
    ScalarType,
    SymbolRef,
    Symbols,
    SymbolUser,
    Type,
    TypedAttr,
    Value,
    VisibleSymbol,
    attribute,
    check_types,
    directive,
    i1,
    i32,
    i64,
)
from irexplorer.ir.records import unique_record
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import format_types

vm = Dialect("vm")

ItemT = TypeVar("ItemT")

INITIALIZER_NAME = "__init"
DEINITIALIZER_NAME = "__deinit"
SINGLE = -1
"""The segment size of an argument that is not variadic."""


class CountedType(Type):
    """The type of a counted reference, which may be null."""


@vm.type("ref")
@unique_record
class RefType(CountedType):
    """A reference to one of the runtime's objects."""

    referent: Type

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        referent = parser.type()
        parser.expect(">")
        return cls(referent)

    def __str__(self) -> str:
        return f"{self.spelling}<{self.referent}>"


@vm.type("buffer")
@unique_record
class BufferType(CountedType):
    """A reference to read-only bytes on the host."""


@vm.type("variadic")
@unique_record
class VariadicType(Type):
    """An import's parameter that takes any number of groups of these types."""

    group: tuple[Type, ...]

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        group = tuple(parser.types())
        parser.expect(">")
        return cls(group)

    def __str__(self) -> str:
        return f"{self.spelling}<{format_types(self.group)}>"


BUFFER = BufferType()


@vm.op("func")
class Func(FunctionLike):
    """A function of the host program. Python can call a public one."""


@vm.op("import")
class Import(FunctionLike):
    """A function that the runtime provides. If it fails, so does its caller, and every caller above."""

    def verify(self) -> None:
        known = known_imports()
        if self.sym_name not in known:
            raise self.error(
                f"the runtime has no {self.reference}", remedy=did_you_mean(self.sym_name, known)
            )
        if self.body.blocks or self.function_type is not known[self.sym_name]:
            raise self.error(f"{self.reference} must have no body, and the type {known[self.sym_name]}")


@vm.op("export")
class Export(SymbolUser):
    """Let the runtime call a private function. It calls `@__init` at load, and `@__deinit` at the end."""

    function: Attr[SymbolRef]
    syntax = "$function"

    def verify_symbols(self, symbols: Symbols) -> None:
        symbols.require(self, self.function, Func, "function")


@vm.op("initializer", traits=[IsolatedFromAbove])
class Initializer(Op):
    """Code that runs when the program loads."""

    body: Body
    syntax = "attr-dict-with-keyword $body"


@vm.op("return")
class Return(ReturnLike):
    """Leave the function, with the operands as its results."""


@vm.op("call")
class Call(CallLike):
    """Run a function of this module, or an import."""


def _parse_segments(parser: Parser) -> Sequence[Any]:
    def segment() -> Value | list[Value]:
        return parser.enclosed("[]", parser.operand) if parser.peek("[") else parser.operand()

    return parser.symbol(), *flatten(parser.enclosed("()", segment))


def _print_segments(out: Printer, callee: SymbolRef, values: Sequence[Value], sizes: Sequence[int]) -> None:
    texts = (f"[{out.values(s)}]" if isinstance(s, list) else out.value(s) for s in grouped(values, sizes))
    out.write(f"{callee}({', '.join(texts)})")


def flatten(segments: Sequence[Value | Sequence[Value]]) -> tuple[list[Value], tuple[int, ...]]:
    """The operands and the segment sizes of a variadic call."""
    values = [value for each in segments for value in ([each] if isinstance(each, Value) else each)]
    return values, tuple(SINGLE if isinstance(each, Value) else len(each) for each in segments)


def grouped(items: Sequence[ItemT], sizes: Sequence[int]) -> list[ItemT | list[ItemT]]:
    """One entry for each parameter: an item, or a list for a variadic parameter."""
    rest = iter(items)
    return [next(rest) if size == SINGLE else [next(rest) for _ in range(size)] for size in sizes]


directive("segments", _parse_segments, _print_segments)


@vm.op("call.variadic")
class VariadicCall(CallLike):
    """Run an import, some of whose arguments are lists."""

    segment_sizes: Attr[tuple[int, ...]]
    syntax = "custom<segments>($callee, $arguments, $segment_sizes) : functional-type"

    def verify_symbols(self, symbols: Symbols) -> None:
        signature = symbols.require(self, self.callee, Import, "import").function_type
        if [isinstance(t, VariadicType) for t in signature.inputs] != [s >= 0 for s in self.segment_sizes]:
            raise self.error(f"the arguments and lists do not match those of {self.callee}")
        expected: list[Type] = []
        for type_, size in zip(signature.inputs, self.segment_sizes, strict=True):
            expected += (
                type_.group * (size // len(type_.group)) if isinstance(type_, VariadicType) else [type_]
            )
        check_types(self, self.arguments, expected, f"the arguments of {self.callee}")
        check_types(self, self.outputs, signature.results, f"the results of {self.callee}")

    def verify(self) -> None:
        if sum(1 if size == SINGLE else size for size in self.segment_sizes) != len(self.arguments):
            raise self.error("the segment sizes must add up to the number of arguments")


@vm.op("global")
class Global(VisibleSymbol):
    """A variable that lasts from call to call. With no initial value it starts as zero, or null."""

    type: Attr[ScalarType | CountedType]
    mutable: Attr[Flag]
    initial_value: Attr[TypedAttr | None]
    syntax = "visibility flag($mutable) symbol($sym_name) : $type{? = $initial_value?}"

    def verify(self) -> None:
        if self.initial_value is not None:
            check_types(self, [self.initial_value.type], [self.type], "the initial value")


class GlobalAccess(SymbolUser):
    """An op that reads or writes a global."""

    target: Attr[SymbolRef] = attribute(key="global")

    def verify_symbols(self, symbols: Symbols) -> None:
        declared = symbols.require(self, self.target, Global, "global")
        check_types(self, [*self.operands, *self.results], [declared.type], f"an access to {self.target}")


@vm.op("global.load")
class GlobalLoad(GlobalAccess):
    """Read a global."""

    result: Result
    immutable: Attr[Flag]
    syntax = " flag($immutable) $target : type($result)"

    def effects(self) -> frozenset[Trait]:
        return frozenset({Pure if self.immutable else Reads})

    def result_name(self) -> str | None:
        return self.target.leaf if self.target.leaf.isidentifier() and self.target.leaf.isascii() else None


@vm.op("global.store")
class GlobalStore(GlobalAccess):
    """Write a global."""

    value: Operand
    syntax = "$value, $target : type($value)"


@vm.op("rodata")
class Rodata(VisibleSymbol):
    """Read-only bytes: a string, a constant, a weight or an executable. They are used in place."""

    value: Attr[str | DenseElements | Parameter]
    syntax = "visibility symbol($sym_name) $value"

    @property
    def contents(self) -> NDArray[np.uint8]:
        """The bytes, which are a view of the attribute's own unless it is a splat or misaligned."""
        if isinstance(self.value, str):
            return np.frombuffer(self.value.encode(errors="replace"), np.uint8)
        return np.require(self.value.array, requirements=["C", "A"]).reshape(-1).view(np.uint8)


@vm.op("const.ref.rodata", traits=[Pure])
class RodataRef(SymbolUser):
    """A reference to read-only bytes."""

    rodata: Attr[SymbolRef]
    result: Result[BufferType]
    syntax = "$rodata : type($result)"

    def infer_type(self) -> Type:
        return BUFFER

    def verify_symbols(self, symbols: Symbols) -> None:
        symbols.require(self, self.rodata, Rodata, "rodata")


@vm.op("const.ref.zero", traits=[Pure])
class NullRef(Op):
    """A reference to nothing."""

    result: Result[CountedType]
    syntax = "attr-dict : type($result)"

    def result_name(self) -> str:
        return "null"


@vm.op("cmp.eq.ref", traits=[Pure])
class SameRef(Op):
    """Whether two references are to the same object, or both null."""

    lhs: Operand[CountedType]
    rhs: Operand[CountedType]
    result: Result
    syntax = "$lhs, $rhs : type($lhs, $rhs)"

    def infer_type(self) -> Type:
        return i1


@vm.op("select.ref", traits=[Pure])
class SelectRef(Op):
    """The first reference if the condition holds, and the second if not."""

    condition: Operand
    if_true: Operand[CountedType]
    if_false: Operand[CountedType]
    result: Result[CountedType]
    syntax = "$condition, $if_true, $if_false : type($if_true, $if_false, $result)"

    def infer_type(self) -> Type:
        return self.if_true.type

    def verify(self) -> None:
        check_types(self, self.operands, [i1, self.result, self.result], "the operands")


@vm.op("cond_fail")
class CondFail(Op):
    """End the call with an error, unless the status is 0."""

    status: Operand
    message: Operand[BufferType]
    quoted: Operands
    syntax = "$status, $message{? with $quoted : type($quoted)?}"

    def verify(self) -> None:
        check_types(self, [self.status], [i32], "the status")
        check_types(self, self.quoted, [i64] * len(self.quoted), "the quoted values")
