"""Fit the coefficients of `irexplorer/passes/codegen/approximate_math.py`, and print them.

Each is a near-minimax fit of `P(t) / Q(t)`: least squares, again and again, with the weight moved to
where the error was largest (Lawson's iteration). `Q(0)` is 1, and `P(0)` is given.
"""

import math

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


def points(low, high):
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)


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


if __name__ == "__main__":
    for name, (*polynomials, error) in fits():
        print(f"{name}, relative error {error:.1e}")
        for coefficients in polynomials:
            print(f"  ({', '.join(str(np.float32(each)) for each in coefficients)})")
