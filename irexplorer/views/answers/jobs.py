"""Runs of a step that go on beside the explorer's other work, for as long as the page keeps asking."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable
from typing import Final, Generic, TypeVar

from irexplorer.errors import Error, own_faults_reported
from irexplorer.trace.values.watching import Stop, Watch

ResultT = TypeVar("ResultT")

_PATIENCE_SECONDS: Final = 0.1
"""A run that is over this soon is answered at once."""
_FORGOTTEN_SECONDS: Final = 5


class Job(Generic[ResultT]):
    def __init__(self, watch: Watch, work: Callable[[Watch], ResultT], so_far: ResultT | None = None) -> None:
        self.result = so_far
        self.error: Error | None = None
        self.was_stopped = False
        self._watch: Watch | None = watch
        self.keep_alive()
        watch.is_wanted = lambda: time.monotonic() < self._deadline
        thread = threading.Thread(target=self._run, args=(watch, work), name="irexplorer values", daemon=True)
        thread.start()
        thread.join(_PATIENCE_SECONDS)

    @property
    def progress(self) -> float | None:
        """None, once it is over."""
        watch = self._watch
        return watch.progress if watch else None

    def keep_alive(self) -> None:
        self._deadline = time.monotonic() + _FORGOTTEN_SECONDS

    def stop(self) -> None:
        self._deadline = 0

    def _run(self, watch: Watch, work: Callable[[Watch], ResultT]) -> None:
        try:
            with own_faults_reported("looking at a step's values"):
                self.result = work(watch)
        except Error as error:
            # Without its traceback, whose frames hold the tensors.
            error.__cause__ = error.__context__ = None
            self.error = error.with_traceback(None)
        except Stop:
            self.was_stopped = True
            return
        self._watch = None


class Jobs(Generic[ResultT]):
    """The last few that finished, and at most one that runs."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: dict[Hashable, Job[ResultT]] = {}

    def get(self, key: Hashable, start: Callable[[], Job[ResultT]]) -> Job[ResultT]:
        job = self._jobs.pop(key, None)
        self.stop()
        self._jobs = dict(list(self._jobs.items())[max(0, len(self._jobs) - self._most + 1) :])
        job = self._jobs[key] = start() if job is None or job.was_stopped else job
        job.keep_alive()
        return job

    def stop(self) -> None:
        for key, job in list(self._jobs.items()):
            if job.progress is not None:
                self._jobs.pop(key).stop()

    def clear(self) -> None:
        self.stop()
        self._jobs = {}
