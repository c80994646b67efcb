"""The lowering and the interpreter's meanings were written apart, so each checks the other."""

from random import Random

import numpy as np
import pytest

from irexplorer import interpreter
from irexplorer.dialects.stablehlo import Kind
from irexplorer.ir import format_ir, parse, verify
from irexplorer.passes.input import STEPS
from irexplorer.rewrite import run_pipeline
from support.files import TOLERANCE, as_tuple
from support.stablehlo import ELEMENTS, FAMILIES, PLAIN_POINTWISE, pointwise


def read_back(module, **options):
    copy = parse(format_ir(module, **options))
    verify(copy)
    return copy


def check_lowering(text, arguments):
    module = read_back(read_back(parse(text), generic=True))
    expected = as_tuple(interpreter.run(module, *arguments))
    run_pipeline(module, STEPS, verify_each=True)
    for result, wanted in zip(
        as_tuple(interpreter.run(read_back(module), *arguments)), expected, strict=True
    ):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), text
        if tolerance := TOLERANCE.get(wanted.dtype.name):
            np.testing.assert_allclose(
                result.astype(float), wanted.astype(float), rtol=tolerance, atol=1e-37, err_msg=text
            )
        else:
            np.testing.assert_array_equal(result, wanted, err_msg=text)


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_lowering_keeps_the_meaning(family, dynamic):
    for seed in range(20):
        random = Random(2 * seed + dynamic)
        program = family(random)
        check_lowering(program.text(random if dynamic else None), program.arguments)


@pytest.mark.parametrize("op", PLAIN_POINTWISE, ids=lambda op: op.name)
def test_every_pointwise_op_on_every_type_that_it_takes(op):
    for element in ELEMENTS:
        if Kind.of(element) in op.accepts:
            program = pointwise(Random(0), op, element)
            check_lowering(program.text(), program.arguments)
