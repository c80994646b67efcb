"""`stream.cmd.*`: work for a device once memory is allocated. Commands write to ranges of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from irexplorer.dialects.executables import check_entry_point
from irexplorer.dialects.sized import check_sizes, parse_sizes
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
from irexplorer.dialects.stream.work import Yield
from irexplorer.ir import (
    Attr,
    Attribute,
    Body,
    Flag,
    IndexType,
    IntegerType,
    Keyword,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Parser,
    Printer,
    Result,
    ScalarType,
    SymbolRef,
    Symbols,
    SymbolUser,
    Type,
    Value,
    check_types,
    directive,
    single_block,
)


class Command(Op):
    """One entry in the list that a `stream.cmd.execute` hands to a device."""

    def verify(self) -> None:
        execute = self.enclosing(CmdExecute)
        if execute is None:
            raise self.error(f"{self.name} must stand in a stream.cmd.execute")
        if any(value.owner is not execute.body.entry for value in self.operands if is_resource(value)):
            raise self.error("a resource from outside must be listed in the with(...) of stream.cmd.execute")


@stream.op("cmd.fill")
class CmdFill(Command):
    """Overwrite `length` bytes with repeats of one integer."""

    pattern: Operand[IntegerType]
    target: Operand[ResourceType]
    target_size: Operand[IndexType]
    offset: Operand[IndexType]
    length: Operand[IndexType]
    syntax = "$pattern, $target[$offset for $length] : type($pattern) -> type($target){$target_size}"


@stream.op("cmd.copy")
class CmdCopy(Command):
    """Copy `length` bytes between two ranges that do not overlap."""

    source: Operand[ResourceType]
    source_size: Operand[IndexType]
    source_offset: Operand[IndexType]
    target: Operand[ResourceType]
    target_size: Operand[IndexType]
    target_offset: Operand[IndexType]
    length: Operand[IndexType]
    syntax = (
        "$source[$source_offset], $target[$target_offset], $length"
        " : type($source){$source_size} -> type($target){$target_size}"
    )


class Access(Keyword):
    """What a kernel does with a binding."""

    READ = "ro"
    WRITE = "wo"
    READ_WRITE = "rw"


class Binding(NamedTuple):
    """The range of a resource that a kernel gets for one of its `!stream.binding` arguments."""

    access: Access
    resource: Value
    size: Value
    offset: Value
    length: Value


@stream.op("cmd.dispatch")
class CmdDispatch(Command, SymbolUser):
    """Run a kernel on some scalars and bindings. It has one entry point for each target."""

    entry_points: Attr[tuple[SymbolRef, ...]]
    workload: Operands[IndexType]
    scalars: Operands[ScalarType]
    accesses: Attr[tuple[Access, ...]]
    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    offsets: Operands[IndexType]
    lengths: Operands[IndexType]

    @classmethod
    def of(
        cls,
        entry_points: Sequence[SymbolRef],
        workload: Sequence[Value],
        scalars: Sequence[Value],
        bindings: Sequence[Binding],
        **rest: Any,
    ) -> CmdDispatch:
        """Make one from a list of bindings."""
        columns = [[binding[column] for binding in bindings] for column in range(len(Binding._fields))]
        return cls(list(entry_points), workload, scalars, *columns, **rest)

    @property
    def bindings(self) -> list[Binding]:
        return list(map(Binding, self.accesses, self.resources, self.sizes, self.offsets, self.lengths))

    def verify(self) -> None:
        super().verify()
        counts = set(map(len, (self.accesses, self.resources, self.sizes, self.offsets, self.lengths)))
        if len(counts) != 1 or not self.entry_points:
            raise self.error("a dispatch needs a kernel, and an access and a range for each resource")

    def verify_symbols(self, symbols: Symbols) -> None:
        for entry_point in self.entry_points:
            check_entry_point(self, symbols, entry_point, self.workload)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        entry_points = parser.enclosed("{}", parser.symbol) if parser.peek("{") else [parser.symbol()]
        workload = parser.enclosed("[]", parser.operand) if parser.peek("[") else []
        scalars = []
        if parser.accept("("):
            scalars = parser.typed_operands()
            parser.expect(")")
        bindings = parser.enclosed("{}", lambda: _parse_binding(parser))
        return cls.of(entry_points, workload, scalars, bindings, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        names = ", ".join(map(str, self.entry_points))
        out.write(f" {names}" if len(self.entry_points) == 1 else f" {{{names}}}")
        out.write(f"[{out.values(self.workload)}]" if self.workload else "")
        out.write(f"({out.typed_values(self.scalars)}) {{" if self.scalars else " {")
        for position, binding in enumerate(self.bindings):
            resource, size, offset, length = map(out.value, binding[1:])
            out.write("," if position else "")
            out.newline(1)
            out.write(
                f"{binding.access} {resource}[{offset} for {length}] : {binding.resource.type}{{{size}}}"
            )
        out.newline()
        out.write("}")
        out.attr_dict(self, self.schema.attributes, keyword=True)


def _parse_binding(parser: Parser) -> Binding:
    access = next((each for each in Access if parser.accept(each)), None)
    if access is None:
        raise parser.expected("ro, wo or rw")
    resource = parser.operand()
    parser.expect("[")
    offset = parser.operand()
    parser.expect("for")
    length = parser.operand()
    parser.expect("]", ":")
    parser.check_type(resource, parser.type())
    (size,) = parse_sizes(parser)
    return Binding(access, resource, size, offset, length)


def _check_commands(op: Op) -> None:
    for inner in single_block(op, op.regions[0], Yield).ops[:-1]:
        if not isinstance(inner, Command):
            raise inner.error(f"{inner.name} is not a command, so it cannot stand in {op.name}")


directive(
    "commands",
    lambda parser: [parser.region(terminator=Yield)],
    lambda out, region: out.region(region, empty_terminator=False),
)


@stream.op("cmd.concurrent")
class CmdConcurrent(Command):
    """Commands of which none touches what another writes, so the device may run them all at once."""

    body: Body
    syntax = "custom<commands>($body) attr-dict-with-keyword"

    def verify(self) -> None:
        super().verify()
        _check_commands(self)


@stream.op("cmd.execute")
class CmdExecute(Op):
    """Hand commands to a device, to run in order from `after` on. The result is reached when all are done."""

    resources: Operands[ResourceType]
    sizes: Operands[IndexType]
    body: Body
    after: OptionalOperand[TimepointType]
    affinity: Attr[Attribute | None]
    once: Attr[Flag]
    result: Result[TimepointType]

    def infer_type(self) -> Type:
        return TIMEPOINT

    def verify(self) -> None:
        _check_commands(self)
        check_types(self, self.body.arguments, self.resources, "the region's arguments")
        check_sizes(self, (resource.type for resource in self.resources), self.sizes)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        once, affinity, after = parser.accept("once"), parse_affinity(parser), parse_await(parser)
        resources, sizes, arguments = parse_captures(parser)
        body = parser.region(arguments, Yield)
        parser.expect("=>", str(TIMEPOINT))
        return cls(resources, sizes, body, after, affinity, once, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        out.write(
            " once" if self.once else "", format_affinity(out, self.affinity), format_await(out, self.after)
        )
        out.write(format_captures(out, self, self.resources, self.sizes), " ")
        out.region(self.body, arguments=False, empty_terminator=False)
        out.write(f" => {TIMEPOINT}")
        out.attr_dict(self, self.schema.attributes, keyword=True)
