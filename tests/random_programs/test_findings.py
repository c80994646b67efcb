"""What the generator once found, cut down. Each case is compiled once, and verified after each pass."""

from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from support.files import Case, assert_matches
from support.targets import require_vulkan
from tools.random_programs.settings import VERIFY_EACH, applied


@pytest.mark.parametrize("case", list(Case.discover(Path(__file__).parent)), ids=str)
def test_finding(case):
    settings = {name: int(value) for name, value in map(str.split, case.says("setting"))}
    (target,) = case.says("target") or ["cpu"]
    if target == "vulkan":
        require_vulkan()
    with applied({VERIFY_EACH: 1, **settings}):
        program = ix.compile(case.source.text, target=target)
    runs = list(case.runs())
    assert runs
    for run in runs:
        assert_matches(getattr(program, run.function)(*run.arguments), run.expected)


def test_a_fitted_function_keeps_the_digits_of_an_f64():
    text = """func.func @f(%x: tensor<64xf64>) -> tensor<64xf64> {
      %y = "chlo.bessel_i1e"(%x) : (tensor<64xf64>) -> tensor<64xf64>  return %y : tensor<64xf64> }"""
    x = np.linspace(10, 18, 64)
    np.testing.assert_allclose(ix.compile(text).f(x), ix.compile(text, target="interpreter").f(x), rtol=3e-15)
