"""`np.pad`. Axes are padded one after another, so a later one decides the corners."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from irexplorer.errors import Error
from irexplorer.frontends.builder import Size
from irexplorer.frontends.compound import padding
from irexplorer.frontends.compound.axes import with_size
from irexplorer.frontends.numpy.array import Tracer, stand_in
from irexplorer.frontends.numpy.shapes import part
from irexplorer.frontends.numpy.table import translates

_STATISTICS: dict[str, Callable[..., Any]] = {
    "maximum": np.max,
    "minimum": np.min,
    "mean": np.mean,
    "median": np.median,
}


@translates(np.pad)
def _pad(tracer: Tracer, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    if callable(mode):
        raise Error(
            "np.pad cannot be traced with a function", remedy="pad with zeros, and assign to the borders"
        )
    np.pad(np.ones(1), 0, mode, **dict.fromkeys(options, 1))  # NumPy checks the mode, and the options' names.
    if isinstance(pad_width, dict):
        by_axis = {normalize_axis_index(axis, array.ndim): width for axis, width in pad_width.items()}
        pad_width = [_pairs(by_axis.get(axis, 0), 1)[0] for axis in range(array.ndim)]
    widths = [(tracer.size(low), tracer.size(high)) for low, high in _pairs(pad_width, array.ndim)]
    for width in itertools.chain(*widths):
        tracer.require_at_most(0, width, "the width of a padding cannot be {1}")
    value = options.get("constant_values", 0)
    if mode in ("constant", "empty") and not np.ndim(stand_in(value)):
        return padding.pad(tracer, array.value, widths, value=tracer.value(tracer.array(value), array.dtype))
    if mode in ("edge", "wrap", "reflect", "symmetric") and options.get("reflect_type") != "odd":
        return padding.pad(tracer, array.value, widths, mode)
    setting = next(iter(options.values()), None if mode in _STATISTICS else 0)
    for axis, (pair, settings) in enumerate(zip(widths, _pairs(setting, array.ndim), strict=True)):
        if pair != (0, 0):
            if mode != "constant":
                tracer.require_at_most(1, array.sizes[axis], f"an empty axis cannot be padded by '{mode}'")
            array = _padded(tracer, array, axis, pair, mode, settings)
    return array.copy()


def _pairs(given: Any, rank: int) -> list[Any]:
    """A pair for each axis, from one thing, one pair, or a list of either."""
    listed = list(given) if np.ndim(stand_in(given)) else [given]
    rows = [list(each) for each in listed] if np.ndim(stand_in(listed[0])) else [listed]
    if len(rows) not in (1, rank) or any(len(row) not in (1, 2) for row in rows):
        raise Error(f"np.pad needs one number, one pair, or a pair for each of {rank} axes")
    return [(row[0], row[-1]) for row in (rows * rank)[:rank]]


def _padded(tracer: Tracer, x: Any, axis: int, widths: Sequence[Size], mode: str, settings: Any) -> Any:
    """The border after the end is the one before the start of the reversed array."""
    if mode in ("reflect", "symmetric"):
        low, high = map(operator.index, widths)
        return _mirrored_through_the_ends(x, axis, low, high, skipped=mode == "reflect")
    before = _border(tracer, x, axis, widths[0], mode, settings[0])
    after = _border(tracer, np.flip(x, axis), axis, widths[1], mode, settings[1])
    return np.concatenate([before, x, np.flip(after, axis)], axis)


def _border(tracer: Tracer, x: Any, axis: int, width: Size, mode: str, setting: Any) -> Any:
    if mode == "linear_ramp":
        return np.linspace(setting, x.take(0, axis), tracer.number(width), False, dtype=x.dtype, axis=axis)
    if mode in _STATISTICS:
        setting = _STATISTICS[mode](part(x, axis, 0, setting), axis, keepdims=True)
        setting = np.rint(setting) if x.dtype.kind in "iu" and setting.dtype.kind == "f" else setting
    return tracer.array(
        tracer.broadcast(tracer.value(tracer.array(setting), x.dtype), with_size(x.sizes, axis, width))
    )


def _mirrored_through_the_ends(x: Any, axis: int, low: int, high: int, skipped: bool) -> Any:
    """`reflect_type="odd"`. A border that is wider than the array mirrors the mirror image."""
    reach = operator.index(x.shape[axis]) - skipped
    if not reach:
        return np.pad(x, [(low, high) if at == axis else (0, 0) for at in range(x.ndim)], "edge")
    for width in (low, high):
        for left in range(width, 0, -reach):
            image = np.flip(part(x, axis, int(skipped), skipped + min(left, reach)), axis)
            x = np.concatenate([2 * part(x, axis, 0, 1) - image, x], axis, dtype=x.dtype)
        x = np.flip(x, axis)
    return x
