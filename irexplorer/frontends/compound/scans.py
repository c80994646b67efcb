"""Running totals.

StableHLO has no scan, so we write one as JAX does: a window as long as the axis, with as much padding. The
input phase knows that form, and makes it take linear time.
"""

from __future__ import annotations

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.frontends.builder import FunctionBuilder, identity
from irexplorer.frontends.compound.axes import from_the_front, with_size
from irexplorer.frontends.sizes import Shape
from irexplorer.ir import Op, Value


def cumulative(
    build: FunctionBuilder,
    kind: type[Op],
    x: Value,
    axis: int,
    *,
    exclusive: bool = False,
    reverse: bool = False,
) -> Value:
    """Each element combined with those before it, or after it if `reverse`. `exclusive` leaves itself out."""
    axis, shape = from_the_front(axis, x.type.rank), build.shape(x)
    if 0 in shape:
        return x
    start, none = build.scalar(identity(kind, x.type.element), x), (0,) * len(shape)
    if exclusive:
        step = -1 if reverse else 1
        x = build.pad(x, start, with_size(none, axis, step), with_size(none, axis, -step))
    if shape[axis] == 1:
        return x
    window = with_size((1,) * len(shape), axis, shape[axis])
    edges = with_size(none * 2, 2 * axis + reverse, shape[axis] - 1)
    if not x.type.is_static:
        return _dynamic_window(build, kind, x, start, window, edges)
    padding = ir.DenseElements(ir.TensorType((len(shape), 2), ir.i64), np.array(edges).reshape(-1, 2))
    body = stablehlo.applying(kind, start.type, build.location)
    return build(
        stablehlo.ReduceWindow(arguments=[x, start], body=body, window_dimensions=window, padding=padding)
    )


def _dynamic_window(
    build: FunctionBuilder, kind: type[Op], x: Value, start: Value, window: Shape, edges: Shape
) -> Value:
    """`reduce_window` has no dynamic twin, but XLA and JAX agree on a custom call for one."""
    with build.region(body := ir.Block([start.type] * 2)):
        total = build.elementwise(kind, *body.arguments)
    attributes = {
        "call_target_name": stablehlo.Routine.DYNAMIC_WINDOW.value,
        "called_computations": (build.function("combine", body, [total]),),
    }
    steps = build.shape_operand([1] * len(window))
    padding = build.reshape(build.shape_operand(edges), (len(window), 2))
    operands = [x, start, build.shape_operand(window), steps, steps, steps, padding]
    return build.declare(
        build.add(stablehlo.CustomCall.assemble(operands, [x.type], attributes)).result, build.shape(x)
    )
