"""Softmax, and the layers that normalise."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from irexplorer.dialects import stablehlo
from irexplorer.frontends.compound import normalizing
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder, axes_of
from irexplorer.frontends.torch.table import translates
from irexplorer.ir import Value


@translates("softmax.int _softmax")
def _softmax(build: AtenBuilder, x: Value, dim: int, *_: object) -> Value:
    return normalizing.softmax(build, build.as_result(x), axes_of(x, dim))


@translates("_safe_softmax")
def _safe_softmax(build: AtenBuilder, x: Value, dim: int, *_: object) -> Value:
    return normalizing.softmax(build, build.as_result(x), axes_of(x, dim), safe=True)


@translates("log_softmax.int _log_softmax")
def _log_softmax(build: AtenBuilder, x: Value, dim: int, *_: object) -> Value:
    return normalizing.log_softmax(build, build.as_result(x), axes_of(x, dim))


def _last_axes(x: Value, shape: Sequence[Size]) -> range:
    return range(x.type.rank - len(shape), x.type.rank)


@translates("layer_norm native_layer_norm")
def _layer_norm(
    build: AtenBuilder,
    x: Value,
    shape: Sequence[Size],
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
    *_: object,
) -> Sequence[Value]:
    return normalizing.layer_norm(build, x, _last_axes(x, shape), scale, bias, epsilon)[: build.result_count]


@translates("rms_norm")
def _rms_norm(
    build: AtenBuilder, x: Value, shape: Sequence[Size], scale: Value | None, epsilon: float | None
) -> Value:
    if epsilon is None:
        epsilon = torch.finfo(torch.promote_types(build.expected.dtype, torch.float32)).eps
    return normalizing.rms_norm(build, x, _last_axes(x, shape), scale, epsilon)


@translates("group_norm")
def _group_norm(
    build: AtenBuilder,
    x: Value,
    groups: int,
    scale: Value | None,
    bias: Value | None,
    epsilon: float,
    _: bool,
) -> Value:
    return normalizing.group_norm(build, x, groups, scale, bias, epsilon).result


@translates("native_group_norm")
def _group_norm_with_statistics(
    build: AtenBuilder, x: Value, scale: Value | None, bias: Value | None, *sizes_groups_epsilon: int
) -> Sequence[Value]:
    *_, groups, epsilon = sizes_groups_epsilon
    return normalizing.group_norm(build, x, groups, scale, bias, epsilon)[:3]


@translates(
    "batch_norm native_batch_norm _native_batch_norm_legit.default _native_batch_norm_legit_functional"
)
def _batch_norm(
    build: AtenBuilder,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    mean: Value | None,
    variance: Value | None,
    training: bool,
    momentum: float,
    epsilon: float,
    *_: object,
) -> Sequence[Value | None]:
    """The result, the batch's own statistics, and the new running ones: as many as the op has."""
    if mean and variance and not training:
        result = normalizing.batch_norm(build, x, mean, variance, scale, bias, epsilon)
        return [result, None, None, mean, variance][: build.result_count]
    batch = normalizing.batch_norm_training(build, x, scale, bias, epsilon)
    if not (mean and variance):
        return batch[: build.result_count]
    count = math.prod(size for axis, size in enumerate(build.shape(x)) if axis != 1)
    unbiased = build.apply(stablehlo.Divide, build.scaled(batch.variance, count), count - 1)
    running = [
        build.apply(stablehlo.Add, build.scaled(new, momentum), build.scaled(old, 1 - momentum))
        for old, new in ((mean, batch.mean), (variance, unbiased))
    ]
    return [*batch[:3], *running][: build.result_count]


@translates("_native_batch_norm_legit_no_training")
def _batch_norm_for_inference(
    build: AtenBuilder,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    *rates: float,
) -> Sequence[Value | None]:
    return _batch_norm(build, x, scale, bias, mean, variance, False, *rates)


@translates("_native_batch_norm_legit.no_stats")
def _batch_norm_without_history(
    build: AtenBuilder, x: Value, scale: Value | None, bias: Value | None, training: bool, *rates: float
) -> Sequence[Value | None]:
    return _batch_norm(build, x, scale, bias, None, None, training, *rates)
