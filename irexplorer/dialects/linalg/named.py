"""Named structured ops: short forms of a `linalg.generic` whose maps and body follow from the name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from irexplorer.dialects import arith
from irexplorer.dialects.linalg.structured import (
    INS_AND_OUTS,
    Iterator,
    Structured,
    Yield,
    check_body,
    linalg,
)
from irexplorer.ir import (
    AffineMap,
    Attr,
    Block,
    Body,
    Builder,
    FloatType,
    IndexType,
    Op,
    Parser,
    Printer,
    ScalarType,
    Type,
    Value,
    bf16,
    element_type,
    f16,
    f32,
    i1,
    i64,
)
from irexplorer.ir.observer import observed_by


def convert(build: Builder, value: Value, target: ScalarType, *, unsigned: bool = False) -> Value:
    """A scalar as another type. Integers count as signed unless the caller says otherwise."""
    source = value.type
    if source is target:
        return value
    floats = isinstance(source, FloatType), isinstance(target, FloatType)
    wider = target.width > source.width  # type: ignore[attr-defined]
    has_index = isinstance(source, IndexType) or isinstance(target, IndexType)
    if (has_index and any(floats)) or {source, target} == {f16, bf16}:  # No one op does these.
        halfway = convert(build, value, i64 if has_index else f32, unsigned=unsigned)
        return convert(build, halfway, target, unsigned=unsigned)
    if has_index:
        return build((arith.IndexCastUI if unsigned else arith.IndexCast)(value, target))
    kind = {
        (True, True): arith.ExtF if wider else arith.TruncF,
        (False, False): (arith.ExtUI if unsigned else arith.ExtSI) if wider else arith.TruncI,
        (True, False): arith.FPToUI if unsigned else arith.FPToSI,
        (False, True): arith.UIToFP if unsigned else arith.SIToFP,
    }[floats]
    return build(kind(value, target))


def arithmetic(build: Builder, kinds: Sequence[type[Op]], *operands: Value) -> Value:
    """Build the one of `kinds` (for floats, integers and booleans) that fits the operands."""
    type_ = operands[0].type
    wanted = 0 if isinstance(type_, FloatType) else 2 if type_ is i1 else 1
    return build(kinds[min(wanted, len(kinds) - 1)](*operands))


ADD, MULTIPLY = (arith.AddF, arith.AddI, arith.OrI), (arith.MulF, arith.MulI, arith.AndI)
SUBTRACT = arith.SubF, arith.SubI
MAXIMUM, MINIMUM = (arith.MaximumF, arith.MaxSI), (arith.MinimumF, arith.MinSI)


class Named(Structured):
    syntax = f"attr-dict{INS_AND_OUTS} custom<arrow_types>($result_tensors)"
    input_count: ClassVar[int] = 1

    @classmethod
    def assemble(
        cls,
        operands: Sequence[Value],
        result_types: Sequence[Type],
        attributes: Mapping[str, Any],
        regions: Sequence[Sequence[Block]] = (),
        *rest: Any,
        **named: Any,
    ) -> Self:
        """MLIR's generic syntax spells out the body, which the op's name already tells."""
        for block in (block for region in regions for block in region):
            for op in reversed(block.ops):
                op.erase()
        return super().assemble(operands, result_types, attributes, (), *rest, **named)

    @property
    def is_unsigned(self) -> bool:
        """Whether integers count as unsigned where they are converted to the output's type."""
        return "unsigned" in str(self.attributes.get("cast"))

    def operand_as_output(self, build: Builder, element: Value) -> Value:
        return convert(build, element, self.outputs[0].type.element, unsigned=self.is_unsigned)

    def compute(self, build: Builder, *elements: Value) -> Value:
        """The output's new element, from those of the operands, all converted to the output's type."""
        return elements[0]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(self.outputs[0].type.rank),) * (self.input_count + 1)

    @property
    def iterators(self) -> tuple[Iterator, ...]:
        written = self.maps[-1]
        return tuple(
            Iterator.PARALLEL if d in written.dims else Iterator.REDUCTION for d in range(written.dim_count)
        )

    @cached_property
    def scalar_body(self) -> Block:
        with observed_by(None):
            block = Block(element_type(operand.type) for operand in self.operands)
            build = Builder(block, origin=self)
            elements = [self.operand_as_output(build, each) for each in block.arguments]
            build.add(Yield(self.compute(build, *elements)))
        return block

    def verify(self) -> None:
        if (len(self.inputs), len(self.outputs)) != (self.input_count, 1):
            raise self.error(f"{self.name} takes {self.input_count} in its `ins` and 1 in its `outs`")
        super().verify()


