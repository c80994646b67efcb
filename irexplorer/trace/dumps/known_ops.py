"""Read an op of a dump with our own parser where we can, so that it gets its formula and its exact types.

Only ops that compute are tried. Those that schedule and run are named as IREE's are but may mean more there.
Each is parsed alone, in a function whose arguments are the values that it uses, and equal texts only once.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final, NamedTuple

import irexplorer.dialects  # noqa: F401  (lets the parser find dialects)
from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.ir.attribute_parser import AttributeParser
from irexplorer.ir.types import OpaqueType
from irexplorer.trace.dumps.reader import STRING, VALUE, Definition, Item, without_locations
from irexplorer.trace.dumps.values import type_of

_DIALECTS: Final = ("stablehlo.", "chlo.", "linalg.", "tensor.", "arith.", "math.", "complex.", "affine.")
_NAME: Final = re.compile(rf"{STRING}|{VALUE}")
_LONGEST: Final = 8000


class Known(NamedTuple):
    """An op to copy, with a stand-in for each value from outside it."""

    op: ir.Op
    inputs: dict[ir.Value, Definition]


def known_op(item: Item) -> Known | None:
    if item.known is None:
        item.known = (item.name.startswith(_DIALECTS) and _known(item)) or False
    return item.known or None


@lru_cache(maxsize=4096)
def type_named(text: str) -> ir.Type:
    try:
        parser = AttributeParser(ir.Source(text))
        found: ir.Type = parser.type()
        return found if parser.at_end else OpaqueType(text)
    except Error:
        return OpaqueType(text)


def _known(item: Item) -> Known | None:
    inner = item.walk()
    if sum(len(each.spelled) for each in inner) > _LONGEST or any(each.regions for each in inner[1:]):
        return None
    outside = {
        name: value
        for each in inner
        for name, value in zip(each.operand_names, each.operands, strict=True)
        if value.item not in inner
    }
    numbers = {name: f"%v{number}" for number, name in enumerate(outside)}

    def renamed(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else numbers.setdefault(found[0], f"%v{len(numbers)}")

    arguments = ", ".join(f"{numbers[name]}: {_exact_type(value)}" for name, value in outside.items())
    op = _parsed(arguments, _NAME.sub(renamed, _text(item)))
    if op is None or len(op.results) != len(item.results):
        return None
    if item.regions and [each.name for each in op.walk()] != [each.name for each in inner]:
        return None
    return Known(op, dict(zip(op.block.arguments, outside.values(), strict=True)))


def _exact_type(value: Definition) -> str:
    known = value.item.known
    return str(known.op.results[value.position].type) if known and value.block < 0 else type_of(value)


def _text(item: Item) -> str:
    parts = []
    for piece, region in zip(item.spelled.split("\n"), [*item.regions, []], strict=False):
        parts.append(piece)
        for block in region:
            parts.append(without_locations(block.label)[0])
            parts += (
                f"{', '.join(each.results)} = " * bool(each.results) + each.spelled for each in block.items
            )
    return "\n".join(parts)


@lru_cache(maxsize=4096)
def _parsed(arguments: str, text: str) -> ir.Op | None:
    try:
        module = ir.parse(f"func.func @op({arguments}) {{\n{text}\nreturn\n}}")
        ir.verify(module)
    except Error:
        return None
    return module.children()[0].children()[0]
