"""LLVM for the functions of a host program.

Each becomes `void @f(ptr context, ptr arguments, ptr results)`, with a word for each argument and result.
A reference that the function owns is kept in a slot of its frame. Filling a slot releases what an
earlier trip of a loop left there, and the one exit, which failures take too, releases all of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from irexplorer.backends.llvm import arithmetic, control  # noqa: F401  (they register their emitters)
from irexplorer.backends.llvm.emitter import Emitter, Label, emits, llvm_type
from irexplorer.dialects import cf, vm
from irexplorer.ir import Block, Module, Op, Region, Value, i32
from irexplorer.ir.dominance import reverse_postorder
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.vm import ModuleState
from irexplorer.runtime.native import WORD, Struct

CONTEXT = ("ptr", "%context")


class Layout:
    """Where the code finds each of a module's symbols."""

    def __init__(self, module: Module) -> None:
        def numbered(kind: type[vm.Global | vm.Rodata | vm.Func]) -> dict[str, int]:
            ops = (op for op in module.children() if isinstance(op, kind))
            return {op.sym_name: number for number, op in enumerate(ops)}

        self.globals = numbered(vm.Global)
        self.rodata = numbered(vm.Rodata)
        self.imports = {op.sym_name for op in module.children() if isinstance(op, vm.Import)}
        defined = {op.sym_name for op in module.children() if isinstance(op, vm.Func) and op.body.blocks}
        # A number keeps the user's names apart from the C library's, whatever characters they have.
        self.symbols = {
            name: f"function{number}.{re.sub(r'[^A-Za-z0-9_]', '_', name[:80])}"
            for name, number in numbered(vm.Func).items()
            if name in defined
        }


