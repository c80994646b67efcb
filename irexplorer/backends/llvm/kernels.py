"""Translates an executable's kernels into one LLVM module.

The runtime calls a kernel once for each workgroup, as

    i32 @name(ptr constants, ptr bindings, ptr scratch, i32 x, i32 y, i32 z)

and takes any result but 0 for a status. `scratch` belongs to the calling thread.
"""

from __future__ import annotations

from irexplorer.backends.allocations import CPU_ALIGNMENT, check_buffers_fit, check_fixed_place
from irexplorer.backends.llvm import vectors  # noqa: F401  (registers its emitters)
from irexplorer.backends.llvm.emitter import Emitter, emits
from irexplorer.backends.llvm.memory import View, advance
from irexplorer.dialects import func, hal, memref
from irexplorer.ir import i8
from irexplorer.ir.strings import quote

# LLVM can keep a stack slot in registers; a large one would overflow a small thread's stack.
_LARGEST_STACK_SLOT = 256
_MOST_STACK_SLOTS = 64
_ENTRY_PARAMETERS = "ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z"
_SHARED_PARAMETERS = "ptr noalias %constants, ptr noalias %scratch, i32 %x, i32 %y, i32 %z"


class KernelEmitter(Emitter):
    scratch_used = 0
    stack_slots = 0


def translate_variant(variant: hal.ExecutableVariant) -> str:
    declarations: dict[str, str] = {}
    kernels = [_kernel(export, declarations) for export in variant.exports]
    return "\n".join([*kernels, *declarations.values(), ""])


def _kernel(export: hal.ExecutableExport, declarations: dict[str, str]) -> str:
    """An entry point that unpacks the bindings, and a body that may assume that they do not overlap."""
    if not isinstance(export.function, func.Func):
        raise export.error(f"there is no function for the kernel {export.reference}")
    check_buffers_fit(export.function)
    body, entry = KernelEmitter(declarations), Emitter(declarations)
    body.region(export.function.body)
    ordinals = range(len(export.layout.bindings))
    parameters = ", ".join([*(f"ptr noalias %binding{ordinal}" for ordinal in ordinals), _SHARED_PARAMETERS])
    for ordinal in ordinals:
        slot = entry.let(f"getelementptr ptr, ptr %bindings, i32 {ordinal}")
        entry.do(f"%binding{ordinal} = load ptr, ptr {slot}")
    name, body_name = quote(export.sym_name), quote(f"{export.sym_name}.body")
    entry.do(f"ret i32 {entry.let(f'call i32 @{body_name}({parameters})')}")
    return (
        f"define i32 @{name}({_ENTRY_PARAMETERS}) nounwind {{\n{entry.body()}\n}}\n\n"
        f"define internal i32 @{body_name}({parameters}) nounwind {{\n{body.body()}\n}}\n"
    )


@emits
def succeed(op: func.Return, out: KernelEmitter) -> None:
    out.do("ret i32 0")


@emits
def constant(op: hal.InterfaceConstantLoad, out: KernelEmitter) -> str:
    return out.let(f"load i32, ptr {out.let(f'getelementptr i32, ptr %constants, i32 {op.ordinal}')}")


@emits
def binding(op: hal.InterfaceBindingSubspan, out: KernelEmitter) -> View:
    pointer = advance(out, f"%binding{op.binding}", i8, out[op.offset or 0])
    return View.dense(out, pointer, op.result.type, op.dims)


@emits
def workgroup_id(op: hal.InterfaceWorkgroupId, out: KernelEmitter) -> str:
    return out.let(f"zext i32 %{'xyz'[op.dimension]} to i64")


@emits
def local_memory(op: memref.Alloca, out: KernelEmitter) -> View:
    """A kernel's stack is mostly the thread's scratch memory, where each buffer has one fixed place."""
    check_fixed_place(op)
    type_ = op.result.type
    byte_count = type_.size * type_.element.bytes
    if byte_count <= _LARGEST_STACK_SLOT and out.stack_slots < _MOST_STACK_SLOTS:
        out.stack_slots += 1
        return View.dense(out, out.stack_slot(f"[{byte_count} x i8]"), type_, ())
    offset, out.scratch_used = out.scratch_used, out.scratch_used + byte_count + -byte_count % CPU_ALIGNMENT
    return View.dense(out, advance(out, "%scratch", i8, str(offset)), type_, ())
