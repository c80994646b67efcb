"""The stream dialect's types, and the pieces of syntax that its ops share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from irexplorer.dialects.sized import SizedType, format_sized_types, parse_sizes
from irexplorer.ir import (
    Argument,
    AttributeParser,
    Dialect,
    Keyword,
    Op,
    Parameter,
    Parser,
    Printer,
    Type,
    Value,
    directive,
)
from irexplorer.ir.records import unique_record

stream = Dialect("stream")
stream.attributes["#stream.parameter.named"] = Parameter  # IREE reads this older spelling too.

AFFINITY = "stream.affinity"
"""The attribute that puts any op, and all inside it, on a device. Stream ops write theirs as `on(...)`."""


class Lifetime(Keyword):
    """How long a resource lives, and who else can see it."""

    UNKNOWN = "*"
    TRANSIENT = "transient"
    CONSTANT = "constant"
    VARIABLE = "variable"
    EXTERNAL = "external"
    STAGING = "staging"


@stream.type("resource")
@unique_record
class ResourceType(SizedType):
    """A run of bytes on a device: a tensor that has lost its shape and element type."""

    lifetime: Lifetime

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        lifetime = next((each for each in Lifetime if parser.accept(each)), None)
        if lifetime is None:
            raise parser.expected(f"a lifetime ({', '.join(Lifetime)})")
        parser.expect(">")
        return cls(lifetime)

    def __str__(self) -> str:
        return f"{self.spelling}<{self.lifetime}>"


@stream.type("timepoint")
@unique_record
class TimepointType(Type):
    """The moment at which some work on a device will have finished."""


@stream.type("binding")
@unique_record
class BindingType(Type):
    """A range of a resource, as the kernel that it was passed to sees it."""


RESOURCE = ResourceType(Lifetime.UNKNOWN)
TIMEPOINT = TimepointType()
BINDING = BindingType()


def is_resource(value: Value) -> bool:
    """Whether a value has a resource type."""
    return isinstance(value.type, ResourceType)


def parse_affinity(parser: Parser) -> Any:
    """`on(affinity)`, or nothing."""
    if not parser.accept("on"):
        return None
    parser.expect("(")
    affinity = parser.attribute()
    parser.expect(")")
    return affinity


def format_affinity(out: Printer, affinity: Any) -> str:
    return f" on({out.attribute(affinity)})" if affinity else ""


def parse_await(parser: Parser) -> Value | None:
    """`await(%timepoint) =>`, or nothing."""
    if not parser.accept("await"):
        return None
    parser.expect("(")
    timepoint = parser.operand()
    parser.expect(")", "=>")
    return timepoint


def format_await(out: Printer, timepoint: Value | None) -> str:
    return f" await({out.value(timepoint)}) =>" if timepoint else ""


def parse_captures(parser: Parser) -> tuple[list[Value], list[Value], list[Argument]]:
    """`with(%outer as %inner: type{%size}, ...)`. Gives the resources, their sizes and the inner names."""

    def capture() -> tuple[Value, list[Value], Argument]:
        outer = parser.operand()
        parser.expect("as")
        inner = parser.argument()
        return parser.check_type(outer, inner.type), parse_sizes(parser), inner

    parser.expect("with")
    captures = parser.enclosed("()", capture)
    sizes = [size for each in captures for size in each[1]]
    return [each[0] for each in captures], sizes, [each[2] for each in captures]


def format_captures(out: Printer, op: Op, resources: Sequence[Value], sizes: Sequence[Value]) -> str:
    captures = (
        f"{out.value(outer)} as {out.arguments([inner])}{{{out.value(size)}}}"
        for outer, inner, size in zip(resources, op.regions[0].arguments, sizes, strict=True)
    )
    return f" with({', '.join(captures)})"


def _parse_sized_values(parser: Parser) -> Sequence[Any]:
    values = parser.operands()
    if not values:
        return [[], []]
    parser.expect(":")
    start, types = parser.position, parser.separated(lambda: (parser.type(), parse_sizes(parser)))
    parser.check_types(values, [type_ for type_, _ in types], start)
    return [values, [size for _, sizes in types for size in sizes]]


def _print_sized_values(out: Printer, values: Sequence[Value], sizes: Sequence[Value]) -> None:
    out.write(f" {out.values(values)} : {format_sized_types(out, values, sizes)}" if values else "")


directive("sized_values", _parse_sized_values, _print_sized_values)
directive("await", lambda parser: [parse_await(parser)], lambda out, t: out.write(format_await(out, t)))
