"""Handles, and what all transform ops share."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from irexplorer.errors import did_you_mean
from irexplorer.ir import Attr, AttributeParser, Dialect, Op, Operand, Parser, Printer, Type, Value, directive
from irexplorer.ir.attributes import UNIT
from irexplorer.ir.strings import quote

transform = Dialect("transform")


class HandleType(Type):
    """A handle stands for a list of ops in the payload: the program that is being transformed."""


@transform.type("any_op")
@dataclass(frozen=True, eq=False)
class AnyOp(HandleType):
    """A handle to ops of any kind."""


@transform.type("op")
@dataclass(frozen=True, eq=False)
class OpOfKind(HandleType):
    """A handle to ops that all have one name."""

    op_name: str

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        name = parser.string()
        parser.expect(">")
        return cls(name)

    def __str__(self) -> str:
        return f"{self.spelling}<{quote(self.op_name)}>"


@transform.type("any_param")
@dataclass(frozen=True, eq=False)
class AnyParam(Type):
    """An attribute that a script passes around."""


class Transform(Op):
    """An op of a script. Most work on the ops of one handle, their `target`."""

    @property
    def consumed(self) -> Sequence[Value]:
        """The handles whose ops it may replace, and which therefore cannot be used again."""
        return ()

    def result_names(self) -> Sequence[str]:
        names = [result.name for result in self.results if result.name]
        return names if len(names) == len(self.results) else ()


class Reading(Transform):
    """A transform after which its handle is still good."""

    target: Operand[HandleType]


class Consuming(Transform):
    """A transform that replaces the ops of its handle."""

    target: Operand[HandleType]

    @property
    def consumed(self) -> Sequence[Value]:
        return (self.target,)

    def verify(self) -> None:
        known = self.schema.attributes
        for name in self.attributes.keys() - known.keys():
            raise self.error(f"{self.name} has no option '{name}'", remedy=did_you_mean(name, known))


OpClass = TypeVar("OpClass", bound=type[Op])


def with_properties(*names: str) -> Callable[[OpClass], OpClass]:
    """Read `<properties>` in an op's syntax as `<a = 1, b>`. Older MLIR's `{a = 1, b}` is read as well."""

    def declare(cls: OpClass) -> OpClass:
        fields = [cls.schema.attributes[name] for name in names]
        key = re.sub(r"\W", "_", cls.name)
        directive(
            key,
            lambda parser: _parse_properties(parser, fields),
            lambda out, *values: _print(out, fields, values),
        )
        listed = ", ".join(f"${field.name}" for field in fields)
        cls.syntax = str(cls.syntax).replace(" <properties>", f" attr-dictcustom<{key}>({listed})")
        return cls

    return declare


def _parse_properties(parser: Parser, fields: Sequence[Attr[Any]]) -> list[Any]:
    known = [field.key for field in fields]

    def entry() -> tuple[str, Any]:
        start, name = parser.position, parser.word()
        if name not in known:
            remedy = did_you_mean(name, known) or f"the options are {', '.join(known)}"
            raise parser.error(f"this op has no option '{name}'", start, remedy=remedy)
        return name, parser.attribute() if parser.accept("=") else UNIT

    given = dict(parser.enclosed("<>", entry)) if parser.peek("<") else {}
    return [field.coerce(given[field.key]) if field.key in given else None for field in fields]


def _print(out: Printer, fields: Sequence[Attr[Any]], values: Sequence[Any]) -> None:
    entries = [
        field.key if field.spelled(value) is UNIT else f"{field.key} = {out.attribute(value)}"
        for field, value in zip(fields, values, strict=True)
        if value != field.default
    ]
    out.write(f" <{', '.join(entries)}>" if entries else "")
