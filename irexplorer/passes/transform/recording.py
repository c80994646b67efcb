"""Listen to the default passes as they carry out a kernel's schedule, and note each rewrite that they make.

Each linalg op gets a label, as an attribute, which its tiles inherit. Peeling makes several tiles of one op,
and they are then mostly treated alike, so equal rewrites of ops with one label are noted as one.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from irexplorer.analysis.loop_nests import is_elementwise, reuses_inputs
from irexplorer.dialects import func, linalg
from irexplorer.ir import UNIT, Op, unique_name
from irexplorer.rewrite import Step


@dataclass
class Action:
    """One primitive, with the same arguments, on some of the ops that have one label."""

    primitive: str
    label: str | None
    arguments: dict[str, Any]
    step: Step
    labelled: list[Op]
    """All the ops that had the label at the time."""
    ops: list[Op] = field(default_factory=list)
    made: list[Any] = field(default_factory=list)
    """What each call gave."""
    fused: dict[str | None, bool] = field(default_factory=dict)
    """The labels of the producers that it met, and whether each came into the loops."""
    new_label: str | None = None
    """That of the copies which it made."""


class Recorder:
    def __init__(self, kernel: func.Func) -> None:
        self._kernel = kernel
        self.labels: list[str] = []
        self.actions: list[Action] = []
        self.step: Step | None = None
        for op in kernel.walk(linalg.Structured):
            op.set_attribute(self._new_label(_role_of(op)), UNIT)
        self.first_labels = list(self.labels)

    def _new_label(self, wanted: str) -> str:
        self.labels.append(unique_name(wanted, self.labels))
        return self.labels[-1]

    def _label_of(self, op: Op) -> str | None:
        return next((label for label in self.labels if label in op.attributes), None)

    def __call__(self, function: Callable[..., Any], op: Op, *arguments: Any, **options: Any) -> Any:
        call = inspect.signature(function).bind(op, *arguments, **options)
        call.apply_defaults()
        named = {name: value for name, value in list(call.arguments.items())[1:] if name != "should_fuse"}
        action = self._action_for(function.__name__, op, named)
        if should_fuse := call.arguments.get("should_fuse"):

            def noted(producer: linalg.Structured) -> bool:
                answer = action.fused[self._label_of(producer)] = bool(should_fuse(producer))
                return answer

            call.arguments["should_fuse"] = noted
        made = function(*call.args, **call.kwargs)
        action.ops.append(op)
        action.made.append(made)
        copy = made[0] if isinstance(made, tuple) else made
        if isinstance(copy, linalg.Structured):
            action.new_label = action.new_label or self._new_label(f"{action.label}_copy{named['position']}")
            copy.set_attribute(action.new_label, UNIT)
        return made

    def _action_for(self, primitive: str, op: Op, arguments: dict[str, Any]) -> Action:
        assert self.step is not None
        label = self._label_of(op)
        for action in self.actions:
            is_same = (action.primitive, action.arguments) == (primitive, arguments)
            if is_same and action.step is self.step and op in action.labelled and op not in action.ops:
                return action
        labelled: list[Op] = [each for each in self._kernel.walk() if label in each.attributes]
        self.actions.append(Action(primitive, label, arguments, self.step, labelled))
        return self.actions[-1]


def _role_of(op: linalg.Structured) -> str:
    if isinstance(op, linalg.Fill):
        return "fill"
    return "contraction" if reuses_inputs(op) else "elementwise" if is_elementwise(op) else "reduction"
