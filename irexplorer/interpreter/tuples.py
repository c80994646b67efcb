"""A tuple, or a token, is held as a Python tuple. Outside the interpreter only its tensors are seen."""

from collections.abc import Iterable
from typing import Any

from irexplorer.ir import Type
from irexplorer.ir.types import TupleType


def nested(types: Iterable[Type], values: Iterable[Any]) -> list[Any]:
    """One value for each type, from the values of their leaves."""
    rest = iter(values)
    return [
        tuple(nested(each.members, rest)) if isinstance(each, TupleType) else next(rest) for each in types
    ]


def flattened(values: Iterable[Any]) -> list[Any]:
    return [leaf for value in values for leaf in (flattened(value) if isinstance(value, tuple) else [value])]
