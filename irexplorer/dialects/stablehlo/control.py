"""StableHLO's loops, branches and calls."""

from __future__ import annotations

from irexplorer.dialects.interfaces import CallLike
from irexplorer.dialects.stablehlo.base import check_region, scalar_tensor, stablehlo
from irexplorer.ir import (
    Argument,
    Attr,
    Bodies,
    Body,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Reads,
    RegionEffects,
    Results,
    SymbolRef,
    TensorType,
    Type,
    Value,
    attribute,
    check_types,
    i1,
    i32,
)
from irexplorer.ir.types import TupleType, format_types


@stablehlo.op("while", traits=[RegionEffects])
class While(Op):
    """Run `body` for as long as `cond` holds. Each trip's results are the next one's arguments."""

    initial: Operands[TensorType | TupleType]
    cond: Body
    body: Body
    outputs: Results[TensorType | TupleType]

    def infer_type(self) -> list[Type]:
        return [value.type for value in self.initial]

    def verify(self) -> None:
        carried = self.infer_type()
        check_types(self, self.outputs, carried, "the results")
        check_region(self, self.cond, carried, [scalar_tensor(i1)])
        check_region(self, self.body, carried, carried)

    def argument_name(self, argument: Value) -> str:
        return "iterArg"

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def carried() -> tuple[Argument, Value]:
            name = parser.argument(i1)
            parser.expect("=")
            return name, parser.operand()

        pairs = parser.enclosed("()", carried)
        initial = [value for _, value in pairs]
        if pairs:
            parser.expect(":")
            start = parser.position
            parser.check_types(initial, parser.types(), start)
        attributes = parser.attr_dict(keyword=True)
        arguments = [name._replace(type=value.type) for name, value in pairs]
        parser.expect("cond")
        condition = parser.region(arguments)
        parser.expect("do")
        return cls(initial, condition, parser.region(arguments), attributes=attributes)

    def print(self, out: Printer) -> None:
        # The text names the carried values once, for both regions.
        out.share_names(self.body.arguments, self.cond.arguments)
        pairs = zip(self.cond.arguments, self.initial, strict=True)
        out.write(f"({', '.join(f'{out.value(name)} = {out.value(value)}' for name, value in pairs)})")
        out.write(f" : {format_types(self.result_types)}" if self.initial else "")
        out.attr_dict(self, keyword=True)
        out.newline()
        out.write("cond ")
        out.region(self.cond, arguments=False)
        out.write(" do ")
        out.region(self.body, arguments=False)


@stablehlo.op("if", traits=[RegionEffects])
class If(Op):
    """Run one of two regions, and give its results."""

    pred: Operand[TensorType]
    true_branch: Body
    false_branch: Body
    outputs: Results[TensorType | TupleType]

    def verify(self) -> None:
        check_types(self, [self.pred], [scalar_tensor(i1)], "the predicate")
        for branch in self.regions:
            check_region(self, branch, [], self.result_types)


@stablehlo.op("case", traits=[RegionEffects])
class Case(Op):
    """Run the region with the given number, or the last one if there is no such region."""

    index: Operand[TensorType]
    branches: Bodies
    outputs: Results[TensorType | TupleType]

    def verify(self) -> None:
        check_types(self, [self.index], [scalar_tensor(i32)], "the index")
        if not self.branches:
            raise self.error(f"{self.name} needs at least one branch")
        for branch in self.branches:
            check_region(self, branch, [], self.result_types)


@stablehlo.op("optimization_barrier", traits=[Reads])
class OptimizationBarrier(Op):
    """Give the operands back unchanged. No optimisation may look through it."""

    inputs: Operands[TensorType | TupleType]
    outputs: Results[TensorType | TupleType]

    def infer_type(self) -> list[Type]:
        return [value.type for value in self.inputs]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        attributes = parser.attr_dict()
        if parser.accept("("):
            parser.expect(")")
            return cls((), attributes=attributes)
        return cls(parser.typed_operands(), attributes=attributes)

    def print(self, out: Printer) -> None:
        out.attr_dict(self)
        out.write(f" {out.typed_values(self.inputs)}" if self.inputs else "()")


@stablehlo.op("composite")
class Composite(CallLike):
    """A named operation, with a function that spells it out in simpler ops. We call that function."""

    callee: Attr[SymbolRef] = attribute(key="decomposition")
    label: Attr[str] = attribute(key="name")
    syntax = "$label{? $arguments?} : functional-type"
