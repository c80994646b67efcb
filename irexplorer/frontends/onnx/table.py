"""The ops that can be imported, and what to say about those that cannot."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import onnx

from irexplorer.errors import Error

Translation = Callable[..., Any]
"""Takes the node, then its inputs by position and its attributes by name, in snake case.

An input that is left out is `None`. An attribute that later became an input goes to that input's parameter.
The result is a value, a term or a sequence (a list); several results are a tuple.
"""

TranslationT = TypeVar("TranslationT", bound=Translation)

TRANSLATIONS: dict[str, Translation] = {}

_RANDOM = "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"
_TEXT = "ImageDecoder RegexFullMatch StringConcat StringNormalizer StringSplit TfIdfVectorizer"
_ADVICE = {
    **dict.fromkeys(_RANDOM.split(), "draw the random numbers outside the model, and pass them in"),
    **dict.fromkeys(_TEXT.split(), "prepare text and images outside the model"),
}


def translates(*kinds: str) -> Callable[[TranslationT], TranslationT]:
    def register(translation: TranslationT) -> TranslationT:
        TRANSLATIONS.update(dict.fromkeys(kinds, translation))
        return translation

    return register


def is_supported(kind: str) -> bool:
    """An op of the default domain needs a translation, unless the standard spells it out with other ops."""
    if kind in TRANSLATIONS:
        return True
    schema: Any = onnx.defs.get_schema(kind) if onnx.defs.has(kind) and kind not in _ADVICE else None
    return schema is not None and bool(schema.has_function or schema.has_context_dependent_function)


def advice_on(domain: str, kind: str) -> str:
    if domain == "com.microsoft":
        return "use the model as it was before ONNX Runtime's optimiser rewrote it"
    return _ADVICE.get("" if domain else kind, "export the model with the ops that docs/onnx.md lists")


def translate(kind: str, node: object, inputs: Sequence[object], attributes: Mapping[str, object]) -> Any:
    """Call a translation. It has a parameter for all that it understands, so nothing is ignored unseen."""
    translation = TRANSLATIONS[kind]
    options = {_snake_case(name): value for name, value in attributes.items()}
    try:
        _signature(translation).bind(node, *inputs, **options)
    except TypeError as error:
        raise Error("these inputs and attributes are not supported", cause=str(error)) from None
    return translation(node, *inputs, **options)


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


_signature = cache(inspect.signature)
