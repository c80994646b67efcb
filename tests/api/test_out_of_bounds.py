"""Sizes and indices that arrive at run time are checked, and a program that fails a check lives on."""

import numpy as np
import pytest

import irexplorer as ix

BODIES = {
    "slice": "%r = tensor.extract_slice %x[%n] [%c2] [1] : tensor<?xi32> to tensor<?xi32>",
    "slice size": "%r = tensor.extract_slice %x[1] [%n] [1] : tensor<?xi32> to tensor<?xi32>",
    "insertion": """%part = tensor.extract_slice %x[0] [2] [1] : tensor<?xi32> to tensor<2xi32>
        %r = tensor.insert_slice %part into %x[%n] [2] [1] : tensor<2xi32> into tensor<?xi32>""",
    "gather": """%r = tensor.generate %c2 { ^bb0(%i: index):
        %at = arith.addi %i, %n : index
        %v = tensor.extract %x[%at] : tensor<?xi32>
        tensor.yield %v : i32 } : tensor<?xi32>""",
    "scatter": """%r = scf.for %i = %c0 to %c2 step %c2 iter_args(%t = %x) -> tensor<?xi32> {
        %u = tensor.insert %zero into %t[%n] : tensor<?xi32>
        scf.yield %u : tensor<?xi32> }""",
    "reshape": """%square = tensor.expand_shape %x [[0, 1]] output_shape [%n, %n]
            : tensor<?xi32> into tensor<?x?xi32>
        %r = tensor.collapse_shape %square [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>""",
    "allocation": """%square = tensor.splat %zero[%n, %n] : tensor<?x?xi32>
        %r = tensor.collapse_shape %square [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>""",
}


@pytest.mark.parametrize("body", BODIES)
def test_a_wild_index_is_an_error(body, target):
    source = f"""func.func @main(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {{
        %c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %zero = arith.constant 0 : i32
        {BODIES[body]}
        return %r : tensor<?xi32> }}"""
    program, x = ix.compile(source, target=target), np.int32([1, 2, 3, 4])
    for wild in (-1, 1 << 32, 1 << 62):
        with pytest.raises(ix.Error):
            program(x, wild)
    np.testing.assert_array_equal(program(x, 2), ix.compile(source, target="interpreter")(x, 2))
