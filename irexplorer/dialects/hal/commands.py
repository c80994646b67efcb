"""Ops that record commands, submit them to a device's queue, and wait for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.hal.calls import RuntimeCall
from irexplorer.dialects.hal.types import (
    BUFFER,
    COMMAND_BUFFER,
    FENCE,
    BufferType,
    CommandBufferType,
    DeviceType,
    ExecutableType,
    FenceType,
    hal,
)
from irexplorer.ir import (
    Attr,
    IndexType,
    Operand,
    Operands,
    Parser,
    Printer,
    Reads,
    Result,
    ScalarType,
    Type,
    Value,
    check_types,
    directive,
    i32,
    index,
)

RANGE_TYPES = (BUFFER, index, index)
"""A binding of a dispatch is three operands: a buffer, a byte offset and a length."""


def _parse_bindings(parser: Parser) -> Sequence[list[Value]]:
    def binding() -> list[Value]:
        return [*parser.enclosed("()", parser.typed_operands)[0], *parser.enclosed("[]", parser.operand)]

    return [[value for group in parser.enclosed("[]", binding) for value in group]]


def _print_bindings(out: Printer, values: Sequence[Value]) -> None:
    out.write("[")
    for start in range(0, len(values), len(RANGE_TYPES)):
        buffer, *span = values[start : start + len(RANGE_TYPES)]
        out.write("," if start else "")
        out.newline(1)
        out.write(f"({out.typed_values([buffer])})[{out.values(span)}]")
    out.newline()
    out.write("]")


directive("bindings", _parse_bindings, _print_bindings)


@hal.op("command_buffer.create", traits=[Reads])
class CommandBufferCreate(RuntimeCall):
    """Start an empty list of commands, to be submitted once."""

    device: Operand[DeviceType]
    result: Result[CommandBufferType]
    syntax = "device(custom<typed>($device)) : type($result)"

    def infer_type(self) -> Type:
        return COMMAND_BUFFER

    def result_name(self) -> str:
        return "cmd"


@hal.op("command_buffer.dispatch")
class CommandBufferDispatch(RuntimeCall):
    """Record a run of kernel number `ordinal`, once for each workgroup of an x by y by z grid."""

    commands: Operand[CommandBufferType]
    executable: Operand[ExecutableType]
    ordinal: Operand[IndexType]
    x: Operand[IndexType]
    y: Operand[IndexType]
    z: Operand[IndexType]
    constants: Operands
    bindings: Operands
    kernel: Attr[str | None]
    """The export's name, for readers only."""
    syntax = (
        "<custom<typed>($commands)> target(custom<typed>($executable))[$ordinal] workgroups([$x, $y, $z])"
        "{? constants([$constants])?} bindings(custom<bindings>($bindings))"
    )

    def verify(self) -> None:
        check_types(self, self.constants, [i32] * len(self.constants), "the constants")
        check_types(
            self, self.bindings, RANGE_TYPES * (len(self.bindings) // len(RANGE_TYPES)), "the bindings"
        )


@hal.op("command_buffer.copy_buffer")
class CommandBufferCopy(RuntimeCall):
    """Record a copy of `length` bytes."""

    commands: Operand[CommandBufferType]
    source: Operand[BufferType]
    source_offset: Operand[IndexType]
    target: Operand[BufferType]
    target_offset: Operand[IndexType]
    length: Operand[IndexType]
    syntax = (
        "<custom<typed>($commands)> source(custom<typed>($source))[$source_offset]"
        " target(custom<typed>($target))[$target_offset] length($length)"
    )


@hal.op("command_buffer.fill_buffer")
class CommandBufferFill(RuntimeCall):
    """Record the filling of a range with copies of one scalar."""

    commands: Operand[CommandBufferType]
    target: Operand[BufferType]
    offset: Operand[IndexType]
    length: Operand[IndexType]
    pattern: Operand[ScalarType]
    syntax = (
        "<custom<typed>($commands)> target(custom<typed>($target))[$offset, $length]"
        " pattern(custom<typed>($pattern))"
    )

    def arguments(self) -> list[Any]:
        return [*super().arguments(), self.pattern.type.bytes]


@hal.op("command_buffer.execution_barrier")
class CommandBufferBarrier(RuntimeCall):
    """Make later commands wait for earlier ones. Commands with no barrier between them may overlap."""

    commands: Operand[CommandBufferType]
    syntax = "<custom<typed>($commands)>"


@hal.op("device.queue.execute")
class QueueExecute(RuntimeCall):
    """Submit commands. They start when `wait` is reached, and `signal` is reached when they end."""

    device: Operand[DeviceType]
    wait: Operand[FenceType]
    signal: Operand[FenceType]
    commands: Operand[CommandBufferType]
    syntax = "<custom<typed>($device)> wait($wait) signal($signal) commands($commands)"


@hal.op("device.queue.alloca")
class QueueAlloca(RuntimeCall):
    """Allocate a buffer in step with the queue: it is usable once `signal` is reached."""

    device: Operand[DeviceType]
    wait: Operand[FenceType]
    signal: Operand[FenceType]
    size: Operand[IndexType]
    result: Result[BufferType]
    syntax = "<custom<typed>($device)> wait($wait) signal($signal) : type($result){$size}"

    def infer_type(self) -> Type:
        return BUFFER

    def result_name(self) -> str:
        return "buffer"


@hal.op("device.queue.dealloca")
class QueueDealloca(RuntimeCall):
    """Let later allocations reuse a buffer's memory once `wait` is reached."""

    device: Operand[DeviceType]
    wait: Operand[FenceType]
    signal: Operand[FenceType]
    buffer: Operand[BufferType]
    syntax = "<custom<typed>($device)> wait($wait) signal($signal) buffer(custom<typed>($buffer))"


class _MakesFence(RuntimeCall):
    def infer_type(self) -> Type:
        return FENCE

    def result_name(self) -> str:
        return "fence"


@hal.op("fence.create", traits=[Reads])
class FenceCreate(_MakesFence):
    """A new fence, for one queue operation to signal."""

    device: Operand[DeviceType]
    result: Result[FenceType]
    syntax = "device(custom<typed>($device)) : type($result)"


@hal.op("fence.join", traits=[Reads])
class FenceJoin(_MakesFence):
    """A fence that is reached when all of these are."""

    fences: Operands[FenceType]
    result: Result[FenceType]
    syntax = "at([$fences]) attr-dict -> type($result)"


@hal.op("fence.await")
class FenceAwait(RuntimeCall):
    """Make the host wait until all of these fences are reached."""

    fences: Operands[FenceType]
    syntax = "until([$fences])"
