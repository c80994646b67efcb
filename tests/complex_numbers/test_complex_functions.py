"""The functions of complex numbers, against the bounds in docs/complex.md and C's special values."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.interpreter import run
from irexplorer.interpreter.complex_functions import create
from irexplorer.ir import Source, parse
from irexplorer.passes.global_optimization.split_complex import split_complex
from irexplorer.passes.input import to_linalg

PAGE = (Path(__file__).parents[2] / "docs" / "complex.md").read_text("utf-8")
BOUNDS = {
    name: float(bound)
    for names, bound in re.findall(r"^\| (`.*?`) \| ([\d.]+) \|", PAGE, re.MULTILINE)
    for name in re.findall(r"`([\w.]+)`", names)
}
BINARY = {"divide", "power", "atan2", "maximum", "minimum"}
inf, nan, pi = np.inf, np.nan, np.pi


def program(names, part, size):
    whole = f"tensor<{size}xcomplex<{part}>>"
    types = [f"tensor<{size}x{part}>" if name == "abs" else whole for name in names]
    lines = [
        f'%r{i} = "{"" if "." in name else "stablehlo."}{name}"'
        + (f"(%z, %w) : ({whole}, {whole})" if name in BINARY else f"(%z) : ({whole})")
        + f" -> {types[i]}"
        for i, name in enumerate(names)
    ]
    lines.append(f"return {', '.join(f'%r{i}' for i in range(len(names)))} : {', '.join(types)}")
    return f"func.func private @f(%z: {whole}, %w: {whole}) -> ({', '.join(types)}) {{ {' '.join(lines)} }}"


def by_formula(name, z, w):
    """The result of the compiler's formula, which the interpreter runs much sooner than it is compiled."""
    module = parse(Source(program([name], f"f{4 * z.itemsize}", len(z)), "f.mlir"))
    to_linalg(module)
    split_complex(module)
    module.children()[0].sym_visibility = "public"
    parts = run(module, z.real, z.imag, w.real, w.imag)
    return create(*parts) if isinstance(parts, tuple) else parts


def by_meaning(name, z, w):
    text = program([name], "f64", len(z)).replace("private", "")
    with np.errstate(over="ignore"):
        return ix.compile(text, target="interpreter")(z.astype(complex), w.astype(complex)).astype(z.dtype)


@functools.cache
def samples(dtype, edges):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    ordinary = create(*(random.normal(size=(2, 400)) * 10 ** random.uniform(-3, 1, (2, 400))).astype(dtype))
    sizes = [0, 4 * limits.tiny, 1e-20, 1e-5, 0.5, 1, 1 + limits.eps, 2, 30, 1e20, limits.max / 1.01, inf]
    parts = np.array([sign * float(size) for size in sizes for sign in (1, -1)] + [nan], dtype)
    z = np.concatenate([ordinary, create(*np.meshgrid(parts, parts)).ravel()]) if edges else ordinary
    return z, random.permutation(z)


def assert_within(bound, found, expected):
    """Both are infinite, or have a NaN, in the same places. Elsewhere the error is measured as a distance."""
    limits, is_number = np.finfo(found.dtype), np.isfinite(expected)
    np.testing.assert_array_equal(np.isinf(found), np.isinf(expected))
    np.testing.assert_array_equal(np.isfinite(found), is_number)
    found, expected = found[is_number] / 4, expected[is_number] / 4
    assert (abs(found - expected) <= bound * limits.eps * np.maximum(abs(expected), limits.tiny)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", BOUNDS)
def test_each_formula_keeps_its_bound(name, dtype):
    z, w = samples(dtype, edges=name not in ("power", "atan2", "chlo.square"))
    assert_within(BOUNDS[name], by_formula(name, z, w), by_meaning(name, z, w))


def test_compiled_formulas(target):
    names, (z, w) = ["sqrt", "divide", "log"], samples(np.float32, edges=False)
    results = ix.compile(program(names, "f32", len(z)).replace("private", ""), target=target)(z, w)
    for name, found in zip(names, results, strict=True):
        assert_within(4 * BOUNDS[name], np.asarray(found), by_meaning(name, z, w))


@pytest.mark.parametrize("evaluate", [by_formula, by_meaning])
@pytest.mark.parametrize(
    ("name", "z", "w", "expected"),
    [
        ("sqrt", (-4, 0.0), (0, 0), (0, 2)),
        ("sqrt", (-4, -0.0), (0, 0), (0, -2)),
        ("sqrt", (nan, inf), (0, 0), (inf, inf)),
        ("cbrt", (-8, -0.0), (0, 0), (1, -(3**0.5))),
        ("log", (-1, -0.0), (0, 0), (0, -pi)),
        ("log", (1, 1e-10), (0, 0), (5e-21, 1e-10)),
        ("log_plus_one", (1e-20, 1e-30), (0, 0), (1e-20, 1e-30)),
        ("exponential", (inf, -0.0), (0, 0), (inf, -0.0)),
        ("exponential", (89, 1.5), (0, 0), (np.exp(89) * np.cos(1.5), inf)),
        ("exponential_minus_one", (1e-20, 1e-20), (0, 0), (1e-20, 1e-20)),
        ("tanh", (-1000, 1), (0, 0), (-1, 0)),
        ("sign", (3e38, -3e38), (0, 0), (0.5**0.5, -(0.5**0.5))),
        ("chlo.asin", (2, -0.0), (0, 0), (pi / 2, -np.arccosh(2))),
        ("chlo.acosh", (-2, -0.0), (0, 0), (np.arccosh(2), -pi)),
        ("chlo.atanh", (1, 0), (0, 0), (inf, 0)),
        ("divide", (3e38, 3e38), (3e38, -3e38), (0, 1)),
        ("divide", (1, 1), (inf, inf), (0, 0)),
        ("divide", (1, -1), (0, 0), (inf, -inf)),
        ("power", (nan, 0), (0, 0), (1, 0)),
        ("power", (0, 0), (2, 0), (0, 0)),
        ("power", (0, 1), (0, 1), (np.exp(-pi / 2), 0)),
        ("atan2", (1, 0), (-1, 0), (0.75 * pi, -0.0)),
        ("maximum", (1, 5), (1, 7), (1, 7)),
        ("minimum", (1, 5), (2, nan), (2, nan)),
    ],
)
def test_cuts_and_limits(name, z, w, expected, evaluate):
    (found,) = evaluate(name, *(np.array([complex(*each)], np.complex64) for each in (z, w)))
    np.testing.assert_allclose([found.real, found.imag], expected, rtol=1e-6)
    assert np.signbit(found.imag) == np.signbit(expected[1])
