"""All that tells one module from another, as far as its compiled form can show it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from irexplorer import ir
from irexplorer.ir.parameter import weights_in
from irexplorer.ir.printer import Printer
from irexplorer.weights import scopes_of


def identity_of(module: ir.Module) -> Iterator[str]:
    """Its text, and then where each op came from: errors at run time give their place.

    Weights count by their keys and types, and scopes only by their order, so other data gives the same code.
    """
    yield _DigestPrinter(scopes_of(weights_in(module))).listing(module).text
    for op in module.walk():
        yield _place(op.location)


class _DigestPrinter(Printer):
    """Hashes a constant where it lies. As text, it would take twice its size in memory."""

    def __init__(self, scopes: Sequence[str]) -> None:
        super().__init__(generic=True)
        self._scope_order = scopes

    def attribute(self, attribute: Any) -> str:
        if isinstance(attribute, ir.Parameter):
            return f"weight<{self._scope_order.index(attribute.scope)}, {attribute.key!r}> : {attribute.type}"
        if not isinstance(attribute, ir.DenseElements):
            return super().attribute(attribute)
        elements = attribute.array if attribute.splat is None else attribute.splat
        digest = hashlib.sha256(elements.reshape(-1).view(np.uint8).data).hexdigest()
        return f"dense<{digest}> : {attribute.type}"


def _place(location: ir.Location) -> str:
    """A span prints only the location that its text declared, if there was one."""
    if isinstance(location, ir.Span):
        return f"{location} in {location.source.name}:{location.line}:{location.column}"
    return str(location)
