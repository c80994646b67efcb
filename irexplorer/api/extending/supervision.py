"""Run a user's pass so that each way in which it can go wrong ends in an error at a line of their own.

A supervisor observes the IR while the pass runs. It notes which rule last touched each op, so the module is
verified only once, at the end, and a fault is still laid at the right rule's door. And it counts firings,
ops and edits, so a pass that would never end is stopped within seconds.
"""

from __future__ import annotations

import inspect
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Final

from irexplorer import rewrite
from irexplorer.errors import Error
from irexplorer.frontends.locations import Locator
from irexplorer.ir import Block, Builder, Diagnostic, Location, Op, Span, Value, verify
from irexplorer.ir.annotations import first_annotation
from irexplorer.ir.observer import Observer, observed_by, observers
from irexplorer.rewrite import Declined, Outcome, Pass

Function = Callable[..., Any]

# Each limit is a number that any module is allowed, and so many more for each op that it starts with.
_FIRINGS: Final = 1000, 20
_NEW_OPS: Final = 20_000, 100
_EDITS: Final = 200_000, 1000
_FIRINGS_REMEMBERED: Final = 50
_LIBRARIES: Final = ("numpy", "ml_dtypes", "functools")
_DEFINITION: Final = re.compile(r"\bdef +(\w+)")


class _Fault(Diagnostic):
    """An error that already names the user's rule or pass."""


def fault_in(
    function: Function,
    message: str,
    cause: str | None = None,
    remedy: str | None = None,
    op: int | None = None,
) -> Error:
    """An error at the line that defines a user's function."""
    return _Fault(_definition(function), message, cause=cause, remedy=remedy, op=op)


def _definition(function: Function) -> Location:
    """Python would say that a function starts at its decorator."""
    at = Locator(_LIBRARIES).definition(function)
    if isinstance(at, Span) and (name := _DEFINITION.search(at.source.text, at.start)):
        return Span(at.source, *name.span(1)) if name[1] == function.__name__ else at
    return at


class SupervisedPass(Pass):
    """A user's pass. Its result is always verified."""

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or "A pass of your own. Its docstring would show here."

    def __call__(self, root: Op, **options: Any) -> None:
        supervisor = _Supervisor(self, root)
        function: Function = self.function  # A user's may return something after all.
        with observed_by(supervisor), supervisor.reporting():
            returned = function(root, **options)
        if isinstance(returned, Op) and returned is not root:
            raise fault_in(
                self.function,
                f"the pass '{self.name}' returned an op, which nothing would look at",
                remedy="change the module in place, and return nothing",
            )
        supervisor.verify()


def supervised(function: Callable[[Any, Builder], Outcome]) -> Callable[[Any, Builder], Outcome]:
    """A rule's function, which reports to the supervisor of the pass that applies it."""

    @wraps(function)
    def attempt(op: Op, build: Builder) -> Outcome:
        supervisor = _active_supervisor()
        if supervisor is None:
            return function(op, build)
        outcome = supervisor.attempt(function, op, build)
        if isinstance(outcome, Declined) and first_annotation(function) is Op:
            outcome.report(attempt, op)  # The driver would not, since built-in rules like this say little.
        return outcome

    return attempt


@contextmanager
def rewriting(function: Function, op: Op) -> Iterator[None]:
    """Show the edits made inside as one rewrite of `op`, explained by the docstring of `function`."""
    supervisor = _active_supervisor()
    if supervisor:
        supervisor.begin(function, op)
    with rewrite.rewriting(function, op):
        yield
    if supervisor:
        supervisor.count_firing()
        supervisor.begin(None, None)


def _active_supervisor() -> _Supervisor | None:
    return next((each for each in reversed(observers.get()) if isinstance(each, _Supervisor)), None)


