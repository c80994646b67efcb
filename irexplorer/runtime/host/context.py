"""The state of one call, and how a call fails.

A native function that fails records a status in the context and returns. The host program looks
at the status after each import, and leaves at the first failure.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

from irexplorer.errors import Error, fill_holes
from irexplorer.runtime import manifest
from irexplorer.runtime.host.objects import Bytes, read_text
from irexplorer.runtime.native import Array, Struct, native
from irexplorer.runtime.native.system import (
    acquire_gil,
    c_int,
    microseconds_since,
    release_gil,
    run_signal_handlers,
)

POLL_MICROSECONDS = 20_000
MOST_QUOTED = 32  # StableHLO allows a shape assertion as many.


class Status(IntEnum):
    """Why a call ended. The numbers are IREE's."""

    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNAVAILABLE = 14
    INCOMPATIBLE = 18


class Context(Struct):
    """What one thread needs while it runs a host program."""

    status: int
    message: Bytes  # the program's own words for a failure, or null
    subject: Bytes  # the name of a tensor that has the wrong type, or null
    requested_bytes: int  # the size of an allocation that failed
    module: int  # a `vm.ModuleState`
    thread_state: int  # Python's, set aside while the GIL is released; null on a thread of our own
    last_poll: int
    stack_top: int
    fresh_bytes: int  # how much this call has taken from the system, not from a cache
    workspace: int  # a `cpu.pool.Workspace`, kept from call to call
    log: int  # a `recording.Log` if this call is timed, or else null
    argument_count: int
    arguments: int  # the address of a word for each
    argument_is_view: int  # likewise
    stack_bytes: int  # how much of the stack below `stack_top` the call may use; 0 until it matters
    stand_ins: int  # a list of `stand_ins.StandIn`: the arguments' copies on other devices
    quoted: int  # the address of `MOST_QUOTED` words, for the holes in `message`
    quoted_count: int


@native
def quote(context: Context, number: int) -> None:
    """Keep a number for the message with which the call is about to fail."""
    if context.quoted and context.quoted_count < MOST_QUOTED:
        Array[int](context.quoted)[context.quoted_count] = number
        context.quoted_count += 1


@native
def fail(context: Context, status: int) -> int:
    """Record `status` unless the call has failed already. Returns null, for the caller to return."""
    if not context.status:
        context.status = status
    return 0


@native
def clear_failure(context: Context) -> None:
    """Forget how the last call ended."""
    context.status = Status.OK
    context.message = Bytes(0)
    context.subject = Bytes(0)
    context.requested_bytes = 0
    context.quoted_count = 0


@native
def poll(context: Context) -> None:
    """Now and then, take the GIL so that Python can act on Ctrl-C."""
    if microseconds_since(context.last_poll) >= POLL_MICROSECONDS:
        poll_now(context)


@native
def poll_now(context: Context) -> None:
    """Let Python act on Ctrl-C here, and not on its way into a callback, which would lose the exception."""
    if context.status or not context.thread_state:
        return
    acquire_gil(context.thread_state)
    if c_int(run_signal_handlers()):
        fail(context, Status.CANCELLED)  # ctypes raises the handler's exception when we return
    context.thread_state = release_gil()
    context.last_poll = microseconds_since(0)


_raised: dict[int, BaseException] = {}


def guarded(context: Context, action: Callable[[], int]) -> int:
    """Run Python for native code. An exception cannot cross native frames, so it waits for `take_error`."""
    try:
        return action()
    except BaseException as exception:
        _raised[context] = exception
        return fail(context, Status.UNKNOWN)


def take_error(context: Context, activity: str) -> BaseException:
    """The exception that stands for the failure in `context`. `activity` says what failed."""
    if context in _raised:
        return _raised.pop(context)
    if context.status == Status.CANCELLED and not context.message:  # Ctrl-C, on the way into a callback
        return KeyboardInterrupt()
    if context.message:
        numbers = [Array[int](context.quoted)[position] for position in range(context.quoted_count)]
        return Error(f"{activity} failed: {fill_holes(read_text(Bytes(context.message)), numbers)}")
    if text := manifest.message_of(context.status):
        return Error(f"{activity} failed: {text}")
    if context.subject:
        return Error(
            f"{activity} failed: {read_text(Bytes(context.subject))} has the wrong shape or element type"
        )
    if context.requested_bytes < 0:
        return Error(f"{activity} failed", cause="a tensor's size is negative, or too large to count")
    if context.requested_bytes:
        return Error(
            f"{activity} ran out of memory",
            cause=f"{context.requested_bytes:,} bytes could not be allocated",
            remedy="use smaller tensors, or drop results that you no longer need",
        )
    if context.status == Status.DEADLINE_EXCEEDED:
        return Error(
            f"{activity} failed",
            cause="the Vulkan driver ended a kernel's loops early, as lavapipe does after 65,535 iterations",
            remedy='use a real GPU, or target="cpu"',
        )
    cause = _CAUSES.get(manifest.plain(context.status), f"it ended with status {context.status}")
    return Error(f"{activity} failed", cause=cause)


_CAUSES: dict[int, str] = {
    Status.INVALID_ARGUMENT: "it uses a null object, or a dimension that does not exist",
    Status.PERMISSION_DENIED: "it writes to an argument or a constant",
    Status.RESOURCE_EXHAUSTED: "a kernel ran out of memory",
    Status.FAILED_PRECONDITION: "an assertion inside a kernel does not hold",
    Status.ABORTED: "its functions call each other too deeply for the stack",
    Status.OUT_OF_RANGE: "an index or a range lies outside its buffer",
}
