"""Finds the loops that become a kernel just as they stand."""

from irexplorer.dialects import affine, arith, scf, tensor
from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Op, TensorType, Terminator


def is_scalar_loop(op: Op) -> bool:
    """Whether this is a loop that works on tensors one element at a time, as a scatter does."""
    if not isinstance(op, scf.For | scf.While):
        return False
    # A `while` that only reads stays with the host, where an endless one can be interrupted.
    touches = (tensor.Insert, tensor.Extract) if isinstance(op, scf.For) else tensor.Insert
    ops = op.walk()
    return any(isinstance(inner, touches) for inner in ops) and all(map(_fits_in_scalar_kernel, ops))


def _fits_in_scalar_kernel(op: Op) -> bool:
    tensors = [result for result in op.results if isinstance(result.type, TensorType)]
    if isinstance(op, DestinationStyle) and (op.dialect == "scf" or isinstance(op, tensor.Insert)):
        return all(map(op.updates_destination, tensors))
    scalar_kinds = ScalarOp | arith.ConstantOp | affine.MapOp | tensor.Extract | tensor.Dim
    return not tensors and (isinstance(op, scalar_kinds) or Terminator in op.traits)
