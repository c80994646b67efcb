"""`stream.async.*`: work for a device, on resources that are still values and have no place in memory yet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.executables import check_entry_point
from irexplorer.dialects.sized import (
    UNTIED,
    ParsedResults,
    Tying,
    check_sizes,
    format_sized_types,
    parse_operand_types,
)
from irexplorer.dialects.stream.types import (
    TIMEPOINT,
    ResourceType,
    TimepointType,
    format_affinity,
    format_await,
    format_captures,
    is_resource,
    parse_affinity,
    parse_await,
    parse_captures,
    stream,
)
from irexplorer.ir import (
    Attr,
    Attribute,
    Body,
    DenseElements,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parameter,
    Parser,
    Printer,
    Pure,
    Reads,
    Result,
    SymbolRef,
    Symbols,
    SymbolUser,
    Terminator,
    Type,
    Value,
    check_types,
    single_block,
)


class Work(Op):
    """Something that a device does. No such op is pure: two that look alike must not share one result,
    since each result may be overwritten."""

    traits = frozenset({Reads})

    def resource_operands(self) -> list[tuple[Value, Value]]:
        """The resources that it takes, each with its size."""
        return []

    def result_sizes(self) -> Sequence[Value]:
        """The size of each result."""
        return [self.size]  # type: ignore[attr-defined]

    def overwrites(self) -> dict[Value, int]:
        """For each tied result, the position of the operand whose memory it takes over."""
        return {}


@stream.op("async.constant", traits=[Pure])
class AsyncConstant(Op):
    """A resource that holds a constant. Nothing may write to it."""

    value: Attr[DenseElements | Parameter]
    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = "{? on($affinity)?} : type($result){$size} = $value"


@stream.op("async.alloca")
class AsyncAlloca(Work):
    """A resource whose bytes are not defined."""

    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = "{? on($affinity)?} : type($result){$size}"


@stream.op("async.splat")
class AsyncSplat(Work):
    """A resource that repeats the bytes of one integer."""

    pattern: Operand[IntegerType]
    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = "{? on($affinity)?} $pattern : type($pattern) -> type($result){$size}"


class _Copying(Work):
    source: Operand[ResourceType]
    source_size: Operand[IndexType]
    size: Operand[IndexType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]

    def resource_operands(self) -> list[tuple[Value, Value]]:
        return [(self.source, self.source_size)]


@stream.op("async.clone")
class AsyncClone(_Copying):
    """A copy of a resource, which can be overwritten while the original stays as it is."""

    syntax = "{? on($affinity)?} $source : type($source){$source_size} -> type($result){$size}"


@stream.op("async.transfer")
class AsyncTransfer(_Copying):
    """A copy of a resource in the memory of another device."""

    syntax = "$source : type($source){$source_size} ->{? to($affinity)?} type($result){$size}"


@stream.op("async.fill")
class AsyncFill(Work):
    """The target, with `length` bytes from `offset` on overwritten by repeats of one integer."""

    target: Operand[ResourceType]
    size: Operand[IndexType]
    offset: Operand[IndexType]
    end: Operand[IndexType]
    length: Operand[IndexType]
    pattern: Operand[IntegerType]
    result: Result[ResourceType]
    affinity: Attr[Attribute | None]
    syntax = (
        "{? on($affinity)?} $pattern, $target[$offset to $end for $length] : type($pattern)"
        " -> $target as type($target){$size}"
    )

    def infer_type(self) -> Type:
        return self.target.type

    def resource_operands(self) -> list[tuple[Value, Value]]:
        return [(self.target, self.size)]

    def overwrites(self) -> dict[Value, int]:
        return {self.result: 0}


class _TyingWork(Tying, Work):
    def resource_operands(self) -> list[tuple[Value, Value]]:
        return list(zip(filter(is_resource, self.inputs), self.input_sizes, strict=True))

    def result_sizes(self) -> Sequence[Value]:
        return self.output_sizes

    def overwrites(self) -> dict[Value, int]:
        return {result: tie for result, tie in zip(self.outputs, self.ties, strict=True) if tie != UNTIED}


@stream.op("async.dispatch")
class AsyncDispatch(_TyingWork, SymbolUser):
    """Run a kernel on a range of each resource: `ranges` has an offset, an end and a length for each."""

    entry_point: Attr[SymbolRef]
    workload: Operands[IndexType]
    ranges: Operands[IndexType]
    affinity: Attr[Attribute | None]

    def verify(self) -> None:
        super().verify()
        if len(self.ranges) != 3 * len(self.input_sizes):
            raise self.error("each resource needs a range, as in %resource[%offset to %end for %length]")

    def verify_symbols(self, symbols: Symbols) -> None:
        check_entry_point(self, symbols, self.entry_point, self.workload)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        ranges = []

        def one_input() -> Value:
            value = parser.operand()
            if parser.accept("["):
                for closing in ("to", "for", "]"):
                    ranges.append(parser.operand())
                    parser.expect(closing)
            return value

        affinity, entry_point = parse_affinity(parser), parser.symbol()
        workload = parser.enclosed("[]", parser.operand) if parser.peek("[") else []
        inputs, attributes = parser.enclosed("()", one_input), parser.attr_dict()
        parser.expect(":")
        sizes = parse_operand_types(parser, inputs)
        parser.expect("->")
        results = cls.parse_results(parser, inputs)
        return cls(inputs, sizes, *results, entry_point, workload, ranges, affinity, attributes=attributes)

    def print(self, out: Printer) -> None:
        bounds = map(out.value, self.ranges)
        inputs = (
            out.value(each)
            + (f"[{next(bounds)} to {next(bounds)} for {next(bounds)}]" if is_resource(each) else "")
            for each in self.inputs
        )
        workload = f"[{out.values(self.workload)}]" if self.workload else ""
        out.write(format_affinity(out, self.affinity), f" {self.entry_point}{workload}({', '.join(inputs)})")
        out.attr_dict(self, self.schema.attributes)
        out.write(
            f" : ({format_sized_types(out, self.inputs, self.input_sizes)}) -> {self.format_results(out)}"
        )


@stream.op("yield", traits=[Terminator, Pure])
class Yield(Op):
    """End a region of work, and give the resources that outlive it."""

    values: Operands[ResourceType]
    sizes: Operands[IndexType]
    syntax = "attr-dictcustom<sized_values>($values, $sizes)"

    def verify(self) -> None:
        check_sizes(self, (value.type for value in self.values), self.sizes)


class WorkRegion(_TyingWork):
    """Holds work. It lists the resources that the work takes from outside; scalars need no listing."""

    body: Body

    def verify(self) -> None:
        super().verify()
        block = single_block(self, self.body, Yield)
        check_types(self, block.arguments, self.inputs, "the region's arguments")
        check_types(self, block.terminator.operands[: len(self.outputs)], self.outputs, "the yielded values")
        for op in block.ops[:-1]:
            if not isinstance(op, Work):
                raise op.error(f"{op.name} is not work for a device, so it cannot stand in {self.name}")
            if any(value.block is not block for value in op.operands if is_resource(value)):
                raise op.error(f"a resource from outside must be listed in the with(...) of {self.name}")

    @classmethod
    def _parse_rest(cls, parser: Parser) -> list[Any]:
        inputs, sizes, arguments = parse_captures(parser)
        results = cls.parse_results(parser, inputs) if parser.accept("->") else ParsedResults([], [], [])
        return [inputs, sizes, *results, parser.region(arguments, Yield)]

    def _print_rest(self, out: Printer) -> None:
        out.write(format_captures(out, self, self.inputs, self.input_sizes))
        out.write(f" -> {self.format_results(out)} " if self.outputs else " ")
        out.region(self.body, arguments=False, empty_terminator=False)


@stream.op("async.concurrent")
class AsyncConcurrent(WorkRegion):
    """Pieces of work that do not depend on each other, so the device may do them all at once."""

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        return cls(*cls._parse_rest(parser), attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        self._print_rest(out)
        out.attr_dict(self, self.schema.attributes, keyword=True)


@stream.op("async.execute")
class AsyncExecute(WorkRegion):
    """Work that one device is handed in one go. It starts at `after`, and its results are ready at `done`."""

    after: OptionalOperand[TimepointType]
    done: Result[TimepointType]
    affinity: Attr[Attribute | None]

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        affinity, after = parse_affinity(parser), parse_await(parser)
        fields = cls._parse_rest(parser)
        parser.expect("=>")
        return cls(*fields, after, parser.type(), affinity, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        out.write(format_affinity(out, self.affinity), format_await(out, self.after))
        self._print_rest(out)
        out.write(f" => {TIMEPOINT}")
        out.attr_dict(self, self.schema.attributes, keyword=True)
