"""Simplifications of linalg ops."""

from irexplorer.dialects import arith, tensor
from irexplorer.dialects.linalg.named import Fill, fill
from irexplorer.dialects.linalg.structured import Generic, Structured, remove_input
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import AffineMap, Builder, ScalarType, Value, is_pure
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
def recognise_fill(op: Generic, build: Builder) -> Outcome:
    """A loop nest that yields the same scalar everywhere is a fill."""
    yielded, *others = op.scalar_body.terminator.operands
    if others or not op.results or op.reduction_loops or not op.maps[-1].is_permutation:
        return Declined("it does not write each element of one tensor once")
    if not yielded.constant and op.contains(yielded):
        return Declined("its elements may differ")
    if not is_pure(op):
        return Declined("its body has an effect, such as an assertion")
    if yielded.constant:
        yielded = arith.constant(build, yielded.constant.array, yielded.type)
    return fill(build, yielded, op.outputs[0])


@canonical
def skip_empty_loops(op: Structured, build: Builder) -> Outcome:
    """A loop nest with a loop of no trips leaves its outputs as they were."""
    if 0 not in op.extents:
        return Declined("every loop may run")
    return op.outputs if op.results else ()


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
