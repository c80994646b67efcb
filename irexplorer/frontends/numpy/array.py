"""The array that a traced function computes with, and the tracer that records what is done to it.

IR values never change, but arrays do: a write points the array at a new value. NumPy's views must see that
write too. A slice always is a view, so it writes through to its parent and is cut afresh when that changes.
Whether a reshape is one depends on strides, which we do not have; so once such an array, or the one that it
came from, is written to, the other may no longer be read.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irexplorer.dialects.stablehlo import Direction
from irexplorer.errors import Error, did_you_mean
from irexplorer.frontends.builder import FunctionBuilder, Shape
from irexplorer.frontends.locations import Locator
from irexplorer.frontends.numpy import indexing, table
from irexplorer.frontends.numpy.operators import Operators
from irexplorer.ir import Value

_NO_ELEMENTS = "the function runs once, while it is compiled, and its arrays have no elements yet"
# The methods that take the same arguments as the function of the same name.
_METHODS = """all any argmax argmin clip diagonal dot max mean min prod ravel repeat round squeeze std sum
    swapaxes take trace var"""


class Tracer(FunctionBuilder):
    """A builder that also knows NumPy's arrays and numbers, and where in the user's Python it stands."""

    def __init__(self) -> None:
        super().__init__()
        self.locator = Locator(["numpy"])
        self.is_open = True
        self._is_recording = False

    def parameter(self, name: str, shape: Shape, dtype: np.dtype[Any], weak: bool) -> TracedArray:
        array = TracedArray(self, self.argument(name, shape, dtype), _Memory(argument=name))
        array.weak = weak
        return array

    def record(self, operation: Callable[[], Any]) -> Any:
        """Carry out a user's operation. Its ops get its place, and its result the variable's name."""
        if not self.is_open:
            raise _escaped()
        if self._is_recording:  # One translation is using another.
            return self._wrapped(operation())
        self.location, variable = self.locator.running()
        self._is_recording = True
        try:
            result = self._wrapped(operation())
            if isinstance(result, TracedArray):
                result.value.name = result.value.name or variable
            return result
        finally:
            self._is_recording = False

    def _wrapped(self, result: object) -> object:
        return TracedArray(self, result) if isinstance(result, Value) else result

    def array(self, x: object, dtype: DTypeLike | None = None) -> Any:
        """Anything that NumPy takes for an array, as a traced one with memory of its own."""
        return TracedArray(self, self.value(x, dtype))

    def view(self, of: object, value: Value) -> TracedArray:
        """An array that NumPy might have made without copying `of`."""
        return TracedArray(self, value, of.memory if isinstance(of, TracedArray) else None)

    def value(self, x: object, dtype: DTypeLike | None = None) -> Value:
        """Anything that NumPy takes for an array, as a value."""
        if isinstance(x, list | tuple) and holds_traced(x):
            x = np.stack([self.array(each) for each in x])
        if isinstance(x, TracedArray):
            if x.tracer is not self:
                raise _escaped()
            if x.weak and dtype is not None:
                self._require_fit(x, np.dtype(dtype))
            x = x.value
        if isinstance(x, Value):
            return x if dtype is None else self.convert(x, dtype)
        if isinstance(x, np.ma.MaskedArray | np.matrix):
            raise Error(f"a {type(x).__name__} cannot be traced", remedy="use a plain array")
        value = self.constant(np.array(x, dtype, order="C"))  # A copy, as the user may change theirs.
        if isinstance(x, np.ndarray):
            value.name = value.name or self.locator.variable_holding(x)
        return value

    def _require_fit(self, number: TracedArray, dtype: np.dtype[Any]) -> None:
        """NumPy refuses a Python integer that its new dtype cannot hold."""
        if number.dtype.kind == "i" and dtype.kind in "iu" and dtype != number.dtype:
            limits = np.iinfo(dtype)
            nearest = np.clip(self.array(number), limits.min, limits.max)
            fits = self.compare(Direction.EQ, nearest.value, number.value)
            self.require(fits, f"a Python integer is out of bounds for {dtype}")


ACTIVE_TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)
"""The tracer of the function that this thread is running, for what no traced argument leads to."""


@dataclass
class _Memory:
    """What an array shares with its views."""

    argument: str | None = None
    writes: int = 0


def _refusal(what: str, remedy: str) -> Callable[..., NoReturn]:
    def refuse(self: object, *arguments: object, **options: object) -> NoReturn:
        raise Error(f"a traced array cannot {what}", cause=_NO_ELEMENTS, remedy=remedy)

    return refuse


class TracedArray(Operators):
    """Stands for an array while a function is traced. It has a shape and a dtype, but no elements."""

    is_part = False
    """Whether it is the real or the imaginary part of a complex array."""

    def __init__(self, tracer: Tracer, value: Value, memory: _Memory | None = None) -> None:
        self.tracer, self._value = tracer, value
        self.shape: Shape = value.type.shape
        self.dtype: np.dtype[Any] = value.type.element.dtype
        self.memory = memory or _Memory()
        self._writes_seen = self.memory.writes
        self._slice_of: tuple[TracedArray, indexing.Selection] | None = None
        self._key: object = None

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("shape", "dtype") and name in vars(self):
            raise Error(f"the {name} of a traced array cannot be set", remedy="use .reshape or .astype")
        super().__setattr__(name, value)

    @property
    def value(self) -> Value:
        """What the array holds now."""
        if self._writes_seen != self.memory.writes:
            if self._slice_of is None:
                raise Error(
                    "this array may share its memory with one that has since been written to",
                    remedy="call .copy() where one was made from the other, by reshape, .T or the like",
                )
            parent, selection = self._slice_of
            self._value, self._writes_seen = selection.read(parent.value), self.memory.writes
        return self._value

    @property
    def is_scalar(self) -> bool:
        """Whether NumPy would have a scalar here, which cannot be changed, and not an array."""
        return not self.shape and self._slice_of is None

    def write(self, value: Value) -> None:
        """Replace all the elements."""
        if name := self.memory.argument:
            raise Error(
                f"the argument '{name}' cannot be changed in place",
                cause="a compiled function never modifies its arguments",
                remedy=f"write {name} = {name}.copy() first, and return it",
            )
        if self.is_part:
            raise Error(
                "a part of a complex array cannot be changed in place",
                remedy="make a new array, as in z = x + 1j * z.imag",
            )
        if self._slice_of:
            parent, selection = self._slice_of
            parent.write(selection.write(parent.value, value))
        else:
            self.memory.writes += 1
        self._value, self._writes_seen = value, self.memory.writes

    # NumPy's protocols.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self._call(np.ufunc, "a ufunc", (ufunc, method, inputs, options), {})

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any],
        options: Mapping[str, Any],
    ) -> Any:
        if not holds_traced([*arguments, *options.values()]):  # As in `np.zeros(3, like=x)`.
            return self.tracer.record(lambda: self.tracer.value(function(*arguments, **options)))
        name = f"{function.__module__}.{function.__name__}".replace("numpy", "np", 1)
        return self._call(function, name, arguments, options)

    def _call(self, function: object, name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        translation = table.find(function, name, arguments, options)
        return self.tracer.record(lambda: translation(self.tracer, *arguments, **options))

    # Indexing.

    def __getitem__(self, key: object) -> Any:
        def read() -> TracedArray:
            selection = indexing.Selection(self.tracer, self.shape, self._lowered(key))
            part = TracedArray(
                self.tracer, selection.read(self.value), self.memory if selection.is_view else None
            )
            part._slice_of = (self, selection) if selection.is_view else None
            part._key = key
            return part

        return self.tracer.record(read)

    def __setitem__(self, key: object, update: object) -> None:
        if isinstance(update, TracedArray) and update._is_slice(self, key):
            return  # The last step of `x[i] += y`, which has already been written through.

        def write() -> None:
            new = self.tracer.value(update, self.dtype)
            self.write(indexing.assign(self.tracer, self.value, self._lowered(key), new))

        self.tracer.record(write)

    def _is_slice(self, parent: TracedArray, key: object) -> bool:
        return self._slice_of is not None and self._slice_of[0] is parent and self._key is key

    def _lowered(self, key: object) -> tuple[object, ...]:
        parts = key if isinstance(key, tuple) else (key,)
        return tuple(self.tracer.value(part) if holds_traced(part) else part for part in parts)

    def __len__(self) -> int:
        return len(stand_in(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    # The rest of `ndarray`.

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    real = property(np.real)
    imag = property(np.imag)
    T = property(np.transpose)
    mT = property(np.matrix_transpose)  # noqa: N815

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Any:
        return self._call(np.astype, "ndarray.astype", (self, dtype), {"copy": copy})

    def conj(self) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def copy(self, order: str = "C") -> Any:
        return self._call(np.copy, "ndarray.copy", (self,), {})

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __copy__(self, memo: object = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS.split():
            return functools.partial(getattr(np, name), self)
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(np.ndarray, name):
            refusal = table.unsupported(f"ndarray.{name}")
            raise _NoSuchAttribute(refusal.message, remedy=refusal.remedy)
        raise _NoSuchAttribute(
            f"an array has no attribute '{name}'", remedy=did_you_mean(name, dir(np.ndarray))
        )

    def __repr__(self) -> str:
        return f"<traced {self.dtype} array of shape {self.shape}>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    __bool__ = _refusal(
        "decide an `if`, `while`, `and`, `or`, `min` or `max`",
        "write np.where(condition, a, b), a & b, a | b, np.minimum(a, b) or np.maximum(a, b)",
    )
    __array__ = _refusal(
        "become an ordinary NumPy array",
        "for np.array(x) write x.copy(), x.astype(...) or np.stack([...]); "
        "to index or fill another array, make that with like=x, as in np.asarray(table, like=x)[x]",
    )
    __float__ = __int__ = __complex__ = __round__ = item = tolist = _refusal(
        "become a Python number",
        "use np.exp and the like in place of math.exp, and x.astype(...) in place of float(x); "
        "to store it in another array, make that with like=x, as in np.zeros(3, like=x)",
    )
    __index__ = _refusal(
        "be a size, an axis, or a bound of a slice or a range",
        "fix the number outside the function, as in functools.partial(f, n=3); "
        "for x[i : i + 3] write x[i + np.arange(3)]",
    )


class _NoSuchAttribute(Error, AttributeError):
    """Lets `hasattr` work."""


def holds_traced(x: object) -> bool:
    return any(map(holds_traced, x)) if isinstance(x, list | tuple) else isinstance(x, TracedArray)


def stand_in(x: Any) -> Any:
    """Something with the shape, dtype and weakness of `x`, and no memory, to ask NumPy what it would do."""
    if isinstance(x, list | tuple) and holds_traced(x):
        return [stand_in(each) for each in x]
    if not isinstance(x, TracedArray):
        return x
    zero: NDArray[Any] = np.zeros((), x.dtype)
    return zero.item() if x.weak else np.broadcast_to(zero, x.shape)


def _escaped() -> Error:
    return Error(
        "a traced array is used outside the function that it was traced in",
        remedy="return it, or pass it as an argument, in place of keeping it in a variable",
    )
