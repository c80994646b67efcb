"""Stop code that does not end, as the user would: by interrupting it.

The limit is on CPU time, so a busy machine fails nobody. Code that only waits is stopped after ten times as
long by the clock. A loop that keeps what it makes would use up a learner's memory before its time, and take
the kernel with it, so growth has a limit too. Only the main thread can be interrupted: another has no limits.
"""

import _thread
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import psutil

_POLL_SECONDS: Final = 0.05
_PATIENCE_WITH_WAITING: Final = 10
_MOST_GROWTH: Final = 400 << 20


class OutOfTime(BaseException):
    """Like `KeyboardInterrupt`, it passes through `except Exception`."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in the block once it has gone too far, and again for as long as it carries on."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    finished, expired = threading.Event(), threading.Event()

    def on_interrupt(*_: object) -> None:
        if not finished.is_set():
            raise OutOfTime if expired.is_set() else KeyboardInterrupt

    watcher = threading.Thread(target=_watch, args=(seconds, finished, expired), daemon=True)
    previous = signal.signal(signal.SIGINT, on_interrupt)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)


def _watch(seconds: float, finished: threading.Event, expired: threading.Event) -> None:
    cpu_limit = time.process_time() + seconds
    clock_limit = time.monotonic() + seconds * _PATIENCE_WITH_WAITING
    process = psutil.Process()
    memory_limit = process.memory_info().rss + _MOST_GROWTH
    while not finished.wait(1 if expired.is_set() else _POLL_SECONDS):
        is_late = time.process_time() > cpu_limit or time.monotonic() > clock_limit
        if is_late or process.memory_info().rss > memory_limit:
            expired.set()
            _interrupt_main_thread()


def _interrupt_main_thread() -> None:
    """A real signal also wakes a thread that sleeps, but Windows has none to send."""
    if hasattr(signal, "pthread_kill") and (thread := threading.main_thread().ident):
        signal.pthread_kill(thread, signal.SIGINT)
    else:
        _thread.interrupt_main()
