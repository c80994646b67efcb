"""A model's weights as named, immutable globals, whose data stays where the model has it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Final

from numpy.typing import NDArray

from irexplorer import ir, weights
from irexplorer.dialects import util, vm

_LONGEST_SHAPE: Final = 8


def is_tiny(array: NDArray[Any]) -> bool:
    """Whether it is a number, a shape or a list of axes, which passes had better see as a constant."""
    is_shape = array.dtype.kind in "iu" and array.ndim == 1 and array.size <= _LONGEST_SHAPE
    return is_shape or array.ndim == 0 or array.size == 0


@dataclass(frozen=True)
class _Entry:
    name: str
    array: NDArray[Any]
    type: ir.TensorType
    location: ir.Location


class Weights:
    """Those of one model. The globals come last, since their scope is a digest of them all."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._names = {"main", vm.INITIALIZER_NAME, vm.DEINITIALIZER_NAME}

    def load(self, name: str, array: NDArray[Any], type_: ir.TensorType, location: ir.Location) -> ir.Op:
        """An op that reads the weight. Tied weights, which are the same memory, go by their first name."""
        memory = array.ctypes.data, array.shape, array.strides, array.dtype
        if memory not in self._entries:
            name = ir.unique_name(name or "weight", self._names)
            self._names.add(name)
            self._entries[memory] = _Entry(name, array, type_, location)
        return util.GlobalLoad(ir.SymbolRef.to(self._entries[memory].name), type_, immutable=True)

    def declare_in(self, module: ir.Module) -> None:
        """Put a global at the top of the module for each weight that it reads."""
        read = {op.variable.leaf for op in module.walk(util.GlobalLoad)}
        entries = [entry for entry in self._entries.values() if entry.name in read]
        adopted = weights.adopt({entry.name: entry.array for entry in entries})
        block, first = module.body.entry, module.body.entry.first
        for entry in entries:
            value = ir.Parameter.of(adopted[entry.name], entry.type)
            util.Global(entry.name, "private", entry.type, value, location=entry.location).place(block, first)
