"""Pass each tensor of a tuple by itself, and drop tokens.

    func @f(%pair: tuple<tensor<2xf32>, tensor<i32>>)    ==>    func @f(%a: tensor<2xf32>, %b: tensor<i32>)

Wherever a tuple crosses into or out of an op, it is taken apart on one side and put together on the other.
Then each taking apart meets a putting together, and both go.
Why it is correct for tokens: they order effects, and ours happen in the order of the program anyway.
"""

from collections.abc import Iterable, Iterator, Sequence

from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.ir import Block, Builder, FunctionType, IntegerAttr, Module, Op, Type, Value, i32
from irexplorer.ir.types import TupleType, leaves
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-stablehlo-preprocessing-flatten-cfg-tuples")
def flatten_tuples(module: Module) -> None:
    if any(_has_tuples(_made_types(op)) for op in module.walk()):
        apply_rules(module, [flatten_signature, flatten_boundary, take_member])


def _made_types(op: Op) -> Sequence[Type]:
    return (
        op.function_type.inputs + op.function_type.results
        if isinstance(op, FunctionLike)
        else op.result_types
    )


def _has_tuples(types: Iterable[Type]) -> bool:
    return any(isinstance(each, TupleType) for each in types)


@rule
def flatten_signature(op: FunctionLike, build: Builder) -> Outcome:
    """A function takes and gives the tensors of its tuples, in order."""
    if not _has_tuples(_made_types(op)):
        return Declined("its signature has no tuple or token")
    inputs, results = op.function_type.inputs, op.function_type.results
    for key, types in (("arg_attrs", inputs), ("res_attrs", results)):
        if noted := op.attributes.get(key):
            spread = tuple(note for note, each in zip(noted, types, strict=True) for _ in leaves([each]))
            op.set_attribute(key, spread or None)
    op.function_type = FunctionType(tuple(leaves(inputs)), tuple(leaves(results)))
    for block in op.body.blocks[:1]:
        _flatten_arguments(block, op)
    return op


@rule
def flatten_boundary(op: Op, build: Builder) -> Outcome:
    """A call, a return, a loop or a branch passes the tensors of its tuples."""
    passes_values = isinstance(op, CallLike | ReturnLike) or op.dialect == "stablehlo"
    if not passes_values or isinstance(op, stablehlo.Grouping | stablehlo.GetTupleElement):
        return Declined("it does not pass values on")
    if not _has_tuples(value.type for value in op.operands + op.results):
        return Declined("it has no tuple or token")
    operands, regions = _taken_apart(build, op.operands), [list(region.blocks) for region in op.regions]
    flat = build.add(op.assemble(operands, leaves(op.result_types), op.attributes, regions))
    for region in flat.regions:
        _flatten_arguments(region.entry, op)
    return _put_together(build, op.result_types, iter(flat.results))


@rule
def take_member(op: stablehlo.GetTupleElement, build: Builder) -> Outcome:
    """A member of a tuple that was just made is what it was made of."""
    if not isinstance(op.operand.owner, stablehlo.Tuple):
        return Declined("its tuple is made elsewhere")
    return op.operand.owner.members[op.index.value]


def _flatten_arguments(block: Block, origin: Op) -> None:
    build = Builder.at_start(block, origin)
    for argument in [each for each in block.arguments if isinstance(each.type, TupleType)]:
        parts = [block.add_argument(leaf, argument.index) for leaf in leaves([argument.type])]
        argument.replace_uses(_put_together(build, [argument.type], iter(parts))[0])
        block.erase_argument(argument)


def _taken_apart(build: Builder, values: Iterable[Value]) -> list[Value]:
    parts = []
    for value in values:
        if isinstance(value.type, TupleType):
            places = (IntegerAttr(place, i32) for place in range(len(value.type.members)))
            parts += _taken_apart(build, [build(stablehlo.GetTupleElement(value, place)) for place in places])
        else:
            parts.append(value)
    return parts


def _put_together(build: Builder, types: Iterable[Type], parts: Iterator[Value]) -> list[Value]:
    def whole(type_: Type) -> Value:
        if not isinstance(type_, TupleType):
            return next(parts)
        kind = stablehlo.CreateToken if isinstance(type_, stablehlo.TokenType) else stablehlo.Tuple
        return build(kind(_put_together(build, type_.members, parts)))

    return list(map(whole, types))
