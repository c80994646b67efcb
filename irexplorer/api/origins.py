"""Remember what programs were compiled from, so that a benchmark can look at their kernels' IR.

Nothing large is kept alive for this: a function or a module counts only while its owner holds it.
"""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Callable
from typing import Final

_LONGEST_TEXT: Final = 1 << 20
_origins: weakref.WeakKeyDictionary[object, Callable[[], object]] = weakref.WeakKeyDictionary()


def remember(program: object, source: object) -> None:
    if isinstance(source, os.PathLike) or (isinstance(source, str | bytes) and len(source) <= _LONGEST_TEXT):
        _origins[program] = lambda: source
    else:
        with contextlib.suppress(TypeError):  # It takes no weak reference.
            _origins[program] = weakref.ref(source)


def origin_of(program: object) -> object | None:
    """The source, which may have changed since."""
    return _origins[program]() if program in _origins else None
