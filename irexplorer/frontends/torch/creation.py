"""Ops that make a tensor, copy one or change its dtype, and those that only check something."""

from __future__ import annotations

import math
from typing import Any

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Add, Direction, Kind
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder, Operand, is_kind
from irexplorer.frontends.torch.table import Translation, Unsupported, translates
from irexplorer.ir import Value


@translates("alias clone contiguous detach detach_ lift_fresh lift_fresh_copy resolve_conj resolve_neg")
@translates("to _to_copy type_as prims.convert_element_type prims.view_of")
def _same(build: AtenBuilder, x: Value, *_: object, **__: object) -> Value:
    """Values are never changed, so a copy is the value itself. The walker converts it to the new dtype."""
    return x


@translates("copy fill")
def _fill(build: AtenBuilder, _: object, value: Operand, *__: object, **___: object) -> Value:
    return build.broadcast(build.as_result(value), build.result_shape)


translates("full full_like")(_fill)


@translates("new_full")
def _new_full(build: AtenBuilder, x: Value, shape: object, value: Operand, **_: object) -> Value:
    return _fill(build, x, value)


@translates("scalar_tensor")
def _scalar(build: AtenBuilder, value: Operand, **_: object) -> Value:
    return build.as_result(value)


def _filled_with(number: int) -> Translation:
    return lambda build, *_, **__: build.full(build.result_shape, number, build.result_element)


translates("ones ones_like new_ones")(_filled_with(1))
translates("zero zeros zeros_like new_zeros _efficientzerotensor")(_filled_with(0))
translates("empty empty_like empty_strided empty_permuted new_empty new_empty_strided")(_filled_with(0))


@translates("arange")
def _arange(build: AtenBuilder, *bounds: Operand, **_: object) -> Value:
    start = bounds[0] if len(bounds) > 1 else 0
    return _progression(build, start, bounds[2] if len(bounds) > 2 else 1)


@translates("prims.iota")
def _iota(build: AtenBuilder, length: Size, start: Size, step: Size, **_: object) -> Value:
    return _progression(build, start, step)


def _progression(build: AtenBuilder, start: Operand, step: Operand) -> Value:
    places = build.iota(build.result_shape, 0)
    if any(isinstance(each, float | Value) for each in (start, step)):
        # Whole steps are exact as integers. For others PyTorch works in doubles.
        places = build.cast(places, ir.f64 if build.expected.is_floating_point() else ir.i64)
    places = build.scaled(places, step)
    return places if start == 0 else build.apply(Add, places, start)


@translates("view.dtype")
def _reinterpret(build: AtenBuilder, x: Value, dtype: object) -> Value:
    element = build.result_element
    if element is x.type.element:
        return x
    if any(Kind.of(each) not in Kind.INTEGER | Kind.FLOAT for each in (element, x.type.element)):
        raise Unsupported("of booleans or complex numbers")
    shape, ratio = build.result_shape, x.type.element.bytes // element.bytes
    if ratio == 0:
        x = build.reshape(x, (*shape, element.bytes // x.type.element.bytes))
    shape = (*build.shape(x), ratio) if ratio > 1 else shape
    cast = build(stablehlo.BitcastConvert(operand=x, result=build.type_of(shape, element)), shape)
    return build.reshape(cast, build.result_shape)


# Numbers that Python would hold.


@translates("item _local_scalar_dense")
def _item(build: AtenBuilder, x: Value) -> Size | Value:
    x = build.reshape(x, ())
    if is_kind(Kind.INTEGER, x):
        return build.size_from(build.cast(x, ir.i64))
    return build.cast(x, ir.f64) if is_kind(Kind.FLOAT, x) else x


@translates("sym_size.int")
def _size(build: AtenBuilder, x: Value, dim: int) -> Size:
    return build.shape(x)[dim]


@translates("sym_numel")
def _count(build: AtenBuilder, x: Value) -> Size:
    return math.prod(build.shape(x))


@translates("sym_stride.int sym_storage_offset sym_is_contiguous")
def _layout(build: AtenBuilder, *_: object) -> Any:
    """Values have no layout, so the answer is the one that PyTorch's own tensor would give."""
    return build.symbols.number(build.expected)


# Checks.


@translates("_assert_scalar _assert_async")
def _assert(
    build: AtenBuilder, condition: Operand, message: str = "an assertion of the model failed"
) -> None:
    if condition is not True:
        build.require(build.tensor(condition, ir.i1), message)


@translates("sym_constrain_range sym_constrain_range_for_size")
def _constrain(build: AtenBuilder, number: Size, min: int | None = None, max: int | None = None) -> None:
    for direction, bound in ((Direction.GE, min), (Direction.LE, max)):
        if bound is not None:
            holds = build.test(build.size_value(number), direction, bound)
            build.require(holds, f"a size must lie between {min} and {max}")


@translates("_assert_tensor_metadata profiler._record_function_enter_new profiler._record_function_exit")
def _nothing(build: AtenBuilder, *_: object, **__: object) -> None:
    """Types were checked when the model was exported."""
