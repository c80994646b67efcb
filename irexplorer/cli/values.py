"""Arrays on the command line, spelled as IREE's tools spell them: `2x2xf32=[1 2][3 4]`, or `@x.npy`."""

import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irexplorer.errors import Error
from irexplorer.ir import ComplexType, IntegerType, bf16, f16, f32, f64, i1, index
from irexplorer.runtime import ValueType

_INTEGERS = [IntegerType(bits, sign) for sign in ("", "s", "u") for bits in (8, 16, 32, 64)]
_INEXACT = [f16, bf16, f32, f64, ComplexType(f32), ComplexType(f64)]
_ELEMENTS = {str(element): element for element in (i1, *_INTEGERS, *_INEXACT, index)}
_TYPED = re.compile(r"((?:\d{1,18}x)*)(index|complex<\w+>|[a-z]{1,2}\d+)(?:=(.*))?", re.DOTALL)
_TRUTHS = {"0": False, "1": True, "false": False, "true": True}
_READERS: dict[str, Any] = {"b": _TRUTHS.__getitem__, "i": int, "u": int, "c": complex}
_MOST_PRINTED = 1024


def parse_value(text: str, parameter: ValueType) -> NDArray[Any]:
    """The array that an `--input` flag describes. Whether it suits the parameter is for the call to check."""
    if text.startswith("@"):
        return _load(text[1:], parameter)
    try:
        if typed := _TYPED.fullmatch(text):
            if typed[2] not in _ELEMENTS:
                raise ValueError(f"{typed[2]} is not one of {', '.join(_ELEMENTS)}")
            shape = [int(size) for size in typed[1].split("x")[:-1]]
            return _filled(shape, _numbers("0" if typed[3] is None else typed[3], _ELEMENTS[typed[2]].dtype))
        numbers, wanted = _numbers(text, parameter.dtype), parameter.shape or ()
        shape = [-1 if size is None else size for size in wanted]
        return numbers.reshape(shape) if None in wanted else _filled(shape, numbers)
    except (ValueError, ArithmeticError, MemoryError) as error:
        raise Error(
            f"cannot read --input={text}",
            cause=str(error),
            remedy="write it like 2x2xf32=1,2,3,4 or f32=1.5 or @x.npy",
        ) from None


def _numbers(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    convert = _READERS.get(dtype.kind, float)
    numbers = []
    for word in re.findall(r"[^\s,\[\]]+", text):
        try:
            numbers.append(convert(word))
        except (KeyError, ValueError):
            raise ValueError(f"'{word}' is not a value of type {dtype}") from None
    with np.errstate(over="raise"):
        return np.array(numbers, dtype)


def _filled(shape: list[int], numbers: NDArray[Any]) -> NDArray[Any]:
    if numbers.size == 1:
        return np.full(shape, numbers[0], numbers.dtype)
    if numbers.size != math.prod(shape):
        raise ValueError(f"{numbers.size} numbers cannot fill the shape {tuple(shape)}")
    return numbers.reshape(shape)


def _load(path: str, parameter: ValueType) -> NDArray[Any]:
    try:
        with Path(path).open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise Error(f"cannot read {path}", cause=error.strerror) from None
    except Exception as error:  # NumPy reads the header as Python, and lets all kinds of errors through.
        raise Error(f"{path} is not an array saved by np.save", cause=str(error)) from None
    # The format has no name for bfloat16, and stores it as raw pairs of bytes.
    is_raw = array.dtype.kind == parameter.dtype.kind == "V" and array.itemsize == parameter.dtype.itemsize
    return array.view(parameter.dtype) if is_raw else array


def npy_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def format_value(array: NDArray[Any], declared: ValueType) -> str:
    """Text that `parse_value` reads back, unless the array is so long that its end is left out."""
    element = re.findall(r"complex<\w+>|index|[bsu]?[if]\d+", declared.text)[-1]
    heading = "".join(f"{size}x" for size in array.shape) + element
    if array.size > _MOST_PRINTED:
        return f"{heading}={_nested(array.reshape(-1)[:_MOST_PRINTED])} ..."
    return f"{heading}={_nested(array)}"


def _nested(array: Any) -> str:
    if array.ndim > 1:
        return "".join(f"[{_nested(row)}]" for row in array)
    numbers = array.reshape(-1).astype(int if array.dtype == bool else array.dtype)
    return " ".join(str(number).strip("()").removesuffix(".0") for number in numbers)
