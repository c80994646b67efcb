"""Types that are written with their run-time sizes, as in `tensor<?x4xf32>{%rows}`, and ops that use them.

From `flow` down, an op takes every size that it needs as an operand, so no pass has to ask a value for it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from irexplorer.dialects.interfaces import Index, Shaped
from irexplorer.dialects.slices import mix
from irexplorer.ir import (
    Attr,
    Builder,
    IndexType,
    Op,
    Operands,
    Parser,
    Printer,
    Results,
    ShapedType,
    Type,
    Value,
    attribute,
    directive,
)

UNTIED = -1
_SIZES_OPEN = re.compile(r"\{(?=\s*%[\w$.#-]+\s*(?:\}|(?:,\s*%[\w$.#-]+\s*)+\}))")


class SizedType(Type):
    """A type whose values have one size, known only at run time."""


def size_count(type_: Type) -> int:
    """How many sizes go with a value of this type."""
    return len(type_.dynamic_axes) if isinstance(type_, ShapedType) else int(isinstance(type_, SizedType))


def check_sizes(op: Op, types: Iterable[Type], sizes: Sequence[Value]) -> None:
    """Raise unless `sizes` has exactly the sizes that the types need."""
    needed = sum(map(size_count, types))
    if len(sizes) != needed:
        raise op.error(
            f"the types of {op.name} need {needed} run-time sizes, but have {len(sizes)}",
            remedy="write them after each type, as in tensor<?x4xf32>{%rows}",
        )


def split_sizes(values: Iterable[Value], sizes: Sequence[Value]) -> list[Sequence[Value]]:
    """Each value's share of a flat list of sizes."""
    shares, start = [], 0
    for value in values:
        end = start + size_count(value.type)
        shares.append(sizes[start:end])
        start = end
    return shares


def parse_sizes(parser: Parser) -> list[Value]:
    """`{%a, %b}`, or nothing."""
    sizes = parser.operands() if parser.match(_SIZES_OPEN) else []
    if sizes:
        parser.expect("}")
    return sizes


def format_sizes(out: Printer, sizes: Sequence[Value]) -> str:
    return f"{{{out.values(sizes)}}}" if sizes else ""


directive("sizes", lambda parser: [parse_sizes(parser)], lambda out, dims: out.write(format_sizes(out, dims)))


def parse_operand_types(parser: Parser, operands: Sequence[Value]) -> list[Value]:
    """`(type{sizes}, ...)`, one for each operand. Gives the sizes."""
    start = parser.position
    entries = parser.enclosed("()", lambda: (parser.type(), parse_sizes(parser)))
    parser.check_types(operands, [type_ for type_, _ in entries], start)
    return [size for _, sizes in entries for size in sizes]


def format_sized_types(out: Printer, values: Sequence[Value], sizes: Sequence[Value]) -> str:
    """`type{sizes}, ...`."""
    shares = zip(values, split_sizes(values, sizes), strict=True)
    return ", ".join(f"{value.type}{format_sizes(out, share)}" for value, share in shares)


class SizedResults(Shaped):
    """An op with any number of results, whose sizes are operands."""

    def sizes_of(self, result: Value) -> Sequence[Value]:
        """The run-time sizes of one result."""
        raise NotImplementedError

    def result_size(self, build: Builder, result: Value, axis: int) -> Index:
        return mix(result.type.shape, self.sizes_of(result))[axis]


class ParsedResults(NamedTuple):
    """The last three fields of a `Tying` op."""

    outputs: list[Type]
    output_sizes: list[Value]
    tied_operands: list[int]


class Tying(SizedResults):
    """An op whose results may be *tied* to its inputs: a tied result takes over that input's memory."""

    inputs: Operands
    input_sizes: Operands[IndexType]
    outputs: Results
    output_sizes: Operands[IndexType]
    tied_operands: Attr[tuple[int, ...]] = attribute(())

    @property
    def ties(self) -> Sequence[int]:
        """For each result, the position of its input among `inputs`, or `UNTIED`."""
        return self.tied_operands or [UNTIED] * len(self.outputs)

    def sizes_of(self, result: Value) -> Sequence[Value]:
        return split_sizes(self.outputs[: result.index + 1], self.output_sizes)[-1]

    def verify(self) -> None:
        check_sizes(self, (value.type for value in self.inputs), self.input_sizes)
        check_sizes(self, self.result_types, self.output_sizes)
        tied = [position for position in self.ties if position != UNTIED]
        in_range = all(0 <= position < len(self.inputs) for position in tied)
        if len(self.ties) != len(self.outputs) or len(set(tied)) != len(tied) or not in_range:
            raise self.error("each tied result must have an operand of its own")

    @staticmethod
    def parse_results(parser: Parser, inputs: Sequence[Value]) -> ParsedResults:
        """One or a list of `type{sizes}`, `%input{sizes}` or `%input as type{sizes}`."""

        def result() -> tuple[Value | None, Type, list[Value]]:
            tied = parser.operand() if parser.peek("%") else None
            return tied, tied.type if tied and not parser.accept("as") else parser.type(), parse_sizes(parser)

        start = parser.position
        entries = parser.enclosed("()", result) if parser.peek("(") else [result()]
        # The text names a value, which may be passed twice. As a rule, the inputs that are tied come last.
        positions: dict[Value | None, list[int]] = {None: [UNTIED] * len(entries)}
        for position, value in enumerate(inputs):
            positions.setdefault(value, []).append(position)
        try:
            ties = [positions[tied].pop() for tied, _, _ in reversed(entries)][::-1]
        except LookupError:
            raise parser.error("a result can only be tied to an operand of its own", start) from None
        return ParsedResults([each[1] for each in entries], [s for each in entries for s in each[2]], ties)

    def format_results(self, out: Printer) -> str:
        texts = []
        shares = split_sizes(self.outputs, self.output_sizes)
        for result, position, sizes in zip(self.outputs, self.ties, shares, strict=True):
            text = str(result.type)
            if position != UNTIED:
                tied = self.inputs[position]
                text = out.value(tied) if tied.type is result.type else f"{out.value(tied)} as {text}"
            texts.append(text + format_sizes(out, sizes))
        return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"
