"""The kernels' side of the conversion to streams."""

from irexplorer.analysis.junctions import update_signature
from irexplorer.dialects import arith, flow, stream
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType, WindowAccess
from irexplorer.ir import Builder, Value


def convert_executable(executable: flow.Executable) -> None:
    """A kernel is passed plain bindings, and itself says which tensor each of them holds."""
    for export in executable.exports:
        if function := export.function:
            for argument in function.arguments:
                if isinstance(argument.type, DispatchTensorType):
                    _view_binding(argument)
            update_signature(function)
        for block in export.workgroups.blocks:
            Builder.before(block.terminator).add(stream.Return(block.terminator.operands))
            block.terminator.erase()
        Builder.before(export).add(
            stream.ExecutableExport(workgroups=export.workgroups, attributes=export.attributes)
        )
        export.erase()
    Builder.before(executable).add(stream.Executable(body=executable.body, attributes=executable.attributes))
    executable.erase()


def _view_binding(argument: Value) -> None:
    type_, block = argument.type, argument.block
    argument.set_type(stream.BINDING)
    accesses = [user for user in argument.users if isinstance(user, WindowAccess)]
    if accesses:
        # Each access names the tensor's sizes, so they are known by the time of the first.
        first = min(filter(None, map(block.ancestor_of, accesses)), key=block.position)
        build = Builder.before(first)
        dims = next(access.dims for access in accesses if first.contains(access))
        subspan = build.add(stream.BindingSubspan(argument, arith.constant(build, 0), dims, type_))
        argument.replace_uses(subspan.result, where=lambda user: user is not subspan)
