"""Hand out the work of a workgroup to its threads. From here on, the kernel is the program of one thread.

    forall (%i, %j) in (16, 16)    ==>    %t = gpu.thread_id x;  %i = %t floordiv 16;  %j = %t mod 16

A loop with more iterations than there are threads is done in rounds. A loop inside another is one that every
thread would run alike, so they share it. Of a shared reduction, each thread takes every so-manyth step, and
then they combine their results. Any other store to common memory is left to the first thread.
"""

import math
from collections.abc import Sequence
from functools import reduce

from irexplorer.analysis.index_ranges import bounds
from irexplorer.analysis.memory_accesses import accesses
from irexplorer.dialects import affine, arith, gpu, hal, scf
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import Block, Builder, Op, Value
from irexplorer.ir.affine import dim
from irexplorer.passes.codegen.gpu.limits import usual_threads
from irexplorer.passes.codegen.gpu.shared_memory import is_private, target_of
from irexplorer.passes.codegen.gpu.shared_reductions import share_reduction
from irexplorer.passes.codegen.gpu.teamwork import has_teamwork, is_done_alone
from irexplorer.rewrite import op_pass, rewriting

_MOST_ITERATIONS = 1 << 31


@op_pass("iree-codegen-gpu-distribute-forall", hal.ExecutableExport)
def distribute_threads(export: hal.ExecutableExport) -> None:
    function = export.require_function()
    loops = [op for op in function.walk(scf.Loop) if gpu.is_over_threads(op)]
    if not loops and "workgroup_size" in export.attributes and has_teamwork(function):
        return
    for loop in loops:
        if isinstance(loop, scf.For) and not all(map(is_private, accesses(loop).writes)):
            raise loop.error(
                "threads cannot share a reduction whose steps write to memory that they all see",
                remedy="tile its parallel loops by 1 first, so that each thread keeps one sum in a register",
            )
    threads = _workgroup_size(export, loops)
    with rewriting(choose_workgroup_size, export):
        choose_workgroup_size(export, threads)
    if not loops:
        return
    thread = Builder.at_start(function.body.entry, function)(
        gpu.ThreadId(dimension=gpu.Dimension.X, upper_bound=threads)
    )
    for op in _done_alone(function):
        with rewriting(leave_to_first_thread, op):
            leave_to_first_thread(op, thread)
    for loop in loops:
        share = share_iterations if isinstance(loop, scf.Forall) else share_reduction
        with rewriting(share, loop):
            share(loop, thread, threads)  # type: ignore[arg-type]


def choose_workgroup_size(export: hal.ExecutableExport, threads: int) -> None:
    """A workgroup gets as many threads as its loops can keep busy."""
    export.set_attribute("workgroup_size", (threads, 1, 1))


def _workgroup_size(export: hal.ExecutableExport, loops: Sequence[scf.Loop]) -> int:
    target = target_of(export)
    grids = {loop: _most_trips(loop) for loop in loops if isinstance(loop, scf.Forall)}
    busiest = max(
        (math.prod(each or _MOST_ITERATIONS for each in trips) for trips in grids.values()), default=1
    )
    threads = int(export.attributes.get("workgroup_size", [min(busiest, usual_threads(target))])[0])
    # Every thread must go through a loop with teamwork inside, and exactly once.
    teams = [loop for loop in grids if has_teamwork(loop)]
    threads = math.prod(each or 0 for each in grids[teams[0]]) if teams else threads
    for loop in teams:
        if (
            loop.lowers
            or loop.uppers
            or loop.steps
            or math.prod(each or 0 for each in grids[loop]) != threads
        ):
            raise loop.error("a loop whose threads work together must have one iteration for each of them")
    if not 1 <= threads <= target.max_threads:
        raise export.error(
            f"a workgroup of this GPU has from 1 to {target.max_threads} threads, not {threads}",
            remedy="give the lowering_config a smaller workgroup tile, or a larger thread tile",
        )
    return threads if loops else 1


def _most_trips(loop: scf.Forall) -> list[int | None]:
    """For each axis, how many iterations it has at most, if that is known."""
    limits = ((bounds(upper)[1] - bounds(lower)[0], bounds(step)[0]) for lower, upper, step in loop.ranges)
    return [
        max(1, -(-length // step)) if step > 0 and length < _MOST_ITERATIONS else None
        for length, step in limits
    ]


def _done_alone(op: Op) -> list[Op]:
    return [
        found
        for inner in op.children()
        for found in ([inner] if is_done_alone(inner) else _done_alone(inner))
    ]


def leave_to_first_thread(op: Op, thread: Value) -> None:
    """All the threads would store the same, so only one does."""
    build = Builder.before(op)
    inside = only_if(build, build(arith.CmpI(arith.IntegerPredicate.EQ, thread, arith.constant(build, 0))))
    op.place(inside.block, inside.anchor)


def only_if(build: Builder, condition: Value) -> Builder:
    """A place for ops that run only if the condition holds."""
    block = Block()
    end = build.inside(block).add(scf.Yield([]))
    build.add(scf.If(condition, block, [], []))
    return Builder(block, end, build.origin)


def share_iterations(loop: scf.Forall, thread: Value, threads: int) -> None:
    """Number the iterations row by row, and deal them out to the threads like cards."""
    build, most = Builder.before(loop), _most_trips(loop)
    trips = [affine.apply(build, (dim(1) - dim(0)).ceildiv(dim(2)), each) for each in loop.ranges]
    # Dividing by a constant is much quicker, so a tile that may be cut short is numbered like a whole one.
    grid = [limit or actual for limit, actual in zip(most, trips, strict=True)]
    total: Index = 1
    for size in grid:
        total = affine.apply(build, dim(0) * dim(1), [total, size])
    number: Index = thread
    if not isinstance(total, int) or total > threads:
        rounds = scf.for_loop(build, 0, total, threads, [], lambda *_: [])
        build = Builder(rounds.body.entry, rounds.body.entry.terminator, loop)
        number = affine.apply(build, dim(0) + dim(1), [rounds.induction, thread])
    limits = [] if isinstance(total, int) and total % threads == 0 else [(number, total)]
    counters = []
    for axis in reversed(range(len(grid))):
        trip = affine.apply(build, dim(0) % dim(1), [number, grid[axis]]) if axis else number
        number = affine.apply(build, dim(0) // dim(1), [number, grid[axis]]) if axis else number
        limits += [] if trips[axis] == grid[axis] else [(trip, trips[axis])]
        lower, _, step = loop.ranges[axis]
        counters.append(
            arith.as_value(build, affine.apply(build, dim(0) * dim(1) + dim(2), [trip, step, lower]))
        )
    if limits:
        below = [
            build(arith.CmpI(arith.IntegerPredicate.SLT, *(arith.as_value(build, each) for each in pair)))
            for pair in limits
        ]
        build = only_if(build, reduce(lambda a, b: build(arith.AndI(a, b)), below))
    loop.replace_with(scf.run_iteration(build, loop, counters[::-1], []))
