"""What the names in an op's text use and define, and what its types and attributes seem to be."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Final

from irexplorer.trace.dumps.reader import (
    STRING,
    VALUE,
    Definition,
    Document,
    Item,
    TextBlock,
    without_locations,
)

UNKNOWN_TYPE: Final = "?"
_NAME: Final = re.compile(rf"{STRING}|({VALUE})")
_TOKEN: Final = re.compile(rf"{STRING}|->|=>|[<>]=|[(\[{{<>}}\])]")
_TYPE_START: Final = re.compile(
    r"![\w$.]+|(?:tensor|memref|vector|tuple|complex)(?=<)|\b(?:index|none|[su]?i[0-9]+|[bt]?f[0-9]\w*)\b"
)
_SEPARATOR: Final = re.compile(r" (->|=>|:|to|into) ")
# Which of the separators before it each one takes the place of. `to` means a type only after a `:`.
_OVERRULES: Final = {
    "->": ("", "->", "=>", ":", "to", "into"),
    ":": ("", "=>", ":", "to", "into"),
    "to": (":", "to", "into"),
    "into": (":", "to", "into"),
    "=>": ("",),
}
_ENTRY: Final = re.compile(rf"\s*([\w$.-]+|{STRING})(?: = (.*))?", re.DOTALL)
_COMPARISON: Final = re.compile(r"\.(?:cmp[if]|[if]cmp)$")
_ELEMENT: Final = re.compile(r"(?:memref|tensor)<(?:[0-9?]+x)*")

Scope = dict[str, Definition]


def bind(document: Document) -> None:
    """Give each op its operands and each block its arguments. A name that nothing defines is left out."""
    _bind_items(document.items, [_results_of(document.items)], document)


def _bind_items(items: Sequence[Item], scopes: list[Scope], document: Document) -> None:
    for item in items:
        if item.regions:
            _bind_holder(item, scopes if item.symbol is None else [], document)
        elif item.symbol is None and "%" in item.spelled:
            for name in filter(None, _NAME.findall(item.spelled)):
                _use(item, name, scopes)


def _bind_holder(item: Item, scopes: list[Scope], document: Document) -> None:
    """Its own text may name its regions' arguments: `%i = %c0 to %n`, `(%x: f32)`, `%a as %b`."""
    own: Scope = {}
    first = 0
    for text, region in zip(item.spelled.split("\n"), [*item.regions, None], strict=False):
        for found in _NAME.finditer(text):
            if not (name := found[1]):
                continue
            is_named = text.startswith((": ", " = "), found.end())
            if (is_named or not (name in own or _use(item, name, scopes))) and region is not None:
                own[name] = Definition(item, first, len(region[0].arguments))
                region[0].arguments.append((name, _argument_type(text, found.end(), scopes)))
        if region is not None:
            _bind_region(item, region, first, [own, *scopes], document)
            first += len(region)


def _bind_region(
    item: Item, region: Sequence[TextBlock], first: int, scopes: list[Scope], document: Document
) -> None:
    items = [inner for block in region for inner in block.items]
    scope = _results_of(items)
    for number, block in enumerate(region, first):
        label = document.written_out(without_locations(block.label.partition("//")[0])[0])
        for found in _NAME.finditer(label):
            if found[1]:
                scope[found[1]] = Definition(item, number, len(block.arguments))
                block.arguments.append((found[1], _argument_type(label, found.end(), [])))
    _bind_items(items, [scope, *scopes], document)


def _results_of(items: Sequence[Item]) -> Scope:
    return {name: Definition(item, -1, at) for item in items for at, name in enumerate(item.results)}


def _look_up(name: str, scopes: Sequence[Scope]) -> Definition | None:
    for scope in scopes:
        if name in scope:
            return scope[name]
    return None


def _use(item: Item, name: str, scopes: Sequence[Scope]) -> bool:
    if definition := _look_up(name, scopes):
        item.operands.append(definition)
        item.operand_names.append(name)
    return definition is not None


