"""The array that a traced function computes with, and the tracer that records what is done to it.

IR values never change, but arrays do: a write points the array at a new value. NumPy's views must see that
write too. A slice always is a view, so it writes through to its parent and is cut afresh when that changes.
Whether a reshape is one depends on strides, which we do not have; so once such an array, or the one that it
came from, is written to, the other may no longer be read.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irexplorer.dialects.stablehlo import Direction
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, Shape, Size
from irexplorer.frontends.locations import Locator
from irexplorer.frontends.numpy import indexing, table
from irexplorer.frontends.numpy.dynamic import SizeArithmetic
from irexplorer.frontends.numpy.methods import Methods
from irexplorer.frontends.sizes import Symbolic
from irexplorer.ir import Value


class Tracer(FunctionBuilder):
    """A builder that also knows NumPy's arrays and numbers, and where in the user's Python it stands."""

    def __init__(self) -> None:
        super().__init__()
        self.locator = Locator(["numpy"])
        self.is_open = True
        self._is_recording = False

    def given(self, name: str, shape: Shape, dtype: np.dtype[Any], weak: bool) -> TracedArray:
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
            if type(result) is TracedArray:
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

    def number(self, size: Size) -> Any:
        """A size, for Python and NumPy to compute with."""
        return TracedSize(self, size) if isinstance(size, Symbolic) else size

    def size(self, number: Any) -> Size:
        """The reverse of `number`. Any other traced number is refused."""
        if isinstance(number, TracedSize):
            return self.simplified([number.known])[0]
        return number if isinstance(number, Symbolic) else operator.index(number)

    def sizes(self, shape: Any) -> Shape:
        """A shape as NumPy takes it, which may be one bare number."""
        return tuple(map(self.size, shape if np.iterable(shape) else [shape]))

    def places(self, count: Any) -> Any:
        """`np.arange(count)`, traced."""
        return self.array(self.iota([self.size(count)], 0))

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


class TracedArray(Methods):
    """Stands for an array while a function is traced. It has a shape and a dtype, but no elements."""

    is_part = False
    """Whether it is the real or the imaginary part of a complex array."""

    def __init__(self, tracer: Tracer, value: Value, memory: _Memory | None = None) -> None:
        self.tracer, self._value = tracer, value
        self.dtype: np.dtype[Any] = value.type.element.dtype
        self.memory = memory or _Memory()
        self._writes_seen = self.memory.writes
        self._slice_of: tuple[TracedArray, indexing.Selection] | None = None
        self._key: object = None

    def __setattr__(self, name: str, value: object) -> None:
        if name == "shape" or name == "dtype" in vars(self):
            raise Error(f"the {name} of a traced array cannot be set", remedy="use .reshape or .astype")
        super().__setattr__(name, value)

    @property
    def sizes(self) -> Shape:
        """The shape, as the builder knows it."""
        return self.tracer.shape(self._value)

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(map(self.tracer.number, self.sizes))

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
        return not self.sizes and self._slice_of is None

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
        arguments, options, out = table.essentials(function, arguments, options)
        result = self._call(function, name, arguments, options)
        if out is None:
            return result
        if np.ndim(out) != result.ndim:
            raise Error(f"a result of shape {result.shape} cannot be stored in an array of {np.shape(out)}")
        np.copyto(out, result)
        return out

    def _call(self, function: object, name: str, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
        translation = table.find(function, name, arguments, options)
        return self.tracer.record(lambda: translation(self.tracer, *arguments, **options))

    # Indexing.

    def __getitem__(self, key: object) -> Any:
        def read() -> TracedArray:
            selection = self.selection(key)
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

    def selection(self, key: object) -> indexing.Selection:
        return indexing.Selection(self.tracer, self.sizes, self._lowered(key))

    def _lowered(self, key: object) -> tuple[object, ...]:
        def lowered(part: object) -> object:
            if isinstance(part, slice):
                ends = (part.start, part.stop, part.step)
                return slice(*(None if each is None else self.tracer.size(each) for each in ends))
            if isinstance(part, TracedSize):
                return self.tracer.size(part)
            return self.tracer.value(part) if holds_traced(part) else part

        return tuple(map(lowered, key if isinstance(key, tuple) else (key,)))

    def __len__(self) -> int:
        return operator.index(self.shape[0]) if self.ndim else len(stand_in(self))

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))


class TracedSize(SizeArithmetic, TracedArray):
    """Stands for the size of a dynamic axis. It costs no op until it is used as a number."""

    weak = True

    def __init__(self, tracer: Tracer, known: Size) -> None:
        self.tracer, self.known, self.dtype = tracer, known, np.dtype(np.int64)
        self.memory, self._slice_of = _Memory(), None

    sizes = property(lambda self: ())
    value = property(lambda self: self.tracer.size_value(self.known))


def holds_traced(x: object) -> bool:
    return any(map(holds_traced, x)) if isinstance(x, list | tuple) else isinstance(x, TracedArray)


def stand_in(x: Any) -> Any:
    """Something with the shape, dtype and weakness of `x`, and no memory, to ask NumPy what it would do.

    A dynamic axis gets a size that is neither empty nor 1.
    """
    if isinstance(x, list | tuple) and holds_traced(x):
        return [stand_in(each) for each in x]
    if not isinstance(x, TracedArray):
        return x
    zero: NDArray[Any] = np.zeros((), x.dtype)
    return zero.item() if x.weak else np.broadcast_to(zero, [n if isinstance(n, int) else 2 for n in x.sizes])


def miniature(a: Any) -> Any:
    """Ones, at most one along each axis, so that NumPy can check a call and tell its dtype at no cost."""
    return np.ones([int(size != 0) for size in a.sizes], a.dtype)


def fixed(x: Any, what: str) -> Any:
    """An argument on which the shape of the result depends."""
    if holds_traced(x):
        raise Error(
            f"{what} cannot be traced", cause=table.FIXED_SIZES, remedy="fix them outside the function"
        )
    return x


def _escaped() -> Error:
    return Error(
        "a traced array is used outside the function that it was traced in",
        remedy="return it, or pass it as an argument, in place of keeping it in a variable",
    )
