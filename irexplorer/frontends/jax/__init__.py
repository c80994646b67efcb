"""Imports JAX functions, plain or jitted, and those that are lowered or exported already.

JAX writes StableHLO itself, so there is no table of ops here. We ask it for the text, with locations, and
make that our own:

    tracing.py    runs a function on its examples, and has JAX lower it
    staged.py     takes the text of a `Lowered` or an `Exported`
    constants.py  keeps the arrays that a function closes over out of the text
    reading.py    parses the text, and inlines JAX's helpers so that each op has the user's line
"""

from __future__ import annotations

from typing import Any

import jax

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.importing import Request
from irexplorer.frontends.jax import staged, tracing


def import_model(model: Any, request: Request) -> ir.Module:
    if isinstance(model, jax.stages.Compiled):
        raise Error(
            "a function that XLA has compiled no longer has its StableHLO",
            remedy="leave out the call to .compile()",
        )
    if isinstance(model, jax.stages.Traced | jax.stages.Lowered | jax.export.Exported):
        return staged.import_staged(model, request)
    return tracing.import_function(model, request)
