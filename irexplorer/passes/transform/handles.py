"""Which ops each handle stands for, and which handles may no longer be used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from irexplorer.dialects import linalg, transform
from irexplorer.ir import Diagnostic, Op, Span, Value
from irexplorer.ir.diagnostic import innermost
from irexplorer.ir.location import FileLocation


class _Loss(NamedTuple):
    """The transform that spoilt a handle, and how."""

    culprit: Op
    how: str


class Handles:
    """A transform may replace the ops that it is given, with all inside them. Their handles would dangle."""

    def __init__(self, root: Op, root_handle: Value, is_rehearsal: bool) -> None:
        self.is_rehearsal = is_rehearsal
        self.root, self._root_handle = root, root_handle
        self._live: dict[Value, list[Any]] = {root_handle: [root]}
        self._lost: dict[Value, _Loss] = {}

    def bind(self, handle: Value, payload: Sequence[Any], definer: Op) -> None:
        if isinstance(handle.type, transform.OpOfKind):
            for op in payload:
                if op.name != handle.type.op_name:
                    message = f"a handle of type {handle.type} cannot stand for {describe(op)}"
                    raise Diagnostic(definer.location, message, remedy="use !transform.any_op", op=op.id)
        self._lost.pop(handle, None)
        self._live[handle] = list(payload)

    def read(self, handle: Value, user: Op) -> list[Any]:
        if loss := self._lost.get(handle):
            first, *excerpt = Diagnostic(loss.culprit.location, "here").headline()
            note = [first.replace("error: here", "note: that happened here"), *excerpt]
            raise user.error(
                f"{name_of(handle)} can no longer be used",
                cause="\n".join([f"{loss.culprit.name} {loss.how}", *note]),
                remedy="use a result of that transform, or match the ops again after it",
            )
        return self._live[handle]

    def live_ops(self, handle: Value) -> list[Op]:
        return [op for op in self._live.get(handle, ()) if isinstance(op, Op)]

    def consume(self, handle: Value, consumer: Op) -> None:
        """Spoil this handle, and every other to the same ops or to ops inside them."""
        gone = set(ops := self.read(handle, consumer))
        if len(gone) < len(ops) or any(gone.intersection(list(op.ancestors())[1:]) for op in ops):
            raise consumer.error(
                f"{consumer.name} would replace the same op twice",
                cause=f"{name_of(handle)} holds an op twice, or both an op and one inside it",
                remedy="take them one at a time, with transform.split_handle",
            )
        self._lose(handle, _Loss(consumer, "consumed it"))
        for other in list(self._live):
            # A function is changed in place, so the script's own argument outlasts other handles to it.
            held = [] if other is self._root_handle else self.live_ops(other)
            if outer := next((each for op in held for each in op.ancestors() if each in gone), None):
                relation = "the same" if outer in held else "the enclosing"
                how = f"consumed {name_of(handle)}, a handle to {relation} {outer.name}"
                self._lose(other, _Loss(consumer, how))

    def forget_erased(self, culprit: Op) -> None:
        """Fusion and clean-up also erase ops that they were not handed."""
        for handle in list(self._live):
            if erased := [op for op in self.live_ops(handle) if not self.root.contains(op)]:
                self._lose(handle, _Loss(culprit, f"replaced or erased its {erased[0].name}"))

    def _lose(self, handle: Value, loss: _Loss) -> None:
        del self._live[handle]
        self._lost[handle] = loss


def name_of(handle: Value) -> str:
    return f"%{handle.name}" if handle.name else "this handle"


def describe(op: Op) -> str:
    """Such as `linalg.generic 64x64x32 (model.py:3)`, where the numbers are the lengths of its loops."""
    words = [op.name]
    if isinstance(op, linalg.Structured):
        words.append("x".join("?" if extent < 0 else str(extent) for extent in op.extents))
    if name := op.attributes.get("sym_name"):
        words.append(f"@{name}")
    match innermost(op.location):
        case Span() as span:
            words.append(f"({span.source.name}:{span.line})")
        case FileLocation(file, line, _):
            words.append(f"({file}:{line})")
    return " ".join(filter(None, words))
