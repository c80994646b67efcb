"""Run the workgroups of a dispatch on a pool of native threads.

Each thread gets a contiguous share of the workgroups, so that successive dispatches tend to find
their data in the same core's cache. A thread that finishes its share takes from the others'. The
calling thread works too, and waits only for workgroups that another thread has begun. So a worker
that is asleep, descheduled or missing delays nothing, and a small dispatch costs no system call.

One dispatch has the pool at a time. A second calling thread runs its workgroups by itself.
"""

from __future__ import annotations

from irexplorer.runtime.cpu import seats
from irexplorer.runtime.cpu.seats import Seat
from irexplorer.runtime.cpu.services import Job, check_for_interrupt, create_scratch, end_loans, thread_of
from irexplorer.runtime.host.context import Context, fail
from irexplorer.runtime.native import WORD, Array, Struct, native, size_of
from irexplorer.runtime.native.language import (
    atomic_add,
    atomic_exchange,
    atomic_load,
    atomic_store,
    compare_exchange,
    pause,
    stack,
)
from irexplorer.runtime.native.system import (
    acquire_lock,
    c_int,
    calloc,
    create_lock,
    microseconds_since,
    release_lock,
    start_thread,
    yield_processor,
)

CACHE_LINE_PAIR = 128  # processors fetch lines two at a time
LARGEST_CLAIM = 16
CALLER_YIELDS_AFTER_MICROSECONDS = 1000
WORKER_YIELDS_AFTER_MICROSECONDS = 50
WORKER_SLEEPS_AFTER_MICROSECONDS = 2000


class Share(Struct):
    """The workgroups that one thread does first: the `unclaimed` ones that come just before `end`."""

    unclaimed: int
    end: int
    job: Job
    asleep: int
    alarm: int  # a lock that is held until someone wakes this share's thread
    pool: Pool
    number: int
    seat: Seat


class Pool(Struct):
    """The process's workers. Share 0 belongs to the calling thread."""

    size: int
    shares: Array[Share]
    busy: int


class Workspace(Struct):
    """What a calling thread brings to a dispatch."""

    pool: Pool
    scratch: int
    runners: int  # a list of `queued.Runner`


@native
def create_pool(size: int) -> Pool:
    """A pool of `size` threads, the caller included. The workers last as long as the process."""
    pool = Pool(calloc(1, size_of(Pool)))
    pool.size = size
    pool.shares = Array[Share](calloc(size, WORD))
    lines = (calloc(size + 1, CACHE_LINE_PAIR) + CACHE_LINE_PAIR - 1) & -CACHE_LINE_PAIR
    processors = Array[int](calloc(size, WORD))
    for number in range(size):
        share = Share(lines + number * CACHE_LINE_PAIR)
        share.pool = pool
        share.number = number
        share.seat = seats.create_seat(number, processors)
        share.alarm = create_lock()
        acquire_lock(share.alarm, True)
        pool.shares[number] = share
    for number in range(size - 1):
        start_thread(serve, pool.shares[number + 1])
    return pool


@native
def run(context: Context, job: Job, count: int) -> None:
    """Run workgroups 0 to `count` of `job`, and return when all have finished."""
    workspace = Workspace(context.workspace)
    pool = workspace.pool
    job.status = 0
    job.finished = 0
    if count > 1 and pool.size > 1 and not atomic_exchange(pool.busy, 1):
        publish(pool, job, count)
        work(pool.shares[0], workspace.scratch, context)
        await_stragglers(context, job, count)
        atomic_store(pool.busy, 0)
    else:
        alone = stack(Share)
        offer(alone, job, 0, count)
        drain(alone, workspace.scratch, context)
    fail(context, job.status)


@native
def offer(share: Share, job: Job, start: int, end: int) -> None:
    """Put workgroups `start` to `end` in a share."""
    share.job = job
    share.end = end
    atomic_store(share.unclaimed, end - start)


