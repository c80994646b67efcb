"""Lesson 10: keep a workgroup's threads in step, and choose its tiles."""

import inspect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irexplorer import api
from irexplorer.course.answers import function_in, of_kind, whole_numbers
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Blank, Wrong

exercise = exercises_of("10_gpus")

_SIDE: Final = 4
_BLOCKS: Final = 3
_THREADS: Final = [(row, column) for row in range(_SIDE) for column in range(_SIDE)]


@exercise
def barriers(answer: object) -> str:
    if not inspect.isgeneratorfunction(kernel := function_in(answer)):
        raise Blank
    a, b = np.empty((_SIDE, _BLOCKS * _SIDE), np.float32), np.empty((_BLOCKS * _SIDE, _SIDE), np.float32)
    shuffled = [_THREADS[each] for each in np.random.default_rng(0).permutation(len(_THREADS))]
    for order in _THREADS, _THREADS[::-1], shuffled:
        workgroup = _Workgroup(kernel, order)
        try:
            compare(workgroup.run, np.matmul, trials(a=a, b=b))
        except _Divergence:
            raise
        except Wrong as wrong:
            hint = (
                "Can a thread read a strip before the others have written it? "
                "Can it write the next strip while others still read the last?"
            )
            ran = {"threads ran as": ", ".join(map(str, order[:3])) + ", ..."}
            raise Wrong(wrong.message, hint, ran | dict(wrong.evidence)) from None
    if workgroup.loads > a.size + b.size:
        message = (
            f"Your threads load {workgroup.loads} numbers from `a` and `b`, which hold {a.size + b.size}."
        )
        raise Wrong(message, "Keep the copies into shared memory, so that each number is loaded once.")
    if workgroup.waits > 2 * _BLOCKS:
        message = f"The result is right, but each thread waits {workgroup.waits} times in {_BLOCKS} blocks."
        raise Wrong(message, "Two writes to different places need no barrier between them.")
    return "No order of the threads can make one read a number too early or too late."


class _Divergence(Wrong):
    """Only some threads have reached a barrier."""


class _Workgroup:
    """Threads that take turns in one order, each running as far as its next barrier."""

    def __init__(self, kernel: Callable[..., Iterator[object]], order: Sequence[tuple[int, int]]) -> None:
        self._kernel, self._order = kernel, order
        self.loads = self.waits = 0

    def run(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
        inputs = _MainMemory(a), _MainMemory(b)
        shared_a, shared_b, result = np.zeros((3, _SIDE, _SIDE), np.float32)
        threads = [self._kernel(*place, *inputs, shared_a, shared_b, result) for place in self._order]
        self.waits = 0
        while waiting := sum(next(thread, StopIteration) is not StopIteration for thread in threads):
            if waiting < len(threads):
                message = f"Only {waiting} of the {len(threads)} threads reach a barrier."
                raise _Divergence(message, "They may wait for ever. Every thread must reach every barrier.")
            self.waits += 1
        self.loads = sum(each.loads for each in inputs)
        return result


class _MainMemory:
    """An array that counts the numbers that are read from it."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array, self.shape, self.loads = array, array.shape, 0

    def __getitem__(self, index: Any) -> Any:
        self.loads += np.size(self._array[index])
        return self._array[index]


_MOST_THREADS: Final = 64
_MOST_RESULTS: Final = 16
_SHARED_BYTES: Final = 2048


class _Tiles(NamedTuple):
    workgroup: tuple[int, int]
    thread: tuple[int, int]
    block: int

    def shared_bytes(self, block: int) -> int:
        return sum(self.workgroup) * block * np.dtype(np.float32).itemsize


@exercise
def gpu_tiles(answer: object) -> str:
    tiles = _tiles_in(answer)
    _require_fit(tiles)
    loads = sum(1 / side for side in tiles.workgroup)
    fewest = 2 / math.sqrt(_MOST_THREADS * _MOST_RESULTS)
    if loads > fewest:
        message = f"That fits, and makes {loads:.3f} loads for each multiply-add. {fewest:.3f} is possible."
        raise Wrong(message, "How many results can the whole team hold? Which shape makes `1/m + 1/n` least?")
    if tiles.shared_bytes(tiles.block + 1) <= _SHARED_BYTES:
        message = f"The tiles are right, but use {tiles.shared_bytes(tiles.block)} bytes of shared memory."
        raise Wrong(message, "Each block costs two barriers, so longer blocks need fewer.")
    square = np.empty((64, 64), np.float32)
    compare(_compiled(tiles, square).run, np.matmul, list(trials(a=square, b=square))[1:2])
    return (
        "Registers bound the tile, and shared memory the block. The compiler searches within the same limits."
    )


def _tiles_in(answer: object) -> _Tiles:
    wanted = 'a dictionary such as `{"workgroup": (8, 16), "thread": (2, 2), "block": 4}`'
    match of_kind(answer, dict, wanted):
        case {"workgroup": workgroup, "thread": thread, "block": block}:
            match whole_numbers(workgroup, 2, 1), whole_numbers(thread, 2, 1), whole_numbers([block], 1, 1):
                case [m, n], [rows, columns], [length]:
                    return _Tiles((m, n), (rows, columns), length)
    raise Wrong(f"This exercise asks for {wanted}, with whole numbers from 1 up.")


def _require_fit(tiles: _Tiles) -> None:
    if any(whole % part for whole, part in zip(tiles.workgroup, tiles.thread, strict=True)):
        raise Wrong(f"Tiles of {tiles.thread} do not fill one of {tiles.workgroup} exactly.")
    results = math.prod(tiles.thread)
    needs = [
        (results, _MOST_RESULTS, "results in a thread", "A thread holds all of its tile in registers."),
        (math.prod(tiles.workgroup) // results, _MOST_THREADS, "threads", "Each small tile has a thread."),
        (
            tiles.shared_bytes(tiles.block),
            _SHARED_BYTES,
            "bytes of shared memory",
            "It holds a strip of both inputs: `m` by `block` numbers, and `block` by `n`.",
        ),
    ]
    for needed, limit, what, hint in needs:
        if needed > limit:
            raise Wrong(f"That needs {needed:,} {what}, and the limit is {limit:,}.", hint)


def _compiled(tiles: _Tiles, square: NDArray[Any]) -> Any:
    """The step at which a matmul with these tiles has become the program of one thread."""
    trace = api.trace(lambda a, b: a @ b, square, square, target="vulkan")
    step = trace["iree-spirv-select-lowering-strategy-pass"]
    schedule = (
        f"lowering_config<workgroup = {[*tiles.workgroup, 0]}, thread = {[*tiles.thread, 0]}, "
        f"reduction = [0, 0, {tiles.block}], promote_operands = [0, 1], serial = [0, 0, 1]>"
    )
    return step.edit(re.sub("lowering_config<.*?>", schedule, step.text))[
        "iree-codegen-gpu-distribute-forall"
    ]
