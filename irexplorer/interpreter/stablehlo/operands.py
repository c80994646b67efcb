"""Reading an op's operands, and calling its regions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.interpreter import Frame
from irexplorer.ir import Block, Op, Region, bf16, clone, f16
from irexplorer.ir.observer import observed_by
from irexplorer.ir.types import leaves, shapes_may_agree

Array = Any


def operands_of(op: Op, frame: Frame) -> list[Array]:
    """The operands as arrays. Where a type has a `?`, the op is verified again with the real sizes."""
    arrays = [np.asarray(frame[operand]) for operand in op.operands]
    if not all(operand.type.is_static for operand in op.operands):
        with observed_by(None):
            types = (each.type.with_shape(x.shape) for each, x in zip(op.operands, arrays, strict=True))
            copy = clone(op)
            copy.set_operands(Block(types).arguments)
            try:
                copy.verify()
                for position, inferred in enumerate(copy.inferred_types() or ()):
                    check_result_shape(op, inferred.shape, position)  # type: ignore[attr-defined]
            finally:
                copy.erase()
    return arrays


def check_result_shape(op: Op, shape: tuple[int, ...], position: int = 0) -> None:
    declared = op.results[position].type
    if not shapes_may_agree(shape, declared.shape):
        raise op.error(f"{op.name} gives a {declared.with_shape(shape)} here, not a {declared}")


def accumulator(element: Any) -> Any:
    """The dtype in which a sum of such elements is kept."""
    return np.float32 if element in (f16, bf16) else element.dtype


def elementwise(region: Region, frame: Frame) -> Callable[..., list[Array]]:
    """A region on single elements, as a function on arrays that all have one shape."""
    *ops, end = region.entry.ops
    dtypes = [value.type.element.dtype for value in end.operands]

    def all_at_once(*arrays: Array) -> list[Array]:
        return [np.broadcast_to(result, arrays[0].shape) for result in frame.run(region, *arrays)]

    def one_by_one(*arrays: Array) -> list[Array]:
        shape = arrays[0].shape
        rows = [frame.run(region, *(each[place] for each in arrays)) for place in np.ndindex(shape)]
        return [np.array([row[i] for row in rows], dtype).reshape(shape) for i, dtype in enumerate(dtypes)]

    return all_at_once if all(map(_works_on_any_shape, ops)) else one_by_one


def _works_on_any_shape(op: Op) -> bool:
    is_simple = isinstance(op, stablehlo.Pointwise | stablehlo.ConstantOp)
    return is_simple and not any(value.type.rank for value in op.operands + op.results)


def as_results(op: Op, arrays: Sequence[Array]) -> list[Array]:
    """One array for each result, converted to its element type."""
    return [x.astype(each.type.element.dtype, copy=False) for x, each in zip(arrays, op.results, strict=True)]


def run_as(
    kind: type[Op], op: Op, frame: Frame, arrays: Sequence[Array], attributes: dict[str, Any]
) -> list[Array]:
    """What another kind of op would give in the place of `op`, on operands of the same element types."""
    with observed_by(None):
        operands = Block(
            each.type.with_shape(x.shape) for each, x in zip(op.operands, arrays, strict=True)
        ).arguments
        other = kind.assemble(operands, leaves(op.result_types), attributes, location=op.location)
    inner = Frame(frame.interpreter)
    inner.update(zip(operands, arrays, strict=True))
    return inner.execute(other)
