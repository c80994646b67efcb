"""Translates an executable's kernels into one LLVM module.

The runtime calls a kernel once for each workgroup, as

    i32 @name(ptr constants, ptr bindings, ptr scratch, i32 x, i32 y, i32 z)

and takes any result but 0 for a status. `scratch` belongs to the calling thread.
"""

from __future__ import annotations

from irexplorer.backends import manifest
from irexplorer.backends.allocations import CPU_ALIGNMENT, check_buffers_fit, check_fixed_place
from irexplorer.backends.llvm import vectors  # noqa: F401  (registers its emitters)
from irexplorer.backends.llvm.emitter import Emitter, emits
from irexplorer.backends.llvm.memory import SCRATCH, View, advance
from irexplorer.backends.llvm.pacing import BUDGET
from irexplorer.dialects import arith, func, hal, memref
from irexplorer.ir import MemRefType, i8
from irexplorer.ir.strings import quote

# LLVM can keep a stack slot in registers; a large one would overflow a small thread's stack.
_LARGEST_STACK_SLOT = 256
_MOST_STACK_SLOTS = 64
_SELDOM = '!{!"branch_weights", i32 1, i32 100000}'
_ENTRY_PARAMETERS = "ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z"
_SHARED_PARAMETERS = "ptr noalias %constants, ptr noalias %scratch, i32 %x, i32 %y, i32 %z"


class KernelEmitter(Emitter):
    scratch_used = 0
    stack_slots = 0
    _budget: str | None = None

    def spend(self, work: str) -> None:
        """Take the work from a budget. When that is used up, ask the runtime whether to go on."""
        if self._budget is None:
            self._budget = self.stack_slot("i64")
            self.entry.lines.insert(1, f"store i64 {BUDGET}, ptr {self._budget}")
        left = self.let(f"sub i64 {self.let(f'load i64, ptr {self._budget}')}, {work}")
        self.do(f"store i64 {left}, ptr {self._budget}")
        used_up, ask, carry_on = self.let(f"icmp slt i64 {left}, 0"), self.label("poll"), self.label("on")
        self.do(f"br i1 {used_up}, label %{ask.name}, label %{carry_on.name}, !prof {_SELDOM}")
        self.enter(ask)
        self.do(f"store i64 {BUDGET}, ptr {self._budget}")
        status = self.let(f"trunc i64 {self.call('i64', '@kernel.should_stop', SCRATCH)} to i32")
        goes_on, stops = self.branch(self.let(f"icmp eq i32 {status}, 0"))
        self.enter(stops)
        self.do(f"ret i32 {status}")
        self.enter(goes_on)
        self.jump(carry_on)
        self.enter(carry_on)


def translate_variant(variant: hal.ExecutableVariant) -> str:
    declarations: dict[str, str] = {}
    kernels = [_kernel(export, declarations) for export in variant.exports]
    return "\n".join([*kernels, *declarations.values(), _manifest(variant), ""])


def _manifest(variant: hal.ExecutableVariant) -> str:
    entries = (each for export in variant.exports for each in manifest.entries_of(export))
    text = "".join(f"{entry}\0" for entry in dict.fromkeys(entries))
    escaped = text.replace("\\", "\\5C").replace('"', "\\22").replace("\0", "\\00")
    return f'@irx.manifest = constant [{len(text)} x i8] c"{escaped}"'


def _kernel(export: hal.ExecutableExport, declarations: dict[str, str]) -> str:
    """An entry point that unpacks the bindings, and a body that may assume that they do not overlap."""
    if not isinstance(export.function, func.Func):
        raise export.error(f"there is no function for the kernel {export.reference}")
    check_buffers_fit(export.function)
    _check_views_are_fixed(export.function)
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


def _check_views_are_fixed(function: func.Func) -> None:
    """A view exists only at compile time, so nothing can choose one at run time."""
    if function.arguments:
        raise function.error("a kernel cannot have arguments", remedy="use hal.interface.binding.subspan")
    for op in function.walk():
        if op.regions or op.successors or isinstance(op, arith.Select):
            for value in (*op.operands, *op.results):
                if isinstance(value.type, MemRefType) and op.dialect != "linalg":
                    raise op.error(
                        f"inside a kernel, {op.name} cannot hand on a memref",
                        remedy="hand on an offset, and take a memref.subview of one buffer",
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
def binding_length(op: hal.InterfaceBindingLength, out: KernelEmitter) -> str:
    return out.call("i64", "@kernel.binding_length", SCRATCH, ("i64", str(op.binding)))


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
