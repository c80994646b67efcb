"""Run work that releases the GIL, such as LLVM's, beside the thread that asks for it.

An executor from `concurrent.futures` would refuse work once the main thread has ended, while others go on.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Job(Generic[T]):
    """Work that starts at once on a thread of its own, or as soon as it can take one of the `slots`."""

    def __init__(self, work: Callable[[], T], slots: threading.Semaphore | None = None) -> None:
        self._slots = slots or threading.Semaphore()
        self._slots.acquire()
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), name="irexplorer-llvm", daemon=False)
        try:
            self._thread.start()
        except RuntimeError:  # A container may allow no more threads, and Python allows none as it exits.
            self._run(work)

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._value = work()
        except BaseException as error:
            self._error = error
        finally:
            self._slots.release()

    def wait(self) -> None:
        if self._thread.ident is not None:
            self._thread.join()

    def result(self) -> T:
        """Wait, and give what the work returned or raise what it raised."""
        self.wait()
        if self._error:
            raise self._error
        return self._value
