"""The ops that make up a script, and those that find the ops to transform."""

from __future__ import annotations

from enum import auto
from typing import Any

from irexplorer.dialects.interfaces import FunctionLike, Yielding
from irexplorer.dialects.transform.base import (
    AnyParam,
    HandleType,
    Reading,
    Transform,
    transform,
    with_properties,
)
from irexplorer.ir import (
    Attr,
    Body,
    Dictionary,
    Flag,
    Keyword,
    Op,
    Operands,
    OptionalOperand,
    Region,
    Result,
    Results,
    SymbolRef,
    Symbols,
    SymbolUser,
    attribute,
    check_types,
    directive,
    single_block,
)


@transform.op("yield")
class Yield(Yielding):
    """End a sequence, and give these handles as its results."""


def _check_script(op: Op, region: Region) -> Op:
    """Gives the terminator."""
    block = single_block(op, region, Yield)
    for inner in block.ops[:-1]:
        if not isinstance(inner, Transform):
            raise inner.error(f"{inner.name} is not a transform, so it cannot stand in a script")
    return block.terminator


@transform.op("named_sequence")
class NamedSequence(FunctionLike):
    """A script: transforms that run in order on the ops that it is handed."""

    def verify(self) -> None:
        super().verify()
        end = _check_script(self, self.body)
        check_types(end, end.operands, self.function_type.results, "the yielded handles")
        if not all(isinstance(each.type, HandleType | AnyParam) for each in self.arguments):
            raise self.error("the arguments of a sequence must be handles, such as !transform.any_op")


class Failures(Keyword):
    """A transform that fails always stops the script."""

    PROPAGATE = auto()


@transform.op("include")
class Include(Transform, SymbolUser):
    """Run another sequence on these handles."""

    callee: Attr[SymbolRef] = attribute(key="target")
    failure_propagation_mode: Attr[Failures]
    arguments: Operands
    outputs: Results
    syntax = "$callee failures($failure_propagation_mode) ($arguments) : functional-type"

    def sequence(self, symbols: Symbols) -> NamedSequence:
        return symbols.require(self, self.callee, NamedSequence, "sequence")

    def verify_symbols(self, symbols: Symbols) -> None:
        signature = self.sequence(symbols).function_type
        check_types(self, self.arguments, signature.inputs, "the arguments")
        check_types(self, self.results, signature.results, "the results")


@transform.op("foreach")
class Foreach(Reading):
    """Run the body once for each op of a handle. Each result gathers what the runs yield."""

    body: Body
    outputs: Results[HandleType]
    syntax = "$target : type($target){? -> type($outputs)?} $body attr-dict"

    def verify(self) -> None:
        end = _check_script(self, self.body)
        check_types(self, self.body.arguments, [self.target], "the body's arguments")
        check_types(end, end.operands, self.results, "the yielded handles")


class Interface(Keyword):
    """A family of ops."""

    LINALG = "LinalgOp"
    TILING = "TilingInterface"
    LOOP = "LoopLikeInterface"


directive(
    "dictionary",
    lambda parser: [Dictionary(parser.dictionary())],
    lambda out, entries: out.write(out.attribute(entries)),
)


@transform.op("structured.match")
class Match(Reading):
    """Find ops by name, interface and attributes, inside those of a handle.

    Inner ops come before the op around them.
    """

    op_names: Attr[tuple[str, ...] | None] = attribute(key="ops")
    interface: Attr[Interface | None]
    op_attrs: Attr[Dictionary | None]
    result: Result[HandleType]
    syntax = (
        "{? ops{$op_names}?}{? interface{$interface}?}{? attributes custom<dictionary>($op_attrs)?}"
        " in $target : functional-type"
    )


@transform.op("split_handle")
class SplitHandle(Reading):
    """Give each op of a handle a handle of its own. Any that are left over go to `overflow_result`."""

    overflow_result: Attr[int | None]
    outputs: Results[HandleType]
    syntax = "$target{? overflow_result = $overflow_result?} : functional-type"

    def verify(self) -> None:
        if self.overflow_result not in (None, *range(len(self.results))):
            raise self.error(f"there is no result {self.overflow_result} to take the ops that are left over")


@transform.op("merge_handles")
class MergeHandles(Transform):
    """One handle to the ops of several."""

    handles: Operands[HandleType]
    deduplicate: Attr[Flag]
    result: Result[HandleType]
    syntax = "flag($deduplicate) $handles : type($handles, $result)"


@with_properties("isolated_from_above", "op_name", "deduplicate", "nth_parent")
@transform.op("get_parent_op")
class GetParent(Reading):
    """The op around each op of a handle: the nearest, or the `nth_parent`, of those that fit."""

    isolated_from_above: Attr[Flag]
    op_name: Attr[str | None]
    deduplicate: Attr[Flag]
    nth_parent: Attr[int] = attribute(1)
    result: Result[HandleType]
    syntax = "$target <properties> : functional-type"


@transform.op("get_producer_of_operand")
class GetProducer(Reading):
    """The op that makes one operand of each op of a handle."""

    operand_number: Attr[int]
    result: Result[HandleType]
    syntax = "$target[$operand_number] : functional-type"


@transform.op("get_consumers_of_result")
class GetConsumers(Reading):
    """The ops that use one result of each op of a handle."""

    result_number: Attr[int]
    result: Result[HandleType]
    syntax = "$target[$result_number] : functional-type"


@transform.op("cast")
class Cast(Reading):
    """The same ops under a handle of another type, which they must fit."""

    result: Result[HandleType]
    syntax = "$target : type($target) to type($result)"


@transform.op("print")
class Print(Transform):
    """Print the ops of a handle, or else the whole payload."""

    target: OptionalOperand[HandleType]
    title: Attr[str | None] = attribute(key="name")
    syntax = "{? $target?}{? name = $title?} attr-dict{? : type($target)?}"


@transform.op("param.constant")
class ParamConstant(Transform):
    """An attribute, for `transform.annotate` to attach."""

    value: Attr[Any]
    result: Result[AnyParam]
    syntax = "$value -> type($result)"


@transform.op("annotate")
class Annotate(Reading):
    """Attach an attribute to the ops of a handle. Their tiles inherit it, so a later match finds them."""

    key: Attr[str] = attribute(key="name")
    param: OptionalOperand[AnyParam]
    syntax = "$target $key{? = $param?} attr-dict : type($target){?, type($param)?}"
