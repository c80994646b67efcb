"""How much a kernel computes and how many bytes it must move, read from its IR before it is tiled.

Each arithmetic op on floats counts as one operation, be it an addition or a `tanh`, so a matrix product has
the usual 2·m·n·k. Each byte that the kernel needs counts once, as if caches were perfect.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from irexplorer.analysis.known_sizes import Sizes
from irexplorer.analysis.loop_nests import reuses_inputs
from irexplorer.dialects import arith, iree_tensor_ext, linalg, scalars, scf, tensor
from irexplorer.dialects import math as math_dialect
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Block, FloatType, Op, ScalarType, Value

Kind = Literal["product", "reduction", "elementwise", "movement"]


class Work(NamedTuple):
    """`None` stands for an amount that depends on the data."""

    flops: int | None
    bytes: int | None


class _Unknown(Exception):
    """A size is not among the kernel's constants."""


def kind_of(kernel: Op) -> Kind:
    """The heaviest sort of work in a kernel."""
    nests = list(kernel.walk(linalg.Structured))
    if reductions := [op for op in nests if op.reduction_loops]:
        multiplies = (inner for op in reductions if reuses_inputs(op) for inner in op.scalar_body.ops)
        return "product" if any(isinstance(op, arith.MulF | arith.MulI) for op in multiplies) else "reduction"
    computes = any(isinstance(inner, ScalarOp) for op in nests for inner in op.scalar_body.ops)
    return "elementwise" if computes and not any(kernel.walk(tensor.Extract)) else "movement"


def work_of(kernel: FunctionLike, constants: Sequence[int] = ()) -> Work:
    """The work of one dispatch. `constants` are its scalar arguments, which hold its dynamic sizes."""
    parameters = [each for each in kernel.arguments if isinstance(each.type, ScalarType)]
    arguments = dict(zip(parameters, constants, strict=False))

    def given(value: Value) -> int:
        if value not in arguments:
            raise _Unknown
        return arguments[value]

    sizes = Sizes(given)
    return Work(_known(lambda: _flops(kernel.body.entry, sizes)), _known(lambda: _bytes(kernel, sizes)))


def _known(count: Callable[[], int]) -> int | None:
    try:
        return count()
    except _Unknown:
        return None


def _flops(block: Block, sizes: Sizes) -> int:
    total = 0
    for op in list(block.ops):
        if isinstance(op, linalg.Structured):
            inside = _flops(op.scalar_body, sizes)
        elif op.regions:
            inside = sum(_flops(inner, sizes) for region in op.regions for inner in region.blocks)
        else:
            total += _own_flops(op)
            continue
        total += inside and inside * _trips(op, sizes)
    return total


def _own_flops(op: Op) -> int:
    is_arithmetic = isinstance(op, ScalarOp) and op.name not in scalars.CASTS and op.name != arith.Select.name
    if not is_arithmetic or not isinstance(op.result.type, FloatType):
        return 0
    return 2 if isinstance(op, math_dialect.Fma) else 1


def _trips(op: Op, sizes: Sizes) -> int:
    if isinstance(op, linalg.Structured):
        axes = {
            expression.as_dim: (operand, axis)
            for operand, map_ in zip(op.operands, op.maps, strict=True)
            for axis, expression in enumerate(map_.results)
        }
        return math.prod(sizes.axis(*axes[loop]) for loop in range(len(op.iterators)))
    if isinstance(op, scf.For):
        lower, upper, step = map(sizes.number, op.operands[:3])
        return len(range(lower, upper, max(step, 1)))
    raise _Unknown


def _bytes(kernel: Op, sizes: Sizes) -> int:
    reads = [_read(load.result, sizes) for load in list(kernel.walk(iree_tensor_ext.Load))]
    writes = [_written(store.value, sizes) for store in list(kernel.walk(iree_tensor_ext.Store))]
    return sum(reads) + sum(writes)


def _read(whole: Value, sizes: Sizes) -> int:
    """A kernel loads whole tensors, but may then look at just a slice or a few elements."""
    total = 0
    for user in list(whole.users):
        if isinstance(user, tensor.ExtractSlice):
            total += sizes.bytes(user.result) * _repeats(user, sizes)
        elif isinstance(user, tensor.Extract):
            total += whole.type.element.bytes * _repeats(user, sizes)
        elif not _ignores_elements(user, whole):
            return sizes.bytes(whole)
    return min(total, sizes.bytes(whole))


def _ignores_elements(user: Op, value: Value) -> bool:
    return isinstance(user, tensor.Dim) or (isinstance(user, tensor.InsertSlice) and user.source is not value)


def _repeats(op: Op, sizes: Sizes) -> int:
    repeats, outer = 1, op.parent
    while outer is not None and not isinstance(outer, FunctionLike):
        repeats, outer = repeats * _trips(outer, sizes), outer.parent
    return repeats


def _written(value: Value, sizes: Sizes) -> int:
    """An update in place writes just its slice."""
    op = value.owner
    if not isinstance(op, tensor.InsertSlice):
        return sizes.bytes(value)
    is_untouched = isinstance(op.dest.owner, tensor.Empty | iree_tensor_ext.Load)
    return min(sizes.bytes(op.source) + (0 if is_untouched else _written(op.dest, sizes)), sizes.bytes(value))
