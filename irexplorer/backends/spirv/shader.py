"""What a kernel is given: its block of arguments, and the built-in variables."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any

from irexplorer.analysis.memory_accesses import accesses
from irexplorer.backends.spirv.emitter import Emitter, piece_type
from irexplorer.backends.spirv.grammar import BuiltIn, Decoration, Scope, StorageClass
from irexplorer.backends.spirv.module import Id, Instruction, Member, Module
from irexplorer.dialects import cf, gpu, hal
from irexplorer.ir import MemRefType, Op, i1, i32
from irexplorer.runtime import Status
from irexplorer.runtime.vulkan import Gpu


class Shader(Emitter):
    """The function of one entry point."""

    def __init__(self, module: Module, target: Gpu, export: hal.ExecutableExport, function: Op) -> None:
        super().__init__(module, target, function)
        self.export = export
        reads, writes = _binding_accesses(function)
        self.written_bindings = set(writes)
        self.exchanged_bindings = set()
        """Those in which one thread may come upon what another has stored."""
        if function.walk(gpu.Barrier):
            self.exchanged_bindings = {each for each in writes if reads[each] + writes[each] > 1}
        self.interface: dict[Id, None] = {}
        """The global variables that it uses."""
        self.locals: list[Instruction] = []
        self.repeats: float = 1
        """How often the code being written runs, at most."""
        self.iterations: float = 0
        """Of all its loops together, at most."""
        self.measures_bindings = bool(function.walk(hal.InterfaceBindingLength))
        self._failed: Id | None = None
        if function.walk(cf.Assert):
            self._failed = self.variable(StorageClass.Function, self.type(i1), "failed", None)
            self.do("Store", self._failed, self.constant(False, i1))
        self._fields = self._argument_fields()

    def _argument_fields(self) -> dict[str, Any]:
        address, layout = piece_type(i32, 2), self.export.layout
        return {
            "status": address,
            **{f"first_{axis}": i32 for axis in "xyz"},
            **{f"count_{axis}": i32 for axis in "xyz"},
            **{f"binding{ordinal}": address for ordinal in range(len(layout.bindings))},
            **{f"constant{ordinal}": i32 for ordinal in range(layout.constants)},
            **{f"length{ordinal}": i32 for ordinal in range(len(layout.bindings)) if self.measures_bindings},
        }

    def variable(self, storage: StorageClass, type_: Id, name: str, key: object, *decorations: Any) -> Id:
        pointer = self.module.pointer(storage, type_)
        if storage is StorageClass.Function:
            made = Instruction("Variable", pointer, [storage])
            self.locals.append(made)
        else:
            made = self.module.declare("Variable", storage, result_type=pointer, key=key)
            self.interface[made] = None
        made.name, made.decorations = name, decorations
        return made

    @cached_property
    def _arguments(self) -> Id:
        members, offset = [], 0
        for field, type_ in self._fields.items():
            members.append(Member(field, self.type(type_), ((Decoration.Offset, offset),)))
            offset += 4 if type_ is i32 else 8
        block = self.module.struct("Arguments", members, (Decoration.Block,))
        place = (Decoration.DescriptorSet, 0), (Decoration.Binding, 0)
        return self.variable(StorageClass.Uniform, block, "arguments", None, *place)

    def argument(self, name: str) -> Id:
        type_, position = self._fields[name], self.constant(list(self._fields).index(name))
        pointer = self.module.pointer(StorageClass.Uniform, self.type(type_))
        value = self.let("Load", type_, self.let("AccessChain", pointer, self._arguments, position))
        value.name = name
        return value

    def built_in(self, which: BuiltIn, lanes: int = 1) -> Id:
        type_ = piece_type(i32, lanes)
        decoration = Decoration.BuiltIn, which
        variable = self.variable(StorageClass.Input, self.type(type_), which.name, which, decoration)
        return self.let("Load", type_, variable)

    def fail(self, status: int) -> None:
        """Tell the host, and carry on: other threads may be waiting for this one at a barrier."""
        storage = StorageClass.PhysicalStorageBuffer
        word = Member("code", self.type(i32), ((Decoration.Offset, 0),))
        block = self.module.struct("Status", [word], (Decoration.Block,))
        holder = self.let("Bitcast", self.module.pointer(storage, block), self.argument("status"))
        pointer = self.let("AccessChain", self.module.pointer(storage, word.type), holder, self.constant(0))
        scope, unordered = self.relaxed
        first_only = self.constant(status), self.constant(Status.OK)
        self.do("AtomicCompareExchange", pointer, scope, unordered, unordered, *first_only, type_=i32)
        if self._failed:
            self.do("Store", self._failed, self.constant(True, i1))

    def is_sound(self) -> list[Id]:
        """A test that no assertion has failed in this thread, if there are any. Each access depends on it."""
        return (
            [self.do("LogicalNot", self.do("Load", self._failed, type_=i1), type_=i1)] if self._failed else []
        )

    @property
    def relaxed(self) -> tuple[Id, Id]:
        """The scope and semantics of an atomic access that orders nothing else."""
        return self.constant(Scope.Device), self.constant(0)


def _binding_accesses(function: Op) -> tuple[Counter[int], Counter[int]]:
    """How many ops read each binding, and how many write it."""
    reads, writes = Counter[int](), Counter[int]()
    for op in function.walk():
        if not op.regions and any(isinstance(each.type, MemRefType) for each in op.operands):
            for counts, buffers in zip((reads, writes), accesses(op), strict=True):
                owners = (buffer.owner for buffer in buffers)
                counts.update(
                    each.binding for each in owners if isinstance(each, hal.InterfaceBindingSubspan)
                )
    return reads, writes
