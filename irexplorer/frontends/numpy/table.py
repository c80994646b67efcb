"""The NumPy functions that can be traced, and what to say about those that cannot."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from irexplorer.errors import Error

Translation = Callable[..., Any]
"""Takes the tracer and then NumPy's own arguments. Gives a value, a traced array, or a sequence of arrays."""

TranslationT = TypeVar("TranslationT", bound=Translation)

TRANSLATIONS: dict[object, Translation] = {}

_KEEP_THE_SHAPE = "a compiled array has a fixed size, so keep the shape: np.where(condition, x, 0)"
_INSTEAD = {
    "nonzero flatnonzero argwhere extract compress unique": _KEEP_THE_SHAPE,
    "cumsum add.accumulate": "for a short last axis of size n, write x @ np.triu(np.ones((n, n), x.dtype))",
    "pad append insert": "join the pieces with np.concatenate",
    "linalg.norm": "write np.sqrt(np.sum(x * x, axis=...))",
    "nansum nanmean nanmax nanmin nan_to_num": "replace the NaNs first: np.where(np.isnan(x), 0, x)",
    "diff": "write x[1:] - x[:-1]",
    "average": "write np.sum(x * weights) / np.sum(weights)",
    "allclose isclose": "write np.abs(x - y) <= tolerance",
    "array_equal": "write np.all(x == y)",
    "copyto fill put putmask place": "assign by index, as in x[...] = y",
}


def translates(*functions: object) -> Callable[[TranslationT], TranslationT]:
    """Register the translation of some NumPy functions. Its parameters must have NumPy's names and order."""

    def register(translation: TranslationT) -> TranslationT:
        TRANSLATIONS.update(dict.fromkeys(functions, translation))
        return translation

    return register


def find(
    function: object, name: str, arguments: Sequence[object], options: Mapping[str, object]
) -> Translation:
    """The translation of a call, provided that it has a parameter for every argument."""
    if function not in TRANSLATIONS:
        raise unsupported(name)
    signature = _signature(TRANSLATIONS[function])
    try:
        signature.bind(None, *arguments, **options)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:])
        raise Error(
            f"{name} cannot be traced with these arguments", cause=str(error), remedy=f"give only: {known}"
        ) from None
    return TRANSLATIONS[function]


def unsupported(name: str) -> Error:
    short = name.partition(".")[2]
    remedy = next((advice for names, advice in _INSTEAD.items() if short in names.split()), None)
    return Error(
        f"{name} cannot be traced",
        remedy=remedy or "call it outside the function, or write it with those that docs/numpy.md lists",
    )


_signature = cache(inspect.signature)
