"""Ops that StableHLO is phasing out, and those that say nothing when there is one process."""

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo.attributes import DotAxes
from irexplorer.ir import Builder
from irexplorer.passes.input.expansions.tensors import Tensor, constant, expansion, tensors, where


@expansion
def expand_broadcast(op: stablehlo.Broadcast, build: Builder) -> Tensor:
    """The operand's axes become the last ones of a `broadcast_in_dim`."""
    (x,) = tensors(op, build)
    return x.broadcast([*op.sizes, *x.sizes], range(len(op.sizes), op.result.type.rank))


@expansion
def expand_cross_replica_sum(op: stablehlo.CrossReplicaSum, build: Builder) -> Tensor:
    """A sum over one replica is that replica's value."""
    return Tensor(op.operand, build)


@expansion
def expand_process_id(op: stablehlo.ProcessId, build: Builder) -> Tensor:
    """The only process has the number 0."""
    return constant(build, 0, op.result.type.element)


@expansion
def expand_index_select(op: stablehlo.TorchIndexSelect, build: Builder) -> Tensor:
    """A gather of slices that are whole along every axis but the batch and the indexed one."""
    x, index = tensors(op, build)
    batch, chosen = tuple(range(op.batch_rank)), range(op.axis, op.axis + index.rank - op.batch_rank)
    axes = stablehlo.GatherAxes(
        offset_dims=stablehlo.other_axes(op.result.type.rank, batch, chosen),
        collapsed_slice_dims=(op.axis,),
        operand_batching_dims=batch,
        start_indices_batching_dims=batch,
        start_index_map=(op.axis,),
        index_vector_dim=index.rank,
    )
    sizes = [1 if axis in (*batch, op.axis) else x.size(axis) for axis in range(x.rank)]
    parts = {"dimension_numbers": axes, "result": op.result.type}
    if x.type.is_static:
        return x.new(stablehlo.Gather(*op.operands, slice_sizes=sizes, **parts))
    return x.new(stablehlo.DynamicGather(*op.operands, slice_sizes=x.vector(sizes), **parts))


@expansion
def expand_einsum(op: stablehlo.Summation, build: Builder) -> Tensor:
    """Take the diagonals, sum what only one operand names, multiply with `dot_general`, and transpose."""
    *inputs, output = op.labels
    operands = [each.convert(op.result.type.element) for each in tensors(op, build)]
    x, letters = _reduced(operands[0], inputs[0], output + "".join(inputs[1:]))
    if len(operands) == 2:
        y, others = _reduced(operands[1], inputs[1], output + letters)
        batch = [letter for letter in letters if letter in others and letter in output]
        summed = [letter for letter in letters if letter not in output]
        axes = (tuple(map(side.index, group)) for group in (batch, summed) for side in (letters, others))
        x = x.dot(y, DotAxes(*axes))
        letters = "".join(batch + [letter for letter in letters + others if letter not in batch + summed])
    return x.transpose(map(letters.index, output))


def _reduced(x: Tensor, letters: str, needed: str) -> tuple[Tensor, str]:
    """The operand with one axis for each of its letters that is needed later."""
    for axis, letter in enumerate(letters):
        if (first := letters.index(letter)) != axis:
            x = where(x.iota(first).equals(x.iota(axis)), x, 0)
    kept = [axis for axis, letter in enumerate(letters) if letter in needed and letters.index(letter) == axis]
    return x.sum(stablehlo.other_axes(x.rank, kept)), "".join(letters[axis] for axis in kept)
