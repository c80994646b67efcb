"""SPIR-V for `hal.interface` and `gpu`: a kernel's arguments, its place in the grid, and its threads."""

from typing import Final

from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import instruction
from irexplorer.backends.spirv.emitter import emit
from irexplorer.backends.spirv.grammar import (
    BuiltIn,
    Capability,
    Decoration,
    GroupOperation,
    MemorySemantics,
    Scope,
)
from irexplorer.backends.spirv.memory import View
from irexplorer.backends.spirv.module import LARGEST, Id
from irexplorer.backends.spirv.shader import Shader
from irexplorer.backends.spirv.storage import Buffer
from irexplorer.dialects import gpu, hal
from irexplorer.dialects.scalars import SCALARS
from irexplorer.dialects.slices import mix
from irexplorer.ir import MemRefType, f32, i32

_SUBGROUP_COORDINATES: Final = {
    gpu.LaneId: BuiltIn.SubgroupLocalInvocationId,
    gpu.SubgroupId: BuiltIn.SubgroupId,
    gpu.NumSubgroups: BuiltIn.NumSubgroups,
}
_LARGEST_SUBGROUP: Final = 128


def _veiled(out: Shader, argument: str) -> Id:
    """An argument. In a kernel with guards, it is ORed with a zero that does not come from the table.

    Each access there hangs on tests of the arguments. If the table alone decides them, lavapipe compiles the
    kernel anew for every dispatch, which takes hundreds of times as long as running it.
    """
    if not out.measures_bindings:
        return out.argument(argument)
    depth = out.lanes(out.built_in(BuiltIn.NumWorkgroups, 3))[2]
    zero = instruction(out, "ShiftRightLogical", depth, 31)
    return instruction(out, "BitwiseOr", out.argument(argument), zero)


@emit.register
def constant(op: hal.InterfaceConstantLoad, out: Shader) -> Id:
    return _veiled(out, f"constant{op.ordinal}")


@emit.register
def binding(op: hal.InterfaceBindingSubspan, out: Shader) -> View:
    type_ = op.result.type
    if not isinstance(type_, MemRefType):
        raise op.error(f"a binding must be a memref by now, not a {type_}")
    if type_.is_static and type_.size > LARGEST:
        raise op.error(f"a GPU's kernel cannot index the {type_.size:,} elements of a {type_}")
    access = Decoration.Coherent if op.binding in out.exchanged_bindings else None
    access = access if op.binding in out.written_bindings else Decoration.NonWritable
    storage = Buffer.at(out, type_.element, out.argument(f"binding{op.binding}"), access)
    offset = indices.floor_divide(out, out[op.offset or 0], out[type_.element.bytes])
    return View.dense(out, storage, offset, out.all(mix(type_.shape, op.dims)))


@emit.register
def binding_length(op: hal.InterfaceBindingLength, out: Shader) -> Id:
    return indices.known(_veiled(out, f"length{op.binding}"), 0, LARGEST)


@emit.register
def workgroup_id(op: hal.InterfaceWorkgroupId, out: Shader) -> Id:
    """The driver cuts a grid that is too large for the device into several."""
    own = out.lanes(out.built_in(BuiltIn.WorkgroupId, 3))[op.dimension]
    first = out.argument(f"first_{'xyz'[op.dimension]}")
    return indices.known(instruction(out, "IAdd", first, own), 0, LARGEST)


@emit.register
def workgroup_count(op: hal.InterfaceWorkgroupCount, out: Shader) -> Id:
    return indices.known(out.argument(f"count_{'xyz'[op.dimension]}"), 1, LARGEST)


@emit.register
def workgroup_size(op: hal.InterfaceWorkgroupSize, out: Shader) -> Id:
    return out.constant(1 if op.dimension else out.export.thread_count)


@emit.register
def thread_id(op: gpu.ThreadId, out: Shader) -> Id:
    own = out.lanes(out.built_in(BuiltIn.LocalInvocationId, 3))[0]
    return indices.known(own, 0, out.export.thread_count - 1)


@emit.register
def subgroup_coordinate(op: gpu.LaneId | gpu.SubgroupId | gpu.NumSubgroups, out: Shader) -> Id:
    out.module.capabilities.add(Capability.GroupNonUniform)
    value, threads = out.built_in(_SUBGROUP_COORDINATES[type(op)]), out.export.thread_count
    if isinstance(op, gpu.NumSubgroups):
        return indices.known(value, 1, threads)
    return indices.known(value, 0, (_LARGEST_SUBGROUP if isinstance(op, gpu.LaneId) else threads) - 1)


@emit.register
def barrier(op: gpu.Barrier, out: Shader) -> None:
    """Waiting for stores to main memory is slow, so it is asked for only where threads meet there."""
    semantics = MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory
    if out.exchanged_bindings:
        semantics |= MemorySemantics.UniformMemory
    out.do("ControlBarrier", *map(out.constant, (Scope.Workgroup, Scope.Workgroup, semantics)))


@emit.register
def subgroup_reduce(op: gpu.SubgroupReduce, out: Shader) -> Id:
    assert op.combiner is not None
    spelling, type_ = SCALARS[op.combiner.name].spirv, op.value.type
    if not out.gpu.subgroup_arithmetic or spelling is None or type_ not in (i32, f32):
        raise op.error(
            f"the subgroups of this GPU cannot combine {type_} values by '{op.kind}'",
            remedy="use gpu.all_reduce",
        )
    out.module.capabilities |= {Capability.GroupNonUniform, Capability.GroupNonUniformArithmetic}
    scope = out.constant(Scope.Subgroup)
    return out.do(f"GroupNonUniform{spelling}", scope, GroupOperation.Reduce, out[op.value], type_=type_)
