"""`scf.execute_region`: room for several blocks where only one may stand."""

from __future__ import annotations

from irexplorer.dialects.scf.base import Yield, scf
from irexplorer.ir import Body, Builder, Op, Parser, Printer, RegionEffects, Results, check_types
from irexplorer.ir.types import format_result_types
from irexplorer.rewrite import Declined, Outcome, canonical


@scf.op("execute_region", traits=[RegionEffects])
class ExecuteRegion(Op):
    """Run the region once. It may branch among its blocks, and leaves by any `scf.yield`."""

    body: Body
    outputs: Results

    @property
    def yields(self) -> list[Yield]:
        return [block.last for block in self.body.blocks if isinstance(block.last, Yield)]

    def verify(self) -> None:
        if not self.body.blocks or self.body.arguments:
            raise self.error(f"{self.name} must have a body, and takes no arguments")
        for terminator in (block.last for block in self.body.blocks):
            if isinstance(terminator, Yield):
                check_types(terminator, terminator.operands, self.results, "the yielded values")
            elif terminator is not None and not terminator.successors:
                raise terminator.error(f"a block of {self.name} must end in a branch or in scf.yield")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        types = parser.result_types() if parser.accept("->") else []
        return cls(parser.region(), types, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        out.write(f" -> {format_result_types(self.result_types)} " if self.results else " ")
        out.region(self.body)
        out.attr_dict(self)


@canonical
def inline_single_block(op: ExecuteRegion, build: Builder) -> Outcome:
    """A region without branches needs no op to hold it."""
    if len(op.body.blocks) > 1 or not op.yields:
        return Declined("it has several blocks")
    return build.move_body(op.body.entry, [])
