"""From plain data back to a journal.

Every field is checked and every edit is replayed, so data that is wrong fails here, with some exception for
the caller to report, and not at a later step.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, TypeVar, get_args

import irexplorer.dialects  # noqa: F401  (lets the parser find dialects)
from irexplorer import ir, rewrite
from irexplorer.errors import Error
from irexplorer.ir import frozen
from irexplorer.ir import location as places
from irexplorer.ir.aliases import Alias
from irexplorer.ir.attribute_parser import AttributeParser
from irexplorer.ir.core import reserve_ids
from irexplorer.ir.dialect import dialect_of, unregistered_op
from irexplorer.ir.literals import dense_from_bytes
from irexplorer.ir.observer import observed_by
from irexplorer.rewrite import edits
from irexplorer.rewrite.journal import Decision, Question
from irexplorer.trace.rule_text import RuleText, StoredRule

KindT = TypeVar("KindT")
_HIGHEST_ID: Final = 2**50
"""Ids go to a browser, whose numbers are floats."""


def read_journal(
    document: Mapping[str, Any], blob: Callable[[str], bytes]
) -> tuple[rewrite.Journal, Error | None]:
    """The journal, and the error that ended it. `blob` gives the bytes of a constant by their name."""
    reader = _Reader(document, blob)
    stored, stored_objects = frozen.thaw(reader.input())
    journal = rewrite.Journal(_a(ir.Module, stored))
    # Edits are tried on the journal's own copy, which has only what is inside the module.
    module, objects, _ = journal.replica_at(0)
    journal.edits = [reader.edit(row) for row in document["edits"]]
    error = document["error"] and reader.error(document["error"])
    for row in document["passes"]:
        journal.passes.append(reader.record(row, journal.passes[-1].end if journal.passes else 0, error))
    with observed_by(None):
        for record in journal.passes:
            _replay(record, journal, module, objects)
    # A pass that is run on a step of this trace must not give out an id that the step has.
    reserve_ids(max(*objects, *stored_objects))
    frozen.dismantle(stored_objects)
    frozen.dismantle(objects)
    return journal, error


def _replay(
    record: rewrite.PassRecord, journal: rewrite.Journal, module: ir.Op, objects: frozen.Objects
) -> None:
    """Check that the edits of a pass fit the IR, and take the checkpoints that recording would have."""
    pauses = {each.end for each in record.rewrites}
    for position in range(record.start, record.end):
        edit = journal.edits[position]
        if type(edit) is edits.PlaceOp:
            _require(edit.op != module.id)
            _require(edit.before is None or objects[edit.before].block.id == edit.block)
        edit.replay(objects)
        if position + 1 in pauses:
            journal.offer_checkpoint(module, position + 1)
    if record.changed:
        journal.offer_checkpoint(module, record.end, ends_pass=True)


class _TextParser(AttributeParser):
    def __init__(self, text: str, aliases: dict[str, Alias]) -> None:
        super().__init__(ir.Source(_a(str, text), "<trace>"))
        self.aliases = aliases


class _Reader:
    def __init__(self, document: Mapping[str, Any], blob: Callable[[str], bytes]) -> None:
        self._document = document
        self._kinds = [_op_class(name) for name in document["op_names"]]
        self._types = [_TextParser(text, {}).type() for text in document["types"]]
        constants = {
            f"#constant{index}": Alias(dense_from_bytes(blob(row["bytes"]), self._types[row["type"]]))
            for index, row in enumerate(document["constants"])
        }
        self._attributes = [_TextParser(text, constants).attribute() for text in document["attributes"]]
        self._sources = [
            ir.Source(_a(str, row["text"]), _a(str, row["name"]), _a(int, row["first_line"]))
            for row in document["sources"]
        ]
        self._locations: list[ir.Location] = []
        for row in document["locations"]:
            self._locations.append(self._location(row))
        self._rules = [_rule(row) for row in document["rules"]]
        self._kind_of: dict[int, type[ir.Op]] = {}
        self._coerced: dict[tuple[type[ir.Op], str, int], Any] = {}

    def input(self) -> frozen.Frozen:
        rows = self._document["input"]
        blocks = [(_id(block), self._values(arguments)) for block, arguments in rows["blocks"]]
        return frozen.Frozen(
            blocks, [(*self._op(op), block, self._locations[at]) for *op, block, at in rows["ops"]]
        )

    def _op(self, row: Sequence[Any]) -> edits.CreateOp:
        op, name, operands, results, attributes, regions, successors, segments = row
        kind = self._kind_of[_id(op)] = self._kinds[name]
        return edits.CreateOp(
            op,
            kind,
            tuple(operands),
            self._values(results),
            {key: self._attribute(kind, key, index) for key, index in attributes.items()},
            tuple(map(tuple, regions)),
            tuple(successors),
            self._segments(op, segments),
        )

    def _segments(self, op: int, sizes: Sequence[int] | None) -> tuple[int, ...] | None:
        if sizes is None or not self._kind_of[op].schema.has_segments:
            return None
        return tuple([_a(int, size) for size in sizes])

    def _values(self, rows: Sequence[Any]) -> frozen.Definitions:
        return tuple([(_id(id_), self._types[type_], name and _a(str, name)) for id_, type_, name in rows])

    def _attribute(self, kind: type[ir.Op], name: str, index: int) -> Any:
        if (kind, name, index) not in self._coerced:
            declared, value = kind.schema.attributes.get(name), self._attributes[index]
            self._coerced[kind, name, index] = declared.coerce(value) if declared else value
        return self._coerced[kind, name, index]

    def edit(self, row: Sequence[Any]) -> edits.Edit:
        match row:
            case ["derived", op, origin]:
                return edits.Derived(_id(op), _id(origin))
            case ["place_op", op, block, before, location]:
                return edits.PlaceOp(op, block, before, self._locations[location])
            case ["create_op", *op]:
                return self._op(op)
            case ["set_operands", op, operands, segments]:
                return edits.SetOperands(op, tuple(operands), self._segments(op, segments))
            case ["erase", target]:
                return edits.Erase(target)
            case ["replaced", old, new]:
                return edits.Replaced(_id(old), _id(new))
            case ["set_attribute", op, str(name), index]:
                value = None if index is None else self._attribute(self._kind_of[op], name, index)
                return edits.SetAttribute(op, name, value)
            case ["set_successors", op, successors]:
                return edits.SetSuccessors(op, tuple(successors))
            case ["set_type", value, type_]:
                return edits.SetType(value, self._types[type_])
            case ["create_block", block, arguments]:
                return edits.CreateBlock(_id(block), self._values(arguments))
            case ["place_block", block, op, region, position]:
                return edits.PlaceBlock(block, op, region, position)
            case ["add_argument", value, block, position, type_]:
                return edits.AddArgument(_id(value), block, position, self._types[type_])
            case ["erase_argument", value]:
                return edits.EraseArgument(value)
        raise ValueError(f"no such edit: {row}")

    def _location(self, row: Sequence[Any]) -> ir.Location:
        known = self._locations
        match row:
            case ["span", source, int(start), int(end), parts, declared]:
                _require(0 <= start <= end <= len(self._sources[source].text))
                parts = parts and {
                    name: (_a(int, first), _a(int, last)) for name, (first, last) in parts.items()
                }
                declared = None if declared is None else known[declared]
                return places.Span(self._sources[source], start, end, parts, declared)
            case ["file", str(file), int(line), int(column)]:
                return places.FileLocation(file, line, column)
            case ["named", str(name), inner]:
                return places.NamedLocation(name, known[inner])
            case ["call", callee, caller]:
                return places.CallSiteLocation(known[callee], known[caller])
            case ["fused", *locations]:
                return places.FusedLocation(tuple(known[each] for each in locations))
            case ["unknown"]:
                return places.UNKNOWN
        raise ValueError(f"no such location: {row}")

    def record(self, row: Mapping[str, Any], start: int, error: Error | None) -> rewrite.PassRecord:
        name, description, why, phase, position = (
            _a(str, row[key]) for key in ("name", "description", "why", "phase", "position")
        )
        words = StoredRule(RuleText(name, description, "", 0, ""))
        step = rewrite.Step(rewrite.Pass(name, words), why, phase=phase, position=position)
        record = rewrite.PassRecord(
            step, start, _a(int, row["end"]), bool(row["changed"]), float(row["seconds"])
        )
        _require(start <= record.end)
        record.error = error if row["failed"] else None
        if "handles" in row:
            record.handles = {name: [*map(_id, ops)] for name, ops in _a(dict, row["handles"]).items()}
        for rule, root, first, last in row["rewrites"]:
            _require(start <= _a(int, first) < _a(int, last) <= record.end)
            record.rewrites.append(rewrite.Rewrite(self._rules[rule], _id(root), first, last))
        self._add_reasons(record, row)
        return record

    def _add_reasons(self, record: rewrite.PassRecord, row: Mapping[str, Any]) -> None:
        """The first release stored neither obstacles nor decisions."""
        obstacles = row.get("obstacles", [None] * len(row["refusals"]))
        for (rule, root, reason), obstacle in zip(row["refusals"], obstacles, strict=True):
            refusal = rewrite.Refusal(self._rules[rule], _id(root), _a(str, reason), _optional_id(obstacle))
            record.refusals[refusal.rule, root] = refusal
        for rule, root, reason, obstacle, question, partner, is_granted in row.get("decisions", ()):
            words = self._rules[rule], _id(root), _a(str, reason), _optional_id(obstacle)
            if question in get_args(Question):  # A later release may answer more.
                record.add_decision(Decision(*words, question, _optional_id(partner), _a(bool, is_granted)))

    def error(self, row: Mapping[str, Any]) -> Error:
        message, cause, remedy = _a(str, row["message"]), row["cause"], row["remedy"]
        if row["location"] is None:
            return Error(message, cause=cause, remedy=remedy)
        op = row["op"] and _id(row["op"])
        return ir.Diagnostic(self._locations[row["location"]], message, cause=cause, remedy=remedy, op=op)


def _op_class(name: str) -> type[ir.Op]:
    """An op that this release lacks, such as one of a user's dialect, can still be shown."""
    dialect = dialect_of(name)
    return dialect.ops[name] if dialect and name in dialect.ops else unregistered_op(name)


def _rule(row: Mapping[str, Any]) -> StoredRule:
    name, explanation, file, source = (_a(str, row[key]) for key in ("name", "explanation", "file", "source"))
    return StoredRule(RuleText(name, explanation, file, _a(int, row["line"]), source))


def _a(kind: type[KindT], value: object) -> KindT:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _id(value: object) -> int:
    if type(value) is not int or not 0 < value < _HIGHEST_ID:
        raise ValueError("an id is out of range")
    return value


def _optional_id(value: object) -> int | None:
    return None if value is None else _id(value)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")
