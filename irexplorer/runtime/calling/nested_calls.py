"""Calls a function of flat arrays, compiled or interpreted, as its model was called."""

from __future__ import annotations

from typing import Any

from irexplorer.runtime.calling.nesting import Branch, Slot, build
from irexplorer.runtime.calling.signature import Signature


class NestedFunction:
    """A public function with a `Convention`. `flat` takes and gives the arrays one by one."""

    def __init__(self, flat: Any) -> None:
        self.flat = flat
        self.signature: Signature = flat.signature
        assert self.signature.convention
        convention, count = self.signature.convention, len(self.signature.results)
        self._results, self._has_one_result = convention.results, count == 1
        trees = [tree for _, tree in convention.arguments]
        takes_flat = trees == [*map(Slot, range(len(self.signature.parameters)))]
        self._flat_count = len(trees) if takes_flat else None
        in_order = Branch("tuple", tuple(range(count)), tuple(map(Slot, range(count))))
        self._gives_flat = count > 0 and convention.results == (Slot(0) if count == 1 else in_order)
        self.is_flat = takes_flat and self._gives_flat

    def __repr__(self) -> str:
        return repr(self.flat)

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        if keywords or len(arguments) != self._flat_count:
            returned = self.flat(*self.signature.flatten(arguments, keywords))
        else:
            returned = self.flat(*arguments)
        if self._gives_flat:
            return returned
        return build(self._results, [returned] if self._has_one_result else returned)


def as_written(function: Any) -> Any:
    """A loaded function as users call it."""
    return NestedFunction(function) if function.signature.convention else function


def flat(function: Any) -> Any:
    """A function as tools call it, with an array for each parameter."""
    return function.flat if isinstance(function, NestedFunction) else function
