"""The type of a public function, and the check of a call's arguments against it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.runtime import memory_limits
from irexplorer.runtime.array import DeviceArray
from irexplorer.runtime.calling import dlpack
from irexplorer.runtime.calling.convention import Convention

FunctionT = TypeVar("FunctionT")

_KINDS = ["bool", "int", "float", "complex"]  # a Python number converts to its own kind and to later ones


@dataclass(frozen=True)
class ValueType:
    """A parameter's or result's type. None stands for a `?` dimension, or for the shape of a scalar."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None
    text: str
    """The type as the IR spells it."""

    def admits(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape has this type's shape."""
        wanted = self.shape or ()
        return shape == wanted or (
            len(shape) == len(wanted) and all(w in (s, None) for s, w in zip(shape, wanted, strict=True))
        )


@dataclass(frozen=True)
class Signature:
    """What a public function takes and returns."""

    name: str
    parameters: tuple[ValueType, ...]
    results: tuple[ValueType, ...]
    convention: Convention | None = None
    """How an imported model's arguments and results nest. Without one, a call passes them one by one."""

    def __str__(self) -> str:
        parameters, results = (", ".join(t.text for t in types) for types in (self.parameters, self.results))
        return f"@{self.name}({parameters}) -> {results if len(self.results) == 1 else f'({results})'}"

    def flatten(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> Sequence[object]:
        """From a call as the user writes it to an argument for each parameter."""
        if self.convention is None:
            return self.refuse_keywords(keywords) if keywords else arguments
        arrays = self.convention.flatten(arguments, keywords)
        for slot, path in self.convention.narrowed:
            if str(getattr(arrays[slot.number], "dtype", None)).removeprefix("torch.") == slot.wide:
                arrays[slot.number] = as_array(arrays[slot.number], path).astype(
                    self.parameters[slot.number].dtype
                )
        return arrays

    def check(self, arguments: Sequence[object]) -> list[NDArray[Any]]:
        """The arguments as dense arrays of their parameters' types; a scalar has no dimensions."""
        self.check_count(arguments)
        return [self.convert(position, argument) for position, argument in enumerate(arguments)]

    def check_count(self, arguments: Sequence[object]) -> None:
        """Raise unless there is an argument for each parameter."""
        if len(arguments) != (wanted := len(self.parameters)):
            raise Error(
                f"@{self.name} takes {wanted} argument{'s' * (wanted != 1)}, but was given {len(arguments)}",
                cause=f"it is declared as {_shorten(str(self))}",
            )

    def refuse_keywords(self, names: Iterable[str]) -> NoReturn:
        """MLIR's parameters have places, and their names mean nothing."""
        raise Error(
            f"@{self.name} takes no keyword arguments, but was given '{next(iter(names))}'",
            cause=f"it is declared as {_shorten(str(self))}",
            remedy="pass the arguments in that order",
        )

    def convert(self, position: int, argument: object) -> NDArray[Any]:
        """One argument as an aligned, row-major array. It is copied only if it is not one already."""
        wanted = self.parameters[position]
        place = (
            self.convention.inputs[position][1] if self.convention else f"argument {position} of @{self.name}"
        )
        array = as_array(argument, place, wanted.dtype)
        if not wanted.admits(array.shape):
            raise Error(
                f"{place} has the shape {array.shape}",
                cause=f"the parameter is {wanted.text}",
                remedy="pass a single number"
                if not wanted.shape
                else f"pass an array of shape {_show(wanted)}",
            )
        if array.dtype != wanted.dtype:
            raise Error(
                f"{place} has the dtype {array.dtype}",
                cause=f"the parameter is {wanted.text}, and a conversion could change values",
                remedy=f'convert it with .astype("{wanted.dtype}")',
            )
        return array


def choose_function(functions: Mapping[str, FunctionT], name: str | None) -> FunctionT:
    """The function of this name. Without a name: the only function, or else `main`."""
    if name is None and len(functions) == 1:
        return next(iter(functions.values()))
    wanted = "main" if name is None else name
    if wanted in functions:
        return functions[wanted]
    if not functions:
        raise Error("the program has no public function", remedy="define one, as in func.func @main(...)")
    names = ", ".join(functions)
    if name is None:
        raise Error("the program has several functions, and none is @main", remedy=f"name one of: {names}")
    remedy = did_you_mean(name, functions) or f"its public functions are: {names}"
    raise Error(f"the program has no public function named '{name}'", remedy=remedy)


def as_array(value: object, place: str, hint: np.dtype[Any] | None = None) -> NDArray[Any]:
    """`value` as an aligned, row-major array in native byte order.

    Python's numbers and lists have no dtype of their own, so they take `hint` if they fit it.
    """
    # NumPy imports `ma` when it is first named, which takes far longer than a small call.
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise Error(
            f"{place} is a masked array", remedy="choose values for the masked elements with .filled()"
        )
    try:
        is_foreign = not isinstance(value, np.ndarray | DeviceArray) and dlpack.is_tensor(value)
        array = np.asarray(dlpack.from_tensor(value, place) if is_foreign else value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise Error(f"{place} is not an array", cause=str(error)) from None
    kind = _kind(array.dtype)
    if kind is None:
        raise Error(
            f"{place} is not an array of numbers",
            cause=f"it is {_shorten(repr(value))}",
            remedy="pass a NumPy array, or anything that np.asarray turns into one",
        )
    if (
        hint is not None
        and not hasattr(value, "dtype")
        and isinstance(value, int | float | complex | list | tuple)
    ):
        return _from_python(value, kind if array.size else "bool", hint, place)
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    memory_limits.require(array.nbytes, f"a dense copy of {place}")
    with own_faults_reported(f"copying {place}"):
        return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def _from_python(value: object, kind: str, dtype: np.dtype[Any], place: str) -> NDArray[Any]:
    if _KINDS.index(kind) <= _KINDS.index(_kind(dtype) or "bool"):
        try:
            with np.errstate(over="raise"):
                return np.array(value, dtype=dtype, order="C")
        except (OverflowError, FloatingPointError):
            pass
    raise Error(f"{place} does not fit the dtype {dtype}", cause=f"it is {_shorten(repr(value))}")


@functools.cache
def _kind(dtype: np.dtype[Any]) -> str | None:
    # By name, because the types of ml_dtypes, such as bfloat16, have no kind of their own.
    return next((kind for kind in _KINDS if kind in dtype.name and not dtype.names), None)


def _show(wanted: ValueType) -> str:
    return str(wanted.shape).replace("None", "any")


def _shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
