"""What a running kernel may ask of the runtime. It names its thread by passing its scratch memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from irexplorer.runtime.cpu import heap
from irexplorer.runtime.device import Command
from irexplorer.runtime.host.blocks import ALIGNMENT, LARGEST_BLOCK
from irexplorer.runtime.host.context import Context, poll
from irexplorer.runtime.native import Array, Struct, native
from irexplorer.runtime.native.language import atomic_load, compare_exchange
from irexplorer.runtime.native.system import malloc, prefer_huge_pages

SCRATCH_BYTES = 8 << 20
"""The memory that a kernel may use as it likes while it runs one workgroup."""
LOAN_BYTES = 16

Kernel = Callable[[int, Array[int], int, int, int, int], int]
"""Takes constants, bindings, scratch memory and a workgroup's x, y and z. Returns a 32-bit status."""


class Job(Struct):
    """One dispatch in progress."""

    kernel: Kernel
    constants: int
    bindings: Array[int]
    command: Command
    x: int
    y: int
    status: int
    finished: int


class Loan(Struct):
    """Stands ahead of a buffer from `memref.alloc`."""

    next: Loan
    size: int


class Thread(Struct):
    """Stands ahead of a thread's scratch memory."""

    loans: Loan  # the latest first; as the first field, it can stand for a loan's `next`
    job: Job
    context: Context  # null on a worker


@native
def create_scratch() -> int:
    """Scratch memory that is never freed, or null. Pages that no kernel touches cost nothing."""
    start = malloc(SCRATCH_BYTES + 2 * heap.HUGE_PAGE)
    if not start:
        return 0
    scratch = (start + ALIGNMENT + heap.HUGE_PAGE - 1) & -heap.HUGE_PAGE
    prefer_huge_pages(scratch, SCRATCH_BYTES)
    thread_of(scratch).loans = Loan(0)
    return scratch


@native
def thread_of(scratch: int) -> Thread:
    """The thread that owns this scratch memory."""
    return Thread(scratch - ALIGNMENT)


@native
def check_for_interrupt(context: Context, job: Job) -> None:
    """Stop the job if the user has pressed Ctrl-C."""
    poll(context)
    if context.status:
        compare_exchange(job.status, 0, context.status)


@native
def should_stop(scratch: int) -> int:
    """The status to end with, if the call was interrupted or another workgroup has failed. Otherwise 0."""
    thread = thread_of(scratch)
    if thread.context:
        check_for_interrupt(thread.context, thread.job)
    return atomic_load(thread.job.status)


@native
def binding_length(scratch: int, ordinal: int) -> int:
    """The bytes in one of the dispatch's bindings."""
    return thread_of(scratch).job.command.bindings[ordinal].length


@native
def allocate(scratch: int, size: int) -> int:
    """Memory that lasts until it is freed or the workgroup ends. Null if there is none."""
    if size < 0 or size > LARGEST_BLOCK:
        return 0
    thread = thread_of(scratch)
    loan = Loan(heap.take(thread.context, size + LOAN_BYTES))
    if not loan:
        return 0
    loan.next = thread.loans
    loan.size = size + LOAN_BYTES
    thread.loans = loan
    return loan + LOAN_BYTES


@native
def deallocate(scratch: int, address: int) -> None:
    """Undo `allocate`. An address that is not on loan is left alone."""
    link = Loan(thread_of(scratch))
    while link.next and link.next + LOAN_BYTES != address:
        link = link.next
    loan = link.next
    if loan:
        link.next = loan.next
        heap.give(loan, loan.size)


@native
def end_loans(thread: Thread) -> None:
    """Free what a workgroup has not, as when it failed."""
    while thread.loans:
        loan = thread.loans
        thread.loans = loan.next
        heap.give(loan, loan.size)


KERNEL_IMPORTS: Final[dict[str, Callable[..., Any]]] = {
    "kernel.should_stop": should_stop,
    "kernel.binding_length": binding_length,
    "kernel.allocate": allocate,
    "kernel.deallocate": deallocate,
}