@native
def publish(pool: Pool, job: Job, count: int) -> None:
    """Divide a job into shares, and wake the threads that get any."""
    seats.note_processor(pool.shares[0].seat)
    start = 0
    for number in range(pool.size):
        share = pool.shares[number]
        end = start + count // pool.size + (number < count % pool.size)
        if end > start:
            offer(share, job, start, end)
            if atomic_load(share.asleep) and atomic_exchange(share.asleep, 0):
                seats.shun_caller(share.seat)  # The worker has seen to it, unless we have moved since.
                release_lock(share.alarm)
        start = end


@native
def work(own: Share, scratch: int, context: Context) -> None:
    """Do one's own share, then whatever is left of the others. A worker has no context."""
    pool = own.pool
    for step in range(pool.size):
        drain(pool.shares[(own.number + step) % pool.size], scratch, context)


@native
def drain(share: Share, scratch: int, context: Context) -> None:
    """Claim and run workgroups, ever fewer at a time, until the share has none left.

    The job is read only after a claim succeeds, and cannot end until the claim is reported. So a
    thread that arrives late helps with the current job, and never touches an old one.
    """
    done = 0
    unclaimed = atomic_load(share.unclaimed)
    while unclaimed:
        claim = min(unclaimed // 8 + 1, LARGEST_CLAIM)
        if compare_exchange(share.unclaimed, unclaimed, unclaimed - claim):
            run_workgroups(share.job, share.end - unclaimed, claim, scratch, context)
            done += claim
            if context:
                check_for_interrupt(context, share.job)
            if atomic_load(share.job.status):
                done += atomic_exchange(share.unclaimed, 0)
        unclaimed = atomic_load(share.unclaimed)
    if done:
        atomic_add(share.job.finished, done)


@native
def run_workgroups(job: Job, first: int, count: int, scratch: int, context: Context) -> None:
    """Call the kernel for consecutive workgroups; x varies fastest."""
    thread = thread_of(scratch)
    thread.job = job
    thread.context = context
    for step in range(count):
        index = first + step
        row = index // job.x
        status = c_int(
            job.kernel(job.constants, job.bindings, scratch, index % job.x, row % job.y, row // job.y)
        )
        if thread.loans:
            end_loans(thread)
        if status:
            compare_exchange(job.status, 0, status)
            return


@native
def await_stragglers(context: Context, job: Job, count: int) -> None:
    """Wait for the workgroups that other threads are still running.

    On a busy machine, a thread that yields may wait milliseconds for its next turn. So the caller,
    on whom the whole program waits, is slower to yield than a worker.
    """
    start = microseconds_since(0)
    while atomic_load(job.finished) < count:
        if idle(start, CALLER_YIELDS_AFTER_MICROSECONDS) > CALLER_YIELDS_AFTER_MICROSECONDS:
            check_for_interrupt(context, job)


@native
def idle(start: int, patience: int) -> int:
    """Spend a moment, and return the time since `start`. A long wait makes way for other threads."""
    pause()
    waited = microseconds_since(start)
    if waited > patience:
        yield_processor()
    return waited


@native
def serve(share: Share) -> None:
    """The life of a worker: work, spin in case more comes soon, sleep."""
    share.seat.thread = seats.current_thread()
    scratch = create_scratch()
    while scratch:
        sleep(share)
        start = microseconds_since(0)
        while idle(start, WORKER_YIELDS_AFTER_MICROSECONDS) < WORKER_SLEEPS_AFTER_MICROSECONDS:
            seats.keep_apart(share.seat)
            if atomic_load(share.unclaimed):
                work(share, scratch, Context(0))
                start = microseconds_since(0)


@native
def sleep(share: Share) -> None:
    """Block until `publish` has work for this share.

    Whichever thread clears `asleep` decides. If `publish` does, it rings the alarm, and we must take it.
    """
    share.seat.processors[share.number] = seats.NOWHERE
    seats.shun_caller(share.seat)
    atomic_store(share.asleep, 1)
    if not atomic_load(share.unclaimed) or not atomic_exchange(share.asleep, 0):
        acquire_lock(share.alarm, True)
    seats.stop_shunning(share.seat)
