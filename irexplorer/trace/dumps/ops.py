"""Make IR of a text's items, for the views to draw. An op that we do not know keeps its own text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Final

from irexplorer import ir
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Listing, Op, Symbol, Value
from irexplorer.ir.attributes import OpaqueAttr
from irexplorer.ir.dialect import declare_apart, dialect_of
from irexplorer.ir.fields import Bodies, Operands, Results
from irexplorer.ir.location import FileLocation
from irexplorer.ir.observer import observed_by
from irexplorer.ir.traits import Trait
from irexplorer.trace.dumps.chunks import MODULE
from irexplorer.trace.dumps.known_ops import Known, known_op, type_named
from irexplorer.trace.dumps.nesting import Program
from irexplorer.trace.dumps.reader import Definition, Item, TextBlock
from irexplorer.trace.dumps.values import result_types
from irexplorer.trace.snapshot import Snapshot

IDS_PER_ITEM: Final = 16
"""The ops that a short syntax leaves out take the ids after their parent's."""
_CONSTANT: Final = re.compile(r"\.(?:constant|const(?:\.\w+)*|poison|undef|null|zero)$")
_TERMINATOR: Final = re.compile(r"\.(?:return|yield|condition|br|cond_br|fail|unreachable)$")
_LABEL: Final = re.compile(r"\^[\w$.-]+")
_FILE_LOCATION: Final = re.compile(r'"([^"]*)":([0-9]{1,9}):([0-9]{1,9})')
_LONGEST_LINE: Final = 4000


class TextOp(Op):
    """An op that irexplorer does not know. Its values and types are read from the shape of its text."""

    item: Any


class _PlainOp(TextOp):
    inputs: Operands
    outputs: Results
    bodies: Bodies


class _SymbolOp(TextOp, Symbol):
    bodies: Bodies


class _FunctionOp(TextOp, FunctionLike):
    pass


class TextSnapshot(Snapshot):
    """The IR of a text, whose ops have the `ids` given, and whose values keep their names."""

    def __init__(self, program: Program, ids: Mapping[Item, int], file: str = "") -> None:
        self.program = program
        self.ids = ids
        builder = _Builder(ids, file)
        with observed_by(None):
            super().__init__(builder.whole(program.root))
        self.names = builder.names
        self.op_of = builder.ops

    @cached_property
    def listing(self) -> Listing:
        preamble = [line for line in self.program.preamble if " = loc(" not in line]
        lines = list(self.program.root.lines())
        owners: list[Op | None] = [None] * len(preamble)
        owners += [self.op_of[item] for _, item in lines]
        texts = [line[:_LONGEST_LINE] for line in (*preamble, *(line for line, _ in lines))]
        return Listing(texts, owners, dict(self.names))

    def lines_of(self, op: Op) -> list[str]:
        item = self._items.get(op.id)
        return [line[:_LONGEST_LINE] for line, _ in item.lines()] if item else super().lines_of(op)

    @cached_property
    def _items(self) -> dict[int, Item]:
        return {id_: item for item, id_ in self.ids.items()}


