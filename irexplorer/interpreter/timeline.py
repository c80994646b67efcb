"""Check that each access to memory comes from the right device, and that something puts it in order.

The interpreter does work as soon as it is submitted, so a missing wait would change no result here, and only
sometimes on a real device. Instead we keep what the program has *established*. A timepoint is the set of
submissions that are over once it is reached. Two accesses to the same bytes, one of them a write, must have a
barrier between them if they are in one submission, and otherwise a timepoint or a wait by the host.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from irexplorer.interpreter.memory import Access, Allocation, allocation_of
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Diagnostic, Op
from irexplorer.ir.diagnostic import written_at


@dataclass(eq=False)
class Timepoint:
    """A timepoint or a fence. None serves as one that has been reached."""

    submissions: frozenset[Submission] = frozenset()


class Timeline:
    """The submissions that the host has not waited for."""

    def __init__(self) -> None:
        self.unfinished: set[Submission] = set()

    def join(self, timepoints: Iterable[Timepoint | None]) -> Timepoint:
        included = frozenset[Submission]().union(*(each.submissions for each in timepoints if each))
        return Timepoint(included & self.unfinished)

    def submit(self, device: str | None, after: Timepoint | None) -> Submission:
        submission = Submission(self, device, self.join([after]).submissions)
        self.unfinished.add(submission)
        return submission

    def wait(self, timepoints: Iterable[Timepoint | None]) -> None:
        """All that the host does from now on, and so all that it submits, comes after these."""
        self._finish(self.join(timepoints).submissions)

    def end_call(self) -> None:
        """The runtime waits for all of a call's work before it returns."""
        self._finish(frozenset(self.unfinished))

    def use_now(
        self, op: Op, reads: Iterable[Array] = (), writes: Iterable[Array] = (), device: str | None = None
    ) -> None:
        """Check an access that is over before the host goes on."""
        Submission(self, device, frozenset()).use(op, reads, writes)

    def _finish(self, submissions: frozenset[Submission]) -> None:
        self.unfinished -= submissions
        for each in submissions:
            each.after = frozenset()  # or each trip of a long loop would keep all the earlier ones alive


class Submission:
    """Commands that one device is handed in one go."""

    def __init__(self, timeline: Timeline, device: str | None, after: frozenset[Submission]) -> None:
        self._timeline, self.device, self.after = timeline, device, after
        self._since_barrier: dict[Allocation, list[Access]] = {}

    def barrier(self) -> None:
        self._since_barrier = {}

    def done(self) -> Timepoint:
        self.barrier()
        return Timepoint(self.after | {self})

    def use(self, op: Op, reads: Iterable[Array] = (), writes: Iterable[Array] = ()) -> None:
        """Check and note one command, all of whose memory must be this device's."""
        found = _accesses(op, reads, writes)
        for allocation, _ in found:
            self._check_device(op, allocation)
        self._note(found)

    def check_reach(self, op: Op, parts: Iterable[Array]) -> None:
        """Check what can be checked before it is known which parts a command writes to."""
        for allocation in filter(None, map(allocation_of, parts)):
            self._check_device(op, allocation)
            _check_alive(op, allocation)

    def copy(self, op: Op, source: Array, target: Array) -> None:
        """Likewise for a copy, which is how bytes cross between devices: one end may be elsewhere."""
        found = _accesses(op, [source], [target])
        if len(found) == 2 and all(self._is_foreign(allocation) for allocation, _ in found):
            self._check_device(op, found[0][0])
        self._note(found)

    def free(self, op: Op, buffer: Array) -> None:
        if allocation := allocation_of(buffer):
            self.use(op, writes=[buffer])
            allocation.free(op)

    def _is_foreign(self, allocation: Allocation) -> bool:
        return None not in (self.device, allocation.device) and self.device != allocation.device

    def _check_device(self, op: Op, allocation: Allocation) -> None:
        if self._is_foreign(allocation):
            raise op.error(
                f"{_name(op)} runs on {self.device}, but uses memory of {allocation.device}",
                cause=f"that memory comes from {_describe(allocation.maker)}",
                remedy=f"transfer it to {self.device} first",
            )

    def _note(self, found: list[tuple[Allocation, Access]]) -> None:
        for allocation, access in found:
            self._check_order(allocation, access)
        if self in self._timeline.unfinished:
            for allocation, access in found:
                allocation.accesses.setdefault(self, []).append(access)
                self._since_barrier.setdefault(allocation, []).append(access)

    def _check_order(self, allocation: Allocation, access: Access) -> None:
        _check_alive(access.op, allocation)
        for rival in filter(access.conflicts_with, self._since_barrier.get(allocation, ())):
            raise _race(access, rival, "they may run at once", "run one after the other, with a barrier")
        for other in list(allocation.accesses):
            if other not in self._timeline.unfinished:
                del allocation.accesses[other]
            elif other is not self and other not in self.after:
                for rival in filter(access.conflicts_with, reversed(allocation.accesses[other])):
                    raise _race(access, rival, "nothing waits for that", "wait for its timepoint or fence")


def _accesses(op: Op, reads: Iterable[Array], writes: Iterable[Array]) -> list[tuple[Allocation, Access]]:
    return [
        (allocation, allocation.access(op, part, is_write))
        for parts, is_write in ((writes, True), (reads, False))
        for part in parts
        if (allocation := allocation_of(part))
    ]


def _check_alive(op: Op, allocation: Allocation) -> None:
    if allocation.freed_by:
        raise op.error(
            f"{_name(op)} uses memory that has been freed",
            cause=f"it was freed by {_describe(allocation.freed_by)}",
            remedy="free it after its last use",
        )


def _race(access: Access, rival: Access, reason: str, remedy: str) -> Diagnostic:
    own, other = ("writes" if each.writes else "reads" for each in (access, rival))
    shared = f"bytes {max(access.start, rival.start)} to {min(access.end, rival.end)}"
    return access.op.error(
        f"{_name(access.op)} {own} {shared} of a buffer out of order",
        cause=f"{_describe(rival.op)} {other} them, and {reason}",
        remedy=remedy,
    )


def _name(op: Op) -> str:
    """In the vm every command is a call, so the callee tells more."""
    callee = op.attributes.get("callee")
    return f"{op.name} {callee}" if callee else op.name


def _describe(op: Op) -> str:
    place = written_at(op.location)
    return f"{_name(op)} at {place}" if place else _name(op)
