"""Run a script on a payload, one transform after another. Each is a step of the trace.

A transform checks that it keeps the payload's meaning, and the payload is verified after it. One that fails
may leave its work half done, so a script is first rehearsed on a copy.
"""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Sequence
from typing import Any, Final

from irexplorer.dialects import transform
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import Block, Op, Span, Symbols, format_ir, verify
from irexplorer.ir.frozen import freeze, thaw
from irexplorer.ir.observer import observed_by
from irexplorer.passes.transform import general, selection, structured  # noqa: F401  (they declare effects)
from irexplorer.passes.transform.effects import Found, TransformFailed, effects
from irexplorer.passes.transform.handles import Handles, describe, name_of
from irexplorer.rewrite import Pass
from irexplorer.rewrite.journal import active_journal

_MOST_TRANSFORMS: Final = 10_000
_MOST_NEW_OPS: Final = 50_000
_DEEPEST_INCLUDE: Final = 50


class Interpreter:
    """One run of one sequence, whose argument stands for `root`."""

    def __init__(self, sequence: transform.NamedSequence, root: Op, *, is_rehearsal: bool = False) -> None:
        if len(sequence.arguments) != 1:
            raise sequence.error(f"{sequence.reference} must take one handle: the op to work on")
        self._sequence = sequence
        self._handles = Handles(root, sequence.arguments[0], is_rehearsal)
        self._count = self._depth = 0
        self._most_ops = len(root.walk()) + _MOST_NEW_OPS
        self.current: Op | None = None
        """The transform that is running."""

    def run(self) -> None:
        self._run_block(self._sequence.body.entry, [[self._handles.root]], self._sequence)
        self.current = None

    def _run_block(self, block: Block, arguments: Found, owner: Op) -> Found:
        handles = self._handles
        for argument, ops in zip(block.arguments, arguments, strict=True):
            handles.bind(argument, ops, owner)
        for step in block.ops[:-1]:
            self._count += 1
            if self._count > _MOST_TRANSFORMS:
                raise step.error(f"this script runs more than {_MOST_TRANSFORMS:,} transforms")
            if isinstance(step, transform.Include):
                self._bind(step, self._include(step))
            elif isinstance(step, transform.Foreach):
                self._bind(step, self._foreach(step))
            else:
                self._apply(step)
        return [handles.read(handle, block.terminator) for handle in block.terminator.operands]

    def _bind(self, step: Op, found: Found) -> None:
        for result, ops in zip(step.results, found, strict=True):
            self._handles.bind(result, ops, step)

    def _include(self, step: transform.Include) -> Found:
        if self._depth == _DEEPEST_INCLUDE:
            raise step.error(f"{step.callee} includes itself", cause="a script has no way to stop recursing")
        arguments = [self._handles.read(handle, step) for handle in step.arguments]
        self._depth += 1
        found = self._run_block(step.sequence(Symbols()).body.entry, arguments, step)
        self._depth -= 1
        return found

    def _foreach(self, step: transform.Foreach) -> Found:
        found: list[list[Any]] = [[] for _ in step.results]
        for op in self._handles.read(step.target, step):
            self._check_present(step, [op])
            for gathered, ops in zip(found, self._run_block(step.body.entry, [[op]], step), strict=True):
                gathered += ops
        self._check_present(step, [op for ops in found for op in ops])
        return found

    def _check_present(self, step: Op, ops: Sequence[Op]) -> None:
        for op in ops:
            if not self._handles.root.contains(op):
                raise step.error(f"one run of this body erased a {op.name} that another has a handle to")

    def _apply(self, step: Op) -> None:
        handles, began, self.current = self._handles, time.perf_counter(), step
        for handle in step.operands:
            handles.read(handle, step)
        with own_faults_reported(f"running {step.name}"):
            self._bind(step, effects[type(step)](step, handles))
            handles.forget_erased(step)
            if effects[type(step)].__module__ != selection.__name__:
                self._verify(step)
        if journal := active_journal():
            shown = {
                name_of(handle) if handle.name else f"result {handle.index}": [op.id for op in ops]
                for handle in step.results or step.operands
                if (ops := handles.live_ops(handle))
            }
            journal.split_off(_as_pass(step), time.perf_counter() - began, shown)

    def _verify(self, step: Op) -> None:
        try:
            if len(self._handles.root.walk()) > self._most_ops:
                raise Error(f"it would grow by more than {_MOST_NEW_OPS:,} ops", remedy="peel or unroll less")
            verify(self._handles.root)
        except Error as error:
            raise TransformFailed(step, describe(self._handles.root), error) from error


def _as_pass(step: Op) -> Pass:
    """What the trace says of a transform: its kind's description, and the line that the user wrote."""

    def stand_in(root: Op) -> None: ...

    stand_in.__doc__ = f"\n{inspect.getdoc(type(step))}\n\n    {_text_of(step)}"
    return Pass(step.name, stand_in)


def _text_of(step: Op) -> str:
    if isinstance(at := step.location, Span):
        text = at.source.text
        line = text[text.rfind("\n", 0, at.start) + 1 :].partition("\n")[0]
    else:
        line = format_ir(step).partition("\n")[0]
    return line.strip().rsplit(" : (", 1)[0][:400]


def on_a_copy(root: Op, work: Callable[[Any], None]) -> Error | None:
    """Try `work` on a copy of `root` with the same ids, unseen by any trace. Gives what went wrong."""
    with observed_by(None):
        try:
            work(thaw(freeze(root))[0])
        except Error as error:
            return error
    return None
