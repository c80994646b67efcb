"""Choose each loop nest's tiles for a GPU, and attach them to it as a `lowering_config`.

A GPU hides the wait for memory behind tens of thousands of threads, so each gets little to do, and
neighbouring threads touch neighbouring addresses. A kernel gets one of three shapes:

- A matmul or convolution: a workgroup stages its inputs in shared memory, and a thread holds a tile of sums.
- Long rows, as in a softmax: a workgroup takes one row, and its threads share each reduction over it.
- Anything else: a thread for each few elements of the result, which does their reductions by itself.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from irexplorer.analysis.loop_nests import (
    can_vectorize,
    combiner,
    estimated_extents,
    innermost_loops,
    largest_input_map,
    why_not_vectors,
)
from irexplorer.analysis.shared_loops import for_sink, is_epilogue, shared_loops
from irexplorer.dialects import func, hal, linalg
from irexplorer.dialects.iree_gpu import LoweringConfig
from irexplorer.passes.codegen.gpu.contraction_tiles import ContractionTiles, choose_contraction_tiles
from irexplorer.passes.codegen.gpu.limits import LOAD_WIDTH, load_width, shared_bytes, usual_threads
from irexplorer.rewrite import Declined, op_pass, rewriting
from irexplorer.runtime.vulkan import Gpu

# A row shorter than this is not worth the barriers that sharing it takes.
_SHORTEST_SHARED_ROW = 64
# With fewer results than this, a thread for each would leave the GPU idle.
_FEW_RESULTS = 64
_STEPS_PER_THREAD, _MOST_STEPS_PER_THREAD = 4, 256
_FEWEST_THREADS = 32
# A transpose has this many threads along the axis that it writes, and the rest along the one it reads.
_TRANSPOSE_THREADS = 8

Group = Sequence[linalg.Structured]
"""A kernel's ops, from the last to the first, without its fills."""


@op_pass("iree-spirv-select-lowering-strategy-pass", hal.ExecutableExport)
def select_schedules(export: hal.ExecutableExport) -> None:
    variant, function = export.parent, export.function
    if not isinstance(variant, hal.ExecutableVariant) or not isinstance(function, func.Func):
        return
    gpu, ops = Gpu.from_config(variant.target.settings), function.walk(linalg.Structured)[::-1]
    if not ops or any("lowering_config" in op.attributes for op in ops):
        return
    group = [ops[0], *(op for op in ops[1:] if not isinstance(op, linalg.Fill))]
    sink, root = group[0], group[-1]
    has_one_root = sink is root or (len(group) == 2 and is_epilogue(sink, root))
    tiles = choose_contraction_tiles(root, sink, gpu) if has_one_root else Declined("it has several parts")
    if isinstance(tiles, ContractionTiles):
        with rewriting(schedule_contraction, sink):
            schedule_contraction(sink, root, tiles)
        return
    tiles.report(schedule_contraction, root)
    shared = shared_loops(group)
    if split := {op: loop for op in group if (loop := _loop_to_share(op, shared[op])) is not None}:
        with rewriting(schedule_a_row_per_workgroup, sink):
            threads = schedule_a_row_per_workgroup(group, split, gpu)
            export.set_attribute("workgroup_size", (threads, 1, 1))
    else:
        with rewriting(schedule_a_thread_per_result, sink):
            schedule_a_thread_per_result(group, has_one_root, gpu)


def schedule_contraction(sink: linalg.Structured, root: linalg.Structured, tiles: ContractionTiles) -> None:
    """Each input element is used many times, so stage blocks in shared memory and keep sums in registers."""
    workgroup, thread = (for_sink(sink, root, sizes) for sizes in (tiles.workgroup, tiles.thread))
    ragged = [loop for loop, size in enumerate(workgroup) if size and max(sink.extents[loop], 0) % size]
    staging = LoweringConfig(reduction=tiles.reduction, promote_operands=tiles.promoted)
    replace(staging if tiles.promoted else LoweringConfig(), serial=_ones(root)).attach_to(root)
    _amend(sink, workgroup=workgroup, overlapping=tuple(ragged) or None, thread=thread)


