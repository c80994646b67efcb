"""What each `arith` and `math` op computes, in one table.

The constant folder, the interpreter and the back ends read the same row. Signless integers are held as
signed NumPy integers, and an `i1` as a bool. Where MLIR leaves a result open (division by zero, a shift
by the width or more, a float out of an integer's range), the row gives XLA's answer and nothing traps.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Final

import numpy as np

from irexplorer.ir import Op, element_type
from irexplorer.ir.records import record

Array = Any


@record
class Scalar:
    """`compute` takes NumPy arrays. `llvm` is an instruction, or the `@name` of an intrinsic or C function.

    `spirv` is an instruction of SPIR-V or of its GLSL set. Where no one instruction has a row's meaning, the
    back end spells it out, or a pass has expanded it.
    """

    compute: Callable[..., Array]
    llvm: str | None = None
    spirv: str | None = None


def evaluate(op: Op, *operands: Array) -> Array:
    """The result of an `arith` or `math` op on NumPy arrays, which broadcast against each other."""
    dtype = element_type(op.results[0].type).dtype
    with np.errstate(all="ignore"):
        if op.name in CASTS:
            result = CASTS[op.name].compute(np.asarray(operands[0]), dtype)
        elif "predicate" in op.attributes:
            result = COMPARISONS[op.name][op.attributes["predicate"]](*operands)
        elif dtype.kind == "b" and op.name != "arith.select":
            # NumPy's booleans do not wrap around, so compute with 0 and -1 and keep the low bit.
            result = SCALARS[op.name].compute(*map(_signed, operands)) & 1
        else:
            result = SCALARS[op.name].compute(*operands)
        return np.asarray(result).astype(dtype, copy=False)


def _signed(x: Array) -> Array:
    x = np.asarray(x)
    return -x.astype(np.int8) if x.dtype.kind == "b" else x


def _unsigned(x: Array) -> Array:
    x = np.asarray(x)
    return x.view(f"u{x.itemsize}")


def _on_unsigned(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: function(*map(_unsigned, operands))


def _on_signed(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda *operands: function(*map(_signed, operands))


def _remainder(x: Array, y: Array) -> Array:
    return np.where(y == 0, x, np.fmod(x, y))


def _quotient(x: Array, y: Array) -> Array:
    """Rounds towards zero; `x / 0` has every bit set."""
    return np.where(y == 0, ~np.zeros_like(x), (x - np.fmod(x, y)) // y)


def _floor_quotient(x: Array, y: Array) -> Array:
    return np.where(y == 0, ~np.zeros_like(x), x // y)


def _ceiling_quotient(x: Array, y: Array) -> Array:
    return _floor_quotient(x, y) + (x % y != 0)


def _maximum(x: Array, y: Array) -> Array:
    """NaN wins, and -0 is less than +0."""
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


def _minimum(x: Array, y: Array) -> Array:
    return np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _wide(x: Array) -> Array:
    return np.asarray(x, np.float64)


def _from_python(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return lambda x: _wide(np.frompyfunc(function, 1, 1)(_wide(x)))


def _leading_zeros(x: Array) -> Array:
    smeared = x
    for shift in (1, 2, 4, 8, 16, 32):
        smeared = smeared | (smeared >> shift)
    return np.bitwise_count(~smeared)


def _integer_power(base: Array, exponent: Array) -> Array:
    """A negative exponent gives 0, unless the base is 1 or -1."""
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, power)


def _float_power(base: Array, exponent: Array) -> Array:
    size = np.power(np.abs(_wide(base)), _signed(exponent))
    return np.where(exponent & 1, np.copysign(size, _wide(base)), size)


def _saturate(x: Array, dtype: np.dtype[Any]) -> Array:
    """Truncate a float to an integer; NaN gives 0, and what does not fit gives the nearest that does."""
    if dtype.kind == "b":
        return np.abs(_wide(x)) >= 1
    limits, x = np.iinfo(dtype), np.nan_to_num(_wide(x))
    inside = np.clip(x, limits.min, None).astype(dtype)
    return np.where(x >= float(limits.max), dtype.type(limits.max), inside)


def _saturate_unsigned(x: Array, dtype: np.dtype[Any]) -> Array:
    return _saturate(x, np.dtype(f"u{dtype.itemsize}"))


def _resize(x: Array, dtype: np.dtype[Any]) -> Array:
    return x & 1 if dtype.kind == "b" else x


SCALARS: Final[Mapping[str, Scalar]] = {
    "arith.addi": Scalar(np.add, "add", "IAdd"),
    "arith.subi": Scalar(np.subtract, "sub", "ISub"),
    "arith.muli": Scalar(np.multiply, "mul", "IMul"),
    "arith.divsi": Scalar(_quotient),
    "arith.divui": Scalar(_on_unsigned(_quotient)),
    "arith.remsi": Scalar(_remainder),
    "arith.remui": Scalar(_on_unsigned(_remainder)),
    "arith.floordivsi": Scalar(_floor_quotient),
    "arith.ceildivsi": Scalar(_ceiling_quotient),
    "arith.ceildivui": Scalar(_on_unsigned(_ceiling_quotient)),
    "arith.andi": Scalar(np.bitwise_and, "and", "BitwiseAnd"),
    "arith.ori": Scalar(np.bitwise_or, "or", "BitwiseOr"),
    "arith.xori": Scalar(np.bitwise_xor, "xor", "BitwiseXor"),
    "arith.shli": Scalar(_on_unsigned(np.left_shift)),
    "arith.shrui": Scalar(_on_unsigned(np.right_shift)),
    "arith.shrsi": Scalar(np.right_shift),
    "arith.maxsi": Scalar(np.maximum, "@llvm.smax", "SMax"),
    "arith.minsi": Scalar(np.minimum, "@llvm.smin", "SMin"),
    "arith.maxui": Scalar(_on_unsigned(np.maximum), "@llvm.umax", "UMax"),
    "arith.minui": Scalar(_on_unsigned(np.minimum), "@llvm.umin", "UMin"),
    "arith.addf": Scalar(np.add, "fadd", "FAdd"),
    "arith.subf": Scalar(np.subtract, "fsub", "FSub"),
    "arith.mulf": Scalar(np.multiply, "fmul", "FMul"),
    "arith.divf": Scalar(np.divide, "fdiv", "FDiv"),
    "arith.remf": Scalar(np.fmod, "frem"),
    "arith.negf": Scalar(np.negative, "fneg", "FNegate"),
    "arith.maximumf": Scalar(_maximum, "@llvm.maximum"),
    "arith.minimumf": Scalar(_minimum, "@llvm.minimum"),
    "arith.maxnumf": Scalar(np.fmax, "@llvm.maxnum"),
    "arith.minnumf": Scalar(np.fmin, "@llvm.minnum"),
    "arith.select": Scalar(np.where, "select", "Select"),
    "math.absf": Scalar(np.abs, "@llvm.fabs", "FAbs"),
    "math.copysign": Scalar(np.copysign, "@llvm.copysign"),
    "math.floor": Scalar(np.floor, "@llvm.floor", "Floor"),
    "math.ceil": Scalar(np.ceil, "@llvm.ceil", "Ceil"),
    "math.trunc": Scalar(np.trunc, "@llvm.trunc", "Trunc"),
    "math.round": Scalar(_round_half_away, "@llvm.round"),
    "math.roundeven": Scalar(np.rint, "@llvm.rint", "RoundEven"),
    "math.sqrt": Scalar(np.sqrt, "@llvm.sqrt"),
    "math.rsqrt": Scalar(lambda x: np.reciprocal(np.sqrt(x))),
    # Fused where the CPU can; elsewhere the product is rounded too, as FMA contraction allows.
    "math.fma": Scalar(lambda x, y, z: _wide(x) * _wide(y) + _wide(z), "@llvm.fmuladd", "Fma"),
    "math.cbrt": Scalar(np.cbrt, "@cbrt"),
    "math.exp": Scalar(np.exp, "@exp"),
    "math.exp2": Scalar(np.exp2, "@exp2"),
    "math.expm1": Scalar(np.expm1, "@expm1"),
    "math.log": Scalar(np.log, "@log"),
    "math.log2": Scalar(np.log2, "@log2"),
    "math.log10": Scalar(np.log10, "@log10"),
    "math.log1p": Scalar(np.log1p, "@log1p"),
    "math.powf": Scalar(np.power, "@pow"),
    "math.sin": Scalar(np.sin, "@sin"),
    "math.cos": Scalar(np.cos, "@cos"),
    "math.tan": Scalar(np.tan, "@tan"),
    "math.asin": Scalar(np.arcsin, "@asin"),
    "math.acos": Scalar(np.arccos, "@acos"),
    "math.atan": Scalar(np.arctan, "@atan"),
    "math.atan2": Scalar(np.arctan2, "@atan2"),
    "math.sinh": Scalar(np.sinh, "@sinh"),
    "math.cosh": Scalar(np.cosh, "@cosh"),
    "math.tanh": Scalar(np.tanh, "@tanh"),
    "math.asinh": Scalar(np.arcsinh, "@asinh"),
    "math.acosh": Scalar(np.arccosh, "@acosh"),
    "math.atanh": Scalar(np.arctanh, "@atanh"),
    "math.erf": Scalar(_from_python(math.erf), "@erf"),
    "math.erfc": Scalar(_from_python(math.erfc), "@erfc"),
    "math.absi": Scalar(np.abs, spirv="SAbs"),
    "math.ctpop": Scalar(_on_unsigned(np.bitwise_count), "@llvm.ctpop"),
    "math.ctlz": Scalar(_on_unsigned(_leading_zeros)),
    "math.ipowi": Scalar(_integer_power),
    "math.cttz": Scalar(_on_unsigned(lambda x: np.bitwise_count(~x & (x - 1)))),
    "math.fpowi": Scalar(_float_power),
    "math.clampf": Scalar(lambda x, low, high: _maximum(_minimum(x, high), low)),
    "math.isnan": Scalar(np.isnan),
    "math.isinf": Scalar(np.isinf),
    "math.isfinite": Scalar(np.isfinite),
}

CASTS: Final[Mapping[str, Scalar]] = {
    "arith.extsi": Scalar(lambda x, _: _signed(x), "sext"),
    "arith.extui": Scalar(lambda x, _: _unsigned(x), "zext"),
    "arith.trunci": Scalar(_resize, "trunc"),
    "arith.extf": Scalar(lambda x, _: x, "fpext"),
    "arith.truncf": Scalar(lambda x, _: x, "fptrunc"),
    "arith.sitofp": Scalar(lambda x, _: _signed(x), "sitofp"),
    "arith.uitofp": Scalar(lambda x, _: _unsigned(x), "uitofp"),
    "arith.fptosi": Scalar(_saturate, "@llvm.fptosi.sat"),
    "arith.fptoui": Scalar(_saturate_unsigned, "@llvm.fptoui.sat"),
    "arith.index_cast": Scalar(lambda x, dtype: _resize(_signed(x), dtype), "sext"),
    "arith.index_castui": Scalar(lambda x, dtype: _resize(_unsigned(x), dtype), "zext"),
    "arith.bitcast": Scalar(lambda x, dtype: x.view(dtype), "bitcast"),
}
"""Here `compute` also takes the result's dtype, and NumPy's own conversion finishes the job."""

_ORDERS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
_ORDERED: dict[str, Callable[..., Array]] = {**_ORDERS, "eq": np.equal, "ne": lambda x, y: (x < y) | (x > y)}


def _unordered(x: Array, y: Array) -> Array:
    return np.isnan(x) | np.isnan(y)


def _or_unordered(compare: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x, y: compare(x, y) | _unordered(x, y)


COMPARISONS: Final[Mapping[str, Mapping[str, Callable[..., Array]]]] = {
    "arith.cmpi": {
        "eq": _on_signed(np.equal),
        "ne": _on_signed(np.not_equal),
        **{f"s{name}": _on_signed(compare) for name, compare in _ORDERS.items()},
        **{f"u{name}": _on_unsigned(compare) for name, compare in _ORDERS.items()},
    },
    "arith.cmpf": {
        **{f"o{name}": compare for name, compare in _ORDERED.items()},
        **{f"u{name}": _or_unordered(compare) for name, compare in _ORDERED.items()},
        "uno": _unordered,
        "ord": lambda x, y: ~_unordered(x, y),
        "false": lambda x, y: _unordered(x, y) & False,
        "true": lambda x, y: _unordered(x, y) | True,
    },
}
"""By predicate. LLVM spells the predicates as MLIR does."""
