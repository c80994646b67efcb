"""Which weights a host program is done with once it has loaded.

Those can be read where their model has them, and need no copy: only what was computed from them is kept.
"""

from irexplorer.dialects import hal, vm
from irexplorer.ir import Module, Value


def read_after_loading(module: Module, *, copied_to_devices: bool) -> set[str]:
    """The names of the read-only data that a call might read, directly or through a buffer that maps it."""
    # A command buffer refers to the buffers in its commands.
    keeps_commands = any(op.type == vm.RefType(hal.COMMAND_BUFFER) for op in module.walk(vm.Global))
    found = set()
    for function in module.walk(vm.Func):
        for reference in function.walk(vm.RodataRef):
            users = list(reference.result.users)
            imports = [user.result for user in users if _calls(user, hal.AllocatorImport.name)]
            lasts = not copied_to_devices and (keeps_commands or not all(map(_only_in_commands, imports)))
            if lasts or len(imports) < len(users) or function.sym_name != vm.INITIALIZER_NAME:
                found.add(reference.rodata.leaf)
    return found


def _only_in_commands(buffer: Value) -> bool:
    return all(_calls(user, "hal.command_buffer.") for user in buffer.users)


def _calls(op: object, prefix: str) -> bool:
    return isinstance(op, vm.Call | vm.VariadicCall) and op.callee.leaf.startswith(prefix)
