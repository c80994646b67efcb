"""A program taken apart into what it does, and what merely labels it: names, locations and targets."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import Any, Final, Literal

from irexplorer.ir import DenseElements, Location, Op
from irexplorer.ir.attributes import format_attribute
from irexplorer.trace.dumps.reader import Item

Difference = Literal["ops", "target attributes", "names", "locations"]

_SYMBOL: Final = re.compile(r'(?:@|\bsym_name = )(?:"([^"]*)"|([\w$.-]+))')
_TARGET: Final = re.compile(r"#hal\.(?:device|executable)\.(?:target|alias)<|(?<=\btarget\()<")
_LABEL: Final = re.compile(r"(?:@|#executable_target|#device_target)[\w$.-]*")
_BRACKET: Final = re.compile(r'"[^"]*"|->|[<>]')


class Essence:
    """Values, blocks and symbols are numbered in order, so that what they are called does not count."""

    def __init__(self, symbols: Sequence[str], names: Sequence[object], locations: Sequence[object]) -> None:
        self._symbols = {name: at for at, name in enumerate(dict.fromkeys(symbols))}
        self._names = [*symbols, *names]
        self._locations = locations
        self._ops: list[Hashable] = []
        self._constants: list[DenseElements] = []
        self._targets: list[str] = []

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

    def _without_labels(self, text: str) -> str:
        text, targets = _without_targets(text)
        self._targets += targets
        return _SYMBOL.sub(self._symbol, text)

    def _symbol(self, found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return f"${self._symbols.get(name, name)}"


class ModuleEssence(Essence):
    def __init__(self, module: Op) -> None:
        ops = module.walk()
        blocks = [block for op in ops for region in op.regions for block in region.blocks]
        values = [*(each for op in ops for each in op.results), *(a for b in blocks for a in b.arguments)]
        super().__init__(
            [op.attributes["sym_name"] for op in ops[1:] if "sym_name" in op.attributes],
            [module.attributes.get("sym_name"), *(value.name for value in values)],
            [op.location for op in ops],
        )
        self._numbers: dict[object, int] = {part: at for at, part in enumerate([*blocks, *values])}
        self._texts: dict[tuple[type, Any], str] = {}
        self._ops = list(map(self._describe, ops))

    def _describe(self, op: Op) -> Hashable:
        attributes = sorted(op.attributes.items())
        return (
            op.name,
            self._numbers.get(op.block) if op.parent else None,
            tuple(map(self._numbers.get, op.operands + op.successors)),
            op.segments,
            tuple(op.result_types),
            tuple((name, self._text(each)) for name, each in attributes if name != "sym_name"),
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
        text = self._without_labels(format_attribute(attribute, self._text))
        if len(self._constants) == constants:
            self._texts[key] = text
        return text


class TextEssence(Essence):
    """Of a text whose ops we may not know."""

    def __init__(self, root: Item) -> None:
        items = root.walk()
        super().__init__(
            [item.symbol for item in items[1:] if item.symbol],
            [root.symbol, *(item.results for item in items)],
            [item.location for item in items],
        )
        self._numbers = {item: at for at, item in enumerate(items)}
        self._ops = list(map(self._describe, items))

    def _describe(self, item: Item) -> Hashable:
        is_root = self._numbers[item] == 0
        shape = item.shape.replace(f" @{item.symbol}", "", 1) if is_root else item.shape
        return (
            self._without_labels(shape),
            tuple((self._numbers.get(maker), block, at) for maker, block, at in item.operands),
            tuple((len(each.items), *(type_ for _, type_ in each.arguments)) for each in item.blocks),
        )


def differ_in_labels(first: str, second: str) -> bool:
    """Whether two lines that were found to differ do so only in their symbols or targets."""
    bare = [_LABEL.sub("@", _without_targets(line)[0]) for line in (first, second)]
    return bare[0] == bare[1] and (first != second or "_target" in first)


def _without_targets(text: str) -> tuple[str, list[str]]:
    targets = []
    while found := _TARGET.search(text):
        end = _end_of_brackets(text, found.end())
        targets.append(text[found.start() : end])
        text = f"{text[: found.start()]}target{text[end:]}"
    return text, targets


def _end_of_brackets(text: str, start: int) -> int:
    """Just after the `>` that closes the `<` before `start`."""
    depth = 1
    for bracket in _BRACKET.finditer(text, start):
        depth += {"<": 1, ">": -1}.get(bracket[0], 0)
        if depth == 0:
            return bracket.end()
    return len(text)
