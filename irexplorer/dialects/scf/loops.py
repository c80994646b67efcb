"""The loops of `scf`. A loop passes values from trip to trip through its block's arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from irexplorer.dialects import arith, tensor
from irexplorer.dialects.interfaces import DestinationStyle, Index, NeverStored, Shaped
from irexplorer.dialects.scf.base import Yield, check_yield, format_arrow, scf
from irexplorer.dialects.slices import check_mixed, dynamic_part, format_mixed, mix, parse_index, static_part
from irexplorer.ir import (
    DYNAMIC,
    Argument,
    Attr,
    Block,
    Body,
    Builder,
    IndexType,
    IntegerType,
    NoTerminator,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Pure,
    RegionEffects,
    Results,
    TensorType,
    Terminator,
    Type,
    Value,
    attribute,
    check_types,
    i1,
    index,
    single_block,
)
from irexplorer.ir.types import format_types


def _parse_bindings(parser: Parser) -> tuple[list[Argument], list[Value]]:
    """`(%a = %x, %b = %y)`; each argument has the type of its initial value."""

    def binding() -> tuple[Argument, Value]:
        argument = parser.argument(index)
        parser.expect("=")
        return argument, parser.operand()

    pairs = parser.enclosed("()", binding)
    return [argument for argument, _ in pairs], [value for _, value in pairs]


def _typed(
    parser: Parser, arguments: list[Argument], inits: list[Value], types: Sequence[Type]
) -> list[Argument]:
    parser.check_types(inits, types, parser.op_span.start)
    return [argument._replace(type=type_) for argument, type_ in zip(arguments, types, strict=True)]


def _parse_carried(parser: Parser, keyword: str) -> tuple[list[Argument], list[Value]]:
    if not parser.accept(keyword):
        return [], []
    arguments, inits = _parse_bindings(parser)
    parser.expect("->")
    return _typed(parser, arguments, inits, parser.result_types()), inits


def _format_bindings(out: Printer, arguments: Sequence[Value], inits: Sequence[Value]) -> str:
    return f"({', '.join(f'{out.value(a)} = {out.value(b)}' for a, b in zip(arguments, inits, strict=True))})"


class Loop(DestinationStyle, Shaped):
    """A loop with known bounds. Its last operands are carried through the body's last arguments."""

    traits = frozenset({RegionEffects, NeverStored})
    sizes_arguments = True

    @property
    def destination_positions(self) -> Sequence[int]:
        return range(len(self.operands) - len(self.results), len(self.operands))

    @property
    def carried(self) -> tuple[Value, ...]:
        """The block arguments that stand for the results while the loop runs."""
        arguments = self.regions[0].arguments
        return arguments[len(arguments) - len(self.results) :]

    def result_size(self, build: Builder, result: Value, axis: int) -> Index | None:
        outer = result if result.producer else self.results[self.carried.index(result)]
        return (
            tensor.size_of(build, self.destination(outer), axis) if self.updates_destination(outer) else None
        )


