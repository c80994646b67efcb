"""Experiments that say whether some IR is still right, and the search by halves that uses them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Generic, Literal, NamedTuple, TypeVar

from irexplorer.errors import Error, own_faults_reported
from irexplorer.interpreter import Frame
from irexplorer.interpreter.frame import NoMeaning
from irexplorer.interpreter.machine import Action, Interceptor
from irexplorer.ir import Module, Op, verify
from irexplorer.trace.bisection.tolerance import Difference, Reference, Tolerance
from irexplorer.trace.recording import Array, call

ItemT = TypeVar("ItemT")
Kind = Literal["differs", "fails", "invalid", "raises", "device"]

_LANES_PER_UNIT: Final = 64
"""An op on so many lanes takes about twice as long as on one."""


class Undecided(Error):
    """The experiment cannot tell whether this IR is right."""


class TooSlow(Undecided):
    """A run has used up its budget."""


@dataclass(frozen=True)
class Symptom:
    """How something is wrong: by an error, or else by a difference."""

    kind: Kind
    error: Error | None = None
    difference: Difference | None = None


class Experiment:
    """Runs modules on fixed inputs, and holds their results against those of a `baseline`."""

    nan_is_open = False

    def __init__(self, baseline: Module, tolerance: Tolerance | None) -> None:
        self.baseline, self.tolerance = baseline, tolerance

    def run(self, module: Module, interceptor: Interceptor | None = None) -> list[Array]:
        raise NotImplementedError

    def result_name(self, position: int) -> str:
        return f"result {position}"

    @cached_property
    def reference(self) -> Reference:
        def run(interceptor: Interceptor | None) -> list[Array]:
            return self.run(self.baseline, interceptor)

        return Reference(run, self.tolerance, nan_is_open=self.nan_is_open)

    def judge(self, module: Module, interceptor: Interceptor | None = None) -> Symptom | None:
        return self.judge_run(lambda: self.run(module, interceptor))

    def judge_run(self, run: Callable[[], list[Array]]) -> Symptom | None:
        """What is wrong with a run, if anything is."""
        reference = self.reference
        try:
            difference = reference.difference(run(), self.result_name)
        except Undecided:
            raise
        except NoMeaning as error:
            raise Undecided(error.message) from None
        except Error as error:
            return Symptom("fails", error)
        return Symptom("differs", difference=difference) if difference else None


class WholeProgram(Experiment):
    """One call of a public function."""

    def __init__(
        self, baseline: Module, tolerance: Tolerance | None, arguments: Sequence[object], function: str | None
    ) -> None:
        super().__init__(baseline, tolerance)
        self.arguments, self.function = arguments, function
        self.shortcut: Interceptor | None = None
        """Saves the work of running what is known to be right."""

    def run(self, module: Module, interceptor: Interceptor | None = None) -> list[Array]:
        both = interceptor or self.shortcut
        if interceptor and (shortcut := self.shortcut):
            both = lambda op, action: interceptor(op, shortcut(op, action))  # noqa: E731
        return call(module, self.arguments, self.function, both)


def invalidity(module: Module) -> Symptom | None:
    try:
        with own_faults_reported("verifying the IR"):
            verify(module)
    except Error as error:
        return Symptom("invalid", error)
    return None


def within_budget(units: int) -> Interceptor:
    """Give up after about so many ops. Unlike a time limit, this gives the same answer on any machine."""
    left = units * _LANES_PER_UNIT

    def intercept(op: Op, action: Action) -> Action:
        def run(op: Op, frame: Frame) -> Any:
            nonlocal left
            left -= _LANES_PER_UNIT + getattr(frame, "lanes", 1)
            if left < 0:
                raise TooSlow("it takes too long to interpret")
            return action(op, frame)

        return run

    return intercept


class Boundary(NamedTuple, Generic[ItemT]):
    """The first item that is wrong, and the last before it that was seen to be right."""

    good: ItemT
    bad: ItemT
    symptom: Symptom


def halve(
    known: Boundary[ItemT], between: Sequence[ItemT], check: Callable[[ItemT], Symptom | None]
) -> Boundary[ItemT]:
    """Narrow a boundary over the items between its ends. Those that `check` cannot decide are passed over."""
    open_items = list(between)
    while open_items:
        middle = len(open_items) // 2
        item = open_items[middle]
        try:
            symptom = check(item)
        except Undecided:
            del open_items[middle]
            continue
        if symptom:
            known, open_items = Boundary(known.good, item, symptom), open_items[:middle]
        else:
            known, open_items = known._replace(good=item), open_items[middle + 1 :]
    return known
