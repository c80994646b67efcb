"""The timed runs of a trace's program, for the views that show them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakMethod

if TYPE_CHECKING:
    from irexplorer.trace.performance.profile import Profile
    from irexplorer.trace.steps import Trace


class Runs:
    """The latest profile, and who wants to hear of the next."""

    def __init__(self) -> None:
        self.latest: Profile | None = None
        self.count = 0
        self._watchers: list[WeakMethod[Callable[[], object]]] = []

    def watch(self, method: Callable[[], object]) -> None:
        """Call a bound method after each run, for as long as something else keeps its object alive."""
        self._watchers = [*(each for each in self._watchers if each()), WeakMethod(method)]

    def add(self, profile: Profile) -> None:
        self.latest = profile
        self.count += 1
        for watcher in self._watchers:
            if method := watcher():
                method()


_runs: WeakKeyDictionary[Trace, Runs] = WeakKeyDictionary()


def runs_of(trace: Trace) -> Runs:
    return _runs.setdefault(trace, Runs())
