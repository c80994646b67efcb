"""Medians and quantiles. Each sorts the elements of a slice, and reads them at or between some places."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.frontends.numpy.array import Tracer, holds_traced, stand_in
from irexplorer.frontends.numpy.reductions import axes_of
from irexplorer.frontends.numpy.table import Translation, translates
from irexplorer.frontends.sizes import at_most

Place = Callable[[Any, Any], Any]
"""Where among `n` sorted elements, counted from 0, the quantile `q` lies."""


def _plotting_position(alpha: float, beta: float) -> Place:
    """The continuous methods of Hyndman and Fan."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _closest_observation(n: Any, q: Any) -> Any:
    """A tie goes to the even one, counted from 1."""
    return np.rint(n * q) - 1


_AT_AN_ELEMENT: dict[str, Place] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": _closest_observation,
}
_PLACES: dict[str, Place] = {
    **_AT_AN_ELEMENT,
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


class _Slices:
    """The slices that go into each result, as sorted rows. NaNs come last in them."""

    def __init__(self, tracer: Tracer, a: Any, axis: Any, keepdims: bool, skips_nan: bool) -> None:
        axes = axes_of(a, axis)
        others, length = stablehlo.other_axes(a.ndim, axes), math.prod(a.shape[at] for at in axes)
        self.shape = [
            1 if at in axes else size for at, size in enumerate(a.shape) if keepdims or at in others
        ]
        self._rows = np.sort(a.transpose([*others, *axes]).reshape([*(a.shape[at] for at in others), length]))
        if a.dtype.kind not in "biu" and not at_most(1, tracer.size(length)):  # The median of nothing is NaN.
            self._rows = np.pad(self._rows, [(0, 0)] * len(others) + [(0, 1)], constant_values=math.nan)
        self._tracer, self._is_spoilt, self.count = tracer, None, length
        if a.dtype.kind not in "biu" and skips_nan:
            self.count = (self._rows == self._rows).sum(-1, keepdims=True)
        elif a.dtype.kind not in "biu":
            self._is_spoilt = np.isnan(self._rows).sum(-1, keepdims=True) > self._rows.shape[-1] - length

    def at(self, places: Any) -> Any:
        """The elements at one row of places, or at a row for each slice. Those beyond an end are that end."""
        places = self._tracer.array(np.maximum(np.minimum(places, self.count - 1), 0), np.int64)
        found = np.take_along_axis(self._rows, places[(None,) * (self._rows.ndim - places.ndim)], -1)
        return found if self._is_spoilt is None else np.where(self._is_spoilt, math.nan, found)


def _median(skips_nan: bool) -> Translation:
    def translation(
        tracer: Tracer, a: Any, axis: Any = None, *, overwrite_input: bool = False, keepdims: bool = False
    ) -> Any:
        a = a.astype(np.float64) if a.dtype.kind in "biu" else a
        slices = _Slices(tracer, a, axis, keepdims, skips_nan)
        low, high = slices.at((slices.count - 1) // 2), slices.at(slices.count // 2)
        return np.where(low == high, low, np.stack([low, high]).mean(0)).reshape(slices.shape)

    return translation


def _quantile(function: Callable[..., Any], whole: int, skips_nan: bool) -> Translation:
    def translation(
        tracer: Tracer,
        a: Any,
        q: Any,
        axis: Any = None,
        *,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        a = tracer.array(a)
        dtype = function(np.ones(2, a.dtype), stand_in(q), method=method).dtype
        shares = (tracer.array(q) if holds_traced(q) else np.asarray(q)).astype(np.float64) / whole
        if holds_traced(q):
            tracer.require(tracer.value((shares >= 0) & (shares <= 1)), f"q must lie between 0 and {whole}")
        slices = _Slices(tracer, a, axis, keepdims, skips_nan)
        places = _PLACES[method](slices.count, shares.ravel())
        found = slices.at(places) if method in _AT_AN_ELEMENT else _between(tracer, slices, places, dtype)
        return np.moveaxis(found, -1, 0).reshape([*shares.shape, *slices.shape]).astype(dtype)

    return translation


def _between(tracer: Tracer, slices: _Slices, places: Any, dtype: np.dtype[Any]) -> Any:
    """Measured from the nearer element, so that both ends are exact."""
    before = np.floor(places)
    if dtype.kind in "biu":
        return slices.at(before)
    low, high = slices.at(before).astype(dtype), slices.at(before + 1).astype(dtype)
    share = tracer.array(places - before, dtype)
    return np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))


translates(np.median)(_median(skips_nan=False))
translates(np.nanmedian)(_median(skips_nan=True))
translates(np.quantile)(_quantile(np.quantile, 1, skips_nan=False))
translates(np.percentile)(_quantile(np.percentile, 100, skips_nan=False))
translates(np.nanquantile)(_quantile(np.nanquantile, 1, skips_nan=True))
translates(np.nanpercentile)(_quantile(np.nanpercentile, 100, skips_nan=True))
