"""Dispatches: first a region around the ops that will be one kernel, then a call of that kernel."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.executables import ExecutableLike, ExportLike, check_entry_point
from irexplorer.dialects.flow.tensors import flow
from irexplorer.dialects.interfaces import Yielding
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.dialects.sized import (
    UNTIED,
    SizedResults,
    Tying,
    check_sizes,
    format_sized_types,
    parse_operand_types,
    parse_sizes,
    split_sizes,
)
from irexplorer.ir import (
    Attr,
    Body,
    IndexType,
    MayTrap,
    Op,
    Operands,
    Parser,
    Printer,
    Pure,
    RegionEffects,
    Results,
    SymbolRef,
    Symbols,
    SymbolUser,
    TensorType,
    Value,
    check_types,
    single_block,
)


@flow.op("return")
class Return(Yielding):
    """Give the results of a dispatch region, or the workgroup counts of an export."""


@flow.op("dispatch.region", traits=[RegionEffects])
class DispatchRegion(SizedResults):
    """Ops that will become one kernel. They may use values from outside; `dims` sizes the results."""

    outputs: Results[TensorType]
    dims: Operands[IndexType]
    body: Body

    def sizes_of(self, result: Value) -> Sequence[Value]:
        return split_sizes(self.results, self.dims)[result.index]

    def verify(self) -> None:
        check_sizes(self, self.result_types, self.dims)
        block = single_block(self, self.body, Return)
        check_types(self, block.arguments, [], "the region's arguments")
        check_types(self, block.terminator.operands, self.results, "the returned values")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        results = []
        if parser.accept("->"):
            results = parser.enclosed("()", lambda: (parser.type(), parse_sizes(parser)))
        attributes = parser.attr_dict(keyword=True)
        dims = [dim for _, each in results for dim in each]
        return cls([type_ for type_, _ in results], dims, parser.region(), attributes=attributes)

    def print(self, out: Printer) -> None:
        if self.results:
            out.write(f" -> ({format_sized_types(out, self.results, self.dims)})")
        out.attr_dict(self, keyword=True)
        out.write(" ")
        out.region(self.body)


@flow.op("executable")
class Executable(ExecutableLike):
    """Code for a device, apart from the host program so that it can be compiled by itself."""


@flow.op("executable.export")
class ExecutableExport(ExportLike):
    """A kernel that the host can dispatch. `workgroups` tells how many workgroups a workload needs."""


@flow.op("dispatch", traits=[Pure, MayTrap])
class Dispatch(Tying, SymbolUser):
    """Run a kernel on a device. Its arguments are the inputs, then a place for each untied result."""

    entry_point: Attr[SymbolRef]
    workload: Operands[IndexType]

    def verify_symbols(self, symbols: Symbols) -> None:
        export = check_entry_point(self, symbols, self.entry_point, self.workload)
        if isinstance(export, ExportLike) and export.function:
            parameters = export.function.function_type.inputs
            expected = [each.tensor if isinstance(each, DispatchTensorType) else each for each in parameters]
            untied = [result for result, tie in zip(self.results, self.ties, strict=True) if tie == UNTIED]
            check_types(self, [*self.inputs, *untied], expected, "the inputs and results")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        entry_point = parser.symbol()
        workload = parser.enclosed("[]", parser.operand) if parser.peek("[") else []
        inputs = parser.enclosed("()", parser.operand)
        attributes = parser.attr_dict()
        parser.expect(":")
        sizes = parse_operand_types(parser, inputs)
        parser.expect("->")
        results = cls.parse_results(parser, inputs)
        return cls(inputs, sizes, *results, entry_point, workload, attributes=attributes)

    def print(self, out: Printer) -> None:
        workload = f"[{out.values(self.workload)}]" if self.workload else ""
        out.write(f" {self.entry_point}{workload}({out.values(self.inputs)})")
        out.attr_dict(self, self.schema.attributes)
        out.write(
            f" : ({format_sized_types(out, self.inputs, self.input_sizes)}) -> {self.format_results(out)}"
        )
