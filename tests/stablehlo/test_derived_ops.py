"""The ops that are written with other ops, against their meanings in the interpreter and known values."""

import math

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter
from irexplorer.ir import format_ir, parse, verify
from irexplorer.passes.input import STEPS
from irexplorer.rewrite import run_pipeline
from support.derived_programs import FAMILIES, program
from support.files import as_tuple


def before_and_after(text, arguments):
    """The results of the program as printed and read back, and of its lowering."""
    module = parse(format_ir(parse(format_ir(parse(text))), generic=True))
    verify(module)
    before = as_tuple(interpreter.run(module, *arguments))
    run_pipeline(module, STEPS)
    verify(module)
    return before, as_tuple(interpreter.run(module, *arguments))


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_expansion_keeps_the_meaning(family):
    for number, (text, arguments) in enumerate(family()):
        sized = text.replace("<7x", "<?x") if number % 2 else text
        for wanted, found in zip(*before_and_after(sized, arguments), strict=True):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), sized
            if wanted.dtype.kind in "fc":
                np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5, err_msg=sized)
            else:
                np.testing.assert_array_equal(found, wanted, err_msg=sized)


@pytest.mark.parametrize(
    ("algorithm", "words", "block"),
    [
        ("THREE_FRY", 2, [0x6B200159, 0x99BA4EFE]),
        ("PHILOX", 3, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ],
)
def test_a_state_of_zeros_gives_the_published_block(algorithm, words, block):
    state, block = np.zeros(words, np.uint64), np.array(block, np.uint32)
    options = f"rng_algorithm = #stablehlo<rng_algorithm {algorithm}>"
    for after, bits in before_and_after(
        *program("stablehlo.rng_bit_generator", [state], [state, block], options)
    ):
        assert (after.tolist(), bits.tolist()) == ([0, 1, 0][:words], block.tolist())


@pytest.mark.parametrize(
    ("distribution", "dtype", "mean", "deviation"),
    [("NORMAL", "f", 2, 6), ("UNIFORM", "f", 4, 4 / math.sqrt(12)), ("UNIFORM", "i", 3.5, math.sqrt(1.25))],
)
def test_rng_has_its_distribution_and_moves_on(distribution, dtype, mean, deviation):
    arguments = [np.array(2, dtype), np.array(6, dtype), np.array([4000])]
    options = f"rng_distribution = #stablehlo<rng_distribution {distribution}>"
    text, _ = program("stablehlo.rng", arguments, [np.empty(4000, dtype)], options)
    compiled, interpreted = ix.compile(text), ix.compile(text, target="interpreter")
    first, second = (np.asarray(compiled(*arguments)) for _ in range(2))
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=deviation / 20)
    assert np.mean(first == second) < 0.3
    np.testing.assert_allclose(first, interpreted(*arguments), atol=1e-4)


_EULER, _APERY = 0.5772156649015329, 1.2020569031595942
_KNOWN = {
    "lgamma": [
        (0.5, math.log(math.pi) / 2),
        (11, math.log(3628800)),
        (-0.5, math.log(4 * math.pi) / 2),
        (-3, math.inf),
    ],
    "digamma": [(1, -_EULER), (-0.5, 2 - _EULER - math.log(4)), (-2, math.nan)],
    "erf_inv": [(math.erf(0.01), 0.01), (math.erf(-1.25), -1.25), (1, math.inf), (2, math.nan)],
    "bessel_i1e": [(1, 0.565159103992485 / math.e), (-1e20, -1e-10 / math.sqrt(2 * math.pi)), (math.inf, 0)],
    "zeta": [(2, 1, math.pi**2 / 6), (2, -0.5, 4 + math.pi**2 / 2), (1, 3, math.inf), (2.5, -0.5, math.nan)],
    "polygamma": [(0, 1, -_EULER), (2, 1, -2 * _APERY), (1, 0.5, math.pi**2 / 2), (0.5, 1, math.nan)],
    "is_neg_inf": [(-math.inf, True), (math.inf, False), (math.nan, False)],
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-13)])
@pytest.mark.parametrize("name", _KNOWN)
def test_special_functions_have_their_known_values(name, dtype, tolerance):
    *arguments, wanted = np.array(_KNOWN[name], dtype).T
    result = wanted.astype(bool) if name.startswith("is_") else wanted
    for (found,) in before_and_after(*program(f"chlo.{name}", arguments, [result])):
        np.testing.assert_allclose(found, wanted, rtol=tolerance)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_next_after_steps_across_zero_and_infinity(dtype):
    numbers = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, np.finfo(dtype).smallest_subnormal], dtype)
    x, y = np.meshgrid(numbers, numbers)
    for (found,) in before_and_after(*program("chlo.next_after", [x, y], [x])):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(found, np.nextafter(x, y))
