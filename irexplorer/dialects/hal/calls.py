"""What the ops that become calls into the runtime have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.ir import Op, Parser, Printer, ScalarType, Type, Value, directive
from irexplorer.ir.fields import Attr, OperandField


class RuntimeCall(Op):
    """An op that the runtime function of the same name carries out."""

    def arguments(self) -> list[Any]:
        """What the function is passed: the operands and required attributes, in the order declared."""
        return [
            getattr(self, field.name)
            for field in self.schema.fields.values()
            if isinstance(field, OperandField) or (isinstance(field, Attr) and not field.optional)
        ]


def _parse_handle(parser: Parser) -> Sequence[Value]:
    value = parser.operand()
    parser.expect(":")
    return [parser.check_type(value, parser.type())]


def _print_handle(out: Printer, value: Value) -> None:
    out.write(out.typed_values([value]))


def _parse_element_type(parser: Parser) -> Sequence[Type]:
    parser.expect("type", "(")
    element = parser.checked(parser.type, ScalarType, "an element type such as f32")
    parser.expect(")")
    return [element]


directive("typed", _parse_handle, _print_handle)
directive("element_type", _parse_element_type, lambda out, element: out.write(f"type({element})"))
