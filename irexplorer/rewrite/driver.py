"""Applies rules until none has anything left to do.

Ops wait in a worklist. The driver observes the IR, so whatever a rule touches is looked at again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from irexplorer.ir import Builder, Op, Value, is_dead
from irexplorer.ir.observer import Observer, observed_by
from irexplorer.rewrite.journal import active_journal
from irexplorer.rewrite.rules import Declined, Outcome, Rule

# Real rule sets fire a few times for each op. Far more than that means that two rules undo each other.
_FIRINGS_PER_OP = 1000


def apply_rules(root: Op, rules: Sequence[Rule], *, bottom_up: bool = False, erase_dead: bool = True) -> None:
    """Rewrite the ops inside `root`, trying the rules in order on each, and erase ops that nothing needs."""
    ops = root.walk()[1:]
    worklist = _Worklist(ops if bottom_up else ops[::-1])
    rules_for = _rules_by_class(tuple(rules))
    budget = _FIRINGS_PER_OP * (len(ops) + 1)
    journal = active_journal()
    waiting = worklist.waiting
    with observed_by(worklist):
        while waiting:
            op = waiting.popitem()[0]
            if op is root or not op.is_placed:
                continue
            candidates = rules_for.get(kind := type(op))
            if candidates is None:
                candidates = rules_for[kind] = [rule for rule in rules if rule.applies_to(kind)]
            unwanted = erase_dead and is_dead(op)
            if not (unwanted or candidates):
                continue
            start = len(journal.edits) if journal else 0
            if unwanted:
                fired: Callable[..., object] | None = erase_unused
                erase_unused(op)
            else:
                fired = _try_rules(op, candidates, root, recording=journal is not None)
            if fired is not None:
                if journal:
                    journal.note_rewrite(fired, op, start)
                if (budget := budget - 1) < 0:
                    raise op.error(
                        f"the rule '{fired.__name__}' keeps firing",
                        cause="it matches its own output, or another rule undoes it",
                    )


@lru_cache
def _rules_by_class(rules: tuple[Rule, ...]) -> dict[type[Op], list[Rule]]:
    """A table that the driver fills in, and finds again when it runs the same rules on the next kernel."""
    return {}


def erase_unused(op: Op) -> None:
    """Erase an op that has no effect and whose results nothing uses."""
    op.erase()


def _try_rules(op: Op, rules: list[Rule], root: Op, recording: bool) -> Callable[..., object] | None:
    if not root.contains(op):
        return None
    build = Builder.before(op)
    for rule in rules:
        outcome = rule.function(op, build)
        if not isinstance(outcome, Declined):
            _commit(op, outcome)
            return rule.function
        if recording and rule.matches is not Op:
            outcome.report(rule.function, op)
    return None


def _commit(op: Op, outcome: Outcome) -> None:
    assert not isinstance(outcome, Declined)
    if isinstance(outcome, Value):
        op.replace_with([outcome])
    elif outcome is not op:
        op.replace_with(outcome.results if isinstance(outcome, Op) else outcome)


class _Worklist(Observer):
    """A stack without repeats, fed with every op that an edit may have given a new chance."""

    def __init__(self, ops: list[Op]) -> None:
        self.waiting = dict.fromkeys(ops)

    def op_placed(self, op: Op) -> None:
        if op.regions:
            self.waiting.update(dict.fromkeys(op.walk()[::-1]))
        else:
            self.waiting[op] = None

    def op_erasing(self, op: Op) -> None:
        for inner in op.walk() if op.regions else (op,):
            self._add_definers(inner.operands)

    def operands_set(self, op: Op, previous: tuple[Value, ...]) -> None:
        self.waiting[op] = None
        kept = set(op.operands)
        self._add_definers([value for value in previous if value not in kept])
        if op.next is None and op.parent is not None:
            self.waiting[op.parent] = None

    def attribute_set(self, op: Op, name: str) -> None:
        self.waiting[op] = None

    def _add_definers(self, values: Sequence[Value]) -> None:
        """These values lose a use, so their definitions may be dead, or have one user left to fuse with."""
        waiting = self.waiting
        for value in values:
            owner = value.owner
            definer = owner if isinstance(owner, Op) else owner.parent
            if definer is not None:
                waiting[definer] = None
            if len(value.users) <= 2:
                waiting.update(value.users)


def require_none(root: Op, is_illegal: Callable[[Op], bool], cause: str, remedy: str | None = None) -> None:
    """End a conversion: raise at the first op that should be gone by now."""
    for op in root.walk():
        if is_illegal(op):
            raise op.error(f"{op.name} cannot be compiled here", cause=cause, remedy=remedy)
