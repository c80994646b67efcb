"""The meanings of `gpu` ops. A workgroup's threads are lanes, which run in lockstep."""

from typing import Any

import numpy as np

from irexplorer.dialects import gpu
from irexplorer.interpreter import reductions
from irexplorer.interpreter.frame import TEAM, Frame
from irexplorer.interpreter.lanes import unstacked
from irexplorer.interpreter.machine import THREAD_COUNT, THREAD_ID
from irexplorer.interpreter.meanings import batched_meaning
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Op

# A kernel must be right for any size. A small one has even small workgroups combine several subgroups.
SUBGROUP_SIZE = 8


def _thread(op: Op, frame: Frame) -> Array:
    if not frame.has_teams:
        raise op.error(f"{op.name} has a meaning only in a kernel")
    return frame.of_each_lane(THREAD_ID)


@batched_meaning
def thread_id(op: gpu.ThreadId, frame: Frame) -> Any:
    return unstacked(_thread(op, frame))


@batched_meaning
def lane_id(op: gpu.LaneId, frame: Frame) -> Any:
    return unstacked(_thread(op, frame) % SUBGROUP_SIZE)


@batched_meaning
def subgroup_id(op: gpu.SubgroupId, frame: Frame) -> Any:
    return unstacked(_thread(op, frame) // SUBGROUP_SIZE)


@batched_meaning
def num_subgroups(op: gpu.NumSubgroups, frame: Frame) -> Any:
    _thread(op, frame)
    return np.int64(-(-frame[THREAD_COUNT] // SUBGROUP_SIZE))


@batched_meaning
def barrier(op: gpu.Barrier, frame: Frame) -> None:
    """Lanes never get ahead of each other, so all that is left is to see that none is missing."""
    if frame.has_teams:
        _check_all_present(op, frame)


@batched_meaning
def reduce(op: gpu.AllReduce | gpu.SubgroupReduce, frame: Frame) -> Any:
    assert op.combiner is not None
    _thread(op, frame)
    _check_all_present(op, frame)
    threads = frame[THREAD_COUNT]
    size = SUBGROUP_SIZE if isinstance(op, gpu.SubgroupReduce) else threads
    by_team = frame.of_each_lane(op.value).reshape(-1, threads)
    results = np.empty_like(by_team)
    for first in range(0, threads, size):
        start, rest = by_team[:, first : first + 1], by_team[:, first + 1 : first + size]
        results[:, first : first + size] = (
            reductions.fold(op.combiner.name, start, rest, [1]) if rest.size else start
        )
    return unstacked(results.reshape(-1))


def _check_all_present(op: Op, frame: Frame) -> None:
    _, counts = np.unique(frame.of_each_lane(TEAM), return_counts=True)
    if counts.min() != frame[THREAD_COUNT]:
        raise op.error(
            f"only {counts.min()} of a workgroup's {frame[THREAD_COUNT]} threads reach this {op.name}",
            cause="on a GPU, they would wait for the others for ever",
            remedy="move it out of the branch or loop in which the threads differ",
        )
