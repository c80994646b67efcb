"""Device memory. A buffer is a plain array of bytes, whose `base` leads to what is known of its memory."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from irexplorer.interpreter.strided import Array
from irexplorer.ir import Op
from irexplorer.runtime import memory_limits

POISON = 0xFF  # a NaN in every float type and -1 in every integer, so that a use of it stands out


class Access(NamedTuple):
    """An op's use of the bytes from `start` to `end` of an allocation."""

    op: Op
    start: int
    end: int
    writes: bool

    def conflicts_with(self, other: Access) -> bool:
        """Whether the result depends on which of the two comes first."""
        return (self.writes or other.writes) and max(self.start, other.start) < min(self.end, other.end)


class Allocation:
    """The memory that one op put on one device. A device of None stands for any."""

    def __init__(self, data: Array, maker: Op, device: str | None) -> None:
        self.data, self.maker, self.device = data, maker, device
        self.__array_interface__ = data.__array_interface__
        self.freed_by: Op | None = None
        self.accesses: dict[Hashable, list[Access]] = {}
        """What each submission has done to it, until the host has waited for that submission."""

    def access(self, op: Op, part: Array, writes: bool) -> Access:
        start = part.__array_interface__["data"][0] - self.__array_interface__["data"][0]
        return Access(op, start, start + part.nbytes, writes)

    def free(self, op: Op) -> None:
        self.freed_by = op
        if self.data.flags.writeable:
            self.data[...] = POISON


def on_device(data: Array, maker: Op, device: str | None) -> Array:
    """The same bytes, as memory that belongs to a device."""
    return np.asarray(Allocation(data, maker, device))


def fresh(size: int, maker: Op, device: str | None) -> Array:
    """New memory on a device."""
    if size < 0:
        raise maker.error(f"{size} bytes cannot be allocated")
    require_room(maker, size)
    return on_device(np.full(size, POISON, np.uint8), maker, device)


def require_room(op: Op, size: int) -> None:
    """NumPy would be granted more than fits, and the process killed as it filled that."""
    if cause := memory_limits.shortage(size):
        raise op.error("there is not enough memory to run this", cause=cause, remedy="use smaller tensors")


def allocation_of(part: Any) -> Allocation | None:
    """What an array is a view of. A hal program's arguments have none, since any device may read them."""
    while isinstance(part, np.ndarray):
        part = part.base
    return part if isinstance(part, Allocation) else None
