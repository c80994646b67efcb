"""A module taken apart into what it does, and what merely labels it: names, locations and targets."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any, Final, Literal

from irexplorer.ir import DenseElements, Location, Op
from irexplorer.ir.attributes import format_attribute

Difference = Literal["ops", "target attributes", "names", "locations"]

_SYMBOL: Final = re.compile(r'@(?:"([^"]*)"|([\w$.-]+))')
# Another compiler's text may keep a target under its alias.
_TARGET: Final = re.compile(
    r"#hal\.(?:device|executable)\.(?:target|alias)<.*>|#(?:device|executable)_target\w*"
)


class Essence:
    """Values, blocks and symbols are numbered in order, so that what they are called does not count."""

    def __init__(self, module: Op) -> None:
        ops = module.walk()
        blocks = [block for op in ops for region in op.regions for block in region.blocks]
        values = [*(each for op in ops for each in op.results), *(a for b in blocks for a in b.arguments)]
        symbols = [op.attributes["sym_name"] for op in ops if op.parent and "sym_name" in op.attributes]
        self._numbers: dict[object, int] = {part: at for at, part in enumerate([*blocks, *values])}
        self._symbols = {name: at for at, name in enumerate(dict.fromkeys(symbols))}
        self._texts: dict[tuple[type, Any], str] = {}
        self._constants: list[DenseElements] = []
        self._targets: list[str] = []
        self._names = [module.attributes.get("sym_name"), symbols, [value.name for value in values]]
        self._locations = [op.location for op in ops]
        self._ops = list(map(self._describe, ops))

    def difference(self, other: Essence) -> Difference | None:
        """The weightiest way in which the two differ."""
        if self._ops != other._ops or self._constants != other._constants:
            return "ops"
        if self._targets != other._targets:
            return "target attributes"
        if self._names != other._names:
            return "names"
        places = zip(self._locations, other._locations, strict=True)
        return "locations" if any(a is not b and str(a) != str(b) for a, b in places) else None

    def _describe(self, op: Op) -> Hashable:
        attributes = [(name, self._text(each)) for name, each in sorted(op.attributes.items())]
        return (
            op.name,
            self._numbers.get(op.block) if op.parent else None,
            tuple(map(self._numbers.get, op.operands + op.successors)),
            op.segments,
            tuple(op.result_types),
            tuple(each for each in attributes if each[0] != "sym_name"),
            tuple(tuple(tuple(a.type for a in b.arguments) for b in each.blocks) for each in op.regions),
        )

    def _text(self, attribute: Any) -> str:
        if isinstance(attribute, DenseElements):
            self._constants.append(attribute)
            return "dense"
        if isinstance(attribute, Location):
            return "loc"
        key = type(attribute), attribute
        if key in self._texts:
            return self._texts[key]
        constants = len(self._constants)
        text = _SYMBOL.sub(self._symbol, _TARGET.sub(self._target, format_attribute(attribute, self._text)))
        if len(self._constants) == constants:
            self._texts[key] = text
        return text

    def _symbol(self, found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return f"${self._symbols.get(name, name)}"

    def _target(self, found: re.Match[str]) -> str:
        self._targets.append(found[0])
        return "target"
