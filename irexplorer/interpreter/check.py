"""The meaning of `check`: an expectation that does not hold is an error that says where the values differ."""

from typing import Any

import numpy as np

from irexplorer.dialects import check
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import meaning
from irexplorer.interpreter.strided import Array


@meaning
def expect(op: check.Expectation, frame: Frame) -> None:
    if fault := disappointment(op, *frame.all(op.operands)):
        raise op.error(fault)


def disappointment(op: check.Expectation, *operands: Any) -> str | None:
    """How the values of an op's operands fall short of what it expects, if they do."""
    actual, *rest = map(np.asarray, operands)
    if isinstance(op, check.Truth):
        wrong = (actual != 0) != op.wanted
        return _describe(wrong, actual, np.broadcast_to("nonzero" if op.wanted else "0", actual.shape))
    expected = op.value.array if isinstance(op, check.WithConstant) else rest[0]
    if actual.shape != expected.shape:
        return f"the shape is {list(actual.shape)}, but should be {list(expected.shape)}"
    if isinstance(op, check.Approximate):
        allowance = " (atol {:g}, rtol {:g})".format(*op.tolerances)
        return _describe(~_are_close(actual, expected, *op.tolerances), actual, expected, allowance)
    return _describe(~_are_same(actual, expected), actual, expected)


def _are_same(actual: Array, expected: Array) -> Any:
    if actual.dtype.kind == "c":
        return _are_same(actual.real, expected.real) & _are_same(actual.imag, expected.imag)
    if actual.dtype.kind in "biu":
        return actual == expected
    bits = f"u{actual.itemsize}"
    return (actual.view(bits) == expected.view(bits)) | (np.isnan(actual) & np.isnan(expected))


def _are_close(actual: Array, expected: Array, absolute: float, relative: float) -> Any:
    wide = np.float64 if actual.dtype == np.float64 else np.float32
    with np.errstate(all="ignore"):
        pair = actual.astype(wide, copy=False), expected.astype(wide, copy=False)
        return np.isclose(*pair, rtol=relative, atol=absolute, equal_nan=True)


def _describe(wrong: Any, actual: Array, expected: Array, allowance: str = "") -> str | None:
    if not wrong.any():
        return None
    first = np.unravel_index(wrong.argmax(), actual.shape)
    values = f"is {actual[first]!s}, but should be {expected[first]!s}{allowance}"
    if not first:
        return f"the value {values}"
    count = np.count_nonzero(wrong)
    others = f"; {count} of {actual.size} elements are wrong" if count > 1 else ""
    return f"element {list(map(int, first))} {values}{others}"
