"""`malloc` that refuses what would not fit in memory, where the system would grant it and later kill us.

Asking `memory_limits` is slow, so each answer sets a ceiling, below which nobody asks again. The system
counts only pages that have been touched. So once we hold enough for that to matter, we touch all we take.
"""

from __future__ import annotations

from irexplorer.runtime import memory_limits
from irexplorer.runtime.host.context import Context, guarded, poll_now
from irexplorer.runtime.memory_limits import WORTH_ASKING
from irexplorer.runtime.native import Array, Struct, native, size_of
from irexplorer.runtime.native.jit import callback
from irexplorer.runtime.native.language import atomic_add
from irexplorer.runtime.native.system import calloc, free, malloc, prefer_huge_pages

PAGE = 4096
HUGE_PAGE = 2 << 20
SHARE_OF_ROOM = 16  # Less than this part of the room may go unmeasured.


class Account(Struct):
    """The bytes that the process has taken here."""

    held: int
    ceiling: int
    is_tight: bool


ACCOUNT = Account(calloc(1, size_of(Account)))


@callback
def admit(context: Context, size: int) -> int:
    """Whether there is room for `size` more bytes."""

    def measure() -> int:
        room = memory_limits.room()
        if size > room:
            return False
        ACCOUNT.ceiling = ACCOUNT.held + size + min(WORTH_ASKING, (room - size) // SHARE_OF_ROOM)
        ACCOUNT.is_tight = ACCOUNT.held + size > room // SHARE_OF_ROOM
        return True

    return guarded(context, measure) if context else measure()


@native
def take(context: Context, size: int) -> int:
    """The address of `size` bytes, or null. A worker has no context."""
    if ACCOUNT.held + size > ACCOUNT.ceiling:
        if context:
            poll_now(context)
        if (context and context.status) or not admit(context, size):
            return 0
    address = malloc(size)
    if not address:
        return 0
    atomic_add(ACCOUNT.held, size)
    if size >= 2 * HUGE_PAGE:
        start = (address + HUGE_PAGE - 1) & -HUGE_PAGE
        prefer_huge_pages(start, address + size - start)
    if ACCOUNT.is_tight:
        for page in range(size // PAGE):
            Array[int](address + page * PAGE)[0] = 0
    return address


@native
def give(address: int, size: int) -> None:
    """Undo `take`."""
    free(address)
    ACCOUNT.ceiling = min(ACCOUNT.ceiling, atomic_add(ACCOUNT.held, -size) - size + WORTH_ASKING)
