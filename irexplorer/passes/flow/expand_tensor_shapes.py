"""Send a tensor's dynamic sizes along with it through loops, branches, calls and globals.

    func @f(%x: tensor<?xf32>)    ==>    func @f(%raw: tensor<?xf32>, %n: index)
                                           %x = flow.tensor.tie_shape %raw{%n}

A tensor is about to become bare bytes, which cannot be asked for their shape. Most sizes can be traced back
to the op that made the tensor, but the trail ends wherever control flow hands a tensor over. So there each
size becomes an `index` value of its own, and `tie_shape` lets `tensor.dim` find it.
"""

from collections import defaultdict
from collections.abc import Sequence

from irexplorer.analysis.junctions import Junction, host_code, junctions, update_signature
from irexplorer.dialects import arith, flow, tensor, util
from irexplorer.dialects.interfaces import BranchLike, FunctionLike
from irexplorer.dialects.sized import split_sizes
from irexplorer.ir import (
    Block,
    Builder,
    Dictionary,
    IntegerAttr,
    Module,
    Op,
    TensorType,
    Type,
    Value,
    index,
    symbols_in,
    unique_name,
)
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-flow-expand-tensor-shapes")
def expand_tensor_shapes(module: Module) -> None:
    sent: dict[tuple[Op, int | None], list[Value]] = defaultdict(list)
    received: dict[Op | Block, list[Value]] = defaultdict(list)
    taken = set(symbols_in(module))
    for junction in junctions(module, _is_dynamic):
        if isinstance(junction.owner, util.Global):
            with rewriting(keep_sizes_in_globals, junction.owner):
                keep_sizes_in_globals(junction.owner, junction, taken)
        elif isinstance(junction.owner, arith.Select):
            with rewriting(select_sizes, junction.owner):
                select_sizes(junction.owner)
        elif not junction.is_open:
            for use in junction.sources:
                with rewriting(ask_for_sizes, use.op):
                    sent[use.op, use.successor] += ask_for_sizes(Builder.before(use.op), use.value)
            for target in junction.targets:
                received[target.owner].append(target)
    if sent or received:
        with rewriting(pass_sizes_along, module):
            pass_sizes_along(module, sent, received)


def _is_dynamic(type_: Type) -> bool:
    return isinstance(type_, TensorType) and not type_.is_static


def ask_for_sizes(build: Builder, value: Value) -> list[Value]:
    """Ask for the sizes of a tensor that is handed over. `canonicalize` will trace them back."""
    return [build(tensor.Dim(value, arith.constant(build, axis))) for axis in value.type.dynamic_axes]


def _tie(build: Builder, value: Value, sizes: Sequence[Value]) -> None:
    tie = build.add(flow.TensorTieShape(value, sizes))
    value.replace_uses(tie.result, where=lambda user: user is not tie)


def keep_sizes_in_globals(variable: util.Global, junction: Junction, taken: set[str]) -> None:
    """Each dynamic size of a global gets a global of its own, which is stored and loaded with it."""
    assert isinstance(variable.type, TensorType)
    build, companions = Builder.before(variable), []
    for axis in variable.type.dynamic_axes:
        name = unique_name(f"{variable.sym_name}__d{axis}", taken)
        taken.add(name)
        initial = variable.initial_value and IntegerAttr(variable.initial_value.type.shape[axis], index)
        companions.append(build.add(util.Global(name, "private", index, initial, variable.mutable)))
    for use in junction.sources:
        build = Builder.before(use.op)
        for companion, size in zip(companions, ask_for_sizes(build, use.value), strict=True):
            build.add(util.GlobalStore(size, companion.reference))
    for loaded in junction.targets:
        assert loaded.producer is not None
        build = Builder.after(loaded.producer)
        _tie(build, loaded, [build(util.GlobalLoad.of(companion)) for companion in companions])


def select_sizes(op: arith.Select) -> None:
    """The same condition that chooses a tensor chooses its sizes."""
    build = Builder.after(op)
    choices = zip(ask_for_sizes(build, op.if_true), ask_for_sizes(build, op.if_false), strict=True)
    _tie(build, op.result, [build(arith.Select(op.condition, *pair)) for pair in choices])


def pass_sizes_along(
    module: Module, sent: dict[tuple[Op, int | None], list[Value]], received: dict[Op | Block, list[Value]]
) -> None:
    """Append the sizes to each list of operands that hands tensors over, and to each list that takes them."""
    for (op, successor), sizes in sent.items():
        if isinstance(op, BranchLike) and successor is not None:
            op.retarget(successor, op.successors[successor], [*op.passed_to(successor), *sizes])
        else:
            op.set_operands([*op.operands, *sizes])
    for owner, tensors in received.items():
        count = sum(len(each.type.dynamic_axes) for each in tensors)
        if isinstance(owner, Block):
            build, sizes = (
                Builder.at_start(owner, owner.parent),
                [owner.add_argument(index) for _ in range(count)],
            )
        else:
            longer = _with_more_results(owner, count)
            build, sizes = Builder.after(longer), list(longer.results[-count:])
            tensors = [longer.results[each.index] for each in tensors]
        for value, share in zip(tensors, split_sizes(tensors, sizes), strict=True):
            _tie(build, value, share)
    for function in host_code(module):
        if isinstance(function, FunctionLike):
            update_signature(function)
            function.arg_attrs = _padded(function.arg_attrs, len(function.function_type.inputs))
            function.res_attrs = _padded(function.res_attrs, len(function.function_type.results))


def _with_more_results(op: Op, count: int) -> Op:
    types, regions = [*op.result_types, *[index] * count], [list(region.blocks) for region in op.regions]
    longer = Builder.before(op).add(op.assemble(op.operands, types, op.attributes, regions))
    op.replace_with(longer.results[:-count])
    return longer


def _padded(dictionaries: tuple[Dictionary, ...] | None, length: int) -> tuple[Dictionary, ...] | None:
    return dictionaries and dictionaries + (Dictionary(),) * (length - len(dictionaries))
