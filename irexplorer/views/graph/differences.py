"""What changed in an op that stayed, each as a short `old → new`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from itertools import islice, takewhile
from typing import Any, Final

from irexplorer.ir import AffineMap, Type, Value
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.dense import DenseElements
from irexplorer.trace.diff import Change, Diff
from irexplorer.views.formulas import formula, has_scalar_body
from irexplorer.views.formulas.spelling import sayer
from irexplorer.views.labels import DIALECT_PREFIX, shape, text_of, title
from irexplorer.views.text.highlight import shorten

_LONGEST_VALUE: Final = 28
_MOST_DIFFERENCES: Final = 3


@dataclass(frozen=True)
class Difference:
    """One thing about an op that the pass changed. `old` is empty if it is new, and `new` if it is gone."""

    name: str
    old: str
    new: str

    def __str__(self) -> str:
        if self.old and self.new:
            return f"{self.name}: {self.old} → {self.new}"
        return f"gains {self.name}: {self.new}" if self.new else f"loses {self.name}"


def differences(diff: Diff, op: int) -> list[Difference]:
    """The first few of an op's changes. The inspector shows the op before and after, for the rest."""
    changes = diff.changed[op]
    if has_scalar_body(diff.after.ops[op]) and op in diff.predecessors:
        # That a loop nest which took in others has other operands goes without saying.
        changes = [each for each in changes if each.aspect == "attribute" and each.name != "indexing_maps"]
    elif changes[0].aspect == "place":
        changes = [each for each in changes if each.aspect != "operands"]
    elif any(each.aspect == "type" for each in changes):
        changes = [each for each in changes if each.name != "function_type"]
    found = (each for change in changes for each in _differences(change, diff, op))
    return list(islice(found, _MOST_DIFFERENCES))


def formula_differences(diff: Diff, op: int) -> list[Difference]:
    """How a loop nest reads before and after a change to its body, with the same names on both sides."""
    old, new = diff.before.ops[op], diff.after.ops[op]
    names = {value: diff.after.names.get(value, "%?") for value in new.operands}
    names |= dict(zip(old.operands, (names[value] for value in new.operands), strict=False))
    texts = [text_of(formula(each, names).tokens) for each in (old, new)]
    return [] if texts[0] == texts[1] else [_contrast("formula", *texts)]


def _differences(change: Change, diff: Diff, op: int) -> Iterator[Difference]:
    old, new = diff.before.ops[op], diff.after.ops[op]
    if change.aspect == "attribute":
        yield from _attribute_differences(change.name, change.old, change.new)
    elif change.aspect == "type" and len(change.old) == len(change.new):
        pairs = dict.fromkeys((a, b) for a, b in zip(change.old, change.new, strict=True) if a != b)
        for a, b in pairs:
            yield _contrast("type", *((str(a), str(b)) if shape(a) == shape(b) else (shape(a), shape(b))))
    elif change.aspect == "type":
        yield Difference("values", str(len(change.old)), str(len(change.new)))
    elif change.aspect == "successors":
        yield _contrast(
            "branch", text_of(title(old, diff.before.names)), text_of(title(new, diff.after.names))
        )
    elif change.aspect == "operands" and len(old.operands) != len(new.operands):
        yield Difference("operands", str(len(old.operands)), str(len(new.operands)))
    elif change.aspect == "operands":
        for was, now in zip(old.operands, new.operands, strict=True):
            if was.id != now.id and was.type is now.type:
                texts = _as_said_now(was, diff), text_of(sayer(diff.after.names)(now).tokens)
                if texts[0] != texts[1]:
                    yield _contrast("uses", *texts)


def _as_said_now(old: Value, diff: Diff) -> str:
    """Values are renumbered at every step, so one that is still there goes by its new name."""
    survivor = diff.after.ops.get(old.producer.id) if old.producer else None
    if survivor and old.index < len(survivor.results):
        return text_of(sayer(diff.after.names)(survivor.results[old.index]).tokens)
    return text_of(sayer(diff.before.names)(old).tokens)


def _attribute_differences(name: str, old: Any, new: Any) -> Iterator[Difference]:
    """Of a compound attribute, such as a schedule, only the parts that differ."""
    parts = _parts(old), _parts(new)
    if (parts[0] and parts[1] and type(old) is type(new)) or (old is None and parts[1]):
        for key in {**parts[0], **parts[1]}:
            if parts[0].get(key) != parts[1].get(key):
                yield from _attribute_differences(key, parts[0].get(key), parts[1].get(key))
    else:
        yield _contrast(name, *("" if each is None else _spell(each) for each in (old, new)))


def _parts(attribute: Any) -> dict[str, Any]:
    if isinstance(attribute, Mapping):
        return dict(attribute)
    if not is_dataclass(attribute) or len(fields(attribute)) <= 2 or isinstance(attribute, Type | AffineMap):
        return {}
    values = {field.name: getattr(attribute, field.name) for field in fields(attribute)}
    return {key: value for key, value in values.items() if value is not None and value != ()}


def _contrast(name: str, old: str, new: str) -> Difference:
    """If either is long, both start just before the place where they part."""
    if max(len(old), len(new)) > _LONGEST_VALUE:
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
        shared = len(list(alike)) - _LONGEST_VALUE // 4
        old, new = (f"…{text[shared:]}" if shared > 1 else text for text in (old, new))
    return Difference(*(shorten(text, _LONGEST_VALUE) for text in (name, old, new)))


def _spell(attribute: Any) -> str:
    if type(attribute) is int:
        return str(attribute)
    if isinstance(attribute, DenseElements) and attribute.splat is None:
        return f"[…] {shape(attribute.type)}"
    return DIALECT_PREFIX.sub("", format_attribute(attribute, _spell))
