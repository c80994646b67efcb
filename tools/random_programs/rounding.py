"""How far a correct engine may stray from the interpreter in one op, given the same operands.

The answer is an array, with 0 where every engine must give the same bits, and infinity where the result is
open. `foreign` widens it for an engine that does not keep the promises of docs/numbers.md.
"""

import functools
from collections.abc import Callable, Sequence

import ml_dtypes
import numpy as np

from irexplorer.ir import Op

Execute = Callable[[Sequence[np.ndarray]], np.ndarray]

_EXACT = {
    *(
        "constant",
        "iota",
        "broadcast_in_dim",
        "reshape",
        "transpose",
        "reverse",
        "slice",
        "pad",
        "concatenate",
    ),
    *("dynamic_slice", "dynamic_update_slice", "gather", "sort", "top_k", "optimization_barrier"),
    *("select", "clamp", "maximum", "minimum", "negate", "floor", "ceil", "remainder", "reduce_precision"),
    *(
        "round_nearest_afz",
        "round_nearest_even",
        "bitcast_convert",
        "convert",
        "complex",
        "real",
        "imag",
        "conj",
        "next_after",
    ),
}
_EXACT_IF_REAL = {"abs", "sign"}
_PRODUCTS = {"multiply", "square", "dot_general", "convolution"}
_COMBINING = {"reduce", "reduce_window", "scatter", "select_and_scatter"}
_MIXING = {"fft", "cholesky", "triangular_solve"}
_UNITS_OF_FUNCTIONS = 8


def is_float(array: np.ndarray) -> bool:
    return array.dtype.kind not in "biu"


def widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def leeway(
    op: Op, operands: Sequence[np.ndarray], result: np.ndarray, execute: Execute, foreign: bool
) -> np.ndarray | None:
    """None if the op does no arithmetic. `execute` runs the op on other operands."""
    name, is_complex = op.name.partition(".")[2], any(each.dtype.kind == "c" for each in operands)
    if not is_float(result) or name in _EXACT or (name in _EXACT_IF_REAL and not is_complex):
        return None
    if name in _COMBINING and op.regions[-1].blocks[0].first.name != "stablehlo.add":
        return None
    if name in ("add", "subtract"):
        error = _of_sum(operands, result, np.abs(widened(operands[0])) + np.abs(widened(operands[1])))
    elif name in _PRODUCTS or name in _COMBINING:
        error = _of_many_terms(name, operands, result, execute, foreign)
    else:
        error = _of_function(name, result, foreign)
        if is_complex and name not in _MIXING:
            error = error + _of_nudged_operand(operands, result, execute)
        if is_complex and foreign and name == "power":  # For 0 to a complex power, XLA gives NaN.
            error = np.where(operands[0] == 0, np.inf, error)
    if is_complex or name in _MIXING or (name == "convolution" and foreign):
        # Whether an infinity meets a zero, and so makes NaN, depends on the formula.
        finite = [np.isfinite(widened(each)) for each in (*operands, result)]
        pointwise = name not in _MIXING and all(each.shape == result.shape for each in finite)
        return np.where(
            functools.reduce(np.logical_and, finite if pointwise else map(np.all, finite)), error, np.inf
        )
    return error


def _of_function(name: str, result: np.ndarray, foreign: bool) -> np.ndarray:
    limits, size = ml_dtypes.finfo(result.dtype), np.nan_to_num(np.abs(widened(result)), posinf=0)
    units = 1 if limits.bits == 16 and not foreign else 2 if limits.bits == 16 else _UNITS_OF_FUNCTIONS
    if name in _MIXING:
        size = np.full(size.shape, 4 * size.max(initial=0))
    elif result.dtype.kind == "c" or (foreign and name not in ("divide", "sqrt")):
        size, units = size + 1, units * 4
    return units * float(limits.eps) * (size + float(limits.smallest_normal) * (size > 0))


def _of_nudged_operand(operands: Sequence[np.ndarray], result: np.ndarray, execute: Execute) -> np.ndarray:
    """A complex function takes several steps, and rounding may carry an early one over a branch cut."""
    first, unit = operands[0], 4 * float(np.finfo(result.dtype).eps)
    nudged = [
        np.asarray(first + unit * way * (np.abs(first) + unit), first.dtype) for way in (1, -1, 1j, -1j)
    ]
    return np.max([np.abs(widened(execute([each, *operands[1:]])) - result) for each in nudged], axis=0)


def _of_sum(terms: Sequence[np.ndarray], result: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    exact = _fits(magnitude, np.minimum(_lowest_bits(terms[0]), _lowest_bits(terms[1])), result)
    size = np.nan_to_num(np.abs(widened(result)), posinf=0)
    return np.where(exact, 0, float(ml_dtypes.finfo(result.dtype).eps) * size)


def _of_many_terms(
    name: str, operands: Sequence[np.ndarray], result: np.ndarray, execute: Execute, foreign: bool
) -> np.ndarray:
    """The op itself, run on magnitudes and on ones, tells how large its terms are and how many."""
    limits, floats = ml_dtypes.finfo(result.dtype), [each for each in operands if is_float(each)]

    def run_on(change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        kept = [
            not is_float(each) or (name == "select_and_scatter" and not at)
            for at, each in enumerate(operands)
        ]
        changed = [x if keep else change(x).astype(x.dtype) for x, keep in zip(operands, kept, strict=True)]
        return np.abs(widened(execute(changed)))

    magnitude = run_on(lambda each: np.nan_to_num(np.abs(widened(each)), posinf=0))
    if name in ("multiply", "square"):
        exact = _fits(magnitude, _lowest_bits(floats[0]) * _lowest_bits(floats[-1]), result)
        # A fused multiply-add never rounds the product, so there it cannot overflow either.
        return np.where(exact, 0, float(limits.eps) * (magnitude + float(limits.smallest_normal)))
    steps = [_lowest_bits(each).min(initial=np.inf) for each in floats]
    exact = _fits(magnitude, np.prod(steps) if name in _PRODUCTS else min(steps), result)
    accumulated_wide = limits.bits == 16 and not foreign and "scatter" not in name
    per_term = np.finfo(np.float32).eps if accumulated_wide else limits.eps
    error = (float(limits.eps) + float(per_term) * run_on(np.ones_like) / 4) * magnitude
    return np.where(exact, 0, error + float(limits.smallest_normal))


def _lowest_bits(array: np.ndarray) -> np.ndarray:
    """The largest power of two that divides each element. Infinite for 0 and for what is not finite."""
    if array.dtype.kind == "c":
        return np.minimum(_lowest_bits(array.real), _lowest_bits(array.imag))
    fraction, exponent = np.frexp(np.nan_to_num(widened(array), posinf=0, neginf=0))
    digits = np.ldexp(fraction, 53).astype(np.int64)
    return np.where(digits == 0, np.inf, np.ldexp((digits & -digits).astype(np.float64), exponent - 53))


def _fits(magnitude: np.ndarray, step: np.ndarray, result: np.ndarray) -> np.ndarray:
    """Whether the type holds every multiple of `step` up to `magnitude`, so that nothing is ever rounded."""
    limits = ml_dtypes.finfo(result.dtype)
    normal = (step >= float(limits.smallest_normal)) & (magnitude <= float(limits.max))
    return normal & (magnitude < step * 2.0 ** (limits.nmant + 1))
