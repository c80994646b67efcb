"""`ix.transfer` inside a JAX function.

It leaves a barrier, in a scope that names the device. To JAX that changes no value, so the function still
runs, differentiates and exports there. `reading.py` finds the scope in the barrier's location.
"""

from __future__ import annotations

import re
from typing import Any

import jax

from irexplorer.frontends.jax.places import Place

_MARK = re.compile(r"irexplorer:transfer:([0-9a-f]+)")


def transfer(array: Any, device: str) -> Any:
    with jax.named_scope(f"irexplorer:transfer:{device.encode().hex()}"):
        return jax.lax.optimization_barrier(array)


def device_named_at(place: Place) -> str | None:
    found = _MARK.search(place.names)
    return bytes.fromhex(found[1]).decode() if found else None
