"""Decides whether an engine's results can be right.

Results that have the interpreter's bits are right. If they differ, the interpreter runs the program again
and again, and each time disturbs every float by what its op may have rounded (`rounding.py`), flushes some
subnormals and changes the bits of NaNs. The disturbance goes through comparisons, conversions, indices and
loops as any number would. An element that no run changes must be exact; a float that some do may be off by
a few times as much; any other is open.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import ml_dtypes
import numpy as np

from irexplorer import ir
from irexplorer.dialects import func, stablehlo
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.machine import Interpreter
from tools.random_programs.program import Program
from tools.random_programs.rounding import is_float, leeway, widened

_MOST_RUNS = 48
_MARGIN = 4
# These may start from +0 or from their first term, so a result of zero has either sign.
_ZERO_HAS_ANY_SIGN = {
    "dot_general",
    "convolution",
    "reduce",
    "reduce_window",
    "scatter",
    "select_and_scatter",
}
_FOREIGN_ZERO_HAS_ANY_SIGN = {"maximum", "minimum", "clamp", "add", "subtract"}


def disagreement(
    program: Program, expected: Sequence[np.ndarray], actual: Sequence[np.ndarray], foreign: bool = False
) -> str | None:
    """What is wrong with `actual`, if anything."""
    types = [[(each.dtype.name, each.shape) for each in results] for results in (actual, expected)]
    if types[0] != types[1]:
        return f"wrong types: {types[0]}, not {types[1]}"
    expected, actual = [_parts(each) for each in expected], [_parts(each) for each in actual]
    errors = [_distance(*pair) for pair in zip(expected, actual, strict=True)]
    if not any(each.any() for each in errors):
        return None
    module, allowed = ir.parse(program.text(static=True)), [np.zeros(each.shape) for each in errors]
    for seed in range(_MOST_RUNS):
        with np.errstate(all="ignore"):
            results = _DisturbedRun(module, seed, foreign).main(program.arguments())
            for limit, clean, disturbed in zip(allowed, expected, results, strict=True):
                spread = _distance(clean, _parts(disturbed))
                np.maximum(
                    limit, _MARGIN * spread if is_float(clean) else np.where(spread, np.inf, 0), out=limit
                )
        wrong = [error > limit for error, limit in zip(errors, allowed, strict=True)]
        if not any(each.any() for each in wrong):
            return None
    position = next(position for position, each in enumerate(wrong) if each.any())
    place = tuple(map(int, np.argwhere(wrong[position])[0]))
    return (
        f"wrong values: result {position} at {list(place)} is {actual[position][place]}, not "
        f"{expected[position][place]} ± {allowed[position][place]:.2g} "
        f"({wrong[position].sum()} of {wrong[position].size} are wrong)"
    )


def _parts(array: np.ndarray) -> np.ndarray:
    return np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else np.asarray(array)


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """All NaNs are alike, and the two zeros are as close as can be."""
    if not is_float(a):
        return np.asarray(a != b, np.float64)
    with np.errstate(all="ignore"):
        a, b = widened(a), widened(b)
        apart = np.maximum(
            np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf), np.finfo(np.float64).smallest_subnormal
        )
    both_zero = (a == 0) & (b == 0)
    same = ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0, np.where(both_zero, np.finfo(np.float64).smallest_subnormal, apart))


class _Held(NamedTuple):
    array: np.ndarray
    leeway: np.ndarray | None = None
    any_zero: bool = False


class _DisturbedRun:
    """Each use of a value is disturbed afresh, since fusion may compute it twice, in two ways."""

    def __init__(self, module: ir.Module, seed: int, foreign: bool) -> None:
        self._functions = {op.sym_name: op for op in module.walk(func.Func)}
        self._interpreter, self._foreign = Interpreter(module), foreign
        self._random = np.random.default_rng(seed)
        # Real errors can all lean one way, and then add up where random ones would cancel.
        self._leaning = seed % 2 == 0
        self._held: dict[ir.Value, _Held] = {}

    def main(self, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._run(self._functions["main"].regions[0], arguments)

    def _run(self, region: ir.Region, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        block = region.blocks[0]
        self._held.update(zip(block.arguments, map(_Held, arguments), strict=True))
        *body, terminator = block.ops
        for op in body:
            operands = [self._read(each) for each in op.operands]
            self._held.update(zip(op.results, self._step(op, operands), strict=True))
        return [self._read(each) for each in terminator.operands]

    def _step(self, op: ir.Op, operands: list[np.ndarray]) -> list[_Held]:
        match op:
            case stablehlo.While():
                while self._run(op.regions[0], operands)[0]:
                    operands = self._run(op.regions[1], operands)
                results = operands
            case stablehlo.If():
                results = self._run(op.regions[0 if operands[0] else 1], [])
            case stablehlo.Case():
                results = self._run(
                    op.regions[int(operands[0]) if 0 <= operands[0] < len(op.regions) else -1], []
                )
            case func.Call():
                results = self._run(self._functions[op.callee.leaf].regions[0], operands)
            case _:
                return [self._rounded(op, operands, each) for each in self._execute(op, operands)]
        return [_Held(each) for each in results]

    def _execute(self, op: ir.Op, operands: Sequence[np.ndarray]) -> list[np.ndarray]:
        frame = Frame(self._interpreter)
        frame.update(zip(op.operands, operands, strict=True))
        return [np.asarray(each) for each in frame.execute(op)]

    def _rounded(self, op: ir.Op, operands: Sequence[np.ndarray], result: np.ndarray) -> _Held:
        name = op.name.partition(".")[2]
        error = leeway(op, operands, result, lambda others: self._execute(op, others)[0], self._foreign)
        if name == "subtract" and op.operands[0] is op.operands[1]:  # Both were disturbed alike.
            inherited = self._held[op.operands[0]].leeway
            error = error if inherited is None else inherited
        any_zero = name in _ZERO_HAS_ANY_SIGN or (self._foreign and name in _FOREIGN_ZERO_HAS_ANY_SIGN)
        return _Held(result, error, any_zero or (error is not None and result.dtype.kind == "c"))

    def _read(self, value: ir.Value) -> np.ndarray:
        array, error, any_zero = self._held[value]
        if array.dtype.kind == "c":
            result = np.empty_like(array)
            result.real, result.imag = (
                self._disturbed(part, error, any_zero) for part in (array.real, array.imag)
            )
            return result
        return self._disturbed(array, error, any_zero) if is_float(array) else array

    def _disturbed(self, array: np.ndarray, error: np.ndarray | None, any_zero: bool) -> np.ndarray:
        def signs() -> np.ndarray:
            return self._random.choice([-1.0, 1.0], () if self._leaning else array.shape)

        limits, numbers = ml_dtypes.finfo(array.dtype), widened(array)
        if error is not None:
            anything = signs() * self._random.choice([0, 1, np.inf, np.nan], array.shape)
            moved = np.where(error > 0, numbers + signs() * error, numbers)
            numbers = np.where(np.isfinite(error), moved, anything)
        if array.dtype != np.float16:
            flushed = (np.abs(numbers) < float(limits.smallest_normal)) & (signs() > 0)
            numbers = np.where(flushed, numbers * 0, numbers)
        if any_zero:
            numbers = np.where(numbers == 0, signs() * 0, numbers)
        result = np.array(numbers).astype(array.dtype)
        bits = result.view(f"uint{limits.bits}")
        payload = self._random.integers(1 << limits.nmant, size=array.shape, dtype=bits.dtype) | 1
        sign = (signs() > 0).astype(bits.dtype) << (limits.bits - 1)
        infinity = np.array(np.inf, array.dtype).view(bits.dtype)
        return np.where(np.isnan(numbers), infinity | payload | sign, bits).view(array.dtype)
