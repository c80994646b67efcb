"""Reads numbers and `dense<...>` constants, whose type comes after their value."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from irexplorer.ir.attributes import FloatAttr, IntegerAttr, TypedAttr, scalar_attr
from irexplorer.ir.dense import DenseElements, held_as
from irexplorer.ir.scanner import Scanner
from irexplorer.ir.types import ComplexType, FloatType, IndexType, IntegerType, ShapedType, Type, i1

NUMBER = re.compile(
    r"-?0x[0-9a-fA-F]{1,64}|-?[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?|-?[0-9]{1,64}|true\b|false\b"
)


class BadLiteralError(ValueError):
    """A literal does not fit its type. The parser adds the place."""


class Elements(NamedTuple):
    """Nested lists of numbers, flattened. A complex number takes two entries."""

    shape: tuple[int, ...]
    numbers: list[str]


def read_elements(scanner: Scanner) -> Elements:
    numbers: list[str] = []

    def number() -> None:
        numbers.append(scanner.require(NUMBER, "a number")[0])

    def nested() -> tuple[int, ...]:
        start = scanner.position
        if scanner.peek("["):
            rows = scanner.nested(lambda: scanner.enclosed("[]", nested))
            if len(set(rows)) > 1:
                raise scanner.error("the rows of this list differ in length", start)
            return (len(rows), *(rows[0] if rows else ()))
        if scanner.peek("("):
            scanner.enclosed("()", number)
        else:
            number()
        return ()

    return Elements(nested(), numbers)


def scalar_from_text(text: str, type_: Type) -> IntegerAttr | FloatAttr:
    if text in ("true", "false"):
        if type_ is not i1:
            raise BadLiteralError(f"'{text}' is an i1, not a value of type {type_}")
        return IntegerAttr(int(text == "true"), i1)
    if isinstance(type_, FloatType):
        if "x" not in text:
            return scalar_attr(float(text), type_)
        if 0 <= int(text, 16) < 1 << type_.width:
            return FloatAttr(int(text, 16), type_)
    elif isinstance(type_, IntegerType | IndexType) and "." not in text:
        value = int(text, 16 if "x" in text else 10)
        lowest = 0 if str(type_).startswith("u") else -(1 << (type_.width - 1))
        if lowest <= value < 1 << type_.width:
            return scalar_attr(value, type_)
    raise BadLiteralError(f"{text} is not a value of type {type_}")


def complex_from_text(real: str, imaginary: str, part: FloatType) -> TypedAttr:
    pair = np.array([scalar_from_text(text, part).array for text in (real, imaginary)])
    return scalar_attr(pair.view(ComplexType(part).dtype)[0], ComplexType(part))


def dense_from_elements(elements: Elements, type_: ShapedType) -> DenseElements:
    if elements.shape not in ((), type_.shape) and (elements.numbers or type_.size):
        raise BadLiteralError(f"the list has shape {list(elements.shape)}, but its type is {type_}")
    element = type_.element
    part, parts = (element.part, 2) if isinstance(element, ComplexType) else (element, 1)
    if len(elements.numbers) != parts * math.prod(elements.shape):
        raise BadLiteralError(f"these are not values of type {element}")
    scalars = {text: scalar_from_text(text, part) for text in set(elements.numbers)}
    known = {
        text: each.value if isinstance(each, IntegerAttr) else each.array for text, each in scalars.items()
    }
    values = np.array([known[text] for text in elements.numbers], held_as(part))
    return DenseElements(type_, values.view(held_as(element)))


def bytes_from_hex(text: str, digits: slice) -> bytes:
    try:
        return bytes.fromhex(text[digits])
    except ValueError:
        if text.find("...", digits.start, digits.stop) >= 0:
            raise BadLiteralError("this constant was shortened with '...'; copy it again in full") from None
        raise BadLiteralError("this string is not a whole number of hexadecimal bytes") from None


def dense_from_bytes(data: bytes | memoryview, type_: ShapedType) -> DenseElements:
    """Little-endian elements, or one for a splat. Booleans may be packed eight to a byte."""
    element = type_.element
    values: np.ndarray[Any, Any] = np.frombuffer(data, np.uint8)
    if element is i1 and len(data) != type_.size and len(data) == -(-type_.size // 8):
        return DenseElements(type_, np.unpackbits(values, count=type_.size, bitorder="little"))
    if len(data) not in (element.bytes, element.bytes * type_.size):
        raise BadLiteralError(
            f"a {type_} takes {element.bytes * type_.size} bytes, but there are {len(data)}"
        )
    return DenseElements(type_, values if element is i1 else values.view(element.dtype))