class HostEmitter(Emitter):
    """Adds the frame: `%slots` for references, and `%words` for passing lists."""

    def __init__(self, declarations: dict[str, str], layout: Layout) -> None:
        super().__init__(declarations)
        self.layout = layout
        self.slot_count = 0
        self.word_count = 0
        self.exit = self.label("exit")

    def op(self, op: Op) -> None:
        if op.dialect in ("memref", "vector", "scf", "hal") or isinstance(op, cf.Assert):
            raise op.error(
                f"{op.name} cannot be compiled here",
                cause="after the vm phase, a host function holds only scalars, branches and vm ops",
            )
        super().op(op)

    def word(self, array: str, index: int) -> str:
        """The address of one word of an array."""
        return self.let(f"getelementptr i64, ptr {array}, i64 {index}") if index else array

    def field(self, address: str, struct: type[Struct], name: str) -> str:
        """The address of a field of one of the runtime's structs."""
        return self.word(address, struct.layout[name].offset // WORD)

    def read(self, array: str, values: Iterable[Value], start: int = 0) -> list[str]:
        """Load values from consecutive words."""
        return [
            self.let(f"load {llvm_type(value.type)}, ptr {self.word(array, index)}")
            for index, value in enumerate(values, start)
        ]

    def write(self, array: str, arguments: Iterable[tuple[str, str]], start: int = 0) -> None:
        """Store (type, operand) pairs in consecutive words."""
        for index, (type_, operand) in enumerate(arguments, start):
            self.do(f"store {type_} {operand}, ptr {self.word(array, index)}")

    def reserve_words(self, count: int) -> None:
        """Make `%words` at least this long."""
        self.word_count = max(self.word_count, count)

    def retain(self, reference: str) -> str:
        """Take a reference of our own."""
        return self.call("ptr", "@vm.retain", ("ptr", reference))

    def own(self, reference: str) -> str:
        """Give a reference of our own a slot, which holds it until the slot's next use."""
        self.call("void", "@vm.move", ("ptr", self.word("%slots", self.slot_count)), ("ptr", reference))
        self.slot_count += 1
        return reference

    def leave_on_failure(self) -> None:
        """Go to the exit if the context has a status."""
        status = self.let(f"load i64, ptr {self.field('%context', Context, 'status')}")
        failed, carry_on = self.let(f"icmp ne i64 {status}, 0"), self.label("ok")
        self.do(f"br i1 {failed}, label %{self.exit.name}, label %{carry_on.name}")
        self.enter(carry_on)

    def function_body(self, region: Region, arguments: Sequence[str]) -> None:
        """Write the blocks. Each owns its arguments, and one that starts a loop polls for Ctrl-C."""
        order = reverse_postorder(region)
        self.blocks = {block: self.label("block", (v.type for v in block.arguments)) for block in order[1:]}
        loop_starts = _loop_starts(order)
        for block in order:
            held = arguments if block is region.entry else self._enter_block(block, self.blocks[block])
            if block in loop_starts:
                self.call("void", "@vm.poll", CONTEXT)
                self.leave_on_failure()
            self.inline(block, held)
            self.op(block.terminator)

    def _enter_block(self, block: Block, label: Label) -> list[Any]:
        held = self.enter(label)
        references = [each for each, value in zip(held, block.arguments, strict=True) if _is_counted(value)]
        # Retain all before releasing any: a loop may swap its arguments.
        for reference in [self.retain(each) for each in references]:
            self.own(reference)
        return held


def translate_function(function: vm.Func, layout: Layout, declarations: dict[str, str]) -> str:
    """One function as LLVM IR."""
    out = HostEmitter(declarations, layout)
    out.call("void", "@vm.enter", CONTEXT, ("ptr", "%slots"), ("i64", "%slot_count"))
    out.leave_on_failure()
    state = out.let(f"load ptr, ptr {out.field('%context', Context, 'module')}")
    for table in ("globals", "rodata"):
        out.do(f"%{table} = load ptr, ptr {out.field(state, ModuleState, table)}")
    out.function_body(function.body, out.read("%arguments", function.arguments))
    out.enter(out.exit)
    out.call("void", "@vm.leave", ("ptr", "%slots"), ("i64", "%slot_count"))
    out.do("ret void")
    out.entry.lines[:0] = [
        f"%slots = alloca [{out.slot_count} x ptr]",
        f"%slot_count = add i64 0, {out.slot_count}",
        f"%words = alloca [{out.word_count} x i64]",
    ]
    # Without `nounwind`, Windows code gets unwind tables, whose offsets a JIT linker cannot always reach.
    parameters = "ptr %context, ptr %arguments, ptr %results"
    header = f"define void @{layout.symbols[function.sym_name]}({parameters}) nounwind"
    return f"{header} nounwind {{\n{out.body()}\n}}\n"


def _loop_starts(order: Sequence[Block]) -> set[Block]:
    position = {block: number for number, block in enumerate(order)}
    return {to for block in order for to in block.terminator.successors if position[to] <= position[block]}


def _is_counted(value: Value) -> bool:
    return isinstance(value.type, vm.CountedType)


def _typed(out: HostEmitter, value: Value) -> tuple[str, str]:
    return llvm_type(value.type), out[value]


def _widened(out: HostEmitter, value: Value) -> tuple[str, str]:
    """The runtime's functions take whole words."""
    return ("i64", out.let(f"sext i32 {out[value]} to i64")) if value.type is i32 else _typed(out, value)


@emits
def leave(op: vm.Return, out: HostEmitter) -> None:
    for value in filter(_is_counted, op.values):
        out.retain(out[value])
    out.write("%results", [_typed(out, value) for value in op.values])
    out.jump(out.exit)


@emits
def call(op: vm.Call, out: HostEmitter) -> list[str]:
    name = op.callee.leaf
    if name in out.layout.imports:
        return _call_import(op, out, [_widened(out, value) for value in op.arguments])
    if name not in out.layout.symbols:
        raise op.error(f"{op.callee} cannot be called, because it has no body")
    count = len(op.arguments)
    out.reserve_words(count + len(op.results))
    out.write("%words", [_typed(out, value) for value in op.arguments])
    out.do(
        f"call void @{out.layout.symbols[name]}(ptr %context, ptr %words, ptr {out.word('%words', count)})"
    )
    out.leave_on_failure()
    results = zip(out.read("%words", op.results, count), op.results, strict=True)
    return [out.own(held) if _is_counted(value) else held for held, value in results]


@emits
def call_with_lists(op: vm.VariadicCall, out: HostEmitter) -> list[str]:
    arguments, used = [], 0
    for segment in vm.grouped([_widened(out, value) for value in op.arguments], op.segment_sizes):
        if isinstance(segment, list):
            out.write("%words", segment, used)
            arguments += [("i64", str(len(segment))), ("ptr", out.word("%words", used))]
            used += len(segment)
        else:
            arguments.append(segment)
    out.reserve_words(used)
    return _call_import(op, out, arguments)


def _call_import(
    op: vm.Call | vm.VariadicCall, out: HostEmitter, arguments: list[tuple[str, str]]
) -> list[str]:
    returns = llvm_type(op.result.type) if op.results else "void"
    result = out.call(returns, f"@{op.callee.leaf}", CONTEXT, *arguments)
    results = [out.own(result) if _is_counted(value) else result for value in op.results]
    out.leave_on_failure()
    return results


@emits
def load_global(op: vm.GlobalLoad, out: HostEmitter) -> str:
    (held,) = out.read("%globals", op.results, out.layout.globals[op.target.leaf])
    return out.own(out.retain(held)) if _is_counted(op.result) else held


@emits
def store_global(op: vm.GlobalStore, out: HostEmitter) -> None:
    place = out.word("%globals", out.layout.globals[op.target.leaf])
    if _is_counted(op.value):
        out.call("void", "@vm.move", ("ptr", place), ("ptr", out.retain(out[op.value])))
    else:
        out.write(place, [_typed(out, op.value)])


@emits
def rodata(op: vm.RodataRef, out: HostEmitter) -> str:
    """The module keeps it alive, so it needs no slot."""
    return out.read("%rodata", op.results, out.layout.rodata[op.rodata.leaf])[0]


@emits
def null(op: vm.NullRef, out: HostEmitter) -> str:
    return "null"


@emits
def same(op: vm.SameRef, out: HostEmitter) -> str:
    return out.let(f"icmp eq ptr {out[op.lhs]}, {out[op.rhs]}")


@emits
def select(op: vm.SelectRef, out: HostEmitter) -> str:
    return out.own(out.retain(out.let(f"select {', '.join(map(out.typed, op.operands))}")))


@emits
def fail_if(op: vm.CondFail, out: HostEmitter) -> None:
    failed, carry_on = out.branch(out.let(f"icmp ne i32 {out[op.status]}, 0"))
    out.enter(failed)
    for number in op.quoted:
        out.call("void", "@vm.quote", CONTEXT, _widened(out, number))
    out.call("void", "@vm.fail", CONTEXT, _widened(out, op.status), ("ptr", out[op.message]))
    out.jump(out.exit)
    out.enter(carry_on)
