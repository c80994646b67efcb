"""Drop the loops that run once and the axes of size 1.

    generic over 1x64x1    ==>    expand_shape(generic over 64 (collapse_shape(...)))

They say nothing, yet `64` and `64x1` are different types, and the reshapes between them would stand in the
way of fusion. The reshapes made here cancel against their neighbours, and any that are left move no data.
"""

from irexplorer.dialects import arith, linalg, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import AffineExpr, AffineMap, Builder, Module, TensorType, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-dispatch-creation-fold-unit-extent-dims")
def fold_unit_dims(module: Module) -> None:
    with carrying_attributes():
        apply_rules(module, [drop_unit_dims])


@rule
def drop_unit_dims(op: linalg.Generic, build: Builder) -> Outcome:
    """A loop of one trip is always at index 0, and an axis of size 1 has only that index."""
    extents = op.extents
    if 1 not in extents and all(result.terms for map_ in op.maps for result in map_.results):
        return Declined("every loop and every index changes")
    kept = [loop for loop, extent in enumerate(extents) if extent != 1]
    indices = [dim(kept.index(loop)) if loop in kept else 0 for loop in range(len(extents))]
    sizes = [size for loop, size in enumerate(op.loop_sizes(build)) if loop in kept]
    slices, axes, operands, maps = [], [], [], []
    for operand, map_ in zip(op.operands, op.maps, strict=True):
        results = [result.substitute(indices) for result in map_.results]
        axes.append([axis for axis, result in enumerate(results) if result.terms])
        slices.append(_part_in_use(build, operand, map_, results, sizes))
        operands.append(_narrow(build, operand, slices[-1], axes[-1]))
        maps.append(AffineMap(len(kept), tuple(results[axis] for axis in axes[-1])))
    for index_op in op.index_ops:
        if index_op.dim in kept:
            index_op.dim = kept.index(index_op.dim)
        else:
            index_op.replace_with([arith.constant(Builder.before(index_op), 0)])
    first_output, iterators = len(op.inputs), [op.iterators[loop] for loop in kept]
    smaller = linalg.Generic(
        operands[:first_output],
        operands[first_output:],
        indexing_maps=maps,
        iterator_types=iterators,
        body=op.body,
    )
    outputs = zip(
        build.add(smaller).results, op.outputs, slices[first_output:], axes[first_output:], strict=True
    )
    return [_widen(build, *each) for each in outputs]


def _part_in_use(
    build: Builder, operand: Value, map_: AffineMap, results: list[AffineExpr], loops: list[Index]
) -> Slice | None:
    """What is read of an operand whose indices became constants or plain loops; `None` if all of it is."""
    changes: dict[int, tuple[Index, Index]] = {}
    for axis, (before, after) in enumerate(zip(map_.results, results, strict=True)):
        if not after.terms and operand.type.shape[axis] != 1:
            changes[axis] = after.constant, 1
        elif (
            after.as_dim is not None
            and before.as_dim is None
            and operand.type.shape[axis] != loops[after.as_dim]
        ):
            changes[axis] = 0, loops[after.as_dim]
    if not changes:
        return None
    parts = [changes.get(axis, (0, size)) for axis, size in enumerate(tensor.sizes_of(build, operand))]
    return Slice.of((offset for offset, _ in parts), (size for _, size in parts))


def _narrow(build: Builder, operand: Value, part: Slice | None, axes: list[int]) -> Value:
    if not isinstance(operand.type, TensorType):
        return operand
    if part:
        return tensor.extract_slice(build, operand, part, axes)
    return tensor.collapse(build, operand, tensor.groups_around(operand.type.rank, axes))


def _widen(build: Builder, result: Value, output: Value, part: Slice | None, axes: list[int]) -> Value:
    if part:
        return tensor.insert_slice(build, result, output, part)
    return tensor.expand(
        build, result, tensor.groups_around(output.type.rank, axes), tensor.sizes_of(build, output)
    )
