"""The ops of `scf` that run one of their regions."""

from __future__ import annotations

from irexplorer.dialects import tensor
from irexplorer.dialects.interfaces import DestinationStyle, NeverStored
from irexplorer.dialects.scf.base import Yield, check_yield, format_arrow, scf
from irexplorer.ir import (
    Attr,
    Bodies,
    Body,
    IndexType,
    Op,
    Operand,
    Parser,
    Printer,
    RegionEffects,
    Results,
    Value,
    check_types,
    i1,
)
from irexplorer.ir.types import format_types


class Choice(DestinationStyle):
    """Runs one of its regions, and gives what that yields."""

    traits = frozenset({RegionEffects, NeverStored})

    def yielded(self, result: Value) -> list[Value]:
        """What each region gives for a result."""
        return [region.entry.terminator.operands[result.index] for region in self.regions]

    def destination(self, result: Value) -> Value:
        return tensor.root_destination(self.yielded(result)[0], self.regions[0].entry)

    def updates_destination(self, result: Value) -> bool:
        pairs = zip(self.yielded(result), self.regions, strict=True)
        roots = {tensor.root_destination(value, region.entry) for value, region in pairs}
        return len(roots) == 1 and not self.contains(roots.pop())

    def verify(self) -> None:
        for region in self.regions:
            if region.blocks or self.results or region is self.regions[0]:
                check_yield(self, region, self.results)
                check_types(self, region.arguments, [], "a branch's arguments")


@scf.op("if")
class If(Choice):
    """Run the first region if the condition holds, and the second, if there is one, otherwise."""

    condition: Operand
    then: Body
    otherwise: Body
    outputs: Results

    def verify(self) -> None:
        check_types(self, [self.condition], [i1], "the condition")
        super().verify()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        condition = parser.check_type(parser.operand(), i1)
        types = parser.result_types() if parser.accept("->") else []
        then = parser.region(terminator=Yield)
        otherwise = parser.region(terminator=Yield) if parser.accept("else") else []
        return cls(condition, then, otherwise, types, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        out.write(" ", out.value(self.condition), format_arrow(self), " ")
        out.region(self.then, empty_terminator=False)
        if self.otherwise.blocks:
            out.write(" else ")
            out.region(self.otherwise, empty_terminator=False)
        out.attr_dict(self)


@scf.op("index_switch")
class IndexSwitch(Choice):
    """Run the region whose case equals the index, or else the default one."""

    selector: Operand[IndexType]
    cases: Attr[tuple[int, ...]]
    default: Body
    branches: Bodies
    outputs: Results

    def verify(self) -> None:
        if len(set(self.cases)) != len(self.branches) or not all(region.blocks for region in self.regions):
            raise self.error("each case needs a number of its own and a region")
        super().verify()

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        selector, attributes = parser.operand(), parser.attr_dict()
        types = parser.types() if parser.accept("->") else []
        cases, branches = [], []
        while parser.accept("case"):
            cases.append(parser.integer())
            branches.append(parser.region(terminator=Yield))
        parser.expect("default")
        return cls(selector, cases, parser.region(terminator=Yield), branches, types, attributes=attributes)

    def print(self, out: Printer) -> None:
        out.write(" ", out.value(self.selector))
        out.attr_dict(self, ["cases"])
        out.write(f" -> {format_types(self.result_types)}" if self.results else "")
        for label, region in zip(
            [*map("case {}".format, self.cases), "default"], [*self.branches, self.default], strict=True
        ):
            out.newline()
            out.write(label, " ")
            out.region(region, empty_terminator=False)
