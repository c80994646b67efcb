"""The ATen ops that have a translation.

A translation takes the builder and then the op's own arguments: all the positional ones, with their defaults
filled in, and the keyword-only ones by name. Tensors arrive as values, and symbolic integers as sizes.
It need not mind the dtype of its results, which are converted to those that PyTorch has inferred.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from irexplorer.errors import Error

Translation = Callable[..., Any]
TranslationT = TypeVar("TranslationT", bound=Translation)

_TRANSLATIONS: dict[str, Translation] = {}


class Unsupported(Error):
    """A translation cannot take these arguments. The op joins the list of those that are not supported."""


def translates(names: str) -> Callable[[TranslationT], TranslationT]:
    """Register the translation of some ops. `add` stands for all overloads, and `add.Tensor` for one."""

    def register(translation: TranslationT) -> TranslationT:
        _TRANSLATIONS.update(dict.fromkeys(names.split(), translation))
        return translation

    return register


def find(op: Any) -> Translation | None:
    """The translation of an `OpOverload`. Those outside ATen have their namespace, as in `prims.iota`."""
    name = str(op).removeprefix("aten.")
    return _TRANSLATIONS.get(name) or _TRANSLATIONS.get(name.rpartition(".")[0])