class _Builder:
    def __init__(self, ids: Mapping[Item, int], file: str) -> None:
        self._ids = ids
        self._file = file
        self.ops: dict[Item, Op] = {}
        self.names: dict[Value, str] = {}
        self._values: dict[tuple[Item, int, int], Value] = {}
        self._unconnected: list[TextOp] = []

    def whole(self, root: Item) -> Op:
        op = self._op(root, {})
        # Operands come last, since a block may use a value from one that is printed after it.
        for each in self._unconnected:
            each.set_operands([self._values[value] for value in each.item.operands if value in self._values])
        return op

    def _op(self, item: Item, labels: Mapping[str, Block]) -> Op:
        known = known_op(item)
        op = (known and self._copy(item, known)) or self._text_op(item, labels)
        self._adopt(item, op)
        return op

    def _text_op(self, item: Item, labels: Mapping[str, Block]) -> Op:
        regions, first = [], 0
        for region in item.regions:
            regions.append(self._region(item, region, first))
            first += len(region)
        targets = _LABEL.findall(item.spelled) if "^" in item.shape else ()
        successors = [labels[each] for each in targets if each in labels]
        types = list(map(type_named, result_types(item)))
        kind, attributes = _nature(item, bool(successors))
        op = kind.assemble((), types, attributes, regions, successors)
        if isinstance(op, TextOp):
            op.item = item
            op.attributes["text"] = item.shape
            self._unconnected += [op] * bool(item.operands)
        return op

    def _region(self, item: Item, region: list[TextBlock], first: int) -> list[Block]:
        blocks = [Block([type_named(type_) for _, type_ in each.arguments]) for each in region]
        pairs = list(zip(region, blocks, strict=True))
        labels = {found[0]: block for each, block in pairs if (found := _LABEL.match(each.label))}
        for number, (each, block) in enumerate(pairs, first):
            self._adopt_block(item, number, each, block)
        for each, block in pairs:
            for inner in each.items:
                self._op(inner, labels).place(block)
        return blocks

    def _copy(self, item: Item, known: Known) -> Op | None:
        inputs: dict[Any, Any] = {new: self._values.get(value) for new, value in known.inputs.items()}
        if any(value is None or value.type is not new.type for new, value in inputs.items()):
            return None
        op = ir.clone(known.op, inputs)
        if not op.regions:
            return op
        inner, blocks = op.walk()[1:], [block for region in op.regions for block in region.blocks]
        if item.regions:
            for number, (each, block) in enumerate(zip(item.blocks, blocks, strict=False)):
                self._adopt_block(item, number, each, block)
            for inner_item, inner_op in zip(item.children(), inner, strict=True):
                self._adopt(inner_item, inner_op)
        else:
            for id_, inner_op in enumerate(inner[: IDS_PER_ITEM // 2 - 1], self._ids[item] + 1):
                inner_op.id = id_
        return op

    def _adopt(self, item: Item, op: Op) -> None:
        self.ops[item] = op
        op.id = self._ids[item]
        place = _FILE_LOCATION.search(item.location) if item.location else None
        op.location = (
            FileLocation(place[1], int(place[2]), int(place[3]))
            if place
            else FileLocation(self._file, item.line, 1)
        )
        for at, (name, value) in enumerate(zip(item.results, op.results, strict=True)):
            self._define(Definition(item, -1, at), name, value)

    def _adopt_block(self, item: Item, number: int, text: TextBlock, block: Block) -> None:
        block.id = _part_id(self._ids[item], number, -1)
        for at, ((name, _), value) in enumerate(zip(text.arguments, block.arguments, strict=False)):
            self._define(Definition(item, number, at), name, value)

    def _define(self, definition: Definition, name: str, value: Value) -> None:
        item, block, at = definition
        value.id = _part_id(self._ids[item], block, at)
        self._values[definition], self.names[value] = value, name


def _part_id(op: int, block: int, position: int) -> int:
    """Blocks and values are known by their places in their op, and so last as long as it does."""
    return op << 64 | (block + 1) << 32 | position + 1


def _nature(item: Item, branches: bool) -> tuple[type[Op], dict[str, Any]]:
    """The class by which views treat an op as what it seems to be, and the attributes that they read."""
    name = item.name
    if name == MODULE and len(item.blocks) == 1:
        return ir.Module, {"sym_name": item.symbol} if item.symbol else {}
    if item.symbol is not None:
        header = item.spelled.partition("\n")[0]
        is_private = " private @" in header or '"private"' in header
        attributes = {"sym_name": item.symbol, "sym_visibility": "private" if is_private else "public"}
        if name.endswith("func") and len(item.regions) == 1:
            return _kind(name, _FunctionOp), attributes
        is_table = any(each.symbol is not None or each.name == MODULE for each in item.children())
        return _kind(name, _SymbolOp, ir.IsolatedFromAbove, *[ir.SymbolTable] * is_table), attributes
    if branches or (not item.results and _TERMINATOR.search(name)):
        return _kind(name, _PlainOp, ir.Terminator, ir.Pure), {}
    if len(item.results) == 1 and not (item.operands or item.regions) and _CONSTANT.search(name):
        return _kind(name, _PlainOp, ir.Constant, ir.Pure), {"value": OpaqueAttr(item.shape)}
    # An op with no result is there for its effect, so the graph keeps those in order.
    return _kind(name, _PlainOp, *[ir.Pure] * bool(item.results)), {}


@lru_cache(maxsize=4096)
def _kind(name: str, base: type[Op], *traits: Trait) -> type[Op]:
    dialect = dialect_of(name)
    ours = dialect.ops.get(name) if dialect else None
    doc = f"In irexplorer, an op of this name means: {ours.__doc__}" if ours else TextOp.__doc__
    return declare_apart(name, base, doc, traits)
