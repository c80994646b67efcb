"""Fit the coefficients of the math functions in `irexplorer/passes/codegen`, and print them.

Each in `approximate_math.py` is a near-minimax fit of `P(t) / Q(t)`: least squares, again and again, with
the weight moved to where the error was largest (Lawson's iteration). `Q(0)` is 1, and `P(0)` is given.

Those in `codegen/functions` serve f64 too, so they are found in decimal arithmetic with digits to spare:
each is the polynomial through the function's values at Chebyshev's points.
"""

import math
from decimal import Decimal, getcontext

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander


def fit(t, wanted, scale, at_zero, degrees):
    """Minimise the largest `|scale * (P(t) / Q(t) - wanted)|`."""
    above, below = (polyvander(t, degree)[:, 1:] for degree in degrees)
    basis = np.hstack([above, -wanted[:, None] * below])
    norms = np.abs(basis).max(axis=0)
    weights, denominator = np.ones_like(t), np.ones_like(t)
    for _ in range(2000):
        rows = np.sqrt(weights) * scale / denominator
        solution = np.linalg.lstsq(basis / norms * rows[:, None], (wanted - at_zero) * rows, rcond=1e-15)[0]
        p, q = np.split(solution / norms, [degrees[0]])
        p, q = [at_zero, *p], [1.0, *q]
        denominator = polyval(t, q)
        error = np.abs(scale * (polyval(t, p) / denominator - wanted))
        weights = weights * error / (weights * error).mean()
    return p, q, error.max()


def points(low, high, count=2000):
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(count) + 0.5) / count)


def fits():
    r = points(-0.347, 0.347)
    yield "exp: (exp(r) - 1) / r", fit(r, np.expm1(r) / r, r / np.exp(r), 1.0, (5, 0))
    f = points(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    yield "log: (log(1 + f) - f) / f^2", fit(f, (np.log1p(f) - f) / f**2, f**2 / np.log1p(f), -0.5, (7, 0))
    x = points(0, 9)
    yield "tanh: tanh(x) / x, in x^2", fit(x**2, np.tanh(x) / x, x / np.tanh(x), 1.0, (4, 4))
    x = points(0, 4)
    erf = np.vectorize(math.erf)(x)
    yield "erf: erf(x) / x, in x^2", fit(x**2, erf / x, x / erf, 2 / math.sqrt(math.pi), (5, 5))


def interpolate(function, low, high, count):
    """Newton's divided differences, multiplied out into powers."""
    nodes = [Decimal(node) for node in points(low, high, count)]
    differences = [function(node) for node in nodes]
    for order in range(1, count):
        for k in reversed(range(order, count)):
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order])
    powers = []
    for node, difference in zip(nodes[::-1], differences[::-1], strict=True):
        powers = [lower - node * own for lower, own in zip([difference, *powers], [*powers, 0], strict=True)]
    return powers


def atan_rest(z):
    """`(atan(t) - t) / t^3`, for `z = t^2`."""
    return -sum((-z) ** power / (2 * power + 3) for power in range(80))


def erfc_rest(t):
    """`(x + 1/2) * e^(x^2) * erfc(x)`, for `t = (x - 3) / (x + 3)`, by Laplace's continued fraction."""
    x = below = 3 * (1 + t) / (1 - t)
    for depth in range(5000, 0, -1):
        below = x + depth / (2 * below)
    # The sine of the float nearest to pi is what that float lacks.
    pi = Decimal(math.pi) + Decimal(math.sin(math.pi))
    return (x + Decimal("0.5")) / (pi.sqrt() * below)


def interpolations():
    getcontext().prec = 60
    widest = math.tan(math.pi / 8) ** 2
    yield "atan, f32", np.float32, interpolate(atan_rest, 0, widest, 5)
    yield "atan, f64", float, interpolate(atan_rest, 0, widest, 11)
    yield "erfc, f32", np.float32, interpolate(erfc_rest, -2.5 / 3.5, 7.5 / 13.5, 10)
    yield "erfc, f64", float, interpolate(erfc_rest, -2.5 / 3.5, 24.5 / 30.5, 23)


if __name__ == "__main__":
    for name, (*polynomials, error) in fits():
        print(f"{name}, relative error {error:.1e}")
        for coefficients in polynomials:
            print(f"  ({', '.join(str(np.float32(each)) for each in coefficients)})")
    for name, rounded, coefficients in interpolations():
        print(f"{name}\n  ({', '.join(str(rounded(each)) for each in coefficients)})")