def _argument_type(text: str, at: int, scopes: Sequence[Scope]) -> str:
    if text.startswith(": ", at):
        return _type_at(text, at + 2)
    start = _NAME.match(text, at + 3) if text.startswith(" = ", at) else None
    initial = _look_up(start[0], scopes) if start else None
    # What is neither typed nor given a first value counts the turns of a loop.
    return type_of(initial) if initial else "index"


def type_of(value: Definition) -> str:
    if value.block >= 0:
        return value.item.blocks[value.block].arguments[value.position][1]
    return result_types(value.item)[value.position]


def result_types(item: Item) -> Sequence[str]:
    return _result_types(item.name, item.shape, len(item.results)) if item.results else ()


@lru_cache(maxsize=4096)
def _result_types(name: str, shape: str, count: int) -> Sequence[str]:
    """By MLIR's habits, they follow the last `->`, `to` or `into`, or else the `:`."""
    flat = _flattened(shape)
    sign, start = "", len(shape)
    for separator in _SEPARATOR.finditer(flat):
        if sign in _OVERRULES[separator[1]]:
            sign, start = separator[1], separator.end()
    if shape.startswith("(", start):
        shape = shape[start + 1 : _closing(shape, start) - 1]
        flat, start = _flattened(shape), 0
    stop = flat.find(" from ", start)
    starts = _TYPE_START.finditer(flat, start, stop if stop >= 0 else len(flat))
    # In `tensor<4xf32> in !stream.resource`, the tensor only says what the resource holds.
    types = [_type_at(shape, each.start()) for each in starts]
    types = [each for each in types if f"{each} in " not in shape[start:]] or types
    if not sign:
        types = _TYPE_START.findall(name)[-1:]  # As in `vm.const.i32`.
    if sign == ":" and len(types) == 1:
        types = [_implied_type(name, types[0])] * count
    return ([UNKNOWN_TYPE] * count + types)[-count:]


def _implied_type(name: str, stated: str) -> str:
    """A comparison and a load state only the type of their operand."""
    if _COMPARISON.search(name):
        return re.sub(r"(?:index|[bt]?[fi][0-9]+)(?=>?$)", "i1", stated)
    if name.endswith((".load", ".extract")) and (shaped := _ELEMENT.match(stated)):
        return _type_at(stated, shaped.end())
    return stated


def attributes_in(text: str) -> dict[str, str]:
    """The entries of the dictionaries in an op's own text."""
    entries = chain.from_iterable(map(_parts, _dictionaries(text)))
    found = filter(None, map(_ENTRY.fullmatch, entries))
    return {entry[1]: entry[2] or "unit" for entry in found}


def _dictionaries(text: str) -> Iterator[str]:
    for line in text.split("\n"):
        for opening in re.finditer(r"(?<= )(?:\{|<(?=\{))", _flattened(line)):
            start = line.index("{", opening.start())
            yield line[start + 1 : _closing(line, start) - 1]


def _parts(text: str) -> Iterator[str]:
    start = 0
    for part in _flattened(text).split(","):
        yield text[start : start + len(part)]
        start += len(part) + 1


def _type_at(text: str, at: int) -> str:
    start = _TYPE_START.match(text[at : at + 200])
    if start is None:
        return UNKNOWN_TYPE
    stop = at + start.end()
    return text[at : _closing(text, stop) if text.startswith("<", stop) else stop]


def _closing(text: str, opening: int) -> int:
    """Just past the bracket that closes this one, or else the end."""
    depth = 0
    for token in _TOKEN.finditer(text, opening):
        if len(token[0]) == 1:
            depth += 1 if token[0] in "([{<" else -1
            if depth == 0:
                return token.end()
    return len(text)


def _flattened(text: str) -> str:
    """As long as the text, with blanks inside its brackets and strings. Regions' braces do not count."""
    text = text.replace("({\n}", "(  }").replace("{\n}", "   ").replace("(  }", "(   ")
    pieces, done = [], 0
    while token := _TOKEN.search(text, done):
        is_opening = token[0] in "([{<"
        stop = _closing(text, token.start()) if is_opening else token.end()
        is_hidden = is_opening or token[0][0] == '"'
        pieces.append(
            text[done : token.start() + 1].ljust(stop - done, "_") if is_hidden else text[done:stop]
        )
        done = stop
    return "".join(pieces) + text[done:]
