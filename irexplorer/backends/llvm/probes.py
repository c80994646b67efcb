"""Kernels that do one thing as fast as a processor can, to find the limits of a roofline.

They are written in LLVM IR, so that the limits owe nothing to the passes whose work is held against them.
Each takes one constant, the length of its loop, and one binding.
"""

from __future__ import annotations

from enum import IntEnum

from irexplorer.backends.llvm.toolchain import object_file
from irexplorer.runtime.cpu import Cpu
from irexplorer.runtime.cpu.executable import table_source

LINE_BYTES = 256
"""What one trip of `READ` or `UPDATE` covers."""


class Probe(IntEnum):
    """The kernels, by ordinal."""

    MULTIPLY_ADD = 0
    READ = 1
    UPDATE = 2


def compile_probes(cpu: Cpu) -> bytes:
    """An executable of all the probes."""
    kernels = [_multiply_add(cpu), _read(), _update()]
    table = table_source([f"@{probe.name}" for probe in Probe], cpu.cpu_features)
    return object_file("\n".join([*kernels, table]), cpu)


def flops_per_trip(cpu: Cpu) -> int:
    """Of `MULTIPLY_ADD`."""
    return 2 * _lanes(cpu) * _chains(cpu)


def _lanes(cpu: Cpu) -> int:
    return cpu.native_vector_size // 4


def _chains(cpu: Cpu) -> int:
    """Independent chains hide the latency. There is one in each register that the operands leave free."""
    return cpu.vector_registers - 2


def _multiply_add(cpu: Cpu) -> str:
    """Volatile loads and stores keep LLVM from merging the chains, or dropping them."""
    vector, chains = f"<{_lanes(cpu)} x float>", range(_chains(cpu))
    intrinsic = f"{vector} @llvm.fmuladd.v{_lanes(cpu)}f32"
    names = ["scale", "shift", *(f"first{n}" for n in chains)]
    before = [f"%{name} = load volatile {vector}, ptr %data, align 4" for name in names]
    body = [f"%old{n} = phi {vector} [%first{n}, %entry], [%new{n}, %loop]" for n in chains]
    body += [
        f"%new{n} = call {intrinsic}({vector} %old{n}, {vector} %scale, {vector} %shift)" for n in chains
    ]
    after = [f"store volatile {vector} %new{n}, ptr %scratch, align 4" for n in chains]
    declaration = f"declare {intrinsic}({vector}, {vector}, {vector})\n"
    return declaration + _kernel(Probe.MULTIPLY_ADD, before, body, after)


_LINE = f"<{LINE_BYTES // 4} x i32>"
_LOAD_LINE = [
    "%start = mul i32 %x, %trips",
    "%index = add i32 %start, %trip",
    f"%address = getelementptr {_LINE}, ptr %data, i32 %index",
    f"%line = load {_LINE}, ptr %address, align 4",
]


def _read() -> str:
    body = [f"%old = phi {_LINE} [zeroinitializer, %entry], [%new, %loop]", *_LOAD_LINE]
    body += [f"%new = add {_LINE} %old, %line"]
    return _kernel(Probe.READ, [], body, [f"store volatile {_LINE} %new, ptr %scratch, align 4"])


def _update() -> str:
    """In place, since a store to any other line would first read it: traffic that nobody counts."""
    body = [*_LOAD_LINE, f"%new = add {_LINE} %line, %line", f"store {_LINE} %new, ptr %address, align 4"]
    return _kernel(Probe.UPDATE, [], body, [])


def _kernel(probe: Probe, before: list[str], body: list[str], after: list[str]) -> str:
    parameters = "ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z"
    lines = [
        f"define i32 @{probe.name}({parameters}) {{",
        "entry:",
        "%trips = load i32, ptr %constants",
        "%data = load ptr, ptr %bindings",
        *before,
        "br label %loop",
        "loop:",
        "%trip = phi i32 [0, %entry], [%next, %loop]",
        *body,
        "%next = add i32 %trip, 1",
        "%again = icmp ult i32 %next, %trips",
        "br i1 %again, label %loop, label %exit",
        "exit:",
        *after,
        "ret i32 0",
        "}",
    ]
    return "\n".join(lines)
