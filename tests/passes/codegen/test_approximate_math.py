"""The expansions of exp, log, tanh and erf keep their error bounds and their special values."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.dialects import scalars
from irexplorer.passes.codegen.functions.approximate_math import approximate_math

EXACT = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "erf": np.vectorize(math.erf)}
BOUNDS = {"exp": 1.5, "log": 1.5, "tanh": 8, "erf": 8}
LIMITS = np.finfo(np.float32)


def source(name, type_):
    return f"func.func @f(%x: {type_}) -> {type_} {{ %y = math.{name} %x : {type_}  return %y : {type_} }}"


def expanded(name, type_):
    module = ir.parse(source(name, type_))
    approximate_math(module)
    ir.verify(module)
    return module


def approximate(name, x):
    module = expanded(name, f"vector<{len(x)}xf{8 * x.itemsize}>")
    assert f"math.{name}" not in ir.format_ir(module)
    return interpreter.Interpreter(module).call(module.children()[0], x)[0]


def exact(name, x):
    with np.errstate(all="ignore"):
        wide = EXACT[name](x.astype(np.float64))
        return wide, wide.astype(np.float32)


@pytest.fixture(params=["fused", "unfused"])
def _rounding_of_fma(request, monkeypatch):
    if request.param == "unfused":
        monkeypatch.setitem(scalars.SCALARS, "math.fma", scalars.Scalar(lambda x, y, z: x * y + z))


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.usefixtures("_rounding_of_fma")
def test_error_is_within_the_bound(name):
    every_exponent = np.arange(0, 2**32, 20011).astype(np.uint32).view(np.float32)
    x = np.concatenate(
        [every_exponent, np.linspace(-110, 90, 10**5), np.linspace(-11, 11, 10**5)], dtype="f4"
    )
    x = x[np.isfinite(x)]
    got, (wide, rounded) = approximate(name, x), exact(name, x)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    ulps = np.abs(got[finite] - wide[finite]) / np.spacing(np.abs(rounded[finite]))
    assert ulps.max() <= BOUNDS[name]


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.usefixtures("_rounding_of_fma")
def test_special_values_are_exact(name):
    x = np.float32([0, np.inf, LIMITS.max, LIMITS.smallest_subnormal, 1 if name == "log" else 200])
    x = np.concatenate([x, -x, np.float32([np.nan])])
    got, (_, wanted) = approximate(name, x), exact(name, x)
    np.testing.assert_array_equal(got, wanted)
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(wanted[numbers]))


@pytest.mark.parametrize("name", ["tanh", "erf"])
@pytest.mark.usefixtures("_rounding_of_fma")
def test_s_curves_are_odd_and_stay_within_one(name):
    x = np.linspace(0, 12, 10**5, dtype=np.float32)
    assert approximate(name, x).max() == 1
    np.testing.assert_array_equal(approximate(name, -x), -approximate(name, x))


def test_scalars_and_vectors_of_any_rank_are_expanded():
    assert interpreter.run(expanded("exp", "f32"), 1.0) == pytest.approx(math.e, rel=2e-7)
    assert "math.log" not in ir.format_ir(expanded("log", "vector<2x3x4xf32>"))


def test_erf_of_f64_is_left_alone():
    assert "math.erf" in ir.format_ir(expanded("erf", "f64"))


def compiled(name, x):
    return np.asarray(ix.compile(source(name, f"tensor<{len(x)}xf64>"))(x))


@pytest.mark.parametrize("run", [approximate, compiled])
@pytest.mark.parametrize(
    ("name", "bound", "reference", "widest"),
    [
        ("exp", 1.5, Decimal.exp, np.linspace(-745, 709.7, 1000)),
        ("log", 1.5, Decimal.ln, np.geomspace(1e-322, 1e308, 1000)),
        ("tanh", 4, lambda x: 1 - 2 / ((2 * x).exp() + 1), -np.geomspace(1e-18, 25, 1000)),
    ],
)
def test_f64_keeps_its_bound_and_its_special_values(run, name, bound, reference, widest):
    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -5e-324, -746, -1e308])
    x = np.concatenate([widest, np.random.default_rng(0).uniform(0, 3, 1000)])
    got, at_special = np.split(run(name, np.concatenate([x, special])), [len(x)])
    with localcontext(prec=50):
        errors = [
            abs(Decimal(y) - reference(Decimal(at))) / Decimal(math.ulp(y))
            for at, y in zip(x, got, strict=True)
        ]
    assert max(errors) <= bound
    wanted, _ = exact(name, special)
    np.testing.assert_array_equal(at_special, wanted)
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(at_special[numbers]), np.signbit(wanted[numbers]))


@pytest.mark.parametrize("name", BOUNDS)
def test_compiled_kernels_keep_the_bound_and_the_special_values(name):
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -1e-40, -100]
    x = np.float32([*special, *np.linspace(-12, 12, 993)])
    type_ = f"tensor<{len(x)}xf32>"
    got, (_, wanted) = np.asarray(ix.compile(source(name, type_))(x)), exact(name, x)
    numbers = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.isnan(got), ~numbers)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(wanted[numbers]))
    np.testing.assert_array_max_ulp(got[numbers], wanted[numbers], math.ceil(BOUNDS[name]))
