"""Ops that take as operands what their static forms have as attributes. Each runs as that form."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, check_result_shape, operands_of
from irexplorer.interpreter.stablehlo.shapes import padded
from irexplorer.ir import Block, Builder, Op, TensorType, i64
from irexplorer.ir.observer import observed_by


@meaning
def set_dimension_size(op: stablehlo.SetDimensionSize, frame: Frame) -> Array:
    x, size = operands_of(op, frame)
    growth = checked_size(op, int(size)) - x.shape[op.dimension]
    if growth > 0 and op.dimension not in op.operand.type.dynamic_axes:
        raise op.error(f"a size of {size} does not fit in axis {op.dimension} of {op.operand.type}")
    result = padded(x, 0, [(0, growth * (axis == op.dimension), 0) for axis in range(x.ndim)])
    check_result_shape(op, result.shape)
    return result


@meaning
def dynamic_conv(op: stablehlo.DynamicConv, frame: Frame) -> list[Array]:
    *factors, edges = operands_of(op, frame)
    attributes = {**op.attributes, "padding": _as_attribute(edges)}
    return _run_static(stablehlo.Convolution, op, frame, factors, attributes)


def checked_size(op: Op, size: int) -> int:
    if size < 0:
        raise op.error(f"a size of {size} is negative")
    return size


def top_k(op: stablehlo.CustomCall, frame: Frame, x: Array, k: Array) -> list[Array]:
    return _run_static(chlo.TopK, op, frame, [x], {"k": int(k)})


def random_bits(op: stablehlo.CustomCall, frame: Frame, state: Array, shape: Array) -> list[Array]:
    sizes = tuple(checked_size(op, size) for size in shape.tolist())
    check_result_shape(op, sizes, 1)
    types = [op.output_types[0], op.output_types[1].with_shape(sizes)]
    return _run_static(stablehlo.RngBitGenerator, op, frame, [state], {"rng_algorithm": op.algorithm}, types)


def reduce_window(op: stablehlo.CustomCall, frame: Frame, arrays: Sequence[Array]) -> list[Array]:
    if not arrays[0].size and not arrays[-5].all():  # A running total along an empty axis.
        inputs = zip(arrays, op.output_types, strict=False)
        return [x.astype(type_.element.dtype) for x, type_ in inputs]
    names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations")
    attributes: dict[str, Any] = {
        name: tuple(x.tolist()) for name, x in zip(names, arrays[-5:], strict=False)
    }
    attributes["padding"] = _as_attribute(arrays[-1])
    with observed_by(None):
        inside = Builder(Block(op.reducer.function_type.inputs), None, op)
        inside.add(stablehlo.Return(inside.clone_body(op.reducer.body.entry, inside.block.arguments)))
    return _run_static(stablehlo.ReduceWindow, op, frame, arrays[:-5], attributes, body=inside.block)


def _as_attribute(edges: Array) -> Any:
    return typed_attr(edges.astype(np.int64), TensorType(edges.shape, i64))


def _run_static(
    kind: type[Op],
    op: Op,
    frame: Frame,
    arrays: Sequence[Array],
    attributes: dict[str, Any],
    types: Sequence[TensorType] = (),
    body: Block | None = None,
) -> list[Array]:
    """Verify and run another kind of op on the first operands of `op`."""
    with observed_by(None):
        given = Block(each.type.with_shape(x.shape) for each, x in zip(op.operands, arrays, strict=False))
        regions = [[body]] if body else []
        static = kind.assemble(
            given.arguments, types or op.result_types, attributes, regions, location=op.location
        )
        static.verify()
        for position, inferred in enumerate(static.inferred_types() or ()):
            check_result_shape(op, inferred.shape, position)  # type: ignore[attr-defined]
    inner = Frame(frame.interpreter)
    inner.update(zip(given.arguments, arrays, strict=True))
    return inner.execute(static)
