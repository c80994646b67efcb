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

FIXED_SIZES = "the size of the result would depend on the data, and that of a compiled array does not"

_SIZED_BY_DATA = {
    "nonzero flatnonzero argwhere trim_zeros": "keep the shape, as in np.where(condition, x, 0)",
    "unique unique_all unique_counts unique_inverse unique_values": (
        "sort, and mark where each run starts: s = np.sort(x); s[1:] != s[:-1]. To count, use np.bincount"
    ),
    "intersect1d setdiff1d setxor1d union1d": "keep the shape, and mark the elements with np.isin(x, y)",
}
_INSTEAD = {
    "place": "write np.copyto(x, y, where=mask)",
    "flat": "write x.ravel()",
    "resize": "write x = np.resize(x, shape)",
    "linalg.lstsq linalg.pinv": "at full rank, q, r = np.linalg.qr(a); np.linalg.solve(r, q.T @ b)",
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
    def advice(table: Mapping[str, str]) -> str | None:
        return next((text for names, text in table.items() if name.partition(".")[2] in names.split()), None)

    if remedy := advice(_SIZED_BY_DATA):
        return Error(f"{name} cannot be traced", cause=FIXED_SIZES, remedy=remedy)
    otherwise = "call it outside the function, or write it with those that docs/numpy.md lists"
    return Error(f"{name} cannot be traced", remedy=advice(_INSTEAD) or otherwise)


_signature = cache(inspect.signature)
