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

FIXED_SIZES = "the shape of the result is worked out while the function is traced, before there are elements"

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


def essentials(
    function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any], Any]:
    """A call without the arguments that change nothing, and its `out`, which no translation deals with."""
    try:
        call = _signature(function).bind(*arguments, **options)
    except (TypeError, ValueError):  # Before NumPy 2.4, its functions in C have no signatures.
        return arguments, {key: each for key, each in options.items() if key != "out"}, options.get("out")
    for name, value in list(call.arguments.items()):
        is_layout = name in ("subok", "device") or (name == "order" and function.__name__.endswith("_like"))
        is_unknown = function in TRANSLATIONS and name not in _signature(TRANSLATIONS[function]).parameters
        if is_layout or (is_unknown and value is call.signature.parameters[name].default):
            del call.arguments[name]
    out = call.arguments.pop("out", None)
    return call.args, call.kwargs, out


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
    advice = next((text for names, text in _INSTEAD.items() if name.partition(".")[2] in names.split()), None)
    otherwise = "call it outside the function, or write it with those that docs/numpy.md lists"
    return Error(f"{name} cannot be traced", remedy=advice or otherwise)


_signature = cache(inspect.signature)
