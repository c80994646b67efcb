"""The signature of a function that takes one `!util.list`, which the compiler has spread over parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from irexplorer.errors import Error
from irexplorer.runtime.calling.signature import Signature


@dataclass(frozen=True)
class ListSignature(Signature):
    """Each parameter is an element of the list. A call may pass the list, or its elements one by one."""

    def __str__(self) -> str:
        return super().__str__().replace("(", "([", 1).replace(") -> ", "]) -> ", 1)

    def check(self, arguments: Sequence[object]) -> list[NDArray[Any]]:
        return super().check(self.spread(arguments))

    def spread(self, arguments: Sequence[object]) -> Sequence[object]:
        """An argument for each parameter."""
        if len(arguments) != 1 or not isinstance(elements := arguments[0], list | tuple):
            return arguments
        wanted = len(self.parameters)
        if wanted == 1 and _rank(elements) <= len(self.parameters[0].shape or ()):
            return arguments  # It is the one tensor, written as nested lists.
        if len(elements) != wanted:
            raise Error(
                f"@{self.name} takes a list of length {wanted}, but was given one of length {len(elements)}",
                cause=f"it is declared as {self}",
            )
        return elements


def _rank(value: object) -> int:
    if isinstance(value, list | tuple):
        return 1 + (_rank(value[0]) if value else 0)
    return len(getattr(value, "shape", ()))
