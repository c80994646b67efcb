"""Rules: small functions that rewrite one op, or say why they will not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from irexplorer.ir import Builder, Op, Value
from irexplorer.ir.annotations import first_annotation
from irexplorer.ir.records import unique_record
from irexplorer.rewrite.journal import Decision, Question, Refusal, active_journal


class Reason:
    """Why some code decided as it did. It is formatted only if someone is recording."""

    __slots__ = ("details", "obstacle", "template")

    def __init__(self, template: str, *details: Any, obstacle: Op | None = None) -> None:
        """`obstacle` is the op that settled it. By default, that is the first op among the details."""
        self.template = template
        self.details = details
        self.obstacle = obstacle

    def __str__(self) -> str:
        return self.template.format(*(each.name if isinstance(each, Op) else each for each in self.details))

    def answer(self, question: Question, decider: Decider, op: Op, partner: Op | None = None) -> None:
        """Put it in the journal, as the answer to a question about `op`, or about a pair of ops."""
        if journal := active_journal():
            words = _function_of(decider), op.id, str(self), self._obstacle_to(op)
            is_granted = not isinstance(self, Declined)
            journal.note_decision(Decision(*words, question, partner.id if partner else None, is_granted))

    def _obstacle_to(self, op: Op) -> int | None:
        named = (each for each in self.details if isinstance(each, Op) and each is not op)
        obstacle = self.obstacle or next(named, None)
        return obstacle.id if obstacle else None


class Declined(Reason):
    """A reason for leaving an op alone."""

    __slots__ = ()

    def report(self, decider: Decider, op: Op) -> None:
        """Put the reason in the journal. The driver does this for rules."""
        if journal := active_journal():
            journal.note_refusal(Refusal(_function_of(decider), op.id, str(self), self._obstacle_to(op)))


def _function_of(decider: Decider) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(decider, "function", decider)
    return function


Decider = Callable[..., Any]
"""The function, rule or pass that decided."""

Outcome = Value | Sequence[Value] | Op | Declined
"""What replaces the op's results (`()` if it has none): values, or a new op's results.

A rule that changed the op in place, or dealt with it by itself, returns that same op.
"""


@unique_record
class Rule:
    function: Callable[[Any, Builder], Outcome]
    selects: Callable[[type[Op]], bool] | None = None
    """Narrows the op classes further than an annotation can."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def matches(self) -> Any:
        """The op class, base class or union of them that the function's first annotation names."""
        return first_annotation(self.function)

    def applies_to(self, kind: type[Op]) -> bool:
        return issubclass(kind, self.matches) and (self.selects is None or self.selects(kind))

    def __call__(self, op: Any, build: Builder) -> Outcome:
        return self.function(op, build)


def rule(function: Callable[[Any, Builder], Outcome]) -> Rule:
    """Make a rule of `function(op, build)`, which checks first and builds last, just ahead of `op`.

    Its first annotation selects the ops, and its docstring is what a learner reads when it fires.
    """
    return Rule(function)


canonical_rules: dict[str, Rule] = {}


def canonical(function: Callable[[Any, Builder], Outcome]) -> Rule:
    """Make a rule that is always an improvement, so that `canonicalize` applies it everywhere."""
    made = canonical_rules[f"{function.__module__}.{function.__qualname__}"] = Rule(function)
    return made
