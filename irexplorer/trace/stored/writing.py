"""From a journal to plain data. Whatever recurs goes into a table once, and is then given by its index."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Final, Generic, TypeVar, assert_never

import numpy as np

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.ir import location as places
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.frozen import Definitions, OpRow
from irexplorer.rewrite import PassRecord, edits
from irexplorer.trace.rule_text import rule_text
from irexplorer.trace.steps import Trace

ThingT = TypeVar("ThingT")
_LARGEST_CONSTANT_IN_TEXT: Final = 16


def write_journal(trace: Trace) -> tuple[dict[str, Any], dict[str, memoryview]]:
    """The document, and the bytes of each large constant by the name that the document has for them."""
    writer = _Writer(trace)
    return writer.document(), writer.blobs


class _Table(Generic[ThingT]):
    """Things with the same `key` share a row. A row comes after those that it refers to."""

    def __init__(
        self, row_of: Callable[[ThingT], Any], key: Callable[[ThingT], Hashable] | None = None
    ) -> None:
        self.rows: list[Any] = []
        self._row_of = row_of
        self._key = key
        self._indices: dict[Any, int] = {}

    def index(self, thing: ThingT) -> int:
        key = self._key(thing) if self._key else thing
        if key not in self._indices:
            self.rows.append(self._row_of(thing))
            self._indices[key] = len(self.rows) - 1
        return self._indices[key]


class _Writer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.blobs: dict[str, memoryview] = {}
        self._kinds: _Table[type[ir.Op]] = _Table(lambda kind: kind.name)
        self._types: _Table[ir.Type] = _Table(str)
        self._constants = _Table(self._constant)
        self._attributes: _Table[str] = _Table(str)
        self._sources = _Table(_source)
        self._locations = _Table(self._location, key=id)
        self._rules: _Table[Callable[..., Any]] = _Table(lambda rule: rule_text(rule)._asdict())
        self._spelled: dict[tuple[type[ir.Op], str, int], int] = {}
        """The row of an op's attribute, by the identity of its value, which spares printing it again."""

    def document(self) -> dict[str, Any]:
        trace, journal = self._trace, self._trace.journal
        return {
            "input": {
                "blocks": [[block, self._values(arguments)] for block, arguments in journal.input.blocks],
                "ops": [self._input_op(row) for row in journal.input.ops],
            },
            "edits": [self._edit(edit) for edit in journal.edits[: trace[-1].position]],
            "passes": [self._pass(record) for record in journal.passes],
            "error": trace.error and self._error(trace.error),
            "op_names": self._kinds.rows,
            "types": self._types.rows,
            "constants": self._constants.rows,
            "attributes": self._attributes.rows,
            "sources": self._sources.rows,
            "locations": self._locations.rows,
            "rules": self._rules.rows,
        }

    def _input_op(self, row: OpRow) -> list[Any]:
        return [*self._op(edits.CreateOp(*row[:8])), row[8], self._locations.index(row[9])]

    def _op(self, op: edits.CreateOp) -> list[Any]:
        attributes = {name: self._attribute(op.kind, name, value) for name, value in op.attributes.items()}
        kind, results = self._kinds.index(op.kind), self._values(op.results)
        return [op.op, kind, op.operands, results, attributes, op.regions, op.successors, op.segments]

    def _values(self, values: Definitions) -> list[Any]:
        return [[id_, self._types.index(type_), name] for id_, type_, name in values]

    def _edit(self, edit: edits.Edit) -> list[Any]:
        match edit:
            case edits.Derived(op, origin):
                return ["derived", op, origin]
            case edits.PlaceOp(op, block, before, location):
                return ["place_op", op, block, before, self._locations.index(location)]
            case edits.CreateOp():
                return ["create_op", *self._op(edit)]
            case edits.SetOperands(op, operands, segments):
                return ["set_operands", op, operands, segments]
            case edits.Erase(target):
                return ["erase", target]
            case edits.Replaced(old, new):
                return ["replaced", old, new]
            case edits.SetAttribute(op, name, value):
                kind = self._trace.lives.kinds[op]
                return [
                    "set_attribute",
                    op,
                    name,
                    None if value is None else self._attribute(kind, name, value),
                ]
            case edits.SetSuccessors(op, successors):
                return ["set_successors", op, successors]
            case edits.SetType(value, type_):
                return ["set_type", value, self._types.index(type_)]
            case edits.CreateBlock(block, arguments):
                return ["create_block", block, self._values(arguments)]
            case edits.PlaceBlock(block, op, region, position):
                return ["place_block", block, op, region, position]
            case edits.AddArgument(value, block, position, type_):
                return ["add_argument", value, block, position, self._types.index(type_)]
            case edits.EraseArgument(value):
                return ["erase_argument", value]
        assert_never(edit)

    def _attribute(self, kind: type[ir.Op], name: str, value: Any) -> int:
        key = kind, name, id(value)
        if key not in self._spelled:
            declared = kind.schema.attributes.get(name)
            self._spelled[key] = self._attributes.index(
                self._text(declared.spelled(value) if declared else value)
            )
        return self._spelled[key]

    def _text(self, attribute: Any) -> str:
        if isinstance(attribute, ir.Location):
            return f"loc({attribute})"
        is_table = isinstance(attribute, ir.DenseElements) and attribute.splat is None
        if is_table and attribute.type.size > _LARGEST_CONSTANT_IN_TEXT:
            return f"#constant{self._constants.index(attribute)}"
        return format_attribute(attribute, self._text)

    def _constant(self, constant: ir.DenseElements) -> Mapping[str, Any]:
        """Named by their digest, the bytes of a constant and of its reshapes are stored once."""
        data = constant.array.reshape(-1).view(np.uint8).data
        name = hashlib.sha256(data).hexdigest()
        self.blobs[name] = data
        return {"type": self._types.index(constant.type), "bytes": name}

    def _location(self, location: ir.Location) -> list[Any]:
        index = self._locations.index
        match location:
            case places.Span(source, start, end, parts, declared):
                return ["span", self._sources.index(source), start, end, parts, declared and index(declared)]
            case places.FileLocation(file, line, column):
                return ["file", file, line, column]
            case places.NamedLocation(name, inner):
                return ["named", name, index(inner)]
            case places.CallSiteLocation(callee, caller):
                return ["call", index(callee), index(caller)]
            case places.FusedLocation(locations):
                return ["fused", *map(index, locations)]
        return ["unknown"]

    def _pass(self, record: PassRecord) -> Mapping[str, Any]:
        """The pass that failed keeps its words and its refusals, but not the edits that it left half done."""
        step, rule, failed = record.step, self._rules.index, record.error is not None
        rewrites = [] if failed else record.rewrites
        return {
            "name": step.name,
            "description": step.pass_.description,
            "why": step.why,
            "phase": step.phase,
            "position": step.position,
            "end": record.start if failed else record.end,
            "changed": record.changed and not failed,
            "failed": failed,
            "seconds": record.seconds,
            "rewrites": [[rule(each.rule), each.root, each.start, each.end] for each in rewrites],
            "refusals": [[rule(each.rule), each.root, each.reason] for each in record.refusals.values()],
            "obstacles": [each.obstacle for each in record.refusals.values()],
            "decisions": [[rule(each.rule), *each[1:]] for each in record.decisions.values()],
            **({} if record.handles is None else {"handles": record.handles}),
        }

    def _error(self, error: Error) -> Mapping[str, Any]:
        words = {"message": error.message, "cause": error.cause, "remedy": error.remedy}
        if isinstance(error, ir.Diagnostic):
            return {**words, "location": self._locations.index(error.location), "op": error.op}
        return {**words, "location": None, "op": None}


def _source(source: ir.Source) -> Mapping[str, Any]:
    return {"name": source.name, "first_line": source.first_line, "text": source.text}
