"""Record our commands as a Vulkan command buffer that can be submitted again and again.

A dispatch reads its addresses and constants from an entry in a table, so they are not recorded, and
`tables` writes them anew each time. The table is laid out as:

    the status word | for each dispatch, an entry for each piece of its grid | each fill's pattern
"""

from __future__ import annotations

import ctypes
import itertools
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Final

from irexplorer.errors import Error
from irexplorer.runtime.device import Binding, Command, CommandKind, Interval
from irexplorer.runtime.native import Array
from irexplorer.runtime.vulkan.binding import NULL, address, check, create, ffi, lib, vk
from irexplorer.runtime.vulkan.connection import Connection
from irexplorer.runtime.vulkan.memory import ALIGNMENT, aligned
from irexplorer.runtime.vulkan.state import HEADER_WORDS, DeviceBlock, Recording, Shaders

Place = tuple[Any, int]
"""A `VkBuffer` and an offset in it."""

_STAGES: Final = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_WRITES: Final = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_READS: Final = vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT
_FOR_DEVICE: Final = vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=_READS | _WRITES)
_FOR_HOST: Final = vk.VkMemoryBarrier(
    srcAccessMask=_WRITES, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT | vk.VK_ACCESS_HOST_WRITE_BIT
)
_COMPUTE: Final = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_SEED_BYTES: Final = ALIGNMENT


