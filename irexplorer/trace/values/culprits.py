"""Look closely at one NaN: which element it is, and which elements of the operands gave it.

A fused loop nest stands for many source lines. So its body is evaluated again for that one element, to find
the scalar op that made the NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from irexplorer.dialects import arith, linalg, scalars, stablehlo
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.interpreter.accesses import access, along
from irexplorer.interpreter.loop_nest import LoopNest
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Op, Value
from irexplorer.trace.values.elements import nans, spelled
from irexplorer.trace.values.summary import summary_of
from irexplorer.trace.values.watching import Sighting

Test = Callable[[Array], Array]


class Operand(NamedTuple):
    value: Value
    words: str
    """What follows its name: ` = -1`, or a summary if no single element is to blame."""
    is_infinite: bool
    has_nan: bool
    source: Value
    """The tensor that it is an element of, or else itself."""


class Culprit(NamedTuple):
    op: Op
    whole: Op
    """The loop nest that `op` is in the body of, or else `op`."""
    element: tuple[int, ...]
    trip: int
    operands: list[Operand]
    overflow: Op | None = None
    """The op of the same body that made an infinity on the way."""


def culprit_of(
    op: Op, made: Sighting, found: Array, operands: Sequence[Sighting], trip: int = 0, test: Test = nans
) -> Culprit:
    """About the first of the elements `found` in what the op made, which are those that pass `test`."""
    position = _first(found)
    lane, index = position[0] if made.has_lanes else 0, position[made.has_lanes :]
    culprit = Culprit(op, op, index, trip, [])
    arrays = {each.holder: each.array[lane, ...] if each.has_lanes else each.array for each in operands}
    if isinstance(op, linalg.Structured) and (inner := _within_body(op, made, arrays, culprit, test)):
        return inner
    for each in operands:
        assert isinstance(each.holder, Value)
        if isinstance(op, linalg.Structured) and each.holder in op.outputs:
            continue
        if (in_place := aligned(op, each, made)) is not None:
            culprit.operands.append(_element(each.holder, in_place[position], each.holder))
        else:
            summary = summary_of(each.array[lane, ...] if each.has_lanes else each.array)
            oddities = summary.infinities > 0, summary.nans > 0
            culprit.operands.append(Operand(each.holder, f" is {summary}", *oddities, each.holder))
    return culprit


def aligned(op: Op, operand: Sighting, made: Sighting) -> Array | None:
    """If each element of the result comes from one of the operand: those, in the result's shape."""
    stack = operand.array if operand.has_lanes else operand.array[None]
    result = made.array if made.has_lanes else made.array[None]
    if isinstance(op, linalg.Structured):
        maps = [map_ for map_, each in zip(op.maps, op.operands, strict=True) if each is operand.holder]
        loops = tuple(range(len(op.iterators)))
        if len(set(maps)) != 1 or any(tuple(each.selected or ()) != loops for each in op.output_maps):
            return None
        stack = access(op, maps[0], stack.shape[1:], list(map(range, result.shape[1:]))).read(stack)
    elif isinstance(op, stablehlo.Pointwise | ScalarOp):
        stack = stack.reshape(stack.shape + (1,) * (result.ndim - stack.ndim))
    else:
        return None
    return np.broadcast_to(stack, result.shape).reshape(made.array.shape)


def _within_body(
    op: linalg.Structured, made: Sighting, arrays: dict[Any, Array], culprit: Culprit, test: Test
) -> Culprit | None:
    """Evaluate the body over all the iterations that lead to the element."""
    nest = LoopNest(op)
    loops = op.output_maps[made.holder.index if isinstance(made.holder, Value) else made.part].selected
    if loops is None or not nest.is_arithmetic:
        return None
    box = list(map(range, nest.extents([arrays[each].shape for each in op.operands])))
    for loop, at in zip(loops, culprit.element, strict=True):
        box[loop] = range(at, at + 1)
    known = {each: arrays[each] for each in nest.captures}
    sources = dict(zip(nest.body.arguments, op.operands, strict=True))
    for (argument, operand), map_ in zip(sources.items(), op.maps, strict=True):
        known[argument] = access(op, map_, arrays[operand].shape, box).read(arrays[operand][None])[0]
    overflows: dict[Value, Op] = {}
    for inner in nest.body.ops[:-1]:
        given = [known[each] for each in inner.operands]
        if isinstance(inner, arith.ConstantOp | linalg.LoopIndex):
            known[inner.result] = (
                along(box, inner.dim) if isinstance(inner, linalg.LoopIndex) else inner.value.array
            )
            continue
        result = known[inner.result] = scalars.evaluate(inner, *given)
        infinite = [each for each in inner.operands if np.isinf(known[each]).any()]
        overflow = next((overflows[each] for each in infinite if each in overflows), None)
        if (found := test(result)).any() and _reaches_result(inner, found, known):
            position = _first(found)
            elements = [np.broadcast_to(each, found.shape)[position] for each in given]
            operands = [
                _element(v, x, sources.get(v, v)) for v, x in zip(inner.operands, elements, strict=True)
            ]
            is_placed = bool(op.regions) and inner.parent is op
            shown = [each if is_placed else each._replace(value=each.source) for each in operands]
            return culprit._replace(op=inner if is_placed else op, operands=shown, overflow=overflow)
        if np.isinf(result).any() and (overflow or not infinite):
            overflows[inner.result] = overflow or inner
        elif infinite:
            sources[inner.result] = sources.get(infinite[0], infinite[0])
    return None


def _reaches_result(op: Op, found: Array, known: dict[Value, Array]) -> bool:
    """A NaN that only feeds a select may be thrown away, as in `where(x > 0, log(x), 0)`."""
    for user in op.result.users:
        if not isinstance(user, arith.Select) or user.operands[0] not in known:
            return True
        condition, if_true, _ = user.operands
        if (found & (known[condition] == (if_true is op.result))).any():
            return True
    return False


def _element(value: Value, element: Array, source: Value) -> Operand:
    return Operand(value, f" = {spelled(element)}", bool(np.isinf(element)), bool(nans(element)), source)


def _first(found: Array) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(found), found.shape)))
