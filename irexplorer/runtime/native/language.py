"""The types and built-in operations of native functions.

Every value is one signed 64-bit word: a number, a truth value or an address. A `Struct` is an
address whose annotations name the words stored there, so `Buffer(address)` is a cast and
`Buffer(0)` is null. Native functions have assignment, `if`, `while`, `for … in range(…)`,
`break`, `return`, calls, `min`, `max` and `bit_length`. Arithmetic wraps, and `//` and `%` round
towards zero, as in C. A global name is read once, when the function is compiled.
"""

from __future__ import annotations

import ctypes
import inspect
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

WORD = 8

T = TypeVar("T", bound=int)
S = TypeVar("S", bound="Struct")


@dataclass(frozen=True)
class Field:
    """One word of a struct, which lets ordinary Python read and write it too."""

    offset: int

    def __get__(self, address: int, owner: type) -> int:
        return ctypes.c_int64.from_address(address + self.offset).value

    def __set__(self, address: int, value: int) -> None:
        ctypes.c_int64.from_address(address + self.offset).value = value


class Struct(int):
    """The address of a record of words. A subclass adds its fields after those of its base."""

    layout: ClassVar[dict[str, Field]] = {}

    def __init_subclass__(cls) -> None:
        cls.layout = dict(cls.layout)
        for name in inspect.get_annotations(cls):
            cls.layout[name] = Field(WORD * len(cls.layout))
            setattr(cls, name, cls.layout[name])


class Array(int, Generic[T]):
    """The address of a row of words."""

    def __getitem__(self, index: int) -> T:
        word: Any = ctypes.c_int64.from_address(self + WORD * index).value
        return word  # type: ignore[no-any-return]

    def __setitem__(self, index: int, value: T) -> None:
        ctypes.c_int64.from_address(self + WORD * index).value = value


def size_of(struct: type[Struct]) -> int:
    """The bytes that one `struct` takes."""
    return WORD * len(struct.layout)


# The translator turns each function below into instructions, so none has a body. A `place` is a
# field or an array element, and every atomic operation is sequentially consistent.


def stack(struct: type[S]) -> S:
    """An uninitialised `struct` that lives until the function returns."""
    raise NotImplementedError


def atomic_load(place: int) -> int:
    """Read a word that other threads write."""
    raise NotImplementedError


def atomic_store(place: int, value: int) -> None:
    """Write a word that other threads read. They then see all earlier writes too."""
    raise NotImplementedError


def atomic_add(place: int, amount: int) -> int:
    """Add to a word, and return what it held before."""
    raise NotImplementedError


def atomic_exchange(place: int, value: int) -> int:
    """Write a word, and return what it held before."""
    raise NotImplementedError


def compare_exchange(place: int, expected: int, value: int) -> bool:
    """Write a word only if it holds `expected`, and say whether it did."""
    raise NotImplementedError


def store32(address: int, value: int) -> None:
    """Write the low half of a word."""
    raise NotImplementedError


def pause() -> None:
    """Tell the processor that this thread is spinning."""
    raise NotImplementedError
