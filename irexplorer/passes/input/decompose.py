"""Rewrite StableHLO in terms of less StableHLO, so that fewer ops need a lowering.

    select_and_scatter(%x, %gradient)    ==>    %winners = reduce_window(%x, iota)
                                                scatter(zeros, %winners, %gradient)

It also settles how wide a sum is, and drops the reshapes and conversions that change nothing.
"""

from irexplorer.dialects import stablehlo
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.dialects.stablehlo import Direction, scalar_tensor
from irexplorer.ir import Block, Builder, Module, Value, bf16, f16, f32, i64
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-stablehlo-to-stablehlo-preprocessing")
def decompose(module: Module) -> None:
    with carrying_attributes():
        apply_rules(module, [drop_identity, accumulate_in_f32, decompose_select_and_scatter])


@rule
def drop_identity(
    op: stablehlo.Convert
    | stablehlo.BroadcastInDim
    | stablehlo.Reshape
    | stablehlo.Transpose
    | stablehlo.Slice,
    build: Builder,
) -> Outcome:
    """An op that gives its operand back as it is need not run."""
    return op.fold() or Declined("its result differs from its operand")


@rule
def accumulate_in_f32(op: stablehlo.Reduce | stablehlo.ReduceWindow, build: Builder) -> Outcome:
    """Sum or multiply 16-bit floats in f32, and round once. In f16, a sum of ones would stop at 2048."""
    combiner = stablehlo.applied_op(op.body)
    if not isinstance(combiner, stablehlo.Add | stablehlo.Multiply):
        return Declined("it is not a plain sum or product")
    if op.result.type.element not in (f16, bf16):
        return Declined("{} is not a 16-bit float", op.result.type.element)
    body = stablehlo.applying(type(combiner), scalar_tensor(f32), op.location)
    wide = op.assemble(op.operands, [op.result.type.with_element(f32)], op.attributes, [[body]])
    return build(stablehlo.Convert(operand=build(wide), result=op.result.type))


@rule
def decompose_select_and_scatter(op: stablehlo.SelectAndScatter, build: Builder) -> Outcome:
    """Find each window's chosen element with a `reduce_window`, and `scatter` the source there."""
    from irexplorer.passes.input.expansions.tensors import Tensor, product  # Few programs need them.

    whole, sizes = op.operand.type, Tensor(op.operand, build).sizes
    start = Tensor(op.init_value, build).broadcast([product(sizes)])
    counting = stablehlo.Iota(0, start.type.with_element(i64))
    positions = (start.new(counting) if whole.is_static else start.iota(0).convert(i64)).reshape(sizes).value
    axes = stablehlo.ScatterAxes(
        inserted_window_dims=(0,), scatter_dims_to_operand_dims=(0,), index_vector_dim=whole.rank
    )
    sums = build(
        stablehlo.Scatter([start.value, _chosen_positions(op, positions, build), op.source], op.scatter, axes)
    )
    return Tensor(sums, build).reshape(sizes).as_type(op.result.type).value


def _chosen_positions(op: stablehlo.SelectAndScatter, positions: Value, build: Builder) -> Value:
    """Positions in the flattened operand. Padding has -1, which never wins, and which a scatter drops."""
    nowhere = build(stablehlo.ConstantOp(typed_attr(-1, scalar_tensor(i64))))
    inside = build.inside(Block([op.init_value.type, nowhere.type] * 2))
    best, best_at, other, other_at = inside.block.arguments

    def is_at(direction: Direction, position: Value) -> Value:
        return inside(stablehlo.Compare(lhs=position, rhs=nowhere, direction=direction))

    (preferred,) = inside.clone_body(op.select.entry, [best, other])
    wins = inside(stablehlo.And(lhs=is_at(Direction.NE, best_at), rhs=preferred))
    stays = inside(stablehlo.Or(lhs=is_at(Direction.EQ, other_at), rhs=wins))
    pairs = ((best, other), (best_at, other_at))
    inside.add(
        stablehlo.Return([inside(stablehlo.Select(pred=stays, on_true=a, on_false=b)) for a, b in pairs])
    )
    choice = stablehlo.ReduceWindow(
        arguments=[op.operand, positions, op.init_value, nowhere],
        body=inside.block,
        window_dimensions=[axis.size for axis in op.window],
        window_strides=op.window_strides,
        padding=op.padding,
    )
    return build.add(choice).results[1]
