"""Merge the inner loops of an element-wise op whose rows are too short to fill its vectors.

    tanh(%x) : 100000x3    ==>    tanh(%x as 300000) as 100000x3

A vector runs along one loop, so rows of three would use three of its lanes. The reshapes move no data.
Why it is correct: each operand either has the merged loops as its last axes, in order, or has none of them.
Leaves alone: an op that may share a kernel with a neighbour, since a reshape between them would part them.
"""

from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.loop_nests import is_elementwise, reuses_inputs
from irexplorer.dialects import flow, linalg, tensor
from irexplorer.dialects.slices import Groups, collapsed_shape
from irexplorer.ir import AffineMap, Builder, Module, Op, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.passes.dispatch_creation.groups import is_updated
from irexplorer.rewrite import Declined, module_pass, rewriting

# From this length on, a row's ragged end hardly counts.
_LONG_ROW = 32
# Fewer elements take less time than a kernel's launch, however they are laid out.
_FEWEST_ELEMENTS = 4096


@module_pass("iree-dispatch-creation-collapse-dimensions")
def collapse_loops(module: Module) -> None:
    for op in (op for function in host_code(module) for op in function.walk(linalg.Generic)):
        if len(op.iterators) < 2 or not is_elementwise(op):
            continue
        if obstacle := _obstacle(op):
            obstacle.report(merge_inner_loops, op)
        else:
            with carrying_attributes(), rewriting(merge_inner_loops, op):
                merge_inner_loops(op)


def _obstacle(op: linalg.Generic) -> Declined | None:
    written = op.outputs[0].type
    if not all(each.type.is_static for each in op.operands if isinstance(each.type, TensorType)):
        return Declined("its size is not known until run time")
    if op.extents[-1] >= _LONG_ROW or written.size < _FEWEST_ELEMENTS:
        return Declined("its rows are long enough, or few")
    if op.index_ops or _first_merged_loop(op) == len(op.iterators) - 1:
        return Declined("it tells its inner loops apart")
    if "lowering_config" in op.attributes or op.enclosing(flow.DispatchRegion) is not None:
        return Declined("its kernel was laid out by hand")
    users = [user for result in op.results for user in result.users]
    if any(map(_is_tied_to_source, op.inputs)) or any(map(_may_take_in_producer, users)):
        return Declined("it works on a slice, or may share a kernel with a neighbour")
    return None


def _is_tied_to_source(value: Value) -> bool:
    owner = value.owner
    if isinstance(owner, tensor.ExpandShape):
        return _is_tied_to_source(owner.source)
    if isinstance(owner, linalg.Generic):
        return all(isinstance(user, linalg.Generic) for user in value.users)
    return isinstance(owner, tensor.ExtractSlice) or is_updated(value)


def _may_take_in_producer(user: Op) -> bool:
    return isinstance(user, tensor.InsertSlice) or (
        isinstance(user, linalg.Generic) and not reuses_inputs(user)
    )


def _first_merged_loop(op: linalg.Generic) -> int:
    count = len(op.iterators)

    def allows(map_: AffineMap, first: int) -> bool:
        merged = tuple(map(dim, range(first, count)))
        ahead = map_.results[: -len(merged)] if map_.results[-len(merged) :] == merged else map_.results
        return all(loop < first for index in ahead for loop in index.dims)

    return next((first for first in range(count - 1) if all(allows(m, first) for m in op.maps)), count - 1)


def merge_inner_loops(op: linalg.Generic) -> None:
    """Run one long loop in the place of several short ones, over the same memory."""
    build, first = Builder.before(op), _first_merged_loop(op)
    dropped = len(op.iterators) - 1 - first
    operands, maps = [], []
    for value, map_ in zip(op.operands, op.maps, strict=True):
        is_merged = first in map_.dims
        operands.append(_collapsed(build, value, dropped) if is_merged else value)
        maps.append(AffineMap.of(first + 1, map_.results[:-dropped] if is_merged else map_.results))
    inputs, outputs = operands[: len(op.inputs)], operands[len(op.inputs) :]
    merged = linalg.generic(build, inputs, outputs, maps, lambda b, *each: b.clone_body(op.scalar_body, each))
    pairs = zip(merged.results, op.result_types, strict=True)
    op.replace_with([tensor.expand(build, new, _groups(old.rank, dropped), old.shape) for new, old in pairs])


def _collapsed(build: Builder, value: Value, dropped: int) -> Value:
    if isinstance(value.owner, tensor.Empty):
        shape = collapsed_shape(value.type.shape, _groups(value.type.rank, dropped))
        return tensor.empty(build, shape, value.type.element)
    return tensor.collapse(build, value, _groups(value.type.rank, dropped))


def _groups(rank: int, dropped: int) -> Groups:
    """The last axis takes in so many before it."""
    kept = rank - dropped - 1
    return (*((axis,) for axis in range(kept)), tuple(range(kept, rank)))
