"""Which arguments a function accepts, and what it says about the others."""

import ml_dtypes
import numpy as np
import pytest

from irexplorer.errors import Error
from irexplorer.runtime import Signature, ValueType

MATRIX = ValueType(np.dtype("float32"), (None, 2), "tensor<?x2xf32>")
BYTE = ValueType(np.dtype("int8"), None, "i8")
SIGNATURE = Signature("f", (MATRIX, BYTE), (MATRIX,))
GOOD = np.arange(6, dtype="float32").reshape(3, 2)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "matrix",
    [
        np.asfortranarray(GOOD),
        np.repeat(GOOD, 2, axis=1)[:, ::2],
        GOOD.astype(">f4"),
        read_only(GOOD.copy()),
        np.frombuffer(b"\0" + GOOD.tobytes(), "float32", offset=1).reshape(3, 2),
        GOOD.tolist(),
    ],
)
def test_any_layout_becomes_a_dense_array(matrix):
    array, byte = SIGNATURE.check([matrix, -3])
    assert array.tobytes("A") == GOOD.tobytes()
    assert array.flags.aligned
    assert (byte.dtype, byte.shape, byte) == (np.int8, (), -3)


def test_a_dense_array_is_not_copied():
    assert SIGNATURE.check([GOOD, 0])[0] is GOOD


def test_a_python_number_becomes_a_bfloat16():
    wanted = ValueType(np.dtype(ml_dtypes.bfloat16), (), "tensor<bf16>")
    assert Signature("f", (wanted,), ()).check([1.5])[0].dtype == wanted.dtype


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([GOOD], r"@f takes 2 arguments, but was given 1\n.*@f\(tensor<\?x2xf32>, i8\) -> tensor<\?x2xf32>"),
        ([GOOD.T, 0], r"argument 0 of @f has the shape \(2, 3\)\n.*\n.*shape \(any, 2\)"),
        ([GOOD.astype(float), 0], r'dtype float64\n.*\n.*astype\("float32"\)'),
        ([GOOD, np.zeros(2, "int8")], "pass a single number"),
        ([GOOD, 128], "argument 1 of @f does not fit the dtype int8"),
        ([GOOD, 1.0], "does not fit"),
        ([[[1e300, 0]], 0], "does not fit"),
        ([GOOD, np.int64(1)], "has the dtype int64"),
        ([None, 0], "not an array of numbers"),
        (["abc", 0], "not an array of numbers"),
        ([[[1, 2], [3]], 0], "not an array"),
        ([np.ma.masked_less(GOOD, 2), 0], "masked"),
    ],
)
def test_a_bad_argument_is_explained(arguments, words):
    with pytest.raises(Error, match=words):
        SIGNATURE.check(arguments)