def schedule_a_row_per_workgroup(group: Group, split: dict[linalg.Structured, int], gpu: Gpu) -> int:
    """The rows are long, so a whole workgroup takes each, and its threads read it side by side."""
    sink, shared, steps = group[0], shared_loops(group), 1
    for op, loop in split.items():
        width = _width(group, op, loop) if op.extents[loop] >= _SHORTEST_SHARED_ROW else 1
        _amend(op, partial_reduction=_sizes(op, dict.fromkeys(op.reduction_loops, 1) | {loop: width}))
        steps = max(steps, estimated_extents(op)[loop] // width)
    row = _sizes(sink, dict.fromkeys(shared[sink], 1))
    _amend(sink, workgroup=row)
    _give_threads([op for op in group if op not in split], group, 1, gpu)
    most = gpu.max_threads if steps > usual_threads(gpu) * _MOST_STEPS_PER_THREAD else usual_threads(gpu)
    wanted = min(most, max(_FEWEST_THREADS, gpu.subgroup_size, steps // _STEPS_PER_THREAD))
    return 1 << (wanted.bit_length() - 1)


def schedule_a_thread_per_result(group: Group, has_one_root: bool, gpu: Gpu) -> None:
    """Give each thread a few neighbouring elements of the result, and a workgroup some hundred threads."""
    sink, shared = group[0], shared_loops(group)
    thread, extents = _thread_tile(group, sink), estimated_extents(sink)
    trips = {loop: -(-extents[loop] // thread[loop]) for loop in sink.parallel_loops}
    # Smaller workgroups, if there would otherwise be too few for the GPU's cores.
    threads = min(
        usual_threads(gpu), max(2 * _FEWEST_THREADS, math.prod(trips.values()) // gpu.compute_units)
    )
    room = 1 << (threads.bit_length() - 1)
    if not has_one_root:
        room = max(1, room // math.prod(trips[loop] for loop in trips if loop not in shared[sink]))
    last, read_along = sink.parallel_loops[-1:], innermost_loops(largest_input_map(sink))
    order = sorted(shared[sink], key=lambda loop: (loop not in last, loop not in read_along, -loop))
    is_transpose = bool(read_along & set(order) - set(last) and largest_input_map(sink).dims & set(last))
    counts = {}
    for loop in order:
        limit = min(room, _TRANSPOSE_THREADS) if is_transpose and loop in last else room
        counts[loop] = _even_count(max(1, trips[loop]), limit)
        room //= counts[loop]
    workgroup = _sizes(sink, {loop: count * thread[loop] for loop, count in counts.items()})
    _amend(sink, workgroup=workgroup)
    _give_threads(group[:1] if has_one_root else group, group, math.prod(filter(None, workgroup)), gpu)
    _amend(group[-1], serial=_ones(group[-1]))


def _give_threads(ops: Group, group: Group, rows: int, gpu: Gpu) -> None:
    """Spread the sink and the reductions over threads. Element-wise producers are redone by each user."""
    room, shared = gpu.shared_bytes // 2, shared_loops(group)
    for op in ops:
        _amend(op, serial=_ones(op))
        own = math.prod(estimated_extents(op)[loop] for loop in op.parallel_loops if loop not in shared[op])
        kept = rows * own * sum(shared_bytes(result.type.element) for result in op.results)
        if op is group[0] or (op.reduction_loops and kept <= room):
            _amend(op, thread=_thread_tile(group, op))
            room -= kept * (op is not group[0])


def _loop_to_share(op: linalg.Structured, shared: Sequence[int]) -> int | None:
    """The reduction loop that a workgroup's threads should work on together, if any."""
    extents = estimated_extents(op)
    if not op.reduction_loops or not combiner(op):
        return None
    if any(op.extents[loop] != 1 for loop in op.parallel_loops if loop not in shared):
        return None
    is_few = math.prod(extents[loop] for loop in op.parallel_loops) < _FEW_RESULTS
    along_memory = innermost_loops(largest_input_map(op))
    if math.prod(extents[loop] for loop in op.reduction_loops) < _SHORTEST_SHARED_ROW:
        return None
    long = [loop for loop in op.reduction_loops if extents[loop] >= _FEWEST_THREADS]
    if is_few and not long:
        return max(op.reduction_loops, key=extents.__getitem__)
    return max(
        (loop for loop in long if is_few or loop in along_memory),
        key=lambda loop: (loop in along_memory, extents[loop]),
        default=None,
    )


def _thread_tile(group: Group, op: linalg.Structured) -> tuple[int, ...]:
    # Along a loop that it shares with the sink, a producer's tile is the sink's, which may be of any length.
    free = [loop for loop in op.parallel_loops[-1:] if op is group[0] or loop not in shared_loops(group)[op]]
    lanes = {loop: _width(group, op, loop) for loop in free}
    return _sizes(op, dict.fromkeys(op.parallel_loops, 1) | lanes)


def _width(group: Group, op: linalg.Structured, loop: int) -> int:
    """How many iterations of a loop a thread does at once. The producers fused into it must keep up."""
    producers = group[group.index(op) + 1 :]
    slow = (
        each for each in producers if not all(can_vectorize(each, [along]) for along in each.parallel_loops)
    )
    obstacle = why_not_vectors(op, [loop])
    if not obstacle and (producer := next(slow, None)):
        obstacle = Declined("{} is fused into it, and cannot load {} elements at once", producer, LOAD_WIDTH)
    if obstacle:
        obstacle.answer("vectorised", _width, op)
        return 1
    return load_width(op.extents[loop])


def _even_count(trips: int, limit: int) -> int:
    """How many of a loop's trips a workgroup takes: all, or so many that the last is not nearly idle."""
    return -(-trips // -(-trips // limit)) if trips < 4 * limit else limit


def _sizes(op: linalg.Structured, sizes: dict[int, int]) -> tuple[int, ...]:
    return tuple(sizes.get(loop, 0) for loop in range(len(op.iterators)))


def _ones(op: linalg.Structured) -> tuple[int, ...] | None:
    return _sizes(op, dict.fromkeys(op.reduction_loops, 1)) if op.reduction_loops else None


def _amend(op: linalg.Structured, **levels: tuple[int, ...] | None) -> None:
    replace(LoweringConfig.of(op), **levels).attach_to(op)
