"""Buffers that a model changes as it runs. Each becomes a mutable global, which lasts from call to call.

The program starts from a copy of the buffer, so neither it nor the model sees the other's changes.
"""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from irexplorer import ir
from irexplorer.dialects import util
from irexplorer.frontends.builder import FunctionBuilder, element_of
from irexplorer.ir import Value


class Buffer:
    def __init__(self, build: FunctionBuilder, name: str, array: NDArray[Any]) -> None:
        type_ = ir.TensorType(array.shape, element_of(array.dtype))
        start = ir.DenseElements(type_, array.copy())
        self._build = build
        self._global = util.Global(f"state.{name}", "private", type_, start, mutable=True)
        build.declare_global(self._global)

    def read(self) -> Value:
        return self._build.add(util.GlobalLoad.of(self._global)).result

    def write(self, value: Value) -> None:
        type_ = self._global.type
        assert isinstance(type_, ir.TensorType)
        value = self._build.broadcast(self._build.cast(value, type_.element), type_.shape)
        self._build.add(util.GlobalStore(value, self._global.reference))
