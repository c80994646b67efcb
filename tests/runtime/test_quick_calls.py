"""Calls whose arguments are checked in native code accept and refuse just what the others do."""

import sys

import ml_dtypes
import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime import Function

GOOD = np.arange(6, dtype="float32").reshape(3, 2)
HALF = np.array(1.5, ml_dtypes.bfloat16)


@pytest.fixture(scope="module")
def program():
    return ix.compile("""
        func.func @main(%h: tensor<bf16>, %x: tensor<?x2xf32>) -> (tensor<bf16>, tensor<?x2xf32>) {
          return %h, %x : tensor<bf16>, tensor<?x2xf32>
        }""")


def test_plain_arrays_are_not_converted_and_keep_their_reference_counts(program, monkeypatch):
    monkeypatch.delattr(Function, "_convert_and_call")
    frozen = np.frombuffer(GOOD.tobytes(), "float32").reshape(3, 2)
    for matrix in GOOD, GOOD[1:], frozen, program.to_device(GOOD):
        before = sys.getrefcount(matrix), sys.getrefcount(HALF)
        half, same = program(HALF, matrix)
        assert (sys.getrefcount(matrix), sys.getrefcount(HALF)) == before
        assert (float(half), same.tolist()) == (1.5, matrix.tolist())
        assert not np.shares_memory(np.asarray(same), np.asarray(matrix))


@pytest.mark.parametrize(
    "matrix",
    [
        np.asfortranarray(GOOD),
        GOOD[::-1],
        GOOD.astype(">f4"),
        np.frombuffer(b"\0" + GOOD.tobytes(), "float32", offset=1).reshape(3, 2),
        np.broadcast_to(GOOD[0], (3, 2)),
    ],
)
def test_other_layouts_are_converted(program, matrix):
    assert program(HALF, matrix)[1].tolist() == matrix.tolist()


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("matrix", [GOOD.reshape(2, 3), GOOD.ravel(), GOOD[..., None], GOOD.view("int32")])
def test_a_wrong_array_is_named(program, matrix, on_device):
    with pytest.raises(ix.Error, match="argument 1 of @main has the"):
        program(HALF, program.to_device(matrix) if on_device else matrix)
