"""Measures a math function against the C library's, in units in the last place."""

import re
from pathlib import Path

import numpy as np

from irexplorer.dialects.scalars import SCALARS

_TABLE = (Path(__file__).parents[2] / "docs/numbers.md").read_text(encoding="utf-8")
BOUNDS = {
    f"{'arith' if name == 'remf' else 'math'}.{name}": (float(exact), float(inexact))
    for names, exact, inexact in re.findall(r"^\| (`.*`) \| ([\d.]+) \| ([\d.]+) \|", _TABLE, re.MULTILINE)
    for name in re.findall(r"\w+", names)
}
BINARY = {"math.powf", "math.atan2", "arith.remf", "math.ipowi"}


def source(name, type_):
    names = ["%x", "%y"] if name in BINARY else ["%x"]
    return f"""func.func @f({", ".join(f"{each}: {type_}" for each in names)}) -> {type_} {{
      %result = {name} {", ".join(names)} : {type_}
      return %result : {type_}
    }}"""


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 1000, limits.tiny, limits.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def arguments(name, dtype, count):
    """Every pair of special values, floats of every exponent, and many where functions bend or overflow."""
    generator, limits = np.random.default_rng(0), np.finfo(dtype)
    overflow = np.log(limits.max)

    def spread():
        near_one = 1 + generator.uniform(-1, 1, count) * 2.0 ** -generator.integers(0, limits.nmant, count)
        ranges = [generator.uniform(-limit, limit, count) for limit in (1, 4, 30, 1.5 * overflow)]
        anything = np.frombuffer(generator.bytes(count * limits.bits // 8), dtype)
        return np.concatenate([anything[~np.isnan(anything)], near_one, *ranges], dtype=dtype)

    x, special = spread(), special_values(dtype)
    if name not in BINARY:
        quarter_turns = np.arange(1, 400) * (np.pi / 2)
        # The floats that come nearest to a multiple of pi / 2.
        nearest = 16367173 * 2.0**72 if dtype is np.float32 else 6381956970095103 * 2.0**797
        return [np.concatenate([special, x, quarter_turns, [nearest]], dtype=dtype)]
    y = generator.choice(spread(), len(x))
    if name == "math.powf":
        with np.errstate(all="ignore"):
            in_range = generator.uniform(-overflow, overflow, len(x)) / np.log(np.abs(x))
        x, y = np.tile(x, 3), np.concatenate([y, in_range, np.rint(in_range)], dtype=dtype)
    pairs = np.meshgrid(special, special)
    return [np.concatenate([pair.ravel(), rest]) for pair, rest in zip(pairs, (x, y), strict=True)]


def errors(name, operands, got, flushes=False):
    """A wrong NaN, infinity or sign of zero is an infinite error. `flushes` leaves subnormals out."""
    limits = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        exact = SCALARS[name].compute(*(each.astype(np.longdouble) for each in operands))
        rounded = exact.astype(got.dtype)
        spacing = np.spacing(np.minimum(np.abs(rounded), np.nextafter(limits.max, 0, dtype=got.dtype)))
        found = np.nan_to_num(np.abs(got - exact) / spacing, nan=np.inf, posinf=np.inf)
    found[(np.isinf(rounded) & (got == rounded)) | (np.isnan(rounded) & np.isnan(got))] = 0
    found[(exact == 0) & ((got != 0) | (np.signbit(got) != np.signbit(exact)))] = np.inf
    for each in (*operands, exact) if flushes else ():
        found[(each != 0) & (np.abs(each) < 2 * limits.tiny)] = 0
    return found
