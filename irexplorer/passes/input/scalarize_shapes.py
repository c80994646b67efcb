"""Compute shapes with scalars on the host, and not with tiny tensors on the device.

    %n = get_dimension_size %x, dim = 0          ==>    %n = tensor.dim %x, 0
    %shape = concatenate (reshape %n), [4]              %shape = tensor.from_elements %n, 4
    dynamic_broadcast_in_dim %bias, %shape              dynamic_broadcast_in_dim %bias, %shape

StableHLO computes a shape as it does any other tensor. Lowered like one, each size would cost a
dispatch and a wait, and nothing could see that two sizes are the same. So each entry of a shape is
traced back to the sizes and constants that it comes from. Where the trail ends, the entry is read
from its tensor, which is slow but right.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from irexplorer.dialects import arith, cf, stablehlo, tensor
from irexplorer.ir import Builder, Module, Op, Value, i32, i64, is_dead
from irexplorer.passes.input.lowering.elements import compute_element, convert
from irexplorer.passes.input.lowering.indices import read
from irexplorer.rewrite import module_pass, rewriting

# A pair for each axis is the most that a shape operand holds.
_MOST_ENTRIES = 32

Scalars = dict[Value, Any]
"""For each small tensor that has been taken apart, an array of its elements as scalar values."""


@module_pass("iree-stablehlo-scalarize-shapes")
def scalarize_shapes(module: Module) -> None:
    scalars: Scalars = {}
    for op in module.walk():
        if isinstance(op, stablehlo.CustomCall):
            with rewriting(assert_on_host, op):
                assert_on_host(op, scalars)
        elif isinstance(op, stablehlo.DynamicallyShaped) and any(map(_is_computed, op.shape_operands)):
            with rewriting(scalarize_shape_operands, op):
                scalarize_shape_operands(op, scalars)
    for maker in (value.producer for value in reversed(scalars)):
        if isinstance(maker, stablehlo.TensorOp) and maker.is_placed and is_dead(maker):
            with rewriting(drop_shape_tensor, maker):
                drop_shape_tensor(maker)


def scalarize_shape_operands(op: stablehlo.DynamicallyShaped, scalars: Scalars) -> None:
    """Build an operand that holds a shape from scalars, so that the lowering sees each size by itself."""
    for shape in dict.fromkeys(filter(_is_computed, op.shape_operands)):
        entries = list(_take_apart(shape, scalars).flat)
        shape.replace_uses(
            Builder.before(op)(tensor.FromElements(entries, shape.type)), lambda user: user is op
        )


def assert_on_host(op: stablehlo.CustomCall, scalars: Scalars) -> None:
    """JAX checks its arguments' sizes with a custom call. That is an assertion on scalars."""
    (condition, message, sizes), build = op.shape_assertion(), Builder.before(op)
    holds, *numbers = (_take_apart(each, scalars).item() for each in (condition, *sizes))
    build.add(cf.Assert(holds, message, [convert(build, each, each.type, i64) for each in numbers]))
    op.erase()


def drop_shape_tensor(op: Op) -> None:
    """Scalars have taken this tensor's place."""
    op.erase()


def _take_apart(wanted: Value, scalars: Scalars) -> Any:
    """Each scalar is made where its tensor is, so it serves all of that tensor's users."""
    waiting = [wanted]
    while waiting:
        value = waiting[-1]
        missing = [each for each in _sources(value) if each not in scalars]
        waiting += missing
        if not missing and waiting.pop() not in scalars:
            scalars[value] = _elements(value, [scalars[each] for each in _sources(value)])
    return scalars[wanted]


def _sources(value: Value) -> tuple[Value, ...]:
    """The small tensors that this one is computed from, element by element."""
    op = value.owner
    if not isinstance(op, stablehlo.Pointwise | stablehlo.Moving) or isinstance(op, stablehlo.BitcastConvert):
        return ()
    return op.operands if all(map(_is_traceable, op.operands + op.results)) else ()


def _elements(value: Value, sources: list[Any]) -> Any:
    op = value.producer
    build = Builder.after(op) if op else Builder.at_start(value.block, value.block.parent)
    if isinstance(op, stablehlo.GetDimensionSize):
        size = arith.as_value(build, tensor.size_of(build, op.operand, op.dimension))
        return np.array(build(arith.IndexCast(size, i32)), object)
    if sources and isinstance(op, stablehlo.Moving):
        return stablehlo.rearranged(op, sources)
    elements = np.empty(value.type.shape, object)
    for place in np.ndindex(elements.shape):
        operands = [each[place if each.ndim else ()] for each in sources]
        elements[place] = (
            compute_element(build, op, *operands) if op and sources else read(build, value, place)
        )
    return elements


def _is_computed(shape: Value) -> bool:
    return isinstance(shape.owner, stablehlo.TensorOp) and shape.type.size > 0 and not shape.constant


def _is_traceable(value: Value) -> bool:
    """`arith` takes no integer whose type has a sign, and those lose it only in the lowering."""
    type_ = value.type
    return bool(type_.is_static and type_.size <= _MOST_ENTRIES and not getattr(type_.element, "sign", ""))
