"""Keep the pool's threads on different processors, without pinning any of them.

Linux may wake a thread on its waker's processor, and leave both there for seconds, which halves their speed.
So a worker shuns the caller's processor while it sleeps, and moves if it finds itself beside another of the
pool. At work it may run anywhere again, so the system can still make room for other programs. The caller's
affinity is never touched. Other systems are left to place threads as they like.
"""

# mypy: disable-error-code="empty-body"

from __future__ import annotations

import sys

from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.jit import foreign
from irexplorer.runtime.native.system import LIBC, c_int, calloc, memmove, microseconds_since

NOWHERE = -1
MASK_BYTES = 128  # a `cpu_set_t`
MICROSECONDS_BETWEEN_MOVES = 20_000  # so as not to fight a scheduler that has its reasons


class Seat(Struct):
    """Where one of the pool's threads runs."""

    number: int
    processors: Array[int]  # of all the threads, by number; apart from the seats, since it seldom changes
    thread: int
    shunned: int  # the processor that a sleeping worker may not wake on
    last_move: int
    allowed: Array[int]  # its affinity as others set it
    narrowed: Array[int]  # what we made of that
    current: Array[int]


if sys.platform == "linux":

    @foreign(LIBC, "sched_getcpu")
    def current_processor() -> int: ...

    @foreign(LIBC, "pthread_self")
    def current_thread() -> int: ...

    @foreign(LIBC, "pthread_getaffinity_np")
    def get_affinity(thread: int, size: int, mask: Array[int]) -> int: ...

    @foreign(LIBC, "pthread_setaffinity_np")
    def set_affinity(thread: int, size: int, mask: Array[int]) -> int: ...

else:

    @native
    def current_processor() -> int:
        """With no processor known, nothing below does anything."""
        return NOWHERE

    @native
    def current_thread() -> int:
        return 0

    @native
    def get_affinity(thread: int, size: int, mask: Array[int]) -> int:
        return 1

    @native
    def set_affinity(thread: int, size: int, mask: Array[int]) -> int:
        return 1


@native
def create_seat(number: int, processors: Array[int]) -> Seat:
    """The seat of a thread that is not running yet."""
    seat = Seat(calloc(1, size_of(Seat) + 3 * MASK_BYTES))
    seat.number = number
    seat.processors = processors
    seat.shunned = NOWHERE
    seat.allowed = Array[int](seat + size_of(Seat))
    seat.narrowed = Array[int](seat.allowed + MASK_BYTES)
    seat.current = Array[int](seat.narrowed + MASK_BYTES)
    processors[number] = NOWHERE
    return seat


@native
def note_processor(seat: Seat) -> int:
    """Tell the others where this thread is. A needless write would take the line out of their caches."""
    processor = c_int(current_processor())
    if seat.processors[seat.number] != processor:
        seat.processors[seat.number] = processor
    return processor


@native
def keep_apart(seat: Seat) -> None:
    """Move this worker if a thread with a lower number is on its processor."""
    processor = note_processor(seat)
    is_crowded = False
    for other in range(seat.number):
        is_crowded = is_crowded or seat.processors[other] == processor
    if is_crowded and microseconds_since(seat.last_move) > MICROSECONDS_BETWEEN_MOVES:
        seat.last_move = microseconds_since(0)
        if narrow(seat, seat.number):
            widen(seat)
            note_processor(seat)


@native
def shun_caller(seat: Seat) -> None:
    """Keep a worker that sleeps, or is about to, from waking where the caller is. Any thread may do this."""
    if seat.shunned != seat.processors[0]:
        stop_shunning(seat)
        if narrow(seat, 1):
            seat.shunned = seat.processors[0]


@native
def stop_shunning(seat: Seat) -> None:
    """Undo `shun_caller`."""
    if seat.shunned != NOWHERE:
        seat.shunned = NOWHERE
        widen(seat)


@native
def narrow(seat: Seat, count: int) -> bool:
    """Forbid the processors of the first `count` threads. The system refuses if that leaves none."""
    if c_int(get_affinity(seat.thread, MASK_BYTES, seat.allowed)):
        return False
    memmove(seat.narrowed, seat.allowed, MASK_BYTES)
    for other in range(count):
        processor = seat.processors[other]
        if processor >= 0 and processor < 8 * MASK_BYTES:
            seat.narrowed[processor // 64] &= -1 ^ 1 << processor % 64
    return not c_int(set_affinity(seat.thread, MASK_BYTES, seat.narrowed))


@native
def widen(seat: Seat) -> None:
    """Undo `narrow`, unless someone else has set the affinity since."""
    get_affinity(seat.thread, MASK_BYTES, seat.current)
    for index in range(MASK_BYTES // WORD):
        if seat.current[index] != seat.narrowed[index]:
            return
    set_affinity(seat.thread, MASK_BYTES, seat.allowed)
