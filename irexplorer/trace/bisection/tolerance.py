"""Tells a wrong result from one that was only rounded differently.

No fixed tolerance can. A sum that cancels, or a comparison at its threshold, turns the last bit into any
error at all, while a wrong coefficient may show only in the fourth digit. So we measure. The reference runs
again with the last few bits of every float rounded away, up or down at random, and a result may be off by a
few times as much as that moves it.

Rounding to a coarser grid, unlike adding noise, leaves alone what it has already rounded. So equal values
stay equal, as in `x == max(x)`, and numbers such as 3 and 0.5 stay exact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import ml_dtypes
import numpy as np

from irexplorer.errors import Error
from irexplorer.interpreter import Frame
from irexplorer.interpreter.lanes import Varying
from irexplorer.interpreter.machine import Action, Interceptor
from irexplorer.ir import Op
from irexplorer.trace.recording import Array, is_data, results_in

_DROPPED_BITS: Final = {"float16": 1, "bfloat16": 1, "float32": 6, "float64": 8}
"""Half floats are added up in float32, so only their last rounding can differ."""
_MARGIN: Final = 4
_MOST_RUNS: Final = 16
_RUNS_FOR_MANY: Final = 3
"""After so many runs, a difference in many elements is no accident."""
_MANY: Final = 1000

Run = Callable[[Interceptor | None], list[Array]]


@dataclass(frozen=True)
class Tolerance:
    """Fixed bounds, as in `np.isclose`, in place of the measured ones."""

    rtol: float
    atol: float


@dataclass(frozen=True)
class Difference:
    """Where an array is wrong. `index` is that of its worst element."""

    subject: str
    index: tuple[int, ...]
    expected: Any
    actual: Any
    count: int
    size: int

    def __str__(self) -> str:
        if self.size == 1:
            return f"{self.subject} is {self.actual!s}, and should be {self.expected!s}"
        return (
            f"{self.subject} differs in {self.count:,} of {self.size:,} elements: "
            f"{list(self.index)} is {self.actual!s}, and should be {self.expected!s}"
        )


class Reference:
    """The right results of a run, and how far rounding can move each element of them."""

    def __init__(self, run: Run, tolerance: Tolerance | None, *, nan_is_open: bool = False) -> None:
        """With `nan_is_open`, a NaN stands for memory that nothing wrote, and anything matches it."""
        self.results = run(None)
        self._run, self._tolerance, self._nan_is_open = run, tolerance, nan_is_open
        self._spreads: list[Any] = [0.0] * len(self.results)
        self._runs = 0

    def difference(self, results: Sequence[Array], name: Callable[[int], str]) -> Difference | None:
        """The first of these results that rounding cannot account for."""
        if _forms(results) != _forms(self.results):
            raise Error(f"the results are {_forms(results)}, and should be {_forms(self.results)}")
        for position, (expected, actual) in enumerate(zip(self.results, results, strict=True)):
            while found := compare(
                name(position), expected, actual, self._allowance(position), self._nan_is_open
            ):
                enough = _RUNS_FOR_MANY if found.count >= _MANY else _MOST_RUNS
                if self._tolerance or self._runs >= enough:
                    return found
                self._measure()
        return None

    def _allowance(self, position: int) -> Callable[[Array], Any]:
        if tolerance := self._tolerance:
            return lambda expected: tolerance.atol + tolerance.rtol * magnitude(expected)

        def measured(expected: Array) -> Any:
            spread = np.asarray(self._spreads[position])
            if not is_inexact(expected):
                return np.where(spread > 0, np.inf, 0)
            # A few runs may happen to leave an element still, so each also gets what is usual among them.
            usual = np.quantile(np.nan_to_num(spread, posinf=0), 0.75)
            return _MARGIN * (spread + usual) + coarse_step(expected, magnitude(expected))

        return measured

    def _measure(self) -> None:
        self._runs += 1
        try:
            results = self._run(coarsening(seed=self._runs))
        except Error:  # An index or a check hung on the last bits.
            return
        if _forms(results) == _forms(self.results):
            moves = map(_distance, self.results, results)
            self._spreads = list(map(np.maximum, self._spreads, moves))


def compare(
    subject: str, expected: Array, actual: Array, allowance: Callable[[Array], Any], nan_is_open: bool
) -> Difference | None:
    """The elements that are further apart than `allowance(expected)`, if there are any."""
    with np.errstate(all="ignore"):
        if np.array_equal(expected, actual):
            return None
        distance = _distance(expected, actual)
        wrong = distance > allowance(expected)
        if nan_is_open:
            wrong &= expected == expected
    if not wrong.any():
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(np.where(wrong, distance, 0)), expected.shape)))
    return Difference(subject, index, expected[index], actual[index], int(wrong.sum()), expected.size)


def is_inexact(array: Array) -> bool:
    return array.real.dtype.name in _DROPPED_BITS


def magnitude(array: Array) -> Array:
    """Absolute values as float64, with zero for what is not finite."""
    return np.nan_to_num(np.abs(_widened(array)), nan=0, posinf=0)


def coarse_step(like: Array, size: Any) -> Any:
    """The spacing of the coarse grid among numbers of this size. A GPU may flush subnormals to zero."""
    limits = ml_dtypes.finfo(like.real.dtype)  # type: ignore[no-untyped-call]
    return float(limits.eps) * 2 ** _DROPPED_BITS[like.real.dtype.name] * size + float(limits.tiny)


def _widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _distance(expected: Array, actual: Array) -> Array:
    """Infinite where just one is NaN. Integers that differ are at least 1 apart, however large they are."""
    with np.errstate(all="ignore"):
        same = (expected == actual) | ((expected != expected) & (actual != actual))
        gap = np.nan_to_num(np.abs(_widened(expected) - _widened(actual)), nan=np.inf, posinf=np.inf)
    return np.where(same, 0, gap if is_inexact(expected) else np.maximum(gap, 1))


def _forms(arrays: Sequence[Array]) -> str:
    return ", ".join(f"{each.dtype}{list(each.shape)}" for each in arrays)


def coarsening(seed: int) -> Interceptor:
    """Round a function's arguments, and the results of every op, to the coarse grid."""

    def intercept(op: Op, action: Action) -> Action:
        is_entry = op.previous is None and op.parent is not None and "function_type" in op.parent.attributes
        arguments = [each for each in op.block.arguments if is_data(each)] if is_entry else []
        if not arguments and not any(map(is_data, op.results)):
            return action

        def run(op: Op, frame: Frame) -> Any:
            frame.update({each: _coarse(frame[each], seed) for each in arguments})
            outcome = action(op, frame)
            if not op.results:
                return outcome
            pairs = zip(op.results, results_in(outcome), strict=True)
            rounded = [_coarse(held, seed) if is_data(result) else held for result, held in pairs]
            return rounded if isinstance(outcome, list | tuple) else rounded[0]

        return run

    return intercept


def _coarse(held: Any, seed: int) -> Any:
    if isinstance(held, Varying):
        return Varying(_coarse(held.stack, seed))
    if not isinstance(held, np.ndarray | np.generic) or not is_inexact(array := np.asarray(held)):
        return held
    if 0 in array.strides and array.size:  # A broadcast should go on taking no memory.
        distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
        if distinct.size < array.size:
            return np.broadcast_to(_coarse(distinct, seed), array.shape)
    floats = np.ascontiguousarray(array).reshape(-1).view(array.real.dtype)
    bits = floats.view(f"u{floats.itemsize}")
    low = bits.dtype.type((1 << _DROPPED_BITS[floats.dtype.name]) - 1)
    # The direction is a hash of the number, so that equal numbers go the same way.
    factor = np.uint32(np.random.default_rng(seed).integers(1 << 32) | 1)
    goes_up = (bits.astype(np.uint32) * factor) >> np.uint32(31)
    rounded = ((bits + low * goes_up.astype(bits.dtype)) & ~low).view(floats.dtype)
    return np.where(np.isfinite(rounded), rounded, floats).view(array.dtype).reshape(array.shape)
