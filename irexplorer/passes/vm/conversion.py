"""Turn every hal op into a call to the runtime, and constants and executables into read-only data.

    %b = hal.allocator.allocate<%a> : !hal.buffer{%n}    ==>    %b = vm.call @hal.allocator.allocate(%a, %n)

What remains is a program that knows nothing of devices: it computes scalars, branches, and calls
functions. Handles become counted references, so that memory is freed when nothing refers to it.
Constants are shared with the IR that they came from, never copied, and equal ones are kept once.
"""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import arith, cf, hal, util, vm
from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Builder, Module, Op, Parameter, ScalarType, Span, Type, TypedAttr, Value, i32, i64
from irexplorer.ir.diagnostic import innermost
from irexplorer.passes.hal.host_code import Conversion, change_types, host_ops
from irexplorer.passes.vm.linkage import Linkage, from_word
from irexplorer.rewrite import module_pass, require_none
from irexplorer.runtime import Status
from irexplorer.runtime.device import UNKNOWN_KEY

converts = Conversion[Linkage]()


@module_pass("iree-vm-conversion")
def convert_to_vm(module: Module) -> None:
    change_types(module, _vm_type)
    converts.apply(filter(_needs_conversion, host_ops(module)), Linkage(module))
    for op in module.children():
        if isinstance(op, hal.Executable):
            op.erase()
    require_none(
        module,
        lambda op: op is not module and not _is_legal(op),
        cause="outside a dispatch, a program can only compute scalars, branch and call",
    )


def _vm_type(type_: Type) -> Type:
    if isinstance(type_, hal.HandleType):
        return vm.RefType(type_)
    return vm.BUFFER if type_ is util.BUFFER else type_


def _is_legal(op: Op) -> bool:
    values = [*op.results, *(value for region in op.regions for b in region.blocks for value in b.arguments)]
    known = op.dialect in ("vm", "cf", "affine") or isinstance(op, ScalarOp | arith.ConstantOp)
    return known and all(isinstance(value.type, ScalarType | vm.CountedType) for value in values)


def _needs_conversion(op: Op) -> bool:
    if isinstance(op, arith.Select):
        return isinstance(op.result.type, vm.CountedType)
    return op.dialect != "vm" and not isinstance(op, hal.TensorImport | hal.TensorExport)


# Functions and globals keep their meaning, and change their dialect.


@converts
def convert_function(op: FunctionLike, build: Builder, linkage: Linkage) -> list[Value]:
    """A function keeps its name, its attributes and its blocks."""
    build.add(vm.Func.assemble([], [], op.attributes, [op.body.blocks[:]]))
    return []


@converts
def convert_initializer(op: util.Initializer, build: Builder, linkage: Linkage) -> list[Value]:
    """An initializer keeps its blocks."""
    build.add(vm.Initializer(op.body))
    return []


@converts
def convert_call(op: CallLike, build: Builder, linkage: Linkage) -> Sequence[Value]:
    """A call stays a call."""
    return build.add(vm.Call(op.callee, op.arguments, op.result_types)).results


@converts
def convert_return(op: ReturnLike, build: Builder, linkage: Linkage) -> list[Value]:
    """A return stays a return."""
    build.add(vm.Return(op.values))
    return []


@converts
def convert_global(op: util.Global, build: Builder, linkage: Linkage) -> list[Value]:
    """A global holds a scalar or a reference."""
    initial = op.initial_value
    if not isinstance(op.type, ScalarType | vm.CountedType) or not isinstance(initial, TypedAttr | None):
        raise op.error(f"the value of {op.reference} cannot be compiled", cause=f"its type is {op.type}")
    build.add(vm.Global(op.sym_name, op.sym_visibility, op.type, op.mutable, initial))
    return []


@converts
def convert_load(op: util.GlobalLoad, build: Builder, linkage: Linkage) -> list[Value]:
    """A load of a global stays one."""
    return [build(vm.GlobalLoad(op.variable, op.result.type, op.immutable))]


@converts
def convert_store(op: util.GlobalStore, build: Builder, linkage: Linkage) -> list[Value]:
    """A store to a global stays one."""
    build.add(vm.GlobalStore(op.variable, op.value))
    return []


