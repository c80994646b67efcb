"""A loaded module: its symbols, and the state that lasts from one call to the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from irexplorer.interpreter.frame import TEAM, Frame, Instruction, instructions_of
from irexplorer.interpreter.lanes import unstacked
from irexplorer.interpreter.meanings import Meaning, meaning_of
from irexplorer.interpreter.timeline import Timeline
from irexplorer.ir import Block, Module, Op, SymbolRef, Symbols

PartT = TypeVar("PartT", bound=Hashable)
PlanT = TypeVar("PlanT")

Action = Callable[[Any, Frame], Any]
Interceptor = Callable[[Op, Action], Action]
"""Given an op and the function of its meaning, it gives the function to run instead."""

WORKGROUP_ID = ("workgroup id x", "workgroup id y", "workgroup id z")
WORKGROUP_COUNT = ("workgroup count x", "workgroup count y", "workgroup count z")
THREAD_ID, THREAD_COUNT = "thread id", "thread count"


class Interpreter:
    """Runs the functions of a module, which must not change meanwhile.

    Loading runs the module's own ops in order. That gives globals their values and runs initializers;
    ops without a meaning, such as functions, are only definitions.
    """

    def __init__(self, module: Module, interceptor: Interceptor | None = None) -> None:
        self.module = module
        self._interceptor = interceptor
        self._instructions: dict[Block, list[Instruction]] = {}
        self.globals: dict[Hashable, Any] = {}
        """What each global holds, by the op that defines it."""
        self.timeline = Timeline()
        self._symbols = Symbols()
        self._plans: dict[tuple[Any, Any], Any] = {}
        frame = Frame(self)
        for op in module.children():
            if meaning_of(op):
                with _running(op):
                    frame.execute(op)
        self.timeline.end_call()

    def call(self, function: Op, *arguments: Any) -> list[Any]:
        """Run a function on values that have its parameters' types."""
        try:
            with _running(function):
                results = Frame(self).call(function, *arguments)
            self.timeline.use_now(function, reads=results)  # as the caller will
            return results
        finally:
            self.timeline.end_call()

    def run_workgroups(
        self,
        kernel: Op,
        counts: Sequence[int],
        arguments: Sequence[Any] = (),
        context: Mapping[Hashable, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        """Run a kernel function once for each workgroup of a grid of up to three dimensions.

        Its ops find their place as `frame[WORKGROUP_ID[axis]]` and `frame[WORKGROUP_COUNT[axis]]`,
        and each entry of `context` as `frame[key]`. With `threads`, each workgroup runs it that many times.
        """
        grid = [*map(int, counts), 1, 1, 1][:3]
        dispatch = Frame(self)
        dispatch.update(context or {})
        dispatch.update(zip(WORKGROUP_COUNT, map(np.int64, grid), strict=True))
        for frame, _, ids in dispatch.spread(grid, threads or 1):
            for key, count, each in zip(WORKGROUP_ID, grid, ids, strict=True):
                frame[key] = unstacked(each) if count > 1 else np.int64(0)
            (_as_threads(frame, threads) if threads else frame).call(kernel, *arguments)

    def instructions(self, block: Block) -> list[Instruction]:
        """The ops of a block, each with what to run for it."""
        if block not in self._instructions:
            self._instructions[block] = [self.intercepted(*each) for each in instructions_of(block)]
        return self._instructions[block]

    def intercepted(self, op: Op, meaning: Meaning) -> Instruction:
        if self._interceptor is None:
            return op, meaning
        return op, Meaning(self._interceptor(op, meaning.function), meaning.batched)

    def symbol(self, user: Op, reference: SymbolRef) -> Any:
        """The op that a reference names."""
        return self._symbols.require(user, reference, Op, "symbol")

    def prepared(self, part: PartT, prepare: Callable[[PartT], PlanT]) -> PlanT:
        """`prepare(part)`, worked out once for an op or block however often it runs."""
        key = (part, prepare)
        if key not in self._plans:
            self._plans[key] = prepare(part)
        return self._plans[key]  # type: ignore[no-any-return]


def _as_threads(workgroups: Frame, count: int) -> Frame:
    teams, threads = np.divmod(np.arange(workgroups.lanes * count), count)
    frame = workgroups.select(teams)
    frame.has_teams = True
    frame.update({TEAM: unstacked(teams), THREAD_ID: unstacked(threads), THREAD_COUNT: count})
    return frame


@contextmanager
def _running(op: Op) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except RecursionError:
        raise op.error(
            "calls are nested too deeply",
            cause="a recursion may have no end; the interpreter follows calls about 150 deep",
            remedy="if it does end, compile the program for the CPU",
        ) from None
    except MemoryError as error:
        raise op.error("there is not enough memory to run this", cause=str(error) or None) from None
