"""Attributes: the immutable, compile-time data that ops carry.

Where Python has a fitting value, that value is the attribute: `bool`, `int` (an i64), `str`,
`tuple` (an array) and any `Type`. The classes here cover the rest.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, Self, overload

import numpy as np

from irexplorer.ir.records import record
from irexplorer.ir.strings import bare_or_quoted, quote
from irexplorer.ir.types import ComplexType, FloatType, IndexType, IntegerType, ScalarType, Type, i1, i64

if TYPE_CHECKING:
    from irexplorer.ir.attribute_parser import AttributeParser

Show = Callable[[Any], str]
"""Gives the text of a nested attribute; the printer's version abbreviates and elides."""


class Attribute:
    """The base of our attribute classes. A subclass is a `@record`, or any frozen dataclass."""

    spelling: ClassVar[str]
    """`#dialect.name`, for an attribute that a dialect declared."""

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        """Read what follows the name of a dialect's attribute."""
        return cls()

    @classmethod
    def coerce(cls, value: Any) -> Any:
        """Turn another spelling of this attribute into it; anything else is returned as it is."""
        return value

    @property
    def alias(self) -> str | None:
        """A short name under which the printer defines this attribute once, at the top."""
        return None

    def format(self, show: Show) -> str:
        return self.spelling

    def __str__(self) -> str:
        return format_attribute(self)


@record
class Unit(Attribute):
    """An attribute whose presence is all that it says."""

    spelling = "unit"


UNIT = Unit()


class TypedAttr(Attribute):
    """A value that a constant op can hold."""

    type: Any

    @classmethod
    def coerce(cls, value: Any) -> Any:
        if isinstance(value, int):
            return IntegerAttr(int(value), i1 if isinstance(value, bool) else i64)
        return value

    @property
    def array(self) -> np.ndarray[Any, Any]:
        """The value as NumPy holds it."""
        raise NotImplementedError


@record
class IntegerAttr(TypedAttr):
    value: int
    type: IntegerType | IndexType

    @property
    def array(self) -> np.ndarray[Any, Any]:
        return np.array(self.value, self.type.dtype)

    def format(self, show: Show) -> str:
        return show(bool(self.value)) if self.type is i1 else f"{self.value} : {self.type}"


@record
class FloatAttr(TypedAttr):
    """A float, kept as its bits so that -0.0 is not 0.0 and a NaN equals itself."""

    bits: int
    type: FloatType

    @property
    def array(self) -> np.ndarray[Any, Any]:
        return np.array(self.bits, f"u{self.type.bytes}").view(self.type.dtype)

    @property
    def value(self) -> float:
        return float(self.array)

    def format(self, show: Show) -> str:
        return f"{format_scalar(self.array, self.type)} : {self.type}"


@record
class ComplexAttr(TypedAttr):
    """`#complex.number<:f32 1.0, 2.0>`."""

    real: FloatAttr
    imaginary: FloatAttr

    @property
    def type(self) -> ComplexType:
        return ComplexType(self.real.type)

    @property
    def array(self) -> np.ndarray[Any, Any]:
        return np.array([self.real.array, self.imaginary.array]).view(self.type.dtype).reshape(())

    def format(self, show: Show) -> str:
        parts = ", ".join(format_scalar(part.array, part.type) for part in (self.real, self.imaginary))
        return f"#complex.number<:{self.real.type} {parts}> : {self.type}"


@overload
def scalar_attr(value: Any, type_: IntegerType | IndexType | FloatType) -> IntegerAttr | FloatAttr: ...
@overload
def scalar_attr(value: Any, type_: ScalarType) -> IntegerAttr | FloatAttr | ComplexAttr: ...
def scalar_attr(value: Any, type_: ScalarType) -> IntegerAttr | FloatAttr | ComplexAttr:
    """A number as an attribute of the given type, rounded or wrapped around to fit it."""
    if isinstance(type_, FloatType):
        with np.errstate(all="ignore"):
            return FloatAttr(int(np.array(value, type_.dtype).view(f"u{type_.bytes}")), type_)
    if isinstance(type_, ComplexType):
        parts: Any = (scalar_attr(part, type_.part) for part in (np.real(value), np.imag(value)))
        return ComplexAttr(*parts)
    assert isinstance(type_, IntegerType | IndexType)
    return IntegerAttr(wrap_integer(int(value), type_), type_)