@linalg.op("fill")
class Fill(Named):
    """Set every element to one scalar."""

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = self.outputs[0].type.rank
        return AffineMap(rank, ()), AffineMap.identity(rank)


def fill(build: Builder, scalar: Value, dest: Value) -> Value:
    return build(Fill([scalar], [dest]))


@linalg.op("copy")
class Copy(Named):
    """Copy each element."""


def _check_axes(op: Structured, axes: Sequence[int], rank: int) -> None:
    if len(set(axes)) != len(axes) or not set(axes) <= set(range(rank)):
        raise op.error(f"{list(axes)} are not different axes of a tensor of rank {rank}")


def _without(rank: int, axes: Sequence[int]) -> AffineMap:
    return AffineMap.selecting(rank, (axis for axis in range(rank) if axis not in axes))


@linalg.op("transpose")
class Transpose(Named):
    """Reorder axes: axis `i` of the result is axis `permutation[i]` of the input."""

    permutation: Attr[tuple[int, ...]]
    syntax = f"{INS_AND_OUTS} permutation = $permutation attr-dict"

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = len(self.permutation)
        return AffineMap.selecting(rank, self.permutation).inverse(), AffineMap.identity(rank)

    def verify(self) -> None:
        _check_axes(self, self.permutation, len(self.permutation))
        super().verify()


@linalg.op("broadcast")
class Broadcast(Named):
    """Repeat the input along the new axes listed in `dimensions`."""

    dimensions: Attr[tuple[int, ...]]
    syntax = f"{INS_AND_OUTS} dimensions = $dimensions attr-dict"

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = self.outputs[0].type.rank
        return _without(rank, self.dimensions), AffineMap.identity(rank)


def parse_function_and_operands(parser: Parser) -> tuple[type[Op] | None, list[Value], list[Value]]:
    """`{ arith.addf } ins(...) outs(...)`, of which only the last is required."""

    def operands(keyword: str) -> list[Value]:
        parser.expect(keyword, "(")
        values = parser.typed_operands()
        parser.expect(")")
        return values

    function = None
    if parser.accept("{"):
        function = parser.op_class()
        parser.expect("}")
    return function, operands("ins") if parser.peek("ins") else [], operands("outs")


@linalg.op("reduce")
class Reduce(Structured):
    """Combine the elements along the axes in `dimensions` with the body."""

    dimensions: Attr[tuple[int, ...]]
    body: Body

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        rank = len(self.iterators)
        return (AffineMap.identity(rank),) * len(self.inputs) + (_without(rank, self.dimensions),) * len(
            self.inputs
        )

    @property
    def iterators(self) -> tuple[Iterator, ...]:
        rank = self.outputs[0].type.rank + len(self.dimensions)
        return tuple(
            Iterator.REDUCTION if axis in self.dimensions else Iterator.PARALLEL for axis in range(rank)
        )

    @property
    def scalar_body(self) -> Block:
        return self.body.entry

    def verify(self) -> None:
        super().verify()
        _check_axes(self, self.dimensions, len(self.iterators))
        check_body(self, self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        combiner, *groups = parse_function_and_operands(parser)
        parser.expect("dimensions", "=")
        dimensions, attributes = parser.integers(), parser.attr_dict()
        if combiner is None:
            (body,) = parser.region(parser.enclosed("()", parser.argument))
        else:
            body = Block(each.type.element for group in groups for each in group)
            combined = Builder(body)(combiner(*body.arguments[::-1], location=parser.op_span))
            Yield(combined, location=parser.op_span).place(body)
        return cls(*groups, dimensions=dimensions, body=body, attributes=attributes)

    def print(self, out: Printer) -> None:
        out.write(f" ins({out.typed_values(self.inputs)}) outs({out.typed_values(self.outputs)})")
        out.write(f" dimensions = {list(self.dimensions)}")
        out.attr_dict(self, ["dimensions"])
        out.write(f" ({out.arguments(self.body.arguments)}) ")
        out.region(self.body, arguments=False)
