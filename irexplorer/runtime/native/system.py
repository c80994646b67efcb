"""What native code borrows from the C library and from Python, whose thread API is portable.

A C function that returns `int` fills only the low half of its word; `c_int` reads that half.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from typing import Any

from irexplorer.runtime.native.jit import foreign, native
from irexplorer.runtime.native.language import WORD, Array, Struct, stack

WINDOWS = sys.platform == "win32"
LIBC = ctypes.CDLL("ucrtbase" if WINDOWS else None)
PYTHON = ctypes.pythonapi
TIME_UTC = 1


@foreign(LIBC, "malloc")
def malloc(size: int) -> int: ...


@foreign(LIBC, "calloc")
def calloc(count: int, size: int) -> int: ...


@foreign(LIBC, "free")
def free(address: int) -> None: ...


@foreign(LIBC, "memmove")
def memmove(target: int, source: int, size: int) -> None: ...


@foreign(LIBC, "memset")
def memset(target: int, byte: int, size: int) -> None: ...


@foreign(LIBC, "_timespec64_get" if WINDOWS else "timespec_get")
def timespec_get(time: Time, base: int) -> None: ...


@foreign(ctypes.CDLL("kernel32") if WINDOWS else LIBC, "SwitchToThread" if WINDOWS else "sched_yield")
def yield_processor() -> None: ...


@foreign(PYTHON, "PyEval_SaveThread")
def release_gil() -> int: ...


@foreign(PYTHON, "PyEval_RestoreThread")
def acquire_gil(thread_state: int) -> None: ...


@foreign(PYTHON, "PyErr_CheckSignals")
def run_signal_handlers() -> int: ...


@foreign(PYTHON, "PyThread_start_new_thread")
def start_thread(function: Callable[[Any], None], argument: int) -> int: ...


@foreign(PYTHON, "PyThread_allocate_lock")
def create_lock() -> int: ...


@foreign(PYTHON, "PyThread_acquire_lock")
def acquire_lock(lock: int, wait: bool) -> None: ...


@foreign(PYTHON, "PyThread_acquire_lock_timed")
def acquire_lock_within(lock: int, microseconds: int, interruptible: bool) -> int: ...


@foreign(PYTHON, "PyThread_release_lock")
def release_lock(lock: int) -> None: ...


class Time(Struct):
    """C's `timespec`."""

    seconds: int
    nanoseconds: int


@native
def c_int(word: int) -> int:
    """The C `int` in the low half of `word`."""
    return word << 32 >> 32


@native
def nanoseconds() -> int:
    """The host's clock, which is that of Python's `time.time_ns`."""
    time = stack(Time)
    timespec_get(time, TIME_UTC)
    return time.seconds * 1_000_000_000 + c_int(time.nanoseconds)


@native
def microseconds_since(start: int) -> int:
    """The time since `start`, an earlier `microseconds_since(0)`. A clock set back counts as time passed."""
    elapsed = nanoseconds() // 1000 - start
    return max(elapsed, -elapsed)


if sys.platform == "linux":
    MADV_HUGEPAGE = 14
    THREAD_ATTRIBUTE_WORDS = 16  # more than any `pthread_attr_t`

    class ThreadName(Struct):
        """A `pthread_t`, in memory since it differs from process to process."""

        handle: int

    MAIN_THREAD = ThreadName(calloc(1, WORD))
    MAIN_THREAD.handle = threading.main_thread().ident or 0

    @foreign(LIBC, "madvise")
    def madvise(address: int, size: int, advice: int) -> None: ...

    @native
    def prefer_huge_pages(address: int, size: int) -> None:
        """Ask for huge pages, which spare most page faults and TLB misses."""
        madvise(address, size, MADV_HUGEPAGE)

    @foreign(LIBC, "pthread_self")
    def own_thread() -> int: ...

    @foreign(LIBC, "pthread_getattr_np")
    def get_attributes(thread: int, attributes: int) -> int: ...

    @foreign(LIBC, "pthread_attr_getstack")
    def get_stack(attributes: int, lowest: int, size: int) -> None: ...

    @foreign(LIBC, "pthread_attr_destroy")
    def destroy_attributes(attributes: int) -> None: ...

    @native
    def stack_end() -> int:
        """The lowest address of this thread's stack, or null if it is not known."""
        if own_thread() == MAIN_THREAD.handle:  # Its stack is large, and slow to ask about.
            return 0
        words = Array[int](calloc(THREAD_ATTRIBUTE_WORDS + 2, WORD))
        attributes = words + 2 * WORD
        if not c_int(get_attributes(own_thread(), attributes)):
            get_stack(attributes, words, words + WORD)
            destroy_attributes(attributes)
        lowest = words[0]
        free(words)
        return lowest

else:

    @native
    def stack_end() -> int:
        """Null, for not known. Python gives its threads several MiB on these systems."""
        return 0

    @native
    def prefer_huge_pages(address: int, size: int) -> None:
        """Do nothing: only Linux takes this advice."""