@converts
def drop_barrier(op: util.OptimizationBarrier, build: Builder, linkage: Linkage) -> Sequence[Value]:
    """The kernels are compiled, so a barrier has nothing left to prevent."""
    return op.inputs


@converts
def round_up(op: util.Align, build: Builder, linkage: Linkage) -> list[Value]:
    """Add one less than the alignment, and clear the low bits."""
    raised = build(arith.AddI(op.value, build(arith.SubI(op.alignment, arith.constant(build, 1)))))
    return [build(arith.AndI(raised, build(arith.SubI(arith.constant(build, 0), op.alignment))))]


# References.


@converts
def convert_null(op: util.NullOp, build: Builder, linkage: Linkage) -> list[Value]:
    """A null handle is a null reference."""
    return [build(vm.NullRef(op.result.type))]


@converts
def compare_references(op: util.CmpEq, build: Builder, linkage: Linkage) -> list[Value]:
    """Two handles are equal if they refer to the same object."""
    if not isinstance(op.lhs.type, vm.CountedType):
        raise op.error(
            f"{op.name} compares handles, not {op.lhs.type}", remedy="use arith.cmpi or arith.cmpf"
        )
    return [build(vm.SameRef(op.lhs, op.rhs))]


@converts
def select_reference(op: arith.Select, build: Builder, linkage: Linkage) -> list[Value]:
    """Choosing a reference has an op of its own, because the choice must be counted."""
    return [build(vm.SelectRef(*op.operands))]


@converts
def keep_constant(op: util.BufferConstant, build: Builder, linkage: Linkage) -> list[Value]:
    """A constant's bytes become read-only data."""
    name = f"_{op.value.key}" if isinstance(op.value, Parameter) else "_const"
    return [linkage.rodata(build, op.value, name)]


# Failures.


@converts
def check_status(op: util.StatusCheckOk, build: Builder, linkage: Linkage) -> list[Value]:
    """Fail unless the status is zero."""
    if op.status.type is not i32:
        raise op.error(f"a status must be an i32, not {op.status.type}")
    build.add(vm.CondFail(op.status, linkage.rodata(build, op.message or "a status was not zero")))
    return []


@converts
def check_assertion(op: cf.Assert, build: Builder, linkage: Linkage) -> list[Value]:
    """Fail unless the condition holds, and say where in the source it was required."""
    message = op.msg
    if isinstance(at := innermost(op.location), Span):
        message += f" (at {at.source.name}:{at.line}:{at.column})"
    statuses = (arith.constant(build, status, i32) for status in (Status.OK, Status.FAILED_PRECONDITION))
    build.add(
        vm.CondFail(build(arith.Select(op.condition, *statuses)), linkage.rodata(build, message), op.quoted)
    )
    return []


# Calls into the runtime.


@converts
def call_runtime(op: hal.RuntimeCall, build: Builder, linkage: Linkage) -> list[Value]:
    """Call the runtime's function of the same name."""
    returned = linkage.call(build, op.name, op.arguments())
    return [from_word(build, value, wanted) for value, wanted in zip(returned, op.result_types, strict=True)]


@converts
def query_device(op: hal.DeviceQuery, build: Builder, linkage: Linkage) -> list[Value]:
    """Ask the runtime, and take the default if it does not know the key."""
    (answer,) = linkage.call(build, "hal.device.query.i64", op.arguments())
    known = build(arith.CmpI(arith.IntegerPredicate.NE, answer, arith.constant(build, UNKNOWN_KEY, i64)))
    default = arith.constant(build, op.default, op.value.type)
    return [known, build(arith.Select(known, from_word(build, answer, op.value.type), default))]


@converts
def load_binary(op: hal.ExecutableCreate, build: Builder, linkage: Linkage) -> Sequence[Value]:
    """Keep the binary as read-only data, and hand it to the device."""
    binary = linkage.symbols.require(op, op.target, hal.ExecutableBinary, "binary")
    data = linkage.rodata(build, binary.data, "_".join(op.target.path), binary)
    loaded = linkage.call(build, op.name, [op.device, data])
    if not op.constants:
        return loaded
    return linkage.call(build, "hal.executable.with_constants", [*loaded, op.constants])
