"""Arguments that were no arrays when a model was traced. The program holds only for those very values."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")

_traced: dict[str, list[object]] = defaultdict(list)
"""The objects that this process has traced with, by how they print. Unequal ones may print alike."""


@dataclass(frozen=True)
class Fixed:
    """A value that text can hold: None, a boolean, a number or a string."""

    value: Any

    def __str__(self) -> str:
        return repr(self.value)

    def matches(self, given: object) -> bool:
        """By their text, in which -0.0 is not 0.0."""
        return type(given) is type(self.value) and repr(given) == repr(self.value)


@dataclass(frozen=True)
class FixedObject:
    """Any other value, such as a function. Nothing is pickled, so another process has only its text."""

    text: str
    ordinal: int
    """Its place among the objects with that text."""

    def __str__(self) -> str:
        return self.text

    @property
    def value(self) -> object:
        alike = _traced.get(self.text, [])
        return alike[self.ordinal] if self.ordinal < len(alike) else self

    def matches(self, given: object) -> bool:
        traced = self.value
        return given is self or (_text(given) == self.text and (traced is self or _are_equal(traced, given)))


def fixed(value: object) -> Fixed | FixedObject:
    if is_literal(value):
        return Fixed(value)
    text = _text(value)
    alike = _traced[text]
    ordinal = next((place for place, each in enumerate(alike) if _are_equal(each, value)), len(alike))
    if ordinal == len(alike):
        alike.append(value)
    return FixedObject(text, ordinal)


def is_literal(value: Any) -> bool:
    """Whether Python reads the value back from its `repr`."""
    kind = type(value)
    return value is None or kind in (bool, int, str, bytes) or (kind is float and math.isfinite(value))


def _text(value: object) -> str:
    """Addresses differ from run to run, and would make every compilation miss the cache."""
    return _ADDRESS.sub("", repr(value)) + _settings(value)


def _settings(value: object) -> str:
    """Python's own `repr` hides an object's attributes, so a change to one would go unseen."""
    if type(value).__repr__ is not object.__repr__:
        return ""
    attributes = getattr(value, "__dict__", {}).items()
    return "".join(f" {name}={each!r}" for name, each in attributes if name[:1] != "_" and is_literal(each))


def _are_equal(first: object, second: object) -> bool:
    try:
        return first is second or bool(first == second) or (first != first and second != second)
    except (TypeError, ValueError, RuntimeError):  # Such as an array's, whose comparison has no one answer.
        return False
