"""What stops JAX from tracing a function, said in one error at the user's line."""

from __future__ import annotations

from typing import Final

from irexplorer import ir
from irexplorer.errors import Error

_MOST_DETAILS: Final = 8
"""Lines. JAX says after its first which part of a carry or of a branch is at fault."""

_LATER: Final = "the function runs once, on arrays whose elements are not known until the program is called"
_FIX_IT: Final = "or fix the value with functools.partial, or with static_argnums of jax.jit"
_AS_NUMBER: Final = (
    "a traced value is used where Python needs a number",
    _LATER,
    f"compute with jax.numpy, and loop with jax.lax.fori_loop or jax.lax.scan; {_FIX_IT}",
)
_KNOWN: Final = {
    "TracerBoolConversionError": (
        "control flow depends on a traced value",
        _LATER,
        f"use jnp.where, jax.lax.cond or jax.lax.while_loop; {_FIX_IT}",
    ),
    "TracerIntegerConversionError": _AS_NUMBER,
    "ConcretizationTypeError": _AS_NUMBER,
    "TracerArrayConversionError": (
        "a traced JAX array is given to NumPy",
        _LATER,
        "use jax.numpy here, and index a NumPy array as jnp.asarray(table)[i]",
    ),
    "NonConcreteBooleanIndexError": (
        "the size of this result depends on the elements of a traced mask",
        _LATER,
        "keep the shape with jnp.where(mask, x, 0)",
    ),
    "InconclusiveDimensionOperation": (
        "this depends on the value of a dynamic size",
        None,
        "use jax.core.max_dim or min_dim in place of a comparison, or leave that axis out of dynamic=",
    ),
}


def explained(error: Exception, at: ir.Location) -> ir.Diagnostic:
    if isinstance(error, Error):
        at = error.location if isinstance(error, ir.Diagnostic) else at
        return ir.Diagnostic(at, error.message, cause=error.cause, remedy=error.remedy)
    # The rest of JAX's message traces the value back through its own frames.
    kind, summary = type(error).__name__, str(error).strip().partition("\n")[0]
    if kind in _KNOWN:
        message, cause, remedy = _KNOWN[kind]
        return ir.Diagnostic(at, message, cause=cause or summary, remedy=remedy)
    if "Tracer" in summary and summary.startswith(("Shapes must be", "Non-hashable static")):
        message, cause, _ = _AS_NUMBER
        return ir.Diagnostic(at, message, cause=cause, remedy=f"take sizes from an array's shape; {_FIX_IT}")
    details = [line.strip() for line in str(error).strip().splitlines()[1:] if line.strip()]
    return ir.Diagnostic(at, f"{kind}: {summary}", cause="\n          ".join(details[:_MOST_DETAILS]) or None)
