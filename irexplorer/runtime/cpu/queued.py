"""Let CPU devices work side by side: each submission goes to a thread, and the host goes on.

Only a program that uses several CPU devices has this. With one, the host does the work itself.
Each calling thread has a runner for each device number. So a queue has one writer and one reader, a failure
reaches the call that caused it, and no thread has to be stopped when a program goes away.
"""

from __future__ import annotations

from irexplorer.runtime.cpu import driver
from irexplorer.runtime.cpu.driver import CpuDevice
from irexplorer.runtime.cpu.pool import Workspace
from irexplorer.runtime.cpu.services import create_scratch
from irexplorer.runtime.device import FINISHED, Command, CommandBuffer
from irexplorer.runtime.host.commands import create_commands
from irexplorer.runtime.host.context import POLL_MICROSECONDS, Context, Status, clear_failure, fail, poll
from irexplorer.runtime.host.objects import release
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import atomic_add, atomic_exchange, atomic_load, atomic_store
from irexplorer.runtime.native.system import (
    acquire_lock,
    acquire_lock_within,
    c_int,
    calloc,
    create_lock,
    release_lock,
    start_thread,
)

MOST_IN_FLIGHT = 16
FOREVER = -1
NO_THREAD = -1


class Tally(Struct):
    """A count that one thread advances and one other waits for."""

    count: int
    asleep: int
    alarm: int  # a lock that is held until someone wakes the waiting thread


class Runner(Struct):
    """A thread that runs command buffers in order. A ticket is a value of `finished`. It is never freed."""

    next: Runner
    number: int
    context: Context
    ring: Array[CommandBuffer]
    submitted: Tally
    finished: Tally


@native
def enable(device: CpuDevice, number: int) -> None:
    """From now on, the device's submissions do not block. Devices of one number take turns."""
    device.number = number
    device.submit = submit  # type: ignore[assignment]
    device.wait = wait  # type: ignore[assignment]
    device.finish = finish  # type: ignore[assignment]


@native
def submit(context: Context, device: CpuDevice, commands: CommandBuffer) -> int:
    """Take the commands, and queue them."""
    runner = find_runner(context, device)
    if not runner:
        runner = start_runner(context, device)
    if runner:
        wait(context, device, runner.submitted.count + 1 - MOST_IN_FLIGHT)
    if context.status:
        return FINISHED
    taken = create_commands(context, device)
    taken.first = commands.first
    commands.first = Command(0)
    commands.last = Command(0)
    runner.ring[runner.submitted.count % MOST_IN_FLIGHT] = taken
    advance(runner.submitted)
    return runner.submitted.count


@native
def wait(context: Context, device: CpuDevice, ticket: int) -> None:
    """Block until a ticket has finished. Once the call has failed, the runner skips what it has not begun."""
    runner = find_runner(context, device)
    if not runner:
        return
    ticket = min(ticket, runner.submitted.count)  # A global may hold a fence from another thread's call.
    while atomic_load(runner.finished.count) < ticket:
        fail(runner.context, context.status)
        sleep(runner.finished, ticket, POLL_MICROSECONDS)
        poll(context)
    fail(context, runner.context.status)


@native
def finish(context: Context, device: CpuDevice) -> None:
    """Wait for all that this call has submitted, even after Ctrl-C: the work may be reading an argument."""
    runner = find_runner(context, device)
    if runner:
        wait(context, device, runner.submitted.count)
        clear_failure(runner.context)


@native
def find_runner(context: Context, device: CpuDevice) -> Runner:
    """The calling thread's runner for a device, or null."""
    runner = Runner(Workspace(context.workspace).runners)
    while runner and runner.number != device.number:
        runner = runner.next
    return runner


@native
def start_runner(context: Context, device: CpuDevice) -> Runner:
    """A new runner. It shares the pool of workers, and has scratch memory of its own."""
    callers = Workspace(context.workspace)
    workspace = Workspace(calloc(1, size_of(Workspace)))
    workspace.pool = callers.pool
    workspace.scratch = create_scratch()
    runner = Runner(calloc(1, size_of(Runner)))
    runner.number = device.number
    runner.context = Context(calloc(1, size_of(Context)))
    runner.context.workspace = workspace
    runner.ring = Array[CommandBuffer](calloc(MOST_IN_FLIGHT, WORD))
    runner.submitted = create_tally()
    runner.finished = create_tally()
    if not workspace.scratch or start_thread(serve, runner) == NO_THREAD:
        return Runner(fail(context, Status.RESOURCE_EXHAUSTED))
    runner.next = Runner(callers.runners)
    callers.runners = runner
    return runner


@native
def serve(runner: Runner) -> None:
    """The life of a runner."""
    while runner:
        turn = runner.finished.count
        while atomic_load(runner.submitted.count) == turn:
            sleep(runner.submitted, turn + 1, FOREVER)
        commands = runner.ring[turn % MOST_IN_FLIGHT]
        driver.run_commands(runner.context, commands)
        release(commands)
        advance(runner.finished)


@native
def create_tally() -> Tally:
    """A tally at zero."""
    tally = Tally(calloc(1, size_of(Tally)))
    tally.alarm = create_lock()
    acquire_lock(tally.alarm, True)
    return tally


@native
def advance(tally: Tally) -> None:
    """Count one more, and wake the thread that waits."""
    atomic_add(tally.count, 1)
    if atomic_exchange(tally.asleep, 0):
        release_lock(tally.alarm)


@native
def sleep(tally: Tally, wanted: int, microseconds: int) -> None:
    """Unless the count is `wanted` already, block until it advances or the time is up.

    Whichever thread clears `asleep` decides. If `advance` does, it rings the alarm, and we must take it.
    """
    atomic_store(tally.asleep, 1)
    if atomic_load(tally.count) < wanted and c_int(acquire_lock_within(tally.alarm, microseconds, False)):
        return
    if not atomic_exchange(tally.asleep, 0):
        acquire_lock(tally.alarm, True)
