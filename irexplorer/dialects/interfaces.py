"""Base classes through which passes handle ops of any dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from irexplorer.ir import (
    Attr,
    Attribute,
    Block,
    Body,
    Builder,
    Dictionary,
    FunctionType,
    IsolatedFromAbove,
    Op,
    Operands,
    Parser,
    Printer,
    Pure,
    Results,
    ScalarType,
    SymbolRef,
    Symbols,
    SymbolUser,
    Terminator,
    Type,
    Value,
    VisibleSymbol,
    check_types,
    i32,
)
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import format_result_types

Index = int | Value
"""A size, offset or stride: a number if it is known now, or else the value that will hold it."""

ConstantLike = Trait("ConstantLike", "It names data that is fixed before the program runs.")
NeverStored = Trait("NeverStored", "Even if constant, it moves to load time only inside a larger expression.")
SyntaxOnly = Trait("SyntaxOnly", "It can be read, printed and moved, but not compiled or run.")


class HoistableAttribute(Attribute):
    """An attribute that follows a constant expression to its global and its initializer."""

    def attaches_to_hoisted_ops(self) -> bool:
        """Override this to decide for each value of the attribute."""
        return True


class Yielding(Op):
    """A terminator that hands its operands to the op around it."""

    traits = frozenset({Terminator, Pure})
    values: Operands
    syntax = "attr-dict{? $values : type($values)?}"


class FunctionLike(VisibleSymbol):
    """A named function. Without a body, it is only a declaration."""

    traits = frozenset({IsolatedFromAbove})
    function_type: Attr[FunctionType]
    body: Body
    arg_attrs: Attr[tuple[Dictionary, ...] | None]
    res_attrs: Attr[tuple[Dictionary, ...] | None]

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.body.arguments

    @property
    def returns(self) -> list[ReturnLike]:
        return [block.last for block in self.body.blocks if isinstance(block.last, ReturnLike)]

    def argument_attributes(self, position: int) -> Dictionary:
        return self.arg_attrs[position] if self.arg_attrs else Dictionary()

    def result_attributes(self, position: int) -> Dictionary:
        return self.res_attrs[position] if self.res_attrs else Dictionary()

    def verify(self) -> None:
        signature = self.function_type
        if self.body.blocks:
            check_types(self, self.arguments, signature.inputs, "the entry block's arguments")
        for attributes, types in ((self.arg_attrs, signature.inputs), (self.res_attrs, signature.results)):
            if attributes and len(attributes) != len(types):
                raise self.error("there must be one attribute dictionary for each argument or result")
        self._check_notes()

    def _check_notes(self) -> None:
        """Passes note the types that the user wrote, and the runtime goes by those notes."""
        noted = self.attributes.get("irexplorer.signature", self.function_type)
        if not isinstance(noted, FunctionType):
            raise self.error("irexplorer.signature must be a function type")
        for attributes in (*(self.arg_attrs or ()), *(self.res_attrs or ())):
            if not isinstance(attributes.get("irexplorer.element_type", i32), ScalarType):
                raise self.error("irexplorer.element_type must be an element type, such as ui32")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def parameter() -> tuple[Any, Type, Dictionary]:
            argument = parser.argument() if parser.peek("%") else None
            type_ = argument.type if argument else parser.type()
            attributes = Dictionary(parser.dictionary() if parser.peek("{") else ())
            parser.skip_location()
            return argument, type_, attributes

        visibility, name = parser.visibility(), parser.symbol_name()
        inputs = parser.enclosed("()", parameter)
        results: list[tuple[Any, Type, Dictionary]] = []
        if parser.accept("->"):
            results = (
                parser.enclosed("()", parameter)
                if parser.peek("(")
                else [(None, parser.type(), Dictionary())]
            )
        attributes = parser.attr_dict(keyword=True)
        named = [argument for argument, _, _ in inputs if argument]
        body = parser.region(named) if parser.peek("{") and not parser.peek("{-#") else []
        signature = FunctionType(tuple(each[1] for each in inputs), tuple(each[1] for each in results))
        arg_attrs, res_attrs = ([each[2] for each in group] for group in (inputs, results))
        return cls(
            name,
            visibility,
            signature,
            body,
            arg_attrs if any(arg_attrs) else None,
            res_attrs if any(res_attrs) else None,
            attributes=attributes,
        )

    def print(self, out: Printer) -> None:
        def parameter(text: object, attributes: Dictionary) -> str:
            return f"{text} {out.attribute(attributes)}" if attributes else str(text)

        signature = self.function_type
        inputs = [out.arguments([each]) for each in self.arguments] if self.body.blocks else signature.inputs
        out.write(
            " " if self.is_public and self.dialect == "func" else f" {self.sym_visibility} ",
            str(self.reference),
        )
        out.write(
            f"({', '.join(parameter(each, self.argument_attributes(i)) for i, each in enumerate(inputs))})"
        )
        if self.res_attrs:
            out.write(f" -> ({', '.join(map(parameter, signature.results, self.res_attrs))})")
        elif signature.results:
            out.write(f" -> {format_result_types(signature.results)}")
        out.attr_dict(
            self, FunctionLike.__annotations__.keys() | {"sym_name", "sym_visibility"}, keyword=True
        )
        if self.body.blocks:
            out.write(" ")
            out.region(self.body, arguments=False)


class ReturnLike(Yielding):
    """Leaves a function, or another op that runs like one, such as an initializer."""

    def verify(self) -> None:
        function = self.parent
        if function is None or IsolatedFromAbove not in function.traits:
            raise self.error(f"{self.name} must stand directly in a function")
        expected = function.function_type.results if isinstance(function, FunctionLike) else ()
        check_types(self, self.values, expected, "the returned values")


class CallLike(SymbolUser):
    """Calls a function by name."""

    callee: Attr[SymbolRef]
    arguments: Operands
    outputs: Results
    syntax = "$callee($arguments) : functional-type"

    def verify_symbols(self, symbols: Symbols) -> None:
        signature = symbols.require(self, self.callee, FunctionLike, "function").function_type
        check_types(self, self.arguments, signature.inputs, f"the arguments of {self.callee}")
        check_types(self, self.outputs, signature.results, f"the results of {self.callee}")


class BranchLike(Op):
    """A terminator that passes values to the arguments of the blocks that it may jump to."""

    traits = frozenset({Terminator, Pure})

    def passed_to(self, successor: int) -> Sequence[Value]:
        raise NotImplementedError

    def retarget(self, successor: int, block: Block, values: Sequence[Value]) -> None:
        raise NotImplementedError

    def verify(self) -> None:
        for position, block in enumerate(self.successors):
            check_types(self, self.passed_to(position), block.arguments, "the values passed to a block")


class Shaped(Op):
    """An op that can tell its results' sizes without running, so `tensor.dim` need not wait for it."""

    sizes_arguments: ClassVar[bool] = False
    """Whether `result_size` also answers for the arguments of its blocks."""

    def result_size(self, build: Builder, result: Value, axis: int) -> Index | None:
        """The size of a dynamic axis, in terms of the operands; `None` if this op cannot tell after all."""
        raise NotImplementedError


class DestinationStyle(Op):
    """Each tensor result is a changed version of one operand, its destination, whose memory it can reuse."""

    @property
    def destination_positions(self) -> Sequence[int]:
        """For each result, the position of its destination among the operands."""
        raise NotImplementedError

    def destination(self, result: Value) -> Value:
        return self.operands[self.destination_positions[result.index]]

    def updates_destination(self, result: Value) -> bool:
        """A loop's result is an update of its initial value only if each trip updates what it was given."""
        return True
