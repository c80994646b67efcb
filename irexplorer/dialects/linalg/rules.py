"""Simplifications of linalg ops."""

from irexplorer.dialects import arith, tensor
from irexplorer.dialects.linalg.named import Fill, fill
from irexplorer.dialects.linalg.structured import Generic
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import AffineMap, Builder, ScalarType, Value
from irexplorer.rewrite import Declined, Outcome, canonical


def uniform_element(build: Builder, value: Value) -> Value | None:
    """The one scalar that a tensor holds everywhere, if it is known to."""
    owner = value.owner
    if isinstance(value.type, ScalarType):
        return value
    if isinstance(owner, Fill) and owner.inputs[0].type is value.type.element:
        return owner.inputs[0]
    if isinstance(owner, tensor.Splat | tensor.FromElements) and len(set(owner.operands)) == 1:
        return owner.operands[0]
    splat = splat_value(value)
    return None if splat is None else arith.constant(build, splat, value.type.element)


def remove_input(op: Generic, position: int) -> None:
    op.scalar_body.erase_argument(op.body.arguments[position])
    op.indexing_maps = op.maps[:position] + op.maps[position + 1 :]
    op.inputs = op.inputs[:position] + op.inputs[position + 1 :]


def _sizes_no_loop(op: Generic, position: int) -> bool:
    """Whether every loop still has an operand to take its trip count from without this one."""
    others = op.maps[:position] + op.maps[position + 1 :]
    return op.maps[position].dims <= {expression.as_dim for map_ in others for expression in map_.results}


@canonical
def simplify_inputs(op: Generic, build: Builder) -> Outcome:
    """Read nothing needlessly: an input that is one scalar throughout is used as that scalar, and an
    input that is repeated or unused is dropped."""
    seen: dict[tuple[Value, AffineMap], Value] = {}
    for position, (operand, map_, argument) in enumerate(
        zip(op.inputs, op.maps, op.body.arguments, strict=False)
    ):
        same = seen.setdefault((operand, map_), argument)
        used = bool(argument.users)
        if used:
            argument.replace_uses(uniform_element(build, operand) or same)
        if not argument.users and _sizes_no_loop(op, position):
            remove_input(op, position)
            return op
        if used and not argument.users:
            return op
    return Declined("every input is needed")


@canonical
def recognise_fill_or_identity(op: Generic, build: Builder) -> Outcome:
    """A loop nest that yields the same scalar everywhere is a fill; one that yields its input is that input."""
    if len(op.results) != 1 or op.reduction_loops or not op.maps[-1].is_permutation:
        return Declined("it is not one result, written element by element")
    (yielded,) = op.scalar_body.terminator.operands
    if not op.contains(yielded) or yielded.constant:
        scalar = arith.constant(build, yielded.constant.array, yielded.type) if yielded.constant else yielded
        return fill(build, scalar, op.outputs[0])
    # A copy into a particular place, or with a schedule, is there on purpose.
    into_nowhere = isinstance(op.outputs[0].owner, tensor.Empty) and len(op.attributes) == 2
    if yielded.owner is op.scalar_body and op.maps[yielded.index] == op.maps[-1] and into_nowhere:
        return tensor.cast(build, op.operands[yielded.index], op.result.type)
    return Declined("it computes something")


@canonical
def reshape_fill(op: tensor.Reshape | tensor.ExtractSlice, build: Builder) -> Outcome:
    """A slice or reshape of a filled tensor is a filled tensor of the new shape."""
    if not isinstance(op.source.owner, Fill):
        return Declined("the source is not a fill")
    sizes = tensor.sizes_of(build, op.result)
    return fill(build, op.source.owner.inputs[0], tensor.empty(build, sizes, op.result.type.element))


@canonical
def read_from_fill(op: tensor.Extract, build: Builder) -> Outcome:
    """Every element of a filled tensor is the scalar that it was filled with."""
    return uniform_element(build, op.source) or Declined("the tensor's elements may differ")
