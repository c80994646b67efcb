"""Remember what programs were compiled from, so that a benchmark can look at their kernels' IR.

Nothing large is kept alive for this: a function or a module counts only while its owner holds it.
"""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable
from typing import Any, Final

_LONGEST_TEXT: Final = 1 << 20
_origins: weakref.WeakKeyDictionary[object, list[Callable[[], object]]] = weakref.WeakKeyDictionary()


def remember(program: object, source: object, schedule: object = None, dynamic: object = None) -> None:
    _origins[program] = [_reference_to(source), _reference_to(schedule), lambda: dynamic]


def origin_of(program: object) -> list[Any]:
    """The source, the schedule and the dynamic axes, which may have changed since. What has gone is None."""
    return [each() for each in _origins[program]] if program in _origins else [None] * 3


def _reference_to(value: object) -> Callable[[], object]:
    if isinstance(value, os.PathLike) or (isinstance(value, str | bytes) and len(value) <= _LONGEST_TEXT):
        return lambda: value
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: None