class _Supervisor(Observer):
    def __init__(self, pass_: Pass, root: Op) -> None:
        self._pass, self._root, self._size = pass_, root, len(root.walk())
        self._rule: Function | None = None
        """The rule at work. It stays so while the driver puts its outcome in the op's place."""
        self._matched: Op | None = None
        self._touched_by: dict[int, Function | None] = {}
        self._recent: deque[Function] = deque(maxlen=_FIRINGS_REMEMBERED)
        self._firings = self._new_ops = self._edits = 0

    def begin(self, rule: Function | None, op: Op | None) -> None:
        self._rule, self._matched = rule, op

    def attempt(self, rule: Function, op: Op, build: Builder) -> Outcome:
        self.begin(rule, op)
        edits = self._edits
        outcome: Outcome = rule(op, build)
        if not isinstance(outcome, Declined):
            self._check_replacement(op, outcome)
            self.count_firing()
        elif self._edits != edits:
            raise self._fault("changed the IR, and then declined", remedy="check first, and build last")
        else:
            str(outcome)  # A template with a hole too many should fail whether or not there is a trace.
            self.begin(None, None)
        return outcome

    def count_firing(self) -> None:
        self._recent.append(self._rule or self._pass.function)
        self._firings += 1
        self._check_limit(self._firings, _FIRINGS, "rewrites")

    def _check_replacement(self, op: Op, outcome: object) -> None:
        if outcome is op:
            return
        values = outcome.results if isinstance(outcome, Op) else outcome
        values = [values] if isinstance(values, Value) else values
        if not isinstance(values, list | tuple) or not all(isinstance(each, Value) for each in values):
            raise self._fault(
                f"returned {'None' if outcome is None else f'a value of type {type(outcome).__name__}'}",
                remedy="return the new value; or the op, if it was changed in place; or Declined(reason)",
            )
        if len(values) != len(op.results):
            raise self._fault(f"gave {len(values)} values for {op.name}, which has {len(op.results)}")
        if loose := [each.producer for each in values if each.producer and not each.producer.is_placed]:
            raise self._fault(
                f"returned a {loose[0].name} that is not in the IR", remedy="insert it with build(...)"
            )
        if any(each.producer is op for each in values):
            raise self._fault(
                f"replaced {op.name} by its own result", remedy="return Declined(reason) to leave it alone"
            )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn an exception into an error at the user's line that it came through."""
        try:
            yield
        except _Fault:
            raise
        except Exception as error:
            matched = self._matched
            at = Locator(_LIBRARIES).raising(error) or _definition(self._rule or self._pass.function)
            is_ours = isinstance(error, Error)
            raise _Fault(
                at,
                f"{self._who(self._rule)} raised {'an error' if is_ours else type(error).__name__}"
                + (f" on {matched.name}" if matched else ""),
                cause=_in_one_line(error) or None,
                remedy=error.remedy if isinstance(error, Error) else None,
                op=matched.id if matched else None,
            ) from error

    def verify(self) -> None:
        try:
            verify(self._root)
        except Exception as error:
            op = error.op if isinstance(error, Diagnostic) else None
            culprits = {self._touched_by[op]} if op in self._touched_by else set(self._touched_by.values())
            rule = culprits.pop() if len(culprits) == 1 else None
            raise fault_in(
                rule or self._pass.function,
                f"{self._who(rule)} left invalid IR",
                _in_one_line(error),
                error.remedy if isinstance(error, Error) else None,
                op,
            ) from error

    def _check_limit(self, count: int, limit: tuple[int, int], unit: str) -> None:
        if count <= (most := limit[0] + limit[1] * self._size):
            return
        rules, size = list(dict.fromkeys(self._recent)), len(self._root.walk())
        if size > 2 * self._size + _FIRINGS_REMEMBERED:
            cause = f"it has grown the IR from {self._size:,} ops to {size:,}"
        elif len(rules) > 1:
            names = sorted(f"'{each.__name__}'" for each in rules)
            cause = f"{', '.join(names[:-1])} and {names[-1]} keep firing, so they may undo each other"
        else:
            cause = "it keeps matching what it has made" if rules else "it keeps editing the same ops"
        raise self._fault(
            f"had not finished after {most:,} {unit}", cause, "make it decline once there is nothing to gain"
        )

    def _fault(self, deed: str, cause: str | None = None, remedy: str | None = None) -> Error:
        function, op = self._rule or self._pass.function, self._matched
        return fault_in(function, f"{self._who(self._rule)} {deed}", cause, remedy, op.id if op else None)

    def _who(self, rule: Function | None) -> str:
        if rule is None:
            return f"the pass '{self._pass.name}'"
        in_pass = "" if rule.__name__ == self._pass.name else f" of the pass '{self._pass.name}'"
        return f"the rule '{rule.__name__}'{in_pass}"

    def _touch(self, ops: Iterable[Op | None]) -> None:
        self._touched_by.update({op.id: self._rule for op in ops if op})
        self._edits += 1
        self._check_limit(self._edits, _EDITS, "edits")

    def op_created(self, op: Op) -> None:
        self._new_ops += 1
        self._check_limit(self._new_ops, _NEW_OPS, "new ops")

    def op_placed(self, op: Op) -> None:
        self._touch([op])

    def op_erasing(self, op: Op) -> None:
        self._touch(user for result in op.results for user in result.users)

    def operands_set(self, op: Op, previous: tuple[Value, ...]) -> None:
        self._touch([op])

    def attribute_set(self, op: Op, name: str) -> None:
        self._touch([op])

    def type_set(self, value: Value) -> None:
        self._touch([value.producer, *value.users])

    def block_placed(self, block: Block) -> None:
        self._touch([block.parent])


def _in_one_line(error: Exception) -> str:
    if not isinstance(error, Error):
        return str(error)
    headline = error.headline()[0].replace("error: ", "", 1)
    return f"{headline} ({error.cause})" if error.cause else headline