@scf.op("for")
class For(Loop):
    """Run the body for each index from `lower` up to, but not including, `upper`, in order."""

    lower: Operand[IndexType | IntegerType]
    upper: Operand
    step: Operand
    inits: Operands
    body: Body
    outputs: Results

    @property
    def induction(self) -> Value:
        return self.body.arguments[0]

    def infer_type(self) -> list[Type]:
        return [init.type for init in self.inits]

    def updates_destination(self, result: Value) -> bool:
        yielded = self.body.entry.terminator.operands[result.index]
        return tensor.root_destination(yielded) is self.carried[result.index]

    def argument_name(self, argument: Value) -> str | None:
        return "k" if argument.index == 0 else None

    def verify(self) -> None:
        check_yield(self, self.body, self.inits)
        check_types(self, self.results, self.inits, "the results")
        check_types(self, [self.upper, self.step], [self.lower] * 2, "the upper bound and the step")
        check_types(self, self.body.arguments, [self.lower, *self.inits], "the body's arguments")
        if (step := arith.constant_int(self.step)) is not None and step <= 0:
            raise self.error("a loop's step must be positive")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        induction, bounds = parser.argument(index), []
        for keyword in ("=", "to", "step"):
            parser.expect(keyword)
            bounds.append(parser.operand())
        arguments, inits = _parse_carried(parser, "iter_args")
        type_ = parser.type() if parser.accept(":") else index
        parser.check_types(bounds, [type_] * 3, parser.position)
        body = parser.region([induction._replace(type=type_), *arguments], Yield)
        return cls(*bounds, inits, body, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        induction, lower, upper, step = map(out.value, (self.induction, *self.operands[:3]))
        out.write(f" {induction} = {lower} to {upper} step {step}")
        if self.inits:
            out.write(" iter_args", _format_bindings(out, self.carried, self.inits), format_arrow(self))
        out.write(" " if self.lower.type is index else f" : {self.lower.type} ")
        out.region(self.body, arguments=False, empty_terminator=False)
        out.attr_dict(self)


def for_loop(
    build: Builder,
    lower: Index,
    upper: Index,
    step: Index,
    inits: Sequence[Value],
    body: Callable[..., Sequence[Value]],
) -> For:
    """Build a loop. `body(build, induction, *carried)` gives the values for the next trip."""
    bounds = [arith.as_value(build, bound) for bound in (lower, upper, step)]
    block = Block(value.type for value in (bounds[0], *inits))
    inside = build.inside(block)
    inside.add(Yield(body(inside, *block.arguments)))
    return build.add(For(*bounds, inits, block))


@scf.op("forall.in_parallel", traits=[Terminator, Pure, NoTerminator])
class InParallel(Op):
    """Says which part of each result this iteration of an `scf.forall` provides."""

    body: Body
    syntax = "$body"

    @property
    def inserts(self) -> list[Any]:
        return self.body.entry.ops


@scf.op("forall")
class Forall(Loop):
    """Run the body at each point of a grid, in any order or all at once: the iterations are independent."""

    lowers: Operands[IndexType]
    uppers: Operands[IndexType]
    steps: Operands[IndexType]
    inits: Operands[TensorType]
    static_lowers: Attr[tuple[int, ...]] = attribute(key="staticLowerBound")
    static_uppers: Attr[tuple[int, ...]] = attribute(key="staticUpperBound")
    static_steps: Attr[tuple[int, ...]] = attribute(key="staticStep")
    body: Body
    outputs: Results
    mapping: Attr[tuple[Any, ...] | None]
    """The hardware that each loop is spread over."""

    @staticmethod
    def over(
        ranges: Sequence[tuple[Index, Index, Index]], inits: Sequence[Value], body: Block, **more: Any
    ) -> Forall:
        """A loop over a (lower, upper, step) for each axis of the grid."""
        columns = [[each[column] for each in ranges] for column in range(3)]
        return Forall(*map(dynamic_part, columns), inits, *map(static_part, columns), body, **more)

    @property
    def ranges(self) -> list[tuple[Index, Index, Index]]:
        lowers, uppers = mix(self.static_lowers, self.lowers), mix(self.static_uppers, self.uppers)
        return list(zip(lowers, uppers, mix(self.static_steps, self.steps), strict=True))

    @property
    def inductions(self) -> tuple[Value, ...]:
        return self.body.arguments[: len(self.static_uppers)]

    @property
    def inserts(self) -> list[tensor.ParallelInsertSlice]:
        return self.body.entry.terminator.children()  # type: ignore[return-value]

    def infer_type(self) -> list[Type]:
        return [init.type for init in self.inits]

    def argument_name(self, argument: Value) -> str:
        return "i" if argument.index < len(self.static_uppers) else "shared"

    def verify(self) -> None:
        single_block(self, self.body, InParallel)
        rank = len(self.static_uppers)
        statics = self.static_lowers, self.static_uppers, self.static_steps
        for static, dynamic in zip(statics, (self.lowers, self.uppers, self.steps), strict=True):
            check_mixed(self, static, dynamic, "bound")
        if {len(each) for each in statics} != {rank} or any(
            DYNAMIC != step <= 0 for step in self.static_steps
        ):
            raise self.error("each loop needs a lower bound, an upper bound and a positive step")
        check_types(self, self.results, self.inits, "the results")
        check_types(self, self.body.arguments, [*[index] * rank, *self.inits], "the body's arguments")
        for insert in self.inserts:
            if not isinstance(insert, tensor.ParallelInsertSlice) or insert.dest not in self.carried:
                raise insert.error("only a tensor.parallel_insert_slice into a shared output can stand here")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def bounds(keyword: str) -> Sequence[Index]:
            parser.expect(keyword)
            return parser.enclosed("()", lambda: parse_index(parser))

        inductions = parser.enclosed("()", lambda: parser.argument(index))
        if parser.peek("in"):
            ranges: list[tuple[Index, Index, Index]] = [(0, upper, 1) for upper in bounds("in")]
        else:
            ranges = list(zip(bounds("="), bounds("to"), bounds("step"), strict=True))
        arguments, inits = _parse_carried(parser, "shared_outs")
        (body,) = parser.region([*inductions, *arguments])
        if not isinstance(body.last, InParallel):
            InParallel(Block(), location=parser.op_span).place(body)
        return cls.over(ranges, inits, body, attributes=parser.attr_dict())

    def print(self, out: Printer) -> None:
        lowers, uppers, steps = (format_mixed(out, [each[i] for each in self.ranges]) for i in range(3))
        counts_from_zero = all((lower, step) == (0, 1) for lower, _, step in self.ranges)
        out.write(f" ({out.values(self.inductions)}) ")
        out.write(f"in ({uppers})" if counts_from_zero else f"= ({lowers}) to ({uppers}) step ({steps})")
        if self.inits:
            out.write(" shared_outs", _format_bindings(out, self.carried, self.inits), format_arrow(self))
        out.write(" ")
        out.region(self.body, arguments=False, empty_terminator=bool(self.inserts))
        out.attr_dict(self, ["staticLowerBound", "staticUpperBound", "staticStep"])


@scf.op("condition", traits=[Terminator, Pure])
class Condition(Op):
    """Run the loop's body with these values if the condition holds; otherwise end the loop with them."""

    condition: Operand
    values: Operands
    syntax = "($condition) attr-dict{? $values : type($values)?}"

    def verify(self) -> None:
        check_types(self, [self.condition], [i1], "the condition")


@scf.op("while", traits=[RegionEffects, NeverStored])
class While(DestinationStyle, Shaped):
    """Run `before`, which decides whether to go on; then `after`, which gives `before` its next arguments."""

    inits: Operands
    before: Body
    after: Body
    outputs: Results
    sizes_arguments = True

    @property
    def condition(self) -> Condition:
        return self.before.entry.terminator  # type: ignore[return-value]

    @property
    def destination_positions(self) -> Sequence[int]:
        return [tensor.root_destination(value).index for value in self.condition.values]

    def updates_destination(self, result: Value) -> bool:
        tested = tensor.root_destination(self.condition.values[result.index])
        if tested.owner is not self.before.entry:
            return False
        yielded = self.after.entry.terminator.operands[tested.index]
        return tensor.root_destination(yielded) is self.after.arguments[result.index]

    def result_size(self, build: Builder, result: Value, axis: int) -> Index | None:
        for outer in self.results:
            if self.updates_destination(outer):
                entering = self.before.arguments[self.destination_positions[outer.index]]
                if result in (outer, entering, self.after.arguments[outer.index]):
                    return tensor.size_of(build, self.destination(outer), axis)
        return None

    def verify(self) -> None:
        single_block(self, self.before, Condition)
        check_yield(self, self.after, self.inits)
        check_types(self, self.before.arguments, self.inits, "the first region's arguments")
        check_types(self.condition, self.condition.values, self.results, "the values passed on")
        check_types(self, self.after.arguments, self.results, "the second region's arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        arguments, inits = _parse_bindings(parser) if parser.peek("(") else ([], [])
        parser.expect(":")
        signature = parser.function_type()
        before = parser.region(_typed(parser, arguments, inits, signature.inputs))
        parser.expect("do")
        return cls(
            inits, before, parser.region(), signature.results, attributes=parser.attr_dict(keyword=True)
        )

    def print(self, out: Printer) -> None:
        out.write(" ", _format_bindings(out, self.before.arguments, self.inits))
        out.write(
            f" : ({format_types(init.type for init in self.inits)}) -> ({format_types(self.result_types)}) "
        )
        out.region(self.before, arguments=False)
        out.write(" do ")
        out.region(self.after)
        out.attr_dict(self, keyword=True)