class Recorded:
    """The Vulkan objects behind a `Recording`, which this fills in."""

    def __init__(self, connection: Connection, recording: Recording) -> None:
        self._connection, self._logical = connection, connection.logical
        commands = list(_commands(recording))
        with ExitStack() as self._cleanup:
            self._table = self._logical.tables.allocate(ALIGNMENT + sum(map(self._table_bytes, commands)))
            self._cleanup.callback(self._table.close)
            self._used = ALIGNMENT
            self._slots: list[int] = []
            self._handle = self._begin()
            timed = [each for each in commands if each.interval and connection.adapter.timestamp_bits]
            self._queries = self._create_queries(2 * len(timed)) if timed else None
            self._record(commands)
            self._cleanup = self._cleanup.pop_all()
        self._slot_words = (ctypes.c_int64 * len(self._slots))(*self._slots)
        recording.slots = ctypes.addressof(self._slot_words)
        recording.status = Array(self._table.chunk.data + self._table.offset)
        recording.timed = bool(timed)
        recording.handle = address(self._handle)

    def close(self) -> None:
        """Destroy the command buffer, and free the table."""
        self._cleanup.close()

    def report_times(self, recording: Recording) -> None:
        """Fill in the intervals of a submission that has finished.

        The device's clock has its own zero. The first command is taken to start when it was submitted, or
        when the one before it ended.
        """
        connection = self._connection
        intervals = [Interval(each.interval) for each in _commands(recording) if each.interval]
        ticks = ffi.new("uint64_t[]", 2 * len(intervals))
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        device = self._logical.handle
        check(
            lib.vkGetQueryPoolResults(
                device, self._queries, 0, len(ticks), ffi.sizeof(ticks), ticks, 8, flags
            )
        )
        wrap, period = 1 << connection.adapter.timestamp_bits, connection.adapter.limits.timestampPeriod
        times = [round((tick - ticks[0]) % wrap * period) for tick in ticks]
        origin = min(max(recording.submitted, connection.last_timestamp), time.time_ns() - max(times))
        connection.last_timestamp = origin + max(times)
        for interval, start, end in zip(intervals, times[::2], times[1::2], strict=True):
            interval.start, interval.end = origin + start, origin + end

    def _begin(self) -> Any:
        device, pool = self._logical.handle, self._logical.command_pool
        handles = ffi.new("VkCommandBuffer[1]")
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        check(lib.vkAllocateCommandBuffers(device, ffi.addressof(info), handles))
        self._cleanup.callback(lib.vkFreeCommandBuffers, device, pool, 1, handles)
        info = vk.VkCommandBufferBeginInfo()
        check(lib.vkBeginCommandBuffer(handles[0], ffi.addressof(info)))
        return handles[0]

    def _create_queries(self, count: int) -> Any:
        info = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=count)
        queries = create(lib.vkCreateQueryPool, self._logical.handle, info)
        self._cleanup.callback(lib.vkDestroyQueryPool, self._logical.handle, queries, NULL)
        lib.vkCmdResetQueryPool(self._handle, queries, 0, count)
        return queries

    def _record(self, commands: list[Command]) -> None:
        stamps = itertools.count()

        def stamp(command: Command) -> None:
            if command.interval and self._queries:
                stage = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT  # when all before it has finished
                lib.vkCmdWriteTimestamp(self._handle, stage, self._queries, next(stamps))

        self._barrier()  # A queue starts its submissions in order, but lets them overlap.
        for command in commands:
            stamp(command)
            match command.kind:
                case CommandKind.DISPATCH:
                    self._dispatch(command)
                case CommandKind.COPY:
                    self._copy(_binding(command, 0), _binding(command, 1))
                case CommandKind.FILL:
                    self._fill(_binding(command, 0), struct.pack("<q", command.pattern))
                case CommandKind.BARRIER:
                    self._barrier()
            stamp(command)
        self._barrier(vk.VK_PIPELINE_STAGE_HOST_BIT, _FOR_HOST)
        check(lib.vkEndCommandBuffer(self._handle))

    def _barrier(self, stages: int = _STAGES, barrier: Any = _FOR_DEVICE) -> None:
        lib.vkCmdPipelineBarrier(
            self._handle, _STAGES, stages, 0, 1, ffi.addressof(barrier), 0, NULL, 0, NULL
        )

    def _table_bytes(self, command: Command) -> int:
        if command.kind != CommandKind.DISPATCH:
            return _SEED_BYTES if command.kind == CommandKind.FILL else 0
        if (size := _entry_bytes(command)) > self._logical.table_range:
            raise Error(
                f"a kernel has too many operands for {self._connection.adapter.name}",
                cause=f"they take {size:,} bytes, and it allows {self._logical.table_range:,}",
                remedy='split the op that takes so many tensors, or use target="cpu"',
            )
        x, y, z = self._origins(command)
        return len(x) * len(y) * len(z) * size

    def _origins(self, command: Command) -> list[range]:
        """Where the pieces of a grid start, along each axis."""
        limits = self._connection.adapter.largest_grid
        return [range(0, count, most) for count, most in zip(_grid(command), limits, strict=True)]

    def _add_to_table(self, contents: bytes, size: int) -> int:
        """Take the next `size` bytes of the table, and give their offset in its chunk."""
        offset = self._table.offset + self._used
        ctypes.memmove(self._table.chunk.data + offset, contents, len(contents))
        self._used += size
        return offset

    def _dispatch(self, command: Command) -> None:
        table, grid, axes = self._table, _grid(command), self._origins(command)
        origins, stride = list(itertools.product(*axes)), _entry_bytes(command)
        self._slots += table.chunk.data + table.offset + self._used, len(origins), stride
        pipelines = self._connection.resources[Shaders(command.executable).resource]
        lib.vkCmdBindPipeline(self._handle, _COMPUTE, pipelines.handles[command.ordinal])
        sets = self._logical.descriptor_set(table.chunk)
        for origin in origins:
            header = struct.pack("<Q6I", table.chunk.address + table.offset, *origin, *grid)
            offset = self._add_to_table(header, stride)
            lib.vkCmdBindDescriptorSets(self._handle, _COMPUTE, self._logical.layout, 0, 1, sets, 1, [offset])
            counts = (min(axis.step, axis.stop - start) for axis, start in zip(axes, origin, strict=True))
            lib.vkCmdDispatch(self._handle, *counts)

    def _place(self, binding: Binding) -> Place:
        block = DeviceBlock(binding.storage)
        return self._logical.buffer_of(block.chunk), block.offset + binding.offset

    def _move(self, source: Place, target: Place, length: int) -> None:
        if length:
            lib.vkCmdCopyBuffer(self._handle, source[0], target[0], 1, [(source[1], target[1], length)])

    def _copy(self, source: Binding, target: Binding) -> None:
        start, length = self._place(source), source.length
        if source.storage == target.storage and abs(source.offset - target.offset) < length:
            between = self._logical.tensors.allocate(length)  # Vulkan's ranges must not overlap.
            self._cleanup.callback(between.close)
            self._move(start, (between.chunk.buffer, between.offset), length)
            self._barrier()
            start = between.chunk.buffer, between.offset
        self._move(start, self._place(target), length)

    def _fill(self, target: Binding, pattern: bytes) -> None:
        """Vulkan fills only whole words with one word. The rest is copied from a seed in the table."""
        (buffer, start), length = self._place(target), target.length
        chunk = self._table.chunk
        seed = self._add_to_table(pattern * (_SEED_BYTES // len(pattern)), _SEED_BYTES)
        if pattern[:4] == pattern[4:]:
            head = min(-start % 4, length)
            body = (length - head) // 4 * 4
            self._move((chunk.buffer, seed), (buffer, start), head)
            if body:
                word = int.from_bytes(pattern[head : head + 4], "little")
                lib.vkCmdFillBuffer(self._handle, buffer, start + head, body, word)
            self._move((chunk.buffer, seed + head), (buffer, start + head + body), length - head - body)
            return
        written = min(_SEED_BYTES, length)
        self._move((chunk.buffer, seed), (buffer, start), written)
        while written < length:
            self._barrier()
            self._move((buffer, start), (buffer, start + written), min(written, length - written))
            written *= 2


def _commands(recording: Recording) -> Iterator[Command]:
    command = Command(recording.first)
    while command:
        yield command
        command = Command(command.next)


def _binding(command: Command, index: int) -> Binding:
    return Binding(Array[int](command.bindings)[index])


def _grid(command: Command) -> tuple[int, int, int]:
    return command.x, command.y, command.z


def _entry_bytes(command: Command) -> int:
    return aligned(4 * (HEADER_WORDS + 3 * command.binding_count + command.constant_count))
