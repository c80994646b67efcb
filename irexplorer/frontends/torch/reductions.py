"""Ops that combine, scan or order the elements along an axis."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.frontends.compound import indexing, scans, sorting, statistics
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder, axes_of, is_kind, widened
from irexplorer.frontends.torch.table import Translation, translates
from irexplorer.ir import Op, Value

Dims = int | Sequence[int] | None


def _reduction(kind: type[Op]) -> Translation:
    def reduce(build: AtenBuilder, x: Value, dims: Dims = None, keep: bool = False, **_: object) -> Value:
        x = build.working(build.as_result(x))
        return statistics.reduce(build, kind, x, axes_of(x, dims), keepdims=keep)

    return reduce


def _quantifier(kind: type[Op]) -> Translation:
    def reduce(build: AtenBuilder, x: Value, dims: Dims = None, keep: bool = False) -> Value:
        axes = [] if dims == [] else axes_of(x, dims)  # Here alone, an empty list means no axis.
        return statistics.reduce(build, kind, build.convert(x, bool), axes, keepdims=keep)

    return reduce


def _scan(kind: type[Op]) -> Translation:
    def scan(build: AtenBuilder, x: Value, dim: int, **_: object) -> Value:
        x = build.working(build.as_result(x))
        return scans.cumulative(build, kind, x, dim) if x.type.rank else x

    return scan


translates("sum prims.sum")(_reduction(stablehlo.Add))
translates("prod prims.prod")(_reduction(stablehlo.Multiply))
translates("amax max.default")(_reduction(stablehlo.Maximum))
translates("amin min.default")(_reduction(stablehlo.Minimum))
translates("any")(_quantifier(stablehlo.Or))
translates("all")(_quantifier(stablehlo.And))
translates("cumsum")(_scan(stablehlo.Add))
translates("cumprod")(_scan(stablehlo.Multiply))


@translates("mean")
def _mean(build: AtenBuilder, x: Value, dims: Dims = None, keep: bool = False, **_: object) -> Value:
    return statistics.mean(build, build.working(x), axes_of(x, dims), keepdims=keep)


@translates("var.correction prims.var")
def _variance(
    build: AtenBuilder, x: Value, dims: Dims, correction: float | None = None, keepdim: bool = False
) -> Value:
    x, correction = build.cast(x, widened(x.type.element)), 1 if correction is None else correction
    return statistics.variance(build, x, axes_of(x, dims), correction=correction, keepdims=keepdim)


@translates("linalg_vector_norm")
def _norm(build: AtenBuilder, x: Value, order: float, dims: Dims, keep: bool, **_: object) -> Value:
    x = x if is_kind(Kind.COMPLEX, x) else build.working(x)
    return statistics.norm(build, x, order, axes_of(x, dims), keepdims=keep)


@translates("logsumexp")
def _log_sum_exp(build: AtenBuilder, x: Value, dims: Dims, keep: bool) -> Value:
    return statistics.log_sum_exp(build, build.working(x), axes_of(x, dims), keepdims=keep)


def _register_extreme(name: str, kind: type[Op], find: Translation) -> None:
    @translates(f"arg{name}")
    def place(build: AtenBuilder, x: Value, dim: int | None, keep: bool) -> Value:
        x = build.flatten(x) if dim is None else build.with_axis(x)
        return build.reshape(find(build, x, dim or 0), build.result_shape)

    @translates(f"{name}.dim")
    def value_and_place(build: AtenBuilder, x: Value, dim: int, keep: bool) -> tuple[Value, Value]:
        return statistics.reduce(build, kind, x, axes_of(x, dim), keepdims=keep), place(build, x, dim, keep)

    @translates(f"cum{name}")
    def running(build: AtenBuilder, x: Value, dim: int) -> list[Value]:
        """The place is the last one so far that holds the extreme."""
        x = build.with_axis(x)
        best = scans.cumulative(build, kind, x, dim)
        holds = build.apply(stablehlo.Or, build.test(x, Direction.EQ, best), build.test(x, Direction.NE, x))
        places = build.where(holds, build.iota(build.shape(x), axes_of(x, dim)[0]), 0)
        places = scans.cumulative(build, stablehlo.Maximum, places, dim)
        return [build.reshape(each, build.result_shape) for each in (best, places)]


_register_extreme("max", stablehlo.Maximum, sorting.argmax)
_register_extreme("min", stablehlo.Minimum, sorting.argmin)


@translates("sort")
def _sort(build: AtenBuilder, x: Value, dim: int = -1, descending: bool = False, **_: object) -> list[Value]:
    ordered = sorting.sort_with_indices(build, build.with_axis(x), dim, descending=descending)
    return [build.reshape(each, build.shape(x)) for each in ordered]


@translates("topk")
def _top_k(build: AtenBuilder, x: Value, count: Size, dim: int, largest: bool, _: bool) -> list[Value]:
    best = sorting.top_k(build, build.with_axis(x), count, dim, largest=largest)
    return [build.reshape(each, build.result_shape) for each in best]


@translates("kthvalue")
def _kth_value(build: AtenBuilder, x: Value, rank: Size, dim: int, keep: bool) -> list[Value]:
    ordered = sorting.sort_with_indices(build, build.with_axis(x), dim)
    chosen = (indexing.take(build, each, build.size_value(rank - 1), dim) for each in ordered)
    return [build.reshape(each, build.result_shape) for each in chosen]


@translates("median.default median.dim")
def _median(build: AtenBuilder, x: Value, dim: int | None = None, keep: bool = False) -> list[Value]:
    """The lower of the two in the middle, or a NaN, which is sorted last."""
    x, dim = (build.flatten(x), 0) if dim is None else (build.with_axis(x), dim)
    count = build.shape(x)[dim]
    middle, last = (_kth_value(build, x, rank, dim, keep) for rank in ((count + 1) // 2, count))
    is_nan = build.test(last[0], Direction.NE, last[0])
    return [build.where(is_nan, *pair) for pair in zip(last, middle, strict=True)][: build.result_count]
