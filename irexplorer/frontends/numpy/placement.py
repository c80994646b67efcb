"""`ix.transfer`: how a NumPy function says on which device its work should go on."""

from __future__ import annotations

import sys
from typing import TypeVar, cast

from irexplorer.dialects import flow, hal
from irexplorer.errors import Error
from irexplorer.frontends.numpy.array import ACTIVE_TRACER, TracedArray, Tracer
from irexplorer.frontends.numpy.operators import is_python_number
from irexplorer.ir import SymbolRef

ArrayT = TypeVar("ArrayT")


def transfer(array: ArrayT, device: str) -> ArrayT:
    """The same array, on the device that `devices={...}` gives this name. Work that uses it goes on there.

    Outside a traced function it returns its argument, so the function still runs on NumPy arrays.
    """
    if not isinstance(device, str) or not device:
        raise Error(
            f"{device!r} is not the name of a device",
            remedy='write ix.transfer(x, "b"), and compile with devices={"a": "cpu", "b": "vulkan"}',
        )
    if isinstance(array, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        from irexplorer.frontends.jax import placement

        return cast(ArrayT, placement.transfer(array, device))
    tracer = array.tracer if isinstance(array, TracedArray) else ACTIVE_TRACER.get()
    if tracer is None or is_python_number(array):
        return array
    return cast(ArrayT, tracer.record(lambda: _transferred(tracer, array, device)))


def _transferred(tracer: Tracer, array: object, device: str) -> TracedArray:
    promise = hal.DevicePromise(SymbolRef.to(device))
    # A view, since on NumPy arrays the result is the argument itself.
    value = tracer.value(array)
    if not value.type.is_static:
        raise Error("an array with a dynamic axis cannot be transferred", remedy="do not declare it dynamic")
    moved = tracer.view(array, tracer(flow.TensorTransfer(value, [], target=promise)))
    moved.weak = isinstance(array, TracedArray) and array.weak
    return moved