def wrap_integer(value: int, type_: IntegerType | IndexType) -> int:
    """The integer that has `value`'s low bits, in the range in which we hold the type."""
    unsigned = type_ is i1 or (isinstance(type_, IntegerType) and type_.sign == "u")
    lowest = 0 if unsigned else -(1 << (type_.width - 1))
    return (value - lowest) % (1 << type_.width) + lowest


@record
class DenseArray(Attribute):
    """A flat list of scalars, such as `array<i64: 1, 2>`."""

    element: ScalarType
    values: tuple[Any, ...]

    def format(self, show: Show) -> str:
        values = ", ".join(format_scalar(value, self.element) for value in self.values)
        return f"array<{self.element}: {values}>" if values else f"array<{self.element}>"


@record
class SymbolRef(Attribute):
    """The name of a function, global or other symbol; `@outer::@inner` looks inside a symbol table."""

    path: tuple[str, ...]

    @staticmethod
    def to(*path: str) -> SymbolRef:
        return SymbolRef(path)

    @property
    def root(self) -> str:
        return self.path[0]

    @property
    def leaf(self) -> str:
        return self.path[-1]

    def format(self, show: Show) -> str:
        return "::".join(f"@{bare_or_quoted(name)}" for name in self.path)


class Dictionary(Attribute, Mapping[str, Any]):
    """An immutable mapping from names to attributes."""

    def __init__(self, entries: Mapping[str, Any] | Iterable[tuple[str, Any]] = ()) -> None:
        self._entries = dict(entries)

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        return f"Dictionary({self._entries})"

    def format(self, show: Show) -> str:
        entries = (
            bare_or_quoted(name) + ("" if isinstance(value, Unit) else f" = {show(value)}")
            for name, value in self._entries.items()
        )
        return f"{{{', '.join(entries)}}}"


@record
class OpaqueAttr(Attribute):
    """An attribute that we can read and print but know nothing about."""

    text: str

    def format(self, show: Show) -> str:
        return self.text


class Keyword(StrEnum):
    """One of a few words, such as a comparison's predicate. An op's own syntax prints it bare."""

    @classmethod
    def coerce(cls, value: Any) -> Any:
        """Accept the word itself, its number, or a dialect's wrapper such as `#stablehlo<precision HIGH>`."""
        members = list(cls)
        if isinstance(value, OpaqueAttr):
            value = re.findall(r"\w+", value.text)[-1]
        elif isinstance(value, IntegerAttr):
            value = value.value
        if isinstance(value, int) and 0 <= value < len(members):
            return members[value]
        return cls(value) if value in members else value

    def format_generic(self) -> str:
        """The spelling inside an attribute dictionary."""
        return quote(self.value)


def format_attribute(attribute: Any, show: Show | None = None) -> str:
    """The text of any attribute, with `show` giving that of the attributes inside it."""
    show = show or format_attribute
    match attribute:
        case Attribute():
            return attribute.format(show)
        case bool():
            return "true" if attribute else "false"
        case int():
            return f"{attribute} : i64"
        case Keyword():
            return attribute.format_generic()
        case str():
            return quote(attribute)
        case tuple():
            return f"[{', '.join(str(item) if type(item) is int else show(item) for item in attribute)}]"
        case Type():
            return str(attribute)
    raise TypeError(f"{attribute!r} is not an attribute")


def format_scalar(value: Any, type_: ScalarType) -> str:
    """A literal that reads back as exactly the same bits."""
    if type_ is i1:
        return "true" if value else "false"
    if not isinstance(type_, FloatType):
        return str(int(value))
    number: Any = np.asarray(value, type_.dtype)
    if not np.isfinite(number):
        return f"0x{int(number.view(f'u{type_.bytes}')):0{type_.bytes * 2}X}"
    text = f"{float(number):.6e}"
    with np.errstate(over="ignore"):
        exact = np.asarray(float(text), type_.dtype) == number
    return text if exact else np.format_float_scientific(number[()], trim="0")
