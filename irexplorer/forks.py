"""Keep a forked child from waiting for a thread that it does not have.

Only the thread that forks lives on in the child, so any lock that another thread held stays shut for ever.
Our own locks are renewed. Those inside LLVM and Python's import system cannot be, so a fork first lets the
compilations in other threads end. If that takes too long, the child refuses to compile.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from irexplorer.errors import Error

PATIENCE_SECONDS = 5.0
REMEDY = 'start processes with multiprocessing.get_context("spawn"), or fork while no other thread is at work'


class _State:
    def __init__(self, compiling: list[int], is_broken: bool) -> None:
        self.changed = threading.Condition()
        self.compiling = compiling
        """A thread's id for each `postponed` block that it is in."""
        self.forking: set[int] = set()
        self.is_broken = is_broken

    def others_are_compiling(self) -> bool:
        return bool(set(self.compiling) - {threading.get_ident()})


_state = _State([], is_broken=False)
_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


@contextmanager
def postponed(*, may_be_helper: bool = False) -> Iterator[None]:
    """Make a fork in another thread wait for the end of this block.

    A new block gives way to a fork that is waiting, unless it may be a part of one that the fork waits for:
    on the same thread, or on a helper thread.
    """
    if _state.is_broken:
        raise Error(
            "this forked process cannot compile or load a program",
            cause="another thread was compiling when it was forked, and its locks can never be released",
            remedy=REMEDY,
        )
    thread = threading.get_ident()

    def may_begin() -> bool:
        is_part = bool(_state.compiling) if may_be_helper else thread in _state.compiling
        return is_part or not _state.forking - {thread}

    with _state.changed:
        _state.changed.wait_for(may_begin)
        _state.compiling.append(thread)
    try:
        yield
    finally:
        with _state.changed:
            _state.compiling.remove(thread)
            _state.changed.notify_all()


class Lock:
    """A re-entrant lock that is free in a forked child."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.was_abandoned = False
        """Whether another thread held it at a fork, so that what it guards may be half changed."""
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def check_not_abandoned(self) -> None:
        """For the lock at which a program's calls take turns."""
        if self.was_abandoned:
            raise Error(
                "this forked process cannot call the program",
                cause="another thread was in a call at the fork, and may have half updated the globals",
                remedy=f"compile or load it again here; or {REMEDY}",
            )

    def _renew(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock, self.was_abandoned = threading.RLock(), True


def _before() -> None:
    with _state.changed:
        _state.forking.add(threading.get_ident())
        _state.changed.wait_for(lambda: not _state.others_are_compiling(), PATIENCE_SECONDS)


def _in_parent() -> None:
    with _state.changed:
        _state.forking.discard(threading.get_ident())
        _state.changed.notify_all()


def _in_child() -> None:
    global _state
    own = [thread for thread in _state.compiling if thread == threading.get_ident()]
    _state = _State(own, _state.is_broken or _state.others_are_compiling())
    for lock in _locks:
        lock._renew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
